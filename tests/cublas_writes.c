/* Preloaded under compute-sanitizer's initcheck, which misses what cuBLAS's Hopper kernels write
 * and so reports their products as uninitialised.
 *
 * It first fills exactly the elements that cuBLAS is about to overwrite. Any others stay unwritten
 * for initcheck to find, and the filling is NaN, so a test fails if cuBLAS leaves any of it. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

static size_t element_size(cudaDataType type) {
    return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
}

static int is_zero(const void *scalar, cublasComputeType_t compute) {
    return compute == CUBLAS_COMPUTE_64F ? *(const double *)scalar == 0
                                         : *(const float *)scalar == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int64_t m,
    int64_t n, int64_t k, const void *alpha, const void *a, cudaDataType a_type, int64_t a_leading,
    long long a_stride, const void *b, cudaDataType b_type, int64_t b_leading, long long b_stride,
    const void *beta, void *c, cudaDataType c_type, int64_t c_leading, long long c_stride,
    int64_t batch, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
    __typeof__(cublasGemmStridedBatchedEx_64) *multiply = dlsym(RTLD_NEXT, __func__);
    const size_t size = element_size(c_type);
    cudaStream_t stream;
    if (!multiply || c_stride != n * c_leading || cublasGetStream(handle, &stream))
        return CUBLAS_STATUS_INTERNAL_ERROR;
    if (is_zero(beta, compute) && cudaMemset2DAsync(c, (size_t)c_leading * size, 0xff,
                                                    (size_t)m * size, (size_t)(n * batch), stream))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    return multiply(handle, a_operation, b_operation, m, n, k, alpha, a, a_type, a_leading,
                    a_stride, b, b_type, b_leading, b_stride, beta, c, c_type, c_leading, c_stride,
                    batch, compute, algorithm);
}
