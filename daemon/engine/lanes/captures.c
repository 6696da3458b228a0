#include "daemon/engine/lanes/captures.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/span.h"
#include "ops/plan/program_cache.h"

/* Capturing a launch takes a few times as long as queueing it, and the capture may never be used.
 * So each captured launch adds to a debt, which later launches pay off, and nothing is captured
 * while the debt is at its limit. Batches that never come a third time then lose a few per cent. */
enum {
    CAPTURED_LAUNCH_COSTS = 64,
    REPLAYED_LAUNCH_PAYS = 16,
    PLAIN_LAUNCH_PAYS = 1,
    MOST_DEBT = CAPTURED_LAUNCH_COSTS * MOST_CAPTURED_LAUNCHES
};

enum {
    KEY_PARTS = 5
};

/* The bytes that tell one batch from another. */
struct key {
    struct span parts[KEY_PARTS];
    size_t size;
    uint64_t hash;
};

struct entry {
    struct list by_use;
    struct capture *capture;
    const struct program *program; /* retained, which keeps its kernels loaded */
    int launch_count;
    uint64_t hash;
    size_t key_size;
    char key[]; /* the parts, end to end */
};

#define BYTES_OF(items, count)                                                                     \
    { (const char *)(items), (size_t)(count) * sizeof *(items) }

static struct key key_of(const struct batch *batch) {
    struct key key = {.parts = {
                          {(const char *)&batch->program, sizeof(void *)},
                          BYTES_OF(&batch->round_count, 1),
                          BYTES_OF(batch->memory, batch->program->slot_count),
                          BYTES_OF(batch->numbers, batch->program->number_count),
                          BYTES_OF(batch->swaps, batch->swap_count),
                      }};
    for (const struct span *part = key.parts; part < key.parts + KEY_PARTS; part++) {
        key.size += part->size;
        key.hash = XXH3_64bits_withSeed(part->data, part->size, key.hash);
    }
    return key;
}

static bool has_key(const struct entry *entry, const struct key *key) {
    if (entry->hash != key->hash || entry->key_size != key->size)
        return false;
    const char *kept = entry->key;
    for (const struct span *part = key->parts; part < key->parts + KEY_PARTS; part++) {
        if (part->size && memcmp(kept, part->data, part->size) != 0)
            return false;
        kept += part->size;
    }
    return true;
}

static int launch_count_of(const struct batch *batch) {
    return batch->round_count * batch->program->launch_count;
}

static void pay(struct captures *captures, int amount) {
    captures->debt = MAX(captures->debt - amount, 0);
}

static void discard(const struct captures *captures, struct capture *capture) {
    captures->stream->backend->calls->discard_capture(captures->stream, capture);
}

static void discard_oldest(struct captures *captures) {
    struct entry *entry = CONTAINER_OF(list_pop(&captures->by_use), struct entry, by_use);
    captures->count--;
    captures->launch_count -= entry->launch_count;
    discard(captures, entry->capture);
    program_cache_drop(entry->program);
    free(entry);
}

void captures_init(struct captures *captures, struct stream *stream) {
    *captures = (struct captures){.stream = stream};
    list_init(&captures->by_use);
}

void captures_clear(struct captures *captures) {
    while (captures->count > 0)
        discard_oldest(captures);
}

struct capture *captures_find(struct captures *captures, const struct batch *batch) {
    const struct key key = key_of(batch);
    LIST_EACH (link, &captures->by_use) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, by_use);
        if (has_key(entry, &key)) {
            list_remove(link);
            list_append(&captures->by_use, link);
            pay(captures, REPLAYED_LAUNCH_PAYS * entry->launch_count);
            return entry->capture;
        }
    }
    return NULL;
}

/* If not, it is remembered in place of the oldest. In a table by hash, two batches that take turns
 * could share a place, and would then push each other out for ever. */
static bool was_seen(struct captures *captures, uint64_t hash) {
    for (int index = 0; index < REMEMBERED_BATCHES; index++)
        if (captures->seen[index] == hash)
            return true;
    captures->seen[captures->oldest_seen] = hash;
    captures->oldest_seen = (captures->oldest_seen + 1) % REMEMBERED_BATCHES;
    return false;
}

bool captures_should_add(struct captures *captures, const struct batch *batch) {
    const bool repeats = was_seen(captures, key_of(batch).hash);
    pay(captures, PLAIN_LAUNCH_PAYS * launch_count_of(batch));
    return repeats && captures->debt + CAPTURED_LAUNCH_COSTS * launch_count_of(batch) <= MOST_DEBT;
}

static struct entry *make_entry(const struct batch *batch, struct capture *capture) {
    const struct key key = key_of(batch);
    struct entry *entry = malloc(sizeof *entry + key.size);
    if (!entry)
        return NULL;
    *entry = (struct entry){.capture = capture,
                            .program = batch->program,
                            .launch_count = launch_count_of(batch),
                            .hash = key.hash,
                            .key_size = key.size};
    char *end = entry->key;
    for (const struct span *part = key.parts; part < key.parts + KEY_PARTS; part++)
        if (part->size)
            end = mempcpy(end, part->data, part->size);
    return entry;
}

struct capture *captures_add(struct captures *captures, const struct batch *batch,
                             struct capture *capture) {
    captures->debt += CAPTURED_LAUNCH_COSTS * launch_count_of(batch);
    if (!capture)
        return NULL;
    struct entry *entry = make_entry(batch, capture);
    if (!entry) {
        discard(captures, capture);
        return NULL;
    }
    while (captures->count == MOST_CAPTURES ||
           captures->launch_count + entry->launch_count > MOST_CAPTURED_LAUNCHES)
        discard_oldest(captures);
    program_cache_retain(entry->program);
    list_append(&captures->by_use, &entry->by_use);
    captures->count++;
    captures->launch_count += entry->launch_count;
    captures->made++;
    return capture;
}
