/* A hash table whose buckets are in the order of use, as is a list of all its recordings. The table
 * has one reference to each. A recording that has left it still counts against the limit until the
 * last job that replays it has ended. */
#include "ops/replay/recording_cache.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/span.h"
#include "base/thread.h"

enum {
    BUCKET_COUNT = 1024,
    LARGEST_SHARE = 8 /* one recording may take an eighth of the cache */
};

struct recording_cache {
    pthread_mutex_t mutex;
    size_t limit;
    atomic_size_t size; /* rises only under the mutex */
    unsigned long long uses;
    struct list by_use; /* the least recently used first */
    struct recording *buckets[BUCKET_COUNT];
};

struct recording_cache *recording_cache_open(size_t limit, struct error *error) {
    struct recording_cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        error_set(error, ERROR_BUSY, "out of memory for the cache of recordings");
        return NULL;
    }
    cache->mutex = (pthread_mutex_t)MUTEX_INITIALIZER;
    cache->limit = limit;
    list_init(&cache->by_use);
    return cache;
}

void recording_cache_close(struct recording_cache *cache) {
    LIST_EACH (link, &cache->by_use)
        recording_release(CONTAINER_OF(link, struct recording, by_use));
    free(cache);
}

/* These four need the mutex. */

static struct recording **bucket_of(const struct recording *recording) {
    return &recording->cache->buckets[recording->hash % BUCKET_COUNT];
}

static void link_first(struct recording *recording) {
    recording->next = *bucket_of(recording);
    *bucket_of(recording) = recording;
    list_append(&recording->cache->by_use, &recording->by_use);
}

/* False if it was not in the table. */
static bool take_out(struct recording *recording) {
    if (list_is_empty(&recording->by_use))
        return false;
    struct recording **link = bucket_of(recording);
    while (*link != recording)
        link = &(*link)->next;
    *link = recording->next;
    list_remove(&recording->by_use);
    return true;
}

static void evict(struct recording *recording) {
    if (take_out(recording))
        recording_release(recording);
}

/* Memory. */

static bool reserve(struct recording_cache *cache, size_t size) {
    HOLD(&cache->mutex);
    while (cache->size + size > cache->limit && !list_is_empty(&cache->by_use))
        evict(CONTAINER_OF(cache->by_use.next, struct recording, by_use));
    if (cache->size + size > cache->limit)
        return false;
    cache->size += size;
    return true;
}

static void *allocate(struct allocator *allocator, size_t size, struct error *error) {
    struct recording *recording = CONTAINER_OF(allocator, struct recording, allocator);
    struct recording_cache *cache = recording->cache;
    if (size_add(recording->size, size) > cache->limit / LARGEST_SHARE || !reserve(cache, size)) {
        error_set(error, ERROR_TOO_LARGE, "there is no room for the recording");
        return NULL;
    }
    recording->size += size;
    return heap_allocator.allocate(&heap_allocator, size, error);
}

static void release(struct allocator *allocator, void *memory, size_t size) {
    (void)allocator;
    heap_allocator.release(&heap_allocator, memory, size);
}

struct recording *recording_new(struct recording_cache *cache, struct error *error) {
    struct recording *recording =
        heap_allocator.allocate(&heap_allocator, sizeof *recording, error);
    if (!recording)
        return NULL;
    *recording = (struct recording){.arena.allocator = &recording->allocator,
                                    .cache = cache,
                                    .allocator = {allocate, release},
                                    .references = 1};
    list_init(&recording->by_use);
    return recording;
}

void recording_release(struct recording *recording) {
    if (--recording->references > 0)
        return;
    arena_clear(&recording->arena);
    recording->cache->size -= recording->size;
    heap_allocator.release(&heap_allocator, recording, sizeof *recording);
}

/* The table. */

/* A bucket is kept short, so that neither one key's recordings nor keys chosen to collide can slow
 * the lookups of others. */
void recording_cache_add(struct recording *recording) {
    recording->hash = XXH3_64bits(recording->key.data, recording->key.size);
    recording->references++;
    HOLD(&recording->cache->mutex);
    link_first(recording);
    struct recording *excess = recording;
    for (int kept = 0; excess && kept < MOST_RECORDINGS_OF_KEY; kept++)
        excess = excess->next;
    if (excess)
        evict(excess);
}

int recording_cache_find(struct recording_cache *cache, struct span key,
                         struct recording *found[MOST_RECORDINGS_OF_KEY]) {
    const uint64_t hash = XXH3_64bits(key.data, key.size);
    int count = 0;
    HOLD(&cache->mutex);
    for (struct recording *at = cache->buckets[hash % BUCKET_COUNT]; at; at = at->next) {
        if (at->hash == hash && span_equal(at->key, key)) {
            at->references++;
            found[count++] = at;
        }
    }
    return count;
}

void recording_cache_use(struct recording *recording) {
    HOLD(&recording->cache->mutex);
    recording->cache->uses++;
    if (take_out(recording))
        link_first(recording);
}

void recording_cache_remove(struct recording *recording) {
    HOLD(&recording->cache->mutex);
    evict(recording);
}

unsigned long long recording_cache_uses(struct recording_cache *cache) {
    HOLD(&cache->mutex);
    return cache->uses;
}
