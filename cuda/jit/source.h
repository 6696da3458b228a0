/* Turns a map, alone or feeding a reduction, into a kernel's source. None of this needs a GPU. */
#pragma once

#include "cuda/jit/traversal.h"
#include "cuda/reduce/pass.h"

/* The kernel takes a struct fused_arguments and, if it reduces, a struct reduce_pass. */
#define FUSED_KERNEL_NAME "fused"

enum {
    FUSED_ARGUMENT_WORDS =
        512 /* the 4 KiB that a kernel may take, which a map's limits allow for */
};

struct fusion {
    const struct map *map;
    const struct reduce_pass *pass; /* NULL if the map's results are written */
    struct traversal traversal;
    unsigned blocks; /* of MAP_THREADS threads, if it does not reduce */

    /* A struct fused_arguments (cuda/jit/operands.cuh), whose size depends on the map. */
    size_t argument_size;
    uint64_t arguments[FUSED_ARGUMENT_WORDS];
};

void fusion_prepare(struct fusion *fusion, const struct map *map, const struct reduce_pass *pass,
                    const struct buffers *buffers);

/* The source holds only our own names, and indices. It leaves out constants, sizes and strides, so
 * one kernel serves many jobs. The caller frees it. */
char *fusion_source(const struct fusion *fusion, struct error *error);
