/* Runs a request's `expr`: our own bounded interpreter for the part of Python that people write
 * around NumPy. It computes no arrays. It traces the program into graphs, a stage at a time, for
 * the planner.
 *
 *     text -> syntax/ -> compiler/ -> bytecode -> execution/ -> the ops' rules -> a stage's graph
 *
 * One thread at a time may use an interpreter. Its memory is in the job's arena. */
#pragma once

#include "ops/language/stage.h"
#include "ops/plan/arguments.h"

struct interpreter;
struct plan;

enum progress {
    PROGRESS_FAILED,
    PROGRESS_PAUSED,    /* it has had its turn, and has nothing to run yet */
    PROGRESS_STAGE,     /* run the stage, and then call again */
    PROGRESS_REHEARSAL, /* check the stage against the limits, but do not run it */
    PROGRESS_LAST_REHEARSAL,
    PROGRESS_LAST_STAGE,
};

/* Compiles the program, and reads the request's fields into `arguments`. `op` is eval, or else one
 * of the library's functions or a saved one, and then the program is a call of that. */
struct interpreter *interpreter_open(struct arguments *arguments, const struct op *op,
                                     struct carrier *carrier, const struct context *context);

/* A `brief` turn takes a few hundred microseconds at most, as a network loop needs. */
enum progress interpreter_continue(struct interpreter *interpreter, bool brief,
                                   struct stage *stage);

/* Call this once a stage that is not the last has been bound. If the stage is a part of a loop that
 * would trace it again and again, this gives the plan rounds, and moves the loop on past them. */
bool interpreter_repeat_stage(struct interpreter *interpreter, struct plan *plan);

/* The device memory that earlier stages have left, or would have if they were rehearsed. */
size_t interpreter_carried_size(const struct interpreter *interpreter);

/* Gives that memory back. The stage in hand stays valid. */
void interpreter_close(struct interpreter *interpreter);
