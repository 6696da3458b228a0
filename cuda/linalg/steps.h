/* Our own kernels, which prepare matrices for cuSOLVER and cuBLAS, tidy what those leave, and fill
 * the gaps among their batched routines. `count` is the number of matrices. */
#pragma once

#include "cuda/kernels.h"
#include "cuda/linalg/fault.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A batched routine takes a list of addresses, in device memory. */
bool list_addresses(struct gpu_stream *stream, const void *first, size_t step, int64_t count,
                    void **list, struct error *error);

/* Copies what the decomposition reads of each matrix, and zeroes the rest. NaN and infinity are
 * reported, and become zeros too. For eigh, so does whatever off the diagonal is too small to be
 * squared, since syevd gives wrong eigenvalues for a column of such elements. */
bool copy_finite(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                 const void *from, void *to, struct fault_report report, struct error *error);

/* Reports any `info` that is not 0. */
bool check_infos(struct gpu_stream *stream, const int *infos, int64_t count,
                 struct fault_report report, struct error *error);

/* cuSOLVER's LU can lose a NaN. For each matrix that had one, this makes the last pivot NaN, from
 * which it spreads to a determinant or a solution. */
bool keep_nans(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
               const void *matrices, void *factors, struct error *error);

/* From getrf's swaps, which are ints if the work is batched and else int64s. */
bool pivots_to_permutations(struct gpu_stream *stream, const struct decomposition *work,
                            int64_t count, const void *pivots, int64_t *permutations, int8_t *signs,
                            struct error *error);

/* orgqr, for many small matrices. */
bool form_small_qs(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                   const void *packed, const void *taus, void *qs, struct error *error);

bool conjugate_transpose(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                         const void *from, void *to, struct error *error);

/* From 32-bit floats to 64-bit ones, real or complex, and back. `size` is the bytes of the former.
 */
bool widen(struct gpu_stream *stream, size_t size, const void *from, void *to, struct error *error);
bool narrow(struct gpu_stream *stream, size_t size, const void *from, void *to,
            struct error *error);

/* All of the work for which decomposition_is_elimination holds. */
bool eliminate(struct gpu_stream *stream, const struct decomposition *work,
               const struct buffers *buffers, struct error *error);

enum {
    SUBSTITUTION_MAX_SIDE = 32
};

/* A whole triangular solve, with a thread for each right-hand side. */
bool substitute(struct gpu_stream *stream, const struct triangular_solve *work,
                const struct buffers *buffers, struct error *error);

#ifdef __cplusplus
}
#endif
