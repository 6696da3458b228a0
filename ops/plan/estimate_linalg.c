/* A dense solver's time has three parts. Its arithmetic runs at some fraction of a matrix product's
 * speed. It reads parts of the matrix again for each column. And since each column depends on the
 * one before, a GPU spends about a launch on each. */
#include "ops/plan/estimate_linalg.h"

#include <math.h>

#define SHARE_OF_MATMUL_SPEED 0.5

enum {
    STEPS_PER_ELEMENT = 16, /* what tiny matrices cost beyond their arithmetic */
    LAUNCHES_PER_CALL = 16,
    PANEL_COLUMNS = 32, /* a blocked solver takes about this many columns in one pass */
    FFT_PASSES = 4
};

static double real_flops(double flops, enum dtype dtype) {
    return dtype_is_complex(dtype) ? 4 * flops : flops;
}

static double arithmetic_seconds(double flops, enum dtype dtype, const struct rates *rates) {
    return flops / (SHARE_OF_MATMUL_SPEED * rates->blas_flops[dtype_of_part(dtype)]);
}

static double memory_seconds(double elements, enum dtype dtype, const struct rates *rates) {
    return elements * (double)dtype_size(dtype) / rates->bytes_per_second;
}

static double element_count(const struct decomposition *work) {
    const int64_t columns =
        work->method == DECOMPOSE_Q ? work->q_columns : work->columns + work->b_columns;
    return (double)work->batch * (double)work->rows * (double)columns;
}

/* The textbook counts, as multiples of the elements times the shorter side. */
static double flops_factor(const struct decomposition *work) {
    switch (work->method) {
    case DECOMPOSE_LU:
        return 2.0 / 3;
    case DECOMPOSE_CHOLESKY:
        return 1.0 / 3;
    case DECOMPOSE_SOLVE:
    case DECOMPOSE_INVERT:
    case DECOMPOSE_QR:
    case DECOMPOSE_Q:
        return 2;
    case DECOMPOSE_EIGH:
        return work->vectors ? 5 : 4.0 / 3;
    case DECOMPOSE_SVD:
        return work->vectors ? 12 : 8.0 / 3;
    case DECOMPOSE_EIG:
        return work->vectors ? 25 : 10;
    }
    __builtin_unreachable();
}

double decomposition_flops(const struct decomposition *work) {
    return real_flops(flops_factor(work) * element_count(work) * (double)reflector_count(work),
                      work->dtype);
}

double decomposition_seconds(const struct decomposition *work, const struct rates *rates) {
    const double side = (double)reflector_count(work), elements = element_count(work);
    /* A spectral solver begins with a reduction that cannot be blocked. */
    const double passes = 2 + side / (decomposition_is_spectral(work) ? 6 : PANEL_COLUMNS);
    const bool is_one_call = decomposition_is_elimination(work) || decomposition_is_batched(work);
    const double calls = is_one_call ? 1 : (double)work->batch;
    return fmax(arithmetic_seconds(decomposition_flops(work), work->dtype, rates),
                memory_seconds(elements * passes, work->dtype, rates)) +
           elements * STEPS_PER_ELEMENT / rates->elements_per_second +
           calls * (LAUNCHES_PER_CALL + side) * rates->launch_seconds;
}

double triangular_solve_flops(const struct triangular_solve *work) {
    const double side = (double)work->side;
    return real_flops((double)work->batch * side * side * (double)work->count, work->dtype);
}

double triangular_solve_seconds(const struct triangular_solve *work, const struct rates *rates) {
    const double side = (double)work->side;
    const double elements = (double)work->batch * side * (side + 2 * (double)work->count);
    return arithmetic_seconds(triangular_solve_flops(work), work->dtype, rates) +
           memory_seconds(elements, work->dtype, rates) + elements / rates->elements_per_second +
           side / PANEL_COLUMNS * rates->launch_seconds;
}

double fft_flops(const struct fft *fft) {
    return 5 * (double)(fft->rows * fft_term_count(fft)) * log2((double)fft->length + 1);
}

double fft_seconds(const struct fft *fft, const struct rates *rates) {
    const double terms = (double)(fft->rows * fft_term_count(fft));
    const double slowdown = fft->dtype == DTYPE_COMPLEX128 ? rates->float64_slowdown : 1;
    return memory_seconds(2 * FFT_PASSES * terms, fft->dtype, rates) +
           fft_flops(fft) * slowdown / rates->tiled_flops;
}
