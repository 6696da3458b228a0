/* Turns a map, alone or feeding a reduction, into a kernel's source. None of this needs a GPU. */
#pragma once

#include "cuda/map/layout.h"
#include "cuda/reduce/pass.h"

/* The kernel takes a struct fused_arguments and, if it reduces, a struct reduce_pass. */
#define FUSED_KERNEL_NAME "fused"

struct fusion {
    const struct map *map;
    const struct reduce_pass *pass; /* NULL if the map's results are written */
    int packet_length;
    struct fused_arguments arguments;
};

void fusion_prepare(struct fusion *fusion, const struct map *map, const struct reduce_pass *pass,
                    const struct buffers *buffers);

/* The source holds only our own names, and indices. It leaves out constants, sizes and strides, so
 * one kernel serves many jobs. The caller frees it. */
char *fusion_source(const struct fusion *fusion, struct error *error);
