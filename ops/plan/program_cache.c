/* A hash table of programs, with a list that orders them by their last use. Each entry is one
 * allocation, which holds the form and everything that the program points to. */
#include "ops/plan/program_cache.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/span.h"
#include "base/thread.h"
#include "ops/compound.h"

enum {
    BUCKET_COUNT = 16384,
    LARGEST_SHARE = 4, /* one program may take a quarter of the cache */
    LONGEST_CHAIN = 16 /* so that forms chosen to collide cannot slow the lookups of others */
};

/* What an entry is charged for each kernel that it keeps loaded, so that those are bounded too. */
#define KERNEL_CHARGE (16 * KIB)

struct entry {
    struct entry *next; /* in its bucket */
    struct list by_use;
    atomic_int users;      /* jobs, which keep it in the cache; rises only under the mutex */
    atomic_int references; /* the cache's own, and one for each time that it is retained */
    size_t size;
    uint64_t hash, serial;
    struct span form;
    struct program program;
    alignas(max_align_t) char parts[];
};

struct program_cache {
    pthread_mutex_t mutex;
    size_t size, limit;
    unsigned long long misses;
    uint64_t last_serial;
    struct list by_use; /* the least recently used first */
    struct entry *buckets[BUCKET_COUNT];
};

struct program_cache *program_cache_open(size_t limit, struct error *error) {
    struct program_cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        error_set(error, ERROR_BUSY, "out of memory for the cache of programs");
        return NULL;
    }
    cache->mutex = (pthread_mutex_t)MUTEX_INITIALIZER;
    cache->limit = limit;
    list_init(&cache->by_use);
    return cache;
}

static struct entry *entry_of(const struct program *program) {
    return CONTAINER_OF(program, struct entry, program);
}

void program_cache_retain(const struct program *program) {
    entry_of(program)->references++;
}

void program_cache_drop(const struct program *program) {
    if (--entry_of(program)->references > 0)
        return;
    kernels_release(program->kernels);
    free(entry_of(program));
}

void program_cache_close(struct program_cache *cache) {
    LIST_EACH (link, &cache->by_use)
        program_cache_drop(&CONTAINER_OF(link, struct entry, by_use)->program);
    free(cache);
}

static struct entry **bucket_of(struct program_cache *cache, uint64_t hash) {
    return &cache->buckets[hash % BUCKET_COUNT];
}

static const struct program *use(struct program_cache *cache, struct entry *entry) {
    entry->users++;
    if (cache->by_use.previous != &entry->by_use) {
        list_remove(&entry->by_use);
        list_append(&cache->by_use, &entry->by_use);
    }
    return &entry->program;
}

static struct entry *find_entry(struct program_cache *cache, struct span form, uint64_t hash,
                                int64_t least_fused) {
    struct entry *entry = *bucket_of(cache, hash);
    while (entry && !(entry->hash == hash && entry->program.least_fused == least_fused &&
                      span_equal(entry->form, form)))
        entry = entry->next;
    return entry;
}

/* The hash alone will do, since a mistake only fuses a form's small arrays one job early. */
static bool has_form(struct program_cache *cache, uint64_t hash) {
    const struct entry *entry = *bucket_of(cache, hash);
    while (entry && entry->hash != hash)
        entry = entry->next;
    return entry != NULL;
}

const struct program *program_cache_find(struct program_cache *cache, struct span form,
                                         int64_t least_fused, bool *form_is_known) {
    const uint64_t hash = XXH3_64bits(form.data, form.size);
    HOLD(&cache->mutex);
    struct entry *entry = find_entry(cache, form, hash, least_fused);
    *form_is_known = entry || has_form(cache, hash);
    cache->misses += !*form_is_known;
    return entry ? use(cache, entry) : NULL;
}

void program_cache_release(const struct program *program) {
    entry_of(program)->users--;
}

struct program_id program_cache_id(const struct program *program) {
    return (struct program_id){entry_of(program)->hash, entry_of(program)->serial};
}

const struct program *program_cache_recall(struct program_cache *cache, struct program_id id) {
    HOLD(&cache->mutex);
    for (struct entry *entry = *bucket_of(cache, id.hash); entry; entry = entry->next)
        if (entry->serial == id.serial)
            return use(cache, entry);
    return NULL;
}

unsigned long long program_cache_misses(struct program_cache *cache) {
    HOLD(&cache->mutex);
    return cache->misses;
}

/* Copies are made in two passes. In the first there is no entry yet, and they only add up sizes. */
struct copier {
    struct entry *entry;
    size_t size;
};

static void *copy_part(struct copier *copier, const void *items, size_t count, size_t item_size) {
    void *copy = copier->entry ? copier->entry->parts + copier->size : NULL;
    if (copy)
        memcpy(copy, items, count * item_size);
    copier->size += size_round_up(count * item_size, alignof(max_align_t));
    return copy;
}

#define COPY_PART(copier, items, count) copy_part(copier, items, (size_t)(count), sizeof *(items))

static const struct map *copy_map(struct copier *copier, const struct map *map) {
    struct map copy = *map;
    copy.inputs = COPY_PART(copier, map->inputs, map->input_count);
    copy.steps = COPY_PART(copier, map->steps, map->step_count);
    copy.boxes = COPY_PART(copier, map->boxes, map->box_count);
    return COPY_PART(copier, &copy, 1);
}

static const struct compound *copy_compound(struct copier *copier,
                                            const struct compound *compound) {
    struct compound copy = *compound;
    struct compound_part *parts = COPY_PART(copier, compound->parts, compound->part_count);
    for (int index = 0; index < compound->part_count; index++) {
        const struct map *map = compound->parts[index].map;
        if (map && (map = copy_map(copier, map)))
            parts[index].map = map;
    }
    copy.parts = parts;
    return COPY_PART(copier, &copy, 1);
}

static void copy_parts(struct copier *copier, struct span form, const struct program *program) {
    struct program copy = *program;
    struct launch *launches = COPY_PART(copier, program->launches, program->launch_count);
    for (int index = 0; index < program->launch_count; index++) {
        const struct map *map = work_map(&program->launches[index].work);
        if (map && (map = copy_map(copier, map)))
            work_set_map(&launches[index].work, map);
        const struct compound *compound = program->launches[index].work.kind == WORK_COMPOUND
                                              ? program->launches[index].work.compound
                                              : NULL;
        if (compound && (compound = copy_compound(copier, compound)))
            launches[index].work.compound = compound;
    }
    copy.launches = launches;
    copy.slots = COPY_PART(copier, program->slots, program->slot_count);
    copy.places = COPY_PART(copier, program->places, program->place_count);
    copy.output_places = COPY_PART(copier, program->output_places, program->output_count);
    copy.number_sources = COPY_PART(copier, program->number_sources, program->number_count);
    if (program->kernels.count > 0)
        copy.kernels.items = copy_part(copier, program->kernels.items,
                                       (size_t)program->kernels.count, sizeof(struct jit_kernel *));
    form.data = COPY_PART(copier, form.data, form.size);
    if (copier->entry) {
        copier->entry->program = copy;
        copier->entry->form = form;
    }
}

static void evict(struct program_cache *cache, struct entry *entry) {
    struct entry **link = bucket_of(cache, entry->hash);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    list_remove(&entry->by_use);
    cache->size -= entry->size;
    program_cache_drop(&entry->program);
}

static bool make_room(struct program_cache *cache, size_t size) {
    LIST_EACH (link, &cache->by_use) {
        struct entry *entry = CONTAINER_OF(link, struct entry, by_use);
        if (cache->size + size <= cache->limit)
            break;
        if (entry->users == 0)
            evict(cache, entry);
    }
    return cache->size + size <= cache->limit;
}

static int chain_length(const struct entry *entry) {
    int length = 0;
    for (; entry; entry = entry->next)
        length++;
    return length;
}

/* Another job of the same form may have added its program first. */
static bool insert(struct program_cache *cache, struct entry *entry) {
    struct entry **bucket = bucket_of(cache, entry->hash);
    HOLD(&cache->mutex);
    if (find_entry(cache, entry->form, entry->hash, entry->program.least_fused) ||
        chain_length(*bucket) >= LONGEST_CHAIN || !make_room(cache, entry->size))
        return false;
    entry->serial = ++cache->last_serial;
    entry->next = *bucket;
    *bucket = entry;
    list_append(&cache->by_use, &entry->by_use);
    cache->size += entry->size;
    return true;
}

bool program_cache_add(struct program_cache *cache, struct span form, const struct program *program,
                       const struct program **cached, struct error *error) {
    *cached = NULL;
    struct copier measure = {0};
    copy_parts(&measure, form, program);
    const size_t size = sizeof(struct entry) + measure.size;
    const size_t charge = size + (size_t)program->kernels.count * KERNEL_CHARGE;
    if (charge > cache->limit / LARGEST_SHARE)
        return true;
    struct entry *entry = malloc(size);
    if (!entry)
        return fail(error, ERROR_BUSY, "out of memory for %s", size_text(size).text);
    *entry = (struct entry){
        .users = 1, .references = 1, .size = charge, .hash = XXH3_64bits(form.data, form.size)};
    copy_parts(&(struct copier){.entry = entry}, form, program);
    if (insert(cache, entry))
        *cached = &entry->program;
    else
        free(entry);
    return true;
}
