/* These use LAPACKE's _work routines. Its others allocate memory that no budget would count, and
 * refuse NaN where NumPy lets it spread. */
#include "cpu/linalg/lapack.h"

#include <lapacke.h>

#include "base/common.h"

enum {
    BLOCK_COLUMNS = 64, /* work beyond a routine's minimum, which lets it take columns in blocks */
    BLOCK_AREA = (BLOCK_COLUMNS + 1) * BLOCK_COLUMNS
};

/* The routine for a real type, or for a complex one. */
#define REAL(dtype, name, ...)                                                                     \
    ((dtype) == DTYPE_FLOAT32 ? LAPACKE_s##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__)              \
                              : LAPACKE_d##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__))
#define COMPLEX(dtype, name, ...)                                                                  \
    ((dtype) == DTYPE_COMPLEX64 ? LAPACKE_c##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__)            \
                                : LAPACKE_z##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__))
#define EITHER(dtype, real_name, complex_name, ...)                                                \
    (dtype_is_complex(dtype) ? COMPLEX(dtype, complex_name, __VA_ARGS__)                           \
                             : REAL(dtype, real_name, __VA_ARGS__))

/* Each covers the minimum in LAPACK's manual, for real and for complex types. */
struct lapack_work lapack_work_needed(const struct decomposition *work) {
    const size_t side = (size_t)MAX(work->columns, work->q_columns);
    const size_t square = work->vectors ? side * side : 0;
    const size_t blocks = (2 * BLOCK_COLUMNS + 10) * side + BLOCK_AREA;
    const bool has_reals = dtype_is_complex(work->dtype);
    switch (work->method) {
    case DECOMPOSE_LU:
    case DECOMPOSE_SOLVE:
    case DECOMPOSE_INVERT:
        return (struct lapack_work){.integer_count = side};
    case DECOMPOSE_CHOLESKY:
        return (struct lapack_work){0};
    case DECOMPOSE_QR:
    case DECOMPOSE_Q:
        /* A wide matrix is not given many times its own size. */
        return (struct lapack_work){.element_count = MIN(work->rows, BLOCK_COLUMNS) * side};
    case DECOMPOSE_EIGH:
        return (struct lapack_work){.element_count = blocks + (has_reals ? 1 : 2) * square,
                                    .real_count = has_reals ? 1 + 5 * side + 2 * square : 0,
                                    .integer_count = 3 + 5 * side};
    case DECOMPOSE_SVD:
        return (struct lapack_work){.element_count = blocks + (has_reals ? 1 : 4) * square,
                                    .real_count = has_reals ? 7 * side + 5 * square : 0,
                                    .integer_count = 8 * side};
    case DECOMPOSE_EIG:
        return (struct lapack_work){.element_count = blocks, .real_count = 2 * side};
    }
    __builtin_unreachable();
}

int lapack_getrf(enum dtype dtype, int side, void *a, int *pivots) {
    return EITHER(dtype, getrf, getrf, side, side, a, side, pivots);
}

int lapack_getrs(enum dtype dtype, int side, const void *lu, const int *pivots, int count,
                 void *b) {
    return EITHER(dtype, getrs, getrs, 'N', side, count, lu, side, pivots, b, side);
}

int lapack_potrf(enum dtype dtype, int side, void *a) {
    return EITHER(dtype, potrf, potrf, 'L', side, a, side);
}

int lapack_geqrf(enum dtype dtype, int rows, int columns, void *a, void *tau,
                 const struct lapack_work *work) {
    return EITHER(dtype, geqrf, geqrf, rows, columns, a, rows, tau, work->elements,
                  (int)work->element_count);
}

int lapack_orgqr(enum dtype dtype, int rows, int columns, int reflectors, void *q, const void *tau,
                 const struct lapack_work *work) {
    return EITHER(dtype, orgqr, ungqr, rows, columns, reflectors, q, rows, tau, work->elements,
                  (int)work->element_count);
}

int lapack_syevd(enum dtype dtype, int side, void *a, void *values, bool vectors,
                 const struct lapack_work *work) {
    const char job = vectors ? 'V' : 'N';
    if (dtype_is_complex(dtype))
        return COMPLEX(dtype, heevd, job, 'L', side, a, side, values, work->elements,
                       (int)work->element_count, work->reals, (int)work->real_count, work->integers,
                       (int)work->integer_count);
    return REAL(dtype, syevd, job, 'L', side, a, side, values, work->elements,
                (int)work->element_count, work->integers, (int)work->integer_count);
}

int lapack_gesdd(enum dtype dtype, int side, void *a, void *values, void *u, void *vh,
                 const struct lapack_work *work) {
    const char job = u ? 'A' : 'N';
    if (dtype_is_complex(dtype))
        return COMPLEX(dtype, gesdd, job, side, side, a, side, values, u, side, vh, side,
                       work->elements, (int)work->element_count, work->reals, work->integers);
    return REAL(dtype, gesdd, job, side, side, a, side, values, u, side, vh, side, work->elements,
                (int)work->element_count, work->integers);
}

int lapack_geev(enum dtype dtype, int side, void *a, void *values, void *vectors,
                const struct lapack_work *work) {
    const char job = vectors ? 'V' : 'N';
    if (dtype_is_complex(dtype))
        return COMPLEX(dtype, geev, 'N', job, side, a, side, values, NULL, 1, vectors, side,
                       work->elements, (int)work->element_count, work->reals);
    void *imaginary_parts = (char *)values + side * dtype_size(dtype);
    return REAL(dtype, geev, 'N', job, side, a, side, values, imaginary_parts, NULL, 1, vectors,
                side, work->elements, (int)work->element_count);
}
