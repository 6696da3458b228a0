/* The first pass of fusion. It joins elementwise steps, and gathers, searches and splices,
 * into kernels that have one result each. The second is in join.h. */
#pragma once

#include "ops/graph/graph.h"
#include "ops/plan/fusion/compose.h"

/* Each new form of fused kernel must be compiled, which pays only on large arrays. */
#ifndef FUSION_MIN_ELEMENTS /* the fuzzer's are small */
#define FUSION_MIN_ELEMENTS (1 << 18)
#endif

#define FUSION_ALL 0
#define FUSION_OFF INT64_MAX

/* Chooses the nodes that are launched, and the arrays that their kernels compute for themselves.
 * Only an array or a kernel of at least `least_elements` is fused. With FUSION_OFF, only large
 * arrays with the rule FUSE_ALWAYS are. It changes nothing but marks, so it can be run again.
 *
 * A wide gather picks runs of elements, such as a table's rows. Fused, it looks up each element by
 * itself, which costs a GPU less than the memory that is saved, and a CPU more. */
void assign_kernels(struct graph *graph, int64_t least_elements, bool fuses_wide_gathers);

/* Whether a step can report bad data. If so, it must be given every element and no made-up ones, or
 * fusion would change the error. */
bool node_may_fault(const struct node *node);

/* Whether it is the only node that writes its result's array, and writes all of it. */
bool node_writes_whole_array(const struct node *node);
