/* Computes only those elements of a large elementwise result that a gather picks.
 *
 * (a - b)[i] becomes a[i] - b[i], if nothing else reads a - b. Each element goes through the same
 * steps as before, so it has the same bits. */
#pragma once

#include "ops/graph/graph.h"

/* Needs graph_mark_needed to have run, and leaves its marks right for the new graph. */
bool narrow_gathers(struct graph *graph, const struct named_value *outputs, int output_count);
