/* Turns elementwise nodes into maps, and joins chains of them into one kernel. */
#pragma once

#include "ops/graph/graph.h"

/* Each new form of fused kernel must be compiled, which pays only on large arrays. */
#ifndef FUSION_MIN_ELEMENTS /* the fuzzer's are small */
#define FUSION_MIN_ELEMENTS (1 << 18)
#endif

#define FUSION_OFF INT64_MAX

/* Gives each needed node the kernel that runs it. A step on at least `least_elements` joins the one
 * map or reduction that reads its result, if its storage's fusion rule allows. With FUSION_OFF,
 * only steps whose large results have the rule FUSE_ALWAYS do. */
void assign_kernels(struct graph *graph, int64_t least_elements);

/* Whether the kernel is a map, a splice that runs as one, or a reduction of a map's results. */
bool kernel_has_map(const struct node *kernel);

/* Where the first element of a map's input or output is. */
struct map_array {
    const struct storage *storage;
    size_t offset; /* in bytes */
};

/* Where a map's inputs and constants come from, and where its kernel writes. */
struct map_sources {
    struct map_array arrays[MAP_MAX_INPUTS], output;
    const struct value *inputs[MAP_MAX_INPUTS];
    int constants[MAP_MAX_CONSTANTS]; /* positions among the constants of the graph's form */
};

/* Writes a kernel's steps as a map. False if they exceed a map's limits, which those that
 * assign_kernels chose never do. */
bool compose_map(const struct node *kernel, struct map *map, struct map_sources *sources);
