/* The ways to multiply matrices on a GPU, one in each file. choice.c chooses among them. */
#pragma once

#include "cuda/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

struct matmul_launch {
    struct gpu_stream *stream;
    const struct matmul *matmul;
    const void *a, *b;
    void *c, *workspace;
    /* If not NULL, a flag on the device. The dots and tiled kernels do nothing if it is 0. */
    const unsigned *only_if;
    unsigned *split_refused; /* see struct buffers */
};

struct matmul_method {
    size_t (*workspace_size)(const struct matmul *matmul);
    bool (*launch)(const struct matmul_launch *launch, struct error *error);
};

size_t matmul_needs_no_workspace(const struct matmul *matmul);

/* Float and complex types. */
extern const struct matmul_method matmul_cublas;

/* The same, for a c whose rows are `c_leading` apart. With `add`, the product is added to c. */
bool matmul_cublas_into(const struct matmul_launch *launch, int64_t c_leading, bool add,
                        struct error *error);

/* For every real type: matmul_dots takes tiny and thin products, and matmul_tiled the rest. */
extern const struct matmul_method matmul_dots, matmul_tiled;

/* Shapes that cuBLAS is slow at: matmul_tall has many short rows of float32 or float64, and
 * matmul_slabs a small float32 result. */
extern const struct matmul_method matmul_tall, matmul_slabs;

/* float32 on tensor cores, widened to float64 or split into pairs of float16. */
extern const struct matmul_method matmul_widened, matmul_split;

#ifdef __cplusplus
}
#endif
