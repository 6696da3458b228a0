/* A pool of large blocks of host memory, which are kept between jobs so that their pages stay
 * resident and pinned. Any thread may use it.
 *
 * A new block is only an anonymous mapping, which a network loop can make without waiting. The
 * first stream that copies to or from it pins it, and it stays pinned until the pool frees it. */
#pragma once

#include "daemon/common/workers.h"
#include "ops/backend.h"

#define HOST_BLOCK_LEAST (128 * KIB)

struct host_pool {
    struct backend *backend;
    struct workers *workers;
    size_t cache_limit;
    pthread_mutex_t mutex;
    struct list taken, cached; /* the longest unused first */
    size_t cached_size;
    struct task shrink;
    bool shrinking;
};

void host_pool_init(struct host_pool *pool, struct backend *backend, struct workers *workers,
                    size_t cache_limit);

/* The memory that a request for `size` really takes, since blocks come in size classes. */
size_t host_pool_footprint(size_t size);

/* Sizes under HOST_BLOCK_LEAST come from malloc. *resident is false for a fresh mapping, which
 * costs nothing until it is written. */
void *host_pool_take(struct host_pool *pool, size_t size, bool *resident, struct error *error);
void host_pool_give_back(struct host_pool *pool, void *memory, size_t size);

/* Adopting makes another mapping a taken block, so that it too is pinned at its first use. It is
 * never cached: discarding unpins and unmaps it, which is too slow for a network loop. */
bool host_pool_adopt(struct host_pool *pool, void *mapping, size_t size, struct error *error);
void host_pool_discard(struct host_pool *pool, void *mapping);

/* Pins the taken block that holds this address, if one does. */
void host_pool_pin(struct host_pool *pool, const void *address);

/* Frees the cached blocks that were last used before this time. */
void host_pool_trim(struct host_pool *pool, double unused_since);

size_t host_pool_cached_size(struct host_pool *pool);
