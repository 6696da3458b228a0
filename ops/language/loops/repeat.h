/* Finds the stages of a `for` loop that would only be traced again and again.
 *
 * A long loop is cut into stages where it jumps back. Suppose that a loop over a range never reads
 * its variable, and that one of its stages leaves the machine as it found it, but for the range's
 * position and the values of arrays on the device. Then the next stage can only be the same graph,
 * on this one's results. So the stage runs for several rounds, and the range skips ahead. */
#pragma once

#include "ops/language/loops/snapshot.h"
#include "ops/plan/plan.h"

/* How the last stage ended, if that was in the loop of the machine's `watched`. Starts zeroed. */
struct loop_watch {
    struct heap_snapshot snapshot;
    int64_t position, steps;
};

/* Call this for every stage but the last, once it is bound to `plan`. It sets the plan's rounds if
 * the stage repeats. */
bool loop_repeat_stage(struct loop_watch *watch, struct machine *machine, struct plan *plan);

/* How many iterations of loops tracing has skipped, in all programs. */
unsigned long long loop_skipped_count(void);
