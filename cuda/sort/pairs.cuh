/* A stable radix sort of unsigned keys, each with a float64 that moves with it. */
#pragma once

#include "cuda/common/workspace.cuh"
#include "cuda/kernels.h"

/* `Key` has 16, 32 or 64 bits. The caller fills `keys` and `values`, and sort() points them at the
 * results, which may be in the spares' memory. */
template <typename Key>
struct pair_sort {
    int64_t length;
    Key *keys, *spare_keys;
    double *values, *spare_values;
    char *workspace;

    pair_sort(workspace_parts &parts, int64_t pair_count);

    /* Only the low `key_bits` of a key may be set. Each 8 of those take a pass. */
    bool sort(cudaStream_t stream, int key_bits, struct error *error);
};
