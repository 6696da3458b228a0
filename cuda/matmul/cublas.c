/* Matrix products by cuBLAS. It expects column-major matrices, so it sees each of our row-major
 * ones transposed. It is therefore asked for b.T times a.T, which is c.T. */
#include <stdalign.h>
#include <stdlib.h>

#include "cuda/matmul/matmul.h"

/* How cuBLAS is told of a type. */
struct cublas_type {
    cudaDataType storage;
    cublasComputeType_t compute;
    alignas(cuDoubleComplex) union element one; /* in the type that it computes in */
};

static cublasComputeType_t float32_compute_type(enum precision precision) {
    switch (precision) {
    case PRECISION_TF32:
        return CUBLAS_COMPUTE_32F_FAST_TF32;
    case PRECISION_FULL:
    case PRECISION_SPLIT: /* where our own kernel does not suit it */
        /* Pedantic, or NVIDIA_TF32_OVERRIDE in the environment could lower the precision. */
        return CUBLAS_COMPUTE_32F_PEDANTIC;
    }
    abort();
}

static struct cublas_type cublas_type_of(const struct matmul *matmul) {
    switch (matmul->dtype) {
    case DTYPE_FLOAT16:
        return (struct cublas_type){CUDA_R_16F, CUBLAS_COMPUTE_32F, {.float32 = 1}};
    case DTYPE_BFLOAT16:
        return (struct cublas_type){CUDA_R_16BF, CUBLAS_COMPUTE_32F, {.float32 = 1}};
    case DTYPE_FLOAT32:
        return (struct cublas_type){
            CUDA_R_32F, float32_compute_type(matmul->precision), {.float32 = 1}};
    case DTYPE_FLOAT64:
        return (struct cublas_type){CUDA_R_64F, CUBLAS_COMPUTE_64F, {.float64 = 1}};
    case DTYPE_COMPLEX64:
        return (struct cublas_type){CUDA_C_32F, CUBLAS_COMPUTE_32F_PEDANTIC, {.complex64 = {1, 0}}};
    case DTYPE_COMPLEX128:
        return (struct cublas_type){CUDA_C_64F, CUBLAS_COMPUTE_64F, {.complex128 = {1, 0}}};
    case DTYPE_BOOL:
    case DTYPE_INT8:
    case DTYPE_INT16:
    case DTYPE_INT32:
    case DTYPE_INT64:
    case DTYPE_UINT8:
    case DTYPE_UINT16:
    case DTYPE_UINT32:
    case DTYPE_UINT64:
    case DTYPE_NONE:
    case DTYPE_END:
        break;
    }
    abort();
}

static cublasOperation_t operation(struct matrix_layout layout) {
    return layout.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

size_t matmul_needs_no_workspace(const struct matmul *matmul) {
    (void)matmul;
    return 0;
}

bool matmul_cublas_into(const struct matmul_launch *launch, int64_t c_leading, bool add,
                        struct error *error) {
    const struct matmul *matmul = launch->matmul;
    const struct matrix_layout a = matmul->a, b = matmul->b;
    const struct cublas_type type = cublas_type_of(matmul);
    alignas(cuDoubleComplex) const union element zero = {0};
    const cublasStatus_t status = cublasGemmStridedBatchedEx_64(
        launch->stream->cublas, operation(b), operation(a), matmul->n, matmul->m, matmul->k,
        &type.one, launch->b, type.storage, b.leading, b.batch_stride, launch->a, type.storage,
        a.leading, a.batch_stride, add ? &type.one : &zero, launch->c, type.storage, c_leading,
        matmul->m * c_leading, matmul->batch, type.compute, CUBLAS_GEMM_DEFAULT);
    return cublas_ok(status, "matmul", error);
}

static bool multiply(const struct matmul_launch *launch, struct error *error) {
    return matmul_cublas_into(launch, launch->matmul->n, false, error);
}

const struct matmul_method matmul_cublas = {matmul_needs_no_workspace, multiply};
