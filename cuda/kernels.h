/* The CUDA backend's kernels, one family to a file, and what they know of the device.
 * A launcher queues work on the stream and returns. Unless work_may_block, it never waits,
 * allocates or reads back. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "cuda/attributes.h"

#ifdef __cplusplus
extern "C" {
#endif

struct gpu {
    struct backend backend;
    int ordinal;
    struct gpu_attributes attributes;
    struct gpu_memory *memory;
    struct gpu_compiler *compiler;
    struct load_gate *load_gate;
};

struct gpu_stream {
    struct stream base;
    struct gpu *gpu;
    enum stream_kind kind;
    cudaStream_t usual_handle, hurried_handle; /* `handle` is one of these */
    bool must_rebind_cublas;                   /* the last attempt to move it to `handle` failed */
    cudaStream_t handle;
    cublasHandle_t cublas; /* bound to `handle`, with a workspace of its own */
    void *cublas_workspace;
    struct solver *solver; /* this and the next are NULL until first used */
    struct fft_plans *fft_plans;
    cudaEvent_t marks[MARK_COUNT], finished;
};

/* True on success. Otherwise the error names `what` and tells lack of memory and a lost device
 * from other failures. */
bool cuda_ok(cudaError_t status, const char *what, struct error *error);
bool cublas_ok(cublasStatus_t status, const char *what, struct error *error);

/* A map of one step, if it has a kernel that was compiled ahead. */
bool cuda_map_has_kernel(const struct map *map);
bool cuda_map(struct gpu_stream *stream, const struct map *map, const struct buffers *buffers,
              struct error *error);

bool cuda_reduce_fits_a_grid(const struct reduce *reduce, struct error *error);

/* The workspace is the same with a source map and without; cuda_reduce takes those without. */
size_t cuda_reduce_workspace(const struct gpu *gpu, const struct reduce *reduce);
bool cuda_reduce(struct gpu_stream *stream, const struct reduce *reduce,
                 const struct buffers *buffers, struct error *error);

/* Maps of several steps, and reductions with a source. Their kernels are generated, as
 * cuda/jit/compiler.h describes. */
char *cuda_fused_source(const struct gpu *gpu, const struct work *work,
                        const struct buffers *buffers, struct error *error);
bool cuda_fused_map(struct gpu_stream *stream, const struct map *map, const struct buffers *buffers,
                    struct error *error);
bool cuda_fused_reduce(struct gpu_stream *stream, const struct reduce *reduce,
                       const struct buffers *buffers, struct error *error);

size_t cuda_scan_workspace(const struct gpu *gpu, const struct scan *scan);
bool cuda_scan(struct gpu_stream *stream, const struct scan *scan, const struct buffers *buffers,
               struct error *error);

size_t cuda_sort_workspace(const struct gpu *gpu, const struct sort *sort);
bool cuda_sort(struct gpu_stream *stream, const struct sort *sort, const struct buffers *buffers,
               struct error *error);

size_t cuda_order_statistics_workspace(const struct gpu *gpu, const struct order_statistics *work);
bool cuda_order_statistics(struct gpu_stream *stream, const struct order_statistics *work,
                           const struct buffers *buffers, struct error *error);

size_t cuda_bincount_workspace(const struct gpu *gpu, const struct bincount *work);
bool cuda_bincount(struct gpu_stream *stream, const struct bincount *work,
                   const struct buffers *buffers, struct error *error);

size_t cuda_histogram_workspace(const struct gpu *gpu, const struct histogram *work);
bool cuda_histogram(struct gpu_stream *stream, const struct histogram *work,
                    const struct buffers *buffers, struct error *error);

size_t cuda_matmul_workspace(const struct gpu *gpu, const struct matmul *matmul);
bool cuda_matmul(struct gpu_stream *stream, const struct matmul *matmul,
                 const struct buffers *buffers, struct error *error);

bool cuda_compound_fits_a_grid(const struct compound *compound, struct error *error);
size_t cuda_compound_workspace(const struct gpu *gpu, const struct compound *compound);
char *cuda_compound_source(const struct compound *compound, const struct buffers *buffers,
                           struct error *error);
bool cuda_compound(struct gpu_stream *stream, const struct compound *compound,
                   const struct buffers *buffers, struct error *error);

bool cuda_gather(struct gpu_stream *stream, const struct gather *gather,
                 const struct buffers *buffers, struct error *error);
bool cuda_splice(struct gpu_stream *stream, const struct splice *splice,
                 const struct buffers *buffers, struct error *error);

bool cuda_count_mask(struct gpu_stream *stream, const struct count_mask *count,
                     const struct buffers *buffers, struct error *error);
bool cuda_compact(struct gpu_stream *stream, const struct compact *compact,
                  const struct buffers *buffers, struct error *error);
size_t cuda_scatter_workspace(const struct gpu *gpu, const struct scatter *scatter);
bool cuda_scatter(struct gpu_stream *stream, const struct scatter *scatter,
                  const struct buffers *buffers, struct error *error);
bool cuda_search(struct gpu_stream *stream, const struct search *search,
                 const struct buffers *buffers, struct error *error);

bool cuda_generate(struct gpu_stream *stream, const struct generate *generate,
                   const struct buffers *buffers, struct error *error);

bool cuda_decomposition_fits(const struct decomposition *work, struct error *error);
size_t cuda_decomposition_workspace(const struct gpu *gpu, const struct decomposition *work);
bool cuda_decomposition(struct gpu_stream *stream, const struct decomposition *work,
                        const struct buffers *buffers, struct error *error);
void solver_close(struct solver *solver);

size_t cuda_triangular_solve_workspace(const struct gpu *gpu, const struct triangular_solve *work);
bool cuda_triangular_solve(struct gpu_stream *stream, const struct triangular_solve *work,
                           const struct buffers *buffers, struct error *error);

size_t cuda_fft_workspace(const struct gpu *gpu, const struct fft *fft);
bool cuda_fft(struct gpu_stream *stream, const struct fft *fft, const struct buffers *buffers,
              struct error *error);
void fft_plans_close(struct fft_plans *plans);

#ifdef __cplusplus
}
#endif
