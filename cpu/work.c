/* The table that leads from each kind of work to its kernel. */
#include "cpu/work.h"

#include "cpu/kernels.h"

/* X(CONSTANT, record, workspace size, launch). The record is what both functions are given. */
#define KERNELS(X)                                                                                 \
    X(MAP, work->map, no_workspace, cpu_map)                                                       \
    X(COMPOUND, work->compound, no_workspace, no_compounds)                                        \
    X(REDUCE, &work->reduce, cpu_reduce_workspace, cpu_reduce)                                     \
    X(SCAN, &work->scan, cpu_scan_workspace, cpu_scan)                                             \
    X(SORT, &work->sort, cpu_sort_workspace, cpu_sort)                                             \
    X(ORDER_STATISTICS, &work->order_statistics, cpu_order_statistics_workspace,                   \
      cpu_order_statistics)                                                                        \
    X(BINCOUNT, &work->bincount, no_workspace, cpu_bincount)                                       \
    X(HISTOGRAM, &work->histogram, cpu_histogram_workspace, cpu_histogram)                         \
    X(MATMUL, &work->matmul, cpu_matmul_workspace, cpu_matmul)                                     \
    X(GATHER, &work->gather, no_workspace, cpu_gather)                                             \
    X(SPLICE, &work->splice, no_workspace, cpu_splice)                                             \
    X(COUNT_MASK, &work->count_mask, no_workspace, cpu_count_mask)                                 \
    X(COMPACT, &work->compact, no_workspace, cpu_compact)                                          \
    X(SCATTER, &work->scatter, no_workspace, cpu_scatter)                                          \
    X(SEARCH, &work->search, no_workspace, cpu_search)                                             \
    X(GENERATE, &work->generate, no_workspace, cpu_generate)                                       \
    X(DECOMPOSITION, &work->decomposition, cpu_decomposition_workspace, cpu_decomposition)         \
    X(TRIANGULAR_SOLVE, &work->triangular_solve, no_workspace, cpu_triangular_solve)               \
    X(FFT, &work->fft, cpu_fft_workspace, cpu_fft)

/* A kind of work with no row above must not compile. */
#pragma GCC diagnostic error "-Wswitch"

static size_t no_workspace(const void *record) {
    (void)record;
    return 0;
}

static bool no_compounds(const struct compound *compound, const struct buffers *buffers,
                         struct poller *poller) {
    (void)compound, (void)buffers;
    return fail(poller->error, ERROR_INTERNAL, "the CPU backend runs no compounds");
}

/* Our own kernels take any size. Only the libraries have limits. */
bool cpu_accepts(const struct work *work, struct error *error) {
    if (work->kind == WORK_DECOMPOSITION)
        return cpu_decomposition_fits(&work->decomposition, error);
    return work->kind != WORK_TRIANGULAR_SOLVE ||
           cpu_triangular_solve_fits(&work->triangular_solve, error);
}

size_t cpu_workspace_size(const struct backend *backend, const struct work *work) {
    (void)backend;
    switch (work->kind) {
#define X(CONSTANT, record, workspace_size, launch)                                                \
    case WORK_##CONSTANT:                                                                          \
        return workspace_size(record);
        KERNELS(X)
#undef X
    }
    __builtin_unreachable();
}

bool cpu_launch(struct stream *stream, const struct work *work, const struct buffers *buffers,
                struct error *error) {
    (void)stream;
    struct poller poller = {.interrupt = buffers->interrupt, .error = error};
    switch (work->kind) {
#define X(CONSTANT, record, workspace_size, launch)                                                \
    case WORK_##CONSTANT:                                                                          \
        return launch(record, buffers, &poller);
        KERNELS(X)
#undef X
    }
    __builtin_unreachable();
}
