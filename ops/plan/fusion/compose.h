/* Writes a kernel as a map, by following its inputs back through the arrays that are inlined. */
#pragma once

#include "ops/graph/graph.h"

/* Whether the kernel is a map, a splice, gather or search that runs as one, or a reduction of a
 * map's results. */
bool kernel_has_map(const struct node *kernel);

/* Where the first element of a map's input or output is. */
struct map_array {
    const struct storage *storage; /* NULL for an input of positions */
    size_t offset;                 /* in bytes */
};

/* Where a map's inputs and constants come from, and where its kernel writes. */
struct map_sources {
    struct map_array arrays[MAP_MAX_INPUTS], output;
    int constants[MAP_MAX_CONSTANTS]; /* positions among the constants of the graph's form */
};

/* For a kernel that assign_kernels has chosen. The map is in the context's arena. */
const struct map *compose_map(const struct node *kernel, struct map_sources *sources,
                              const struct context *context);

/* What it costs some kernels to compute an inlined array for themselves. */
struct inlining {
    int view_count;        /* each different view of the array is computed anew */
    int64_t element_count; /* of all those views' maps */
    bool is_broadcast;     /* some view has more elements than the array */
    bool is_rearranged;    /* some view is not all of the array, in order, at every position */
    bool is_transposed;    /* some view is, in a reduction, which has no tiles to mend that */
};

/* Composes a kernel only to add its use of `storage`, unless that is NULL, to `inlining`. False if
 * the map would exceed its limits, a view cannot be followed, or an input has been overwritten. */
bool compose_trial(const struct node *kernel, const struct storage *storage,
                   struct inlining *inlining);
