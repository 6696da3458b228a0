#include "daemon/engine/lanes/recordings.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/span.h"
#include "ops/plan/program_cache.h"

/* Recording a launch takes a few times as long as queueing it, and the recording may never be used.
 * So each recorded launch adds to a debt, which later launches pay off, and nothing is recorded
 * while the debt is at its limit. Batches that never come a third time then lose a few per cent. */
enum {
    RECORDED_LAUNCH_COSTS = 64,
    REPLAYED_LAUNCH_PAYS = 16,
    PLAIN_LAUNCH_PAYS = 1,
    MOST_DEBT = RECORDED_LAUNCH_COSTS * MOST_RECORDED_LAUNCHES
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
    struct recording *recording;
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

static void pay(struct recordings *recordings, int amount) {
    recordings->debt = MAX(recordings->debt - amount, 0);
}

static void discard(const struct recordings *recordings, struct recording *recording) {
    recordings->stream->backend->calls->discard_recording(recordings->stream, recording);
}

static void discard_oldest(struct recordings *recordings) {
    struct entry *entry = CONTAINER_OF(list_pop(&recordings->by_use), struct entry, by_use);
    recordings->count--;
    recordings->launch_count -= entry->launch_count;
    discard(recordings, entry->recording);
    program_cache_drop(entry->program);
    free(entry);
}

void recordings_init(struct recordings *recordings, struct stream *stream) {
    *recordings = (struct recordings){.stream = stream};
    list_init(&recordings->by_use);
}

void recordings_clear(struct recordings *recordings) {
    while (recordings->count > 0)
        discard_oldest(recordings);
}

struct recording *recordings_find(struct recordings *recordings, const struct batch *batch) {
    const struct key key = key_of(batch);
    LIST_EACH (link, &recordings->by_use) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, by_use);
        if (has_key(entry, &key)) {
            list_remove(link);
            list_append(&recordings->by_use, link);
            pay(recordings, REPLAYED_LAUNCH_PAYS * entry->launch_count);
            return entry->recording;
        }
    }
    return NULL;
}

bool recordings_should_add(struct recordings *recordings, const struct batch *batch) {
    const uint64_t hash = key_of(batch).hash;
    uint64_t *seen = &recordings->seen[hash % REMEMBERED_BATCHES];
    const bool repeats = *seen == hash;
    *seen = hash;
    pay(recordings, PLAIN_LAUNCH_PAYS * launch_count_of(batch));
    return repeats &&
           recordings->debt + RECORDED_LAUNCH_COSTS * launch_count_of(batch) <= MOST_DEBT;
}

static struct entry *make_entry(const struct batch *batch, struct recording *recording) {
    const struct key key = key_of(batch);
    struct entry *entry = malloc(sizeof *entry + key.size);
    if (!entry)
        return NULL;
    *entry = (struct entry){.recording = recording,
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

struct recording *recordings_add(struct recordings *recordings, const struct batch *batch,
                                 struct recording *recording) {
    recordings->debt += RECORDED_LAUNCH_COSTS * launch_count_of(batch);
    if (!recording)
        return NULL;
    struct entry *entry = make_entry(batch, recording);
    if (!entry) {
        discard(recordings, recording);
        return NULL;
    }
    while (recordings->count == MOST_RECORDINGS ||
           recordings->launch_count + entry->launch_count > MOST_RECORDED_LAUNCHES)
        discard_oldest(recordings);
    program_cache_retain(entry->program);
    list_append(&recordings->by_use, &entry->by_use);
    recordings->count++;
    recordings->launch_count += entry->launch_count;
    recordings->made++;
    return recording;
}
