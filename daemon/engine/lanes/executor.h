/* Queues a program's launches on a runner's stream. Both lanes run every job through this. They
 * differ only in where they put the job's slots, and in how they move data to and from them.
 *
 * Many short launches take longer to queue than to run. If they repeat, with the same addresses and
 * numbers, they are captured, and from then on one call queues them all. */
#pragma once

#include "daemon/engine/lanes/runner.h"
#include "ops/plan/faults.h"
#include "ops/plan/program.h"
#include "ops/plan/rounds.h"

struct execution {
    const struct program *program;
    const struct bindings *bindings;
    char **memory;          /* the device's address of each of the program's slots */
    int64_t repeat;         /* how many passes to time after one for warming up; 0 for just one */
    struct rounds rounds;   /* their swaps change `memory`, even if the execution then fails */
    bool program_is_cached; /* only then can it be captured */

    /* Checked before each launch, and by a CPU's kernels as they run. */
    struct interrupt interrupt;
};

/* Whether the execution would gain by a capture, and so by slots that are where they were the
 * last time. It does not look at `memory`. */
bool execution_suits_capture(const struct runner *runner, const struct execution *execution);

/* The program's kernels must be loaded. Returns when the last launch is queued. The caller then
 * waits with runner_settle. */
bool execute(struct runner *runner, const struct execution *execution, struct error *error);

/* After that wait: fails if a kernel met bad data, and else gives the time of one pass. */
bool execution_finish(struct runner *runner, const struct execution *execution,
                      const struct fault_cause *causes, double *milliseconds, struct error *error);

static inline char *execution_output(const struct execution *execution, int index) {
    const struct place place = execution->program->output_places[index];
    return execution->memory[place.slot] + place.offset;
}
