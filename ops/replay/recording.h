/* A recording is the plans of all the stages of one request, with the job's own data left out. A
 * later request that has the same key and passes the same guards replays it, and is neither
 * compiled nor traced. It never changes once it is in the cache, so any number of jobs may replay
 * it at once.
 */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "ops/plan/plan.h"
#include "ops/replay/guard.h"

/* How to bind one slot of a program. Carried arrays are numbered as stages leave them. */
struct recorded_slot {
    int input;            /* for a sent or stored slot, as a guard has it; else -1 */
    const void *literal;  /* for a sent slot that is no input: what the program wrote out */
    int carried, kept_in; /* or -1 */
};

struct recorded_stage {
    struct recorded_stage *next;
    struct program_id program;
    struct recorded_slot *slots;
    union element *numbers;
    struct rounds rounds;
    const struct fault_cause *causes;
    int note_count; /* how many of the recording's notes had been made by its end */
};

struct recording {
    struct span key;
    struct guard *guards;
    struct recorded_stage *stages;
    int guard_count, stage_count, carried_count;

    struct job_options options;
    struct notes notes;
    struct output *outputs; /* as the program names them; `stored` says only whether they are */
    int output_count;
    int store_field; /* the position of the option `store`, whose names may vary; or NO_FIELD */

    /* Holds all that the members above point to, and takes its memory from the cache's limit. */
    struct arena arena;

    /* The cache's own. */
    struct recording_cache *cache;
    struct allocator allocator;
    size_t size;
    atomic_int references;
    uint64_t hash;
    struct recording *next; /* in its bucket */
    struct list by_use;
};
