/* The captures (ops/backend.h) that one stream has made, and the choice of what to capture.
 *
 * A capture has its addresses and numbers built in, so it serves only a batch of launches that is
 * the same in every way. A batch is captured when it comes for the second time. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "ops/plan/program.h"
#include "ops/plan/rounds.h"

/* Some rounds of a program, with all that their launches depend on. */
struct batch {
    const struct program *program; /* it is in the cache of programs */
    int round_count;
    const struct swap *swaps;
    int swap_count;
    char *const *memory; /* of each slot, as the first of these rounds begins */
    const union element *numbers;
};

enum {
    MOST_CAPTURES = 64,
    MOST_CAPTURED_LAUNCHES = 4096, /* in all of them together */
    REMEMBERED_BATCHES = 256
};

struct captures {
    struct stream *stream;
    struct list by_use; /* the least recently used first */
    int count, launch_count;
    int debt;                          /* the cost of capturing that is not yet paid off */
    uint64_t seen[REMEMBERED_BATCHES]; /* the hashes of recent batches that have no capture */
    int oldest_seen;
    atomic_ullong made, replayed; /* for the metrics */
};

void captures_init(struct captures *captures, struct stream *stream);
void captures_clear(struct captures *captures);

/* For a batch that is about to run: its capture, or NULL. */
struct capture *captures_find(struct captures *captures, const struct batch *batch);

/* Takes note of a batch that has no capture, and says whether to make one now. */
bool captures_should_add(struct captures *captures, const struct batch *batch);

/* Takes over a new capture, which is NULL if making it failed. Returns it, or NULL if it could
 * not be kept. It may discard others. */
struct capture *captures_add(struct captures *captures, const struct batch *batch,
                             struct capture *capture);
