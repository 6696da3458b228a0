/* Finding the matrices that a library got wrong without saying so, and giving it another chance.
 *
 * A reflection or a rotation is built from the length of a vector. LAPACK rescales a tiny vector
 * first. NVIDIA's syevd and geqrfBatched do not, so its squares can underflow, and the
 * transformation is then not orthogonal. Scaling the input cannot prevent that: in a matrix of
 * ones, each step leaves only the rounding error of the step before, until that is tiny. Noise as
 * small as the rounding error breaks the pattern, and changes the result no more than a stable
 * method may.
 *
 * A wrong matrix is marked by an `info` that is not 0. `count` is the number of matrices. */
#pragma once

#include "cuda/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Marks each result of geqrf that has a reflector which is not orthogonal. */
bool mark_bad_reflectors(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                         const void *packed, const void *taus, int *infos, struct error *error);

/* Marks each square matrix that is not orthogonal. `spare` has room for a column of each. */
bool mark_bad_vectors(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                      const void *vectors, void *spare, int *infos, struct error *error);

/* Marks each Hermitian matrix whose eigenvalues' squares do not add up to its elements'. `spare`
 * has room for a double for each row. */
bool mark_bad_eigenvalues(struct gpu_stream *stream, const struct decomposition *work,
                          int64_t count, const void *matrices, const void *values, void *spare,
                          int *infos, struct error *error);

/* Adds the same noise to each marked matrix, whose largest elements should be near 1. */
bool perturb_marked(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                    void *matrices, const int *infos, struct error *error);

#ifdef __cplusplus
}
#endif
