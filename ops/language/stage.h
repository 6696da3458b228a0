/* The interpreter does not compute an op when it meets one. It adds the op to a graph, which is
 * called tracing. A stage is the part of the client's program that is traced into one graph, and
 * then planned and run as a whole.
 *
 * Most programs are a single stage. One ends early when the program needs an array's values, or
 * when the graph is long. Whatever the program can still reach is then computed, and is carried:
 * its device memory is kept for the next stage. */
#pragma once

#include "ops/language/runtime/machine.h"

struct stage {
    struct graph *graph;
    struct named_value *outputs;
    void **destinations; /* for each output, where on the host it must be copied to, or NULL */
    int output_count;
};

void stage_begin(struct machine *machine);

/* Ends the tracing of a stage that is not the last. */
bool stage_end(struct machine *machine, struct stage *stage);

/* Ends the tracing of the last stage, whose outputs are the program's result. It has no
 * destinations. */
bool stage_end_last(struct machine *machine, struct stage *stage);

/* Whether `data`, which the stage sends to the device, is an array that the program wrote out. */
bool stage_has_literal(const struct stage *stage, const void *data);

/* Once a stage that is not the last has run: records where its arrays now are, and begins the next.
 */
bool stage_follow(struct machine *machine);
