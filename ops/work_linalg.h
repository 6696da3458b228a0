/* The records of work that backends hand to LAPACK, to an FFT library, or to their GPU kin.
 * ops/work.h has the rules for all work. Types are float32, float64, complex64 or complex128. */
#pragma once

#include "base/dtype.h"

/* Each has LAPACK's meaning, and takes a square matrix unless it says otherwise. Those marked "must
 * be finite" report their fault for NaN or infinity, on which a solver may never end. */
enum decomposition_method {
    /* getrf. Writes the factors, the int64 row of the input that each of their rows stands for, and
     * that permutation's int8 sign. */
    DECOMPOSE_LU,
    /* gesv: LU and then the X for which A X = B, up to ELIMINATION_MAX_SIDE. Reads A and B. Unlike
     * the other methods' matrices, these three are row-major. */
    DECOMPOSE_SOLVE,
    /* The same, with the identity for B. */
    DECOMPOSE_INVERT,
    /* potrf, of the lower triangle, which must be finite. Only that triangle of the output has a
     * meaning. Its fault is FAULT_INDEFINITE. */
    DECOMPOSE_CHOLESKY,
    /* geqrf, of any shape. Writes R with the reflectors below it, and their factors tau. The
     * largest element of each column should be near 1. */
    DECOMPOSE_QR,
    /* orgqr. Reads the outputs of DECOMPOSE_QR, and writes the first `q_columns` of Q. */
    DECOMPOSE_Q,
    /* For the rest, a matrix's largest element should be near 1. Their fault is FAULT_DIVERGED.
     * Without `vectors` they have one output. */
    /* syevd, of the lower triangle, which must be finite. Writes rising values, then vectors. */
    DECOMPOSE_EIGH,
    /* gesvd, of a matrix that must be finite. Writes falling values, U, and V's conjugate
     * transpose. */
    DECOMPOSE_SVD,
    /* geev, of a matrix that must be finite. Writes values, then right vectors. A real matrix's
     * values are all the real parts and then all the imaginary parts. */
    DECOMPOSE_EIG
};

/* Decomposes `batch` matrices. Those read and those written are column-major, as LAPACK's are. No
 * output is NULL. */
struct decomposition {
    enum decomposition_method method;
    enum dtype dtype;
    int64_t batch, rows, columns;
    int64_t q_columns;   /* from the number of reflectors up to `rows` */
    int64_t b_columns;   /* solve and invert */
    bool vectors;        /* eigh, svd and eig */
    bool check_singular; /* LU, solve and invert: a pivot of zero is FAULT_SINGULAR */
};

static inline int64_t reflector_count(const struct decomposition *work) {
    return work->rows < work->columns ? work->rows : work->columns;
}

static inline size_t matrix_size(const struct decomposition *work) {
    return (size_t)(work->rows * work->columns) * dtype_size(work->dtype);
}

static inline size_t tau_size(const struct decomposition *work) {
    return (size_t)reflector_count(work) * dtype_size(work->dtype);
}

/* The bytes of one eigenvalue or singular value. */
static inline size_t spectrum_value_size(const struct decomposition *work) {
    return dtype_size(work->method == DECOMPOSE_EIG ? dtype_to_complex(work->dtype)
                                                    : dtype_of_part(work->dtype));
}

static inline bool decomposition_is_spectral(const struct decomposition *work) {
    return work->method == DECOMPOSE_EIGH || work->method == DECOMPOSE_SVD ||
           work->method == DECOMPOSE_EIG;
}

static inline bool decomposition_solves(const struct decomposition *work) {
    return work->method == DECOMPOSE_SOLVE || work->method == DECOMPOSE_INVERT;
}

/* Whether the solver overwrites a matrix that is not one of the outputs. */
static inline bool decomposition_needs_spare(const struct decomposition *work) {
    if (work->method == DECOMPOSE_EIGH)
        return !work->vectors;
    return decomposition_is_spectral(work) || decomposition_solves(work);
}

static inline bool decomposition_reads_triangle(const struct decomposition *work) {
    return work->method == DECOMPOSE_CHOLESKY || work->method == DECOMPOSE_EIGH;
}

enum {
    ELIMINATION_MAX_SIDE = 32, /* ops/library/matrices.py knows this too */
    JACOBI_MAX_SIDE = 32,      /* the limit of cuSOLVER's batched eigh and svd */
    BATCHED_MAX_SIDE = 256,
    BATCHED_MAX_ROWS = 4096
};

/* Whether a GPU does all the work in one kernel of ours, with no library. */
static inline bool decomposition_is_elimination(const struct decomposition *work) {
    return decomposition_solves(work) ||
           (work->method == DECOMPOSE_LU && work->rows <= ELIMINATION_MAX_SIDE);
}

/* Whether a GPU's library takes all the matrices in one call, and not in a call for each. A batched
 * routine gives each matrix few threads, so it pays only if there are many for their size. */
static inline bool decomposition_is_batched(const struct decomposition *work) {
    if (work->batch == 1 || work->method == DECOMPOSE_EIG)
        return false;
    if (work->method == DECOMPOSE_EIGH || work->method == DECOMPOSE_SVD)
        return work->rows <= JACOBI_MAX_SIDE;
    return work->rows <= BATCHED_MAX_ROWS && work->columns <= BATCHED_MAX_SIDE &&
           work->batch >= work->rows / 8;
}

/* Solves A X = B for X. Input 0 is A, (batch, side, side), of which one triangle is read. Input 1
 * is B, (batch, side, count). All three are row-major. */
struct triangular_solve {
    enum dtype dtype;
    int64_t batch, side, count;
    bool lower;
    bool unit_diagonal; /* the diagonal is taken to be ones, and is not read */
};

enum fft_kind {
    FFT_FORWARD,
    FFT_INVERSE,
    FFT_FROM_REAL, /* forward; writes the first length / 2 + 1 terms */
    FFT_TO_REAL    /* inverse; reads that many, less the imaginary parts that must be zero */
};

/* The discrete Fourier transform of each row, unscaled in both directions. A real input is aligned
 * as a complex one would be. */
struct fft {
    enum fft_kind kind;
    enum dtype dtype; /* the complex type */
    int64_t rows, length;
};

/* The complex numbers in a row of the transform's frequency side. */
static inline int64_t fft_term_count(const struct fft *fft) {
    const bool is_real = fft->kind == FFT_FROM_REAL || fft->kind == FFT_TO_REAL;
    return is_real ? fft->length / 2 + 1 : fft->length;
}
