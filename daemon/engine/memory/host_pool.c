#include "daemon/engine/memory/host_pool.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

struct block {
    struct list link;
    char *memory;
    size_t size;
    atomic_bool pin_tried; /* several streams may use an adopted block at once */
    bool pinned;
    double given_back;
};

static struct block *as_block(struct list *link) {
    return CONTAINER_OF(link, struct block, link);
}

void host_pool_init(struct host_pool *pool, struct backend *backend, struct workers *workers,
                    size_t cache_limit) {
    *pool = (struct host_pool){
        .backend = backend,
        .workers = workers,
        .cache_limit = cache_limit,
        .mutex = MUTEX_INITIALIZER,
    };
    list_init(&pool->taken);
    list_init(&pool->cached);
}

/* There are eight size classes between each power of two and the next, so at most an eighth of a
 * block is wasted. */
size_t host_pool_footprint(size_t size) {
    if (size < HOST_BLOCK_LEAST)
        return size;
    const size_t power_of_two = (size_t)1 << (63 - __builtin_clzll(size)); /* at or below size */
    return size_round_up(size, power_of_two / 8);
}

static struct block *take_cached(struct host_pool *pool, size_t size) {
    HOLD(&pool->mutex);
    for (struct list *link = pool->cached.previous; link != &pool->cached; link = link->previous)
        if (as_block(link)->size == size) {
            list_remove(link);
            list_append(&pool->taken, link);
            pool->cached_size -= size;
            return as_block(link);
        }
    return NULL;
}

static struct block *take_fresh(struct host_pool *pool, size_t size) {
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->size = size;
    block->memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block->memory == MAP_FAILED) {
        free(block);
        return NULL;
    }
    madvise(block->memory, size, MADV_HUGEPAGE); /* only advice: touching and pinning are faster */
    HOLD(&pool->mutex);
    list_append(&pool->taken, &block->link);
    return block;
}

void *host_pool_take(struct host_pool *pool, size_t size, bool *resident, struct error *error) {
    *resident = true;
    if (size < HOST_BLOCK_LEAST)
        return heap_allocator.allocate(&heap_allocator, size, error);
    struct block *block = take_cached(pool, host_pool_footprint(size));
    if (block)
        return block->memory;
    *resident = false;
    block = take_fresh(pool, host_pool_footprint(size));
    if (block)
        return block->memory;
    error_set(error, ERROR_BUSY, "out of memory for %s", size_text(size).text);
    return NULL;
}

static struct block *find_taken(struct host_pool *pool, const void *address) {
    HOLD(&pool->mutex);
    LIST_EACH (link, &pool->taken)
        if ((uintptr_t)address - (uintptr_t)as_block(link)->memory < as_block(link)->size)
            return as_block(link);
    return NULL;
}

/* Removes the oldest cached block, if the cache is over its limit or the block is too old. */
static struct block *take_surplus(struct host_pool *pool, double unused_since) {
    HOLD(&pool->mutex);
    if (list_is_empty(&pool->cached) || (pool->cached_size <= pool->cache_limit &&
                                         as_block(pool->cached.next)->given_back >= unused_since))
        return NULL;
    struct block *block = as_block(list_pop(&pool->cached));
    pool->cached_size -= block->size;
    return block;
}

static void free_block(struct host_pool *pool, struct block *block) {
    if (block->pinned)
        pool->backend->calls->unpin(pool->backend, block->memory);
    munmap(block->memory, block->size);
    free(block);
}

void host_pool_trim(struct host_pool *pool, double unused_since) {
    for (struct block *block; (block = take_surplus(pool, unused_since));)
        free_block(pool, block);
}

static void shrink_to_limit(struct task *task) {
    struct host_pool *pool = CONTAINER_OF(task, struct host_pool, shrink);
    pthread_mutex_lock(&pool->mutex);
    pool->shrinking = false;
    pthread_mutex_unlock(&pool->mutex);
    host_pool_trim(pool, -INFINITY);
}

void host_pool_give_back(struct host_pool *pool, void *memory, size_t size) {
    if (size < HOST_BLOCK_LEAST) {
        heap_allocator.release(&heap_allocator, memory, size);
        return;
    }
    struct block *block = find_taken(pool, memory);
    block->given_back = clock_now();
    block->pin_tried = block->pinned;
    HOLD(&pool->mutex);
    list_remove(&block->link);
    /* A block too large for the cache goes to the front of the list, so that it is freed first and
     * does not push the others out. */
    list_append(block->size > pool->cache_limit ? pool->cached.next : &pool->cached, &block->link);
    pool->cached_size += block->size;
    if (pool->cached_size > pool->cache_limit && !pool->shrinking) {
        pool->shrinking = true; /* unpinning is too slow for the network loop that calls this */
        workers_post(pool->workers, &pool->shrink, shrink_to_limit);
    }
}

bool host_pool_adopt(struct host_pool *pool, void *mapping, size_t size, struct error *error) {
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        return fail(error, ERROR_BUSY, "out of memory");
    block->memory = mapping;
    block->size = size;
    HOLD(&pool->mutex);
    list_append(&pool->taken, &block->link);
    return true;
}

void host_pool_discard(struct host_pool *pool, void *mapping) {
    struct block *block = find_taken(pool, mapping);
    pthread_mutex_lock(&pool->mutex);
    list_remove(&block->link);
    pthread_mutex_unlock(&pool->mutex);
    free_block(pool, block);
}

void host_pool_pin(struct host_pool *pool, const void *address) {
    struct block *block = find_taken(pool, address);
    struct error harmless; /* an unpinned block is only slower to copy */
    if (block && !atomic_exchange(&block->pin_tried, true))
        block->pinned =
            pool->backend->calls->pin(pool->backend, block->memory, block->size, &harmless);
}

size_t host_pool_cached_size(struct host_pool *pool) {
    HOLD(&pool->mutex);
    return pool->cached_size;
}
