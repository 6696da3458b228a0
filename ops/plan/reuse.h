/* Lets an array be updated in place when its old values are not needed again.
 *
 * In a graph, an update is a copy of the whole array, followed by nodes that write parts of the
 * copy. A loop that sets one element at a time would then copy the array each time. If the copy is
 * the last node to read the original, it is dropped here, and the two share one block of memory.
 *
 * A stencil, such as u[1:-1] = u[2:] + u[:-2], cannot be computed in place. It keeps its copy and
 * is marked FUSE_UPDATE, so that one kernel can read the old array and write all of the new one. */
#pragma once

#include "ops/graph/graph.h"

/* After graph_mark_needed. What an earlier stage left is overwritten only if `may_consume_carried`,
 * since a stage that does so cannot be run twice. */
void reuse_memory(struct graph *graph, bool may_consume_carried);
