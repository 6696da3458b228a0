/* Decides how much of a graph to fuse, and finds or makes that program. */
#pragma once

#include "ops/plan/form.h"
#include "ops/plan/plan.h"

/* Sets the plan's program, and whether it is provisional. Its kernels may not be loaded yet. */
bool choose_program(struct plan *plan, struct graph *graph, const struct form *form,
                    const struct named_value *outputs);

/* Lets go of the plan's program, if it has one. */
void release_program(struct plan *plan);
