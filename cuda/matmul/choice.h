/* Chooses how a matrix product is done. The choice rests on the work and the GPU's attributes
 * alone, so a request gets the same bits every time. */
#pragma once

#include "cuda/attributes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* cuda/matmul/matmul.h describes each. */
enum matmul_choice {
    MATMUL_CUBLAS,
    MATMUL_DOTS,
    MATMUL_TALL,
    MATMUL_SLABS,
    MATMUL_TILED,
    MATMUL_WIDENED,
    MATMUL_SPLIT
};

enum matmul_choice choose_matmul(const struct gpu_attributes *gpu, const struct matmul *matmul);

/* Why the product is done in full precision although it asks for another, or NULL if it is not. */
const char *why_precision_is_ignored(const struct gpu_attributes *gpu, const struct matmul *matmul);

/* A block of precision=split pipelines its operands through shared memory in stages: it multiplies
 * one while the next is loaded. Hopper's tensor cores are asynchronous, and may still be reading
 * the stage before, so they need a third. */
enum {
    SPLIT_STAGE_SIZE = 48 * 1024,
    SPLIT_STAGES = 2,
    SPLIT_STAGES_ON_HOPPER = 3
};

int split_shared_memory(const struct gpu_attributes *gpu);

/* A block of matmul_slabs has one tile of the result, and its warps take k in slabs. */
enum {
    SLAB_TILE_ROWS = 32,
    SLAB_TILE_COLUMNS = 16,
    SLAB_DEPTH = 32,
    SLAB_SHARED_MEMORY = 81 * 1024
};

int64_t slab_tile_count(const struct matmul *matmul);

#ifdef __cplusplus
}
#endif
