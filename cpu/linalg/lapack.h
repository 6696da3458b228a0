/* LAPACK's routines for a type that is known only at run time. Matrices are column-major and dense.
 * Each function returns LAPACK's `info`, which is above 0 if the values defeated it. */
#pragma once

#include "ops/work.h"

/* The three work arrays that a routine may take, and their lengths. */
struct lapack_work {
    void *elements, *reals;
    int *integers;
    size_t element_count, real_count, integer_count;
};

/* The lengths that one matrix needs. The pointers are NULL. */
struct lapack_work lapack_work_needed(const struct decomposition *work);

int lapack_getrf(enum dtype dtype, int side, void *a, int *pivots);
int lapack_getrs(enum dtype dtype, int side, const void *lu, const int *pivots, int count, void *b);
int lapack_potrf(enum dtype dtype, int side, void *a);
int lapack_geqrf(enum dtype dtype, int rows, int columns, void *a, void *tau,
                 const struct lapack_work *work);
int lapack_orgqr(enum dtype dtype, int rows, int columns, int reflectors, void *q, const void *tau,
                 const struct lapack_work *work);

/* The vectors replace `a`. */
int lapack_syevd(enum dtype dtype, int side, void *a, void *values, bool vectors,
                 const struct lapack_work *work);

/* These two destroy `a`, and compute no vectors if given NULL for them. */
int lapack_gesdd(enum dtype dtype, int side, void *a, void *values, void *u, void *vh,
                 const struct lapack_work *work);
int lapack_geev(enum dtype dtype, int side, void *a, void *values, void *vectors,
                const struct lapack_work *work);
