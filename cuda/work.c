/* The table that leads from each kind of work to its kernels. */
#include "cuda/work.h"

#include "base/common.h"
#include "cuda/stream.h"

/* X(CONSTANT, record, accepts, workspace size, launch). The record is what all three are given. */
#define KERNELS(X)                                                                                 \
    X(MAP, work->map, no_limit, no_workspace, launch_map)                                          \
    X(COMPOUND, work->compound, cuda_compound_fits_a_grid, cuda_compound_workspace, cuda_compound) \
    X(REDUCE, &work->reduce, cuda_reduce_fits_a_grid, cuda_reduce_workspace, launch_reduce)        \
    X(SCAN, &work->scan, no_limit, cuda_scan_workspace, cuda_scan)                                 \
    X(SORT, &work->sort, no_limit, sort_workspace, cuda_sort)                                      \
    X(ORDER_STATISTICS, &work->order_statistics, no_limit, cuda_order_statistics_workspace,        \
      cuda_order_statistics)                                                                       \
    X(BINCOUNT, &work->bincount, no_limit, cuda_bincount_workspace, cuda_bincount)                 \
    X(HISTOGRAM, &work->histogram, no_limit, cuda_histogram_workspace, cuda_histogram)             \
    X(MATMUL, &work->matmul, no_limit, cuda_matmul_workspace, cuda_matmul)                         \
    X(GATHER, &work->gather, no_limit, no_workspace, cuda_gather)                                  \
    X(SPLICE, &work->splice, no_limit, no_workspace, cuda_splice)                                  \
    X(COUNT_MASK, &work->count_mask, no_limit, no_workspace, cuda_count_mask)                      \
    X(COMPACT, &work->compact, no_limit, no_workspace, cuda_compact)                               \
    X(SCATTER, &work->scatter, no_limit, scatter_workspace, cuda_scatter)                          \
    X(SEARCH, &work->search, no_limit, no_workspace, cuda_search)                                  \
    X(GENERATE, &work->generate, no_limit, no_workspace, cuda_generate)                            \
    X(DECOMPOSITION, &work->decomposition, cuda_decomposition_fits, cuda_decomposition_workspace,  \
      cuda_decomposition)                                                                          \
    X(TRIANGULAR_SOLVE, &work->triangular_solve, no_limit, cuda_triangular_solve_workspace,        \
      cuda_triangular_solve)                                                                       \
    X(FFT, &work->fft, no_limit, cuda_fft_workspace, cuda_fft)

/* A kind of work with no row above must not compile. */
#pragma GCC diagnostic error "-Wswitch"

static bool no_limit(const void *record, struct error *error) {
    (void)record, (void)error;
    return true;
}

static size_t no_workspace(const struct gpu *gpu, const void *record) {
    (void)gpu, (void)record;
    return 0;
}

/* CUB sizes its workspace for the calling thread's current device, so that must be ours. */
static size_t sort_workspace(const struct gpu *gpu, const struct sort *sort) {
    struct error error;
    return gpu_enter(gpu, &error) ? cuda_sort_workspace(gpu, sort) : SIZE_MAX;
}

/* It includes a sort's. */
static size_t scatter_workspace(const struct gpu *gpu, const struct scatter *scatter) {
    struct error error;
    return gpu_enter(gpu, &error) ? cuda_scatter_workspace(gpu, scatter) : SIZE_MAX;
}

static bool launch_map(struct gpu_stream *stream, const struct map *map,
                       const struct buffers *buffers, struct error *error) {
    return cuda_map_has_kernel(map) ? cuda_map(stream, map, buffers, error)
                                    : cuda_fused_map(stream, map, buffers, error);
}

static bool launch_reduce(struct gpu_stream *stream, const struct reduce *reduce,
                          const struct buffers *buffers, struct error *error) {
    return reduce->source ? cuda_fused_reduce(stream, reduce, buffers, error)
                          : cuda_reduce(stream, reduce, buffers, error);
}

bool gpu_accepts(const struct work *work, struct error *error) {
    switch (work->kind) {
#define X(CONSTANT, record, accepts, workspace_size, launch)                                       \
    case WORK_##CONSTANT:                                                                          \
        return accepts(record, error);
        KERNELS(X)
#undef X
    }
    __builtin_unreachable();
}

size_t gpu_workspace_size(const struct backend *backend, const struct work *work) {
    const struct gpu *gpu = CONTAINER_OF(backend, struct gpu, backend);
    switch (work->kind) {
#define X(CONSTANT, record, accepts, workspace_size, launch)                                       \
    case WORK_##CONSTANT:                                                                          \
        return workspace_size(gpu, record);
        KERNELS(X)
#undef X
    }
    __builtin_unreachable();
}

bool gpu_launch(struct stream *base, const struct work *work, const struct buffers *buffers,
                struct error *error) {
    struct gpu_stream *stream = CONTAINER_OF(base, struct gpu_stream, base);
    if (!gpu_prepare_to_queue(stream, error))
        return false;
    switch (work->kind) {
#define X(CONSTANT, record, accepts, workspace_size, launch)                                       \
    case WORK_##CONSTANT:                                                                          \
        return launch(stream, record, buffers, error);
        KERNELS(X)
#undef X
    }
    __builtin_unreachable();
}
