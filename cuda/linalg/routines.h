/* The calls of cuSOLVER and cuBLAS that decompose matrices. Each works on one matrix or, if the
 * work is batched, on `count` of them that lie side by side. Matrices are column-major. */
#pragma once

#include "cuda/linalg/solver.h"

#ifdef __cplusplus
extern "C" {
#endif

struct routine_call {
    struct gpu_stream *stream;
    struct solver *solver;
    const struct decomposition *work;
    int count;
    void *matrices; /* overwritten */

    /* Parts of the workspace. */
    int *infos;           /* one for each matrix: 0 if all went well */
    unsigned *any_failed; /* one word, for routine_find_failure */
    void **addresses;     /* room for two lists of `count` */
    void *reserved;       /* for the library's own use */
    size_t reserved_size;
};

/* Waits for the stream, to learn whether any of the call's infos is not 0. */
bool routine_find_failure(const struct routine_call *call, bool *found, struct error *error);

/* The pivots are ints if the work is batched, and else int64s. */
bool routine_getrf(const struct routine_call *call, void *pivots, struct error *error);
bool routine_potrf(const struct routine_call *call, struct error *error);
bool routine_geqrf(const struct routine_call *call, void *taus, struct error *error);
bool routine_syevd(const struct routine_call *call, void *values, struct error *error);

/* These are never batched. NULL for the vectors leaves them out. */
bool routine_orgqr(const struct routine_call *call, const void *taus, struct error *error);
bool routine_gesvd(const struct routine_call *call, void *values, void *u, void *vh,
                   struct error *error);
bool routine_geev(const struct routine_call *call, void *values, void *vectors,
                  struct error *error);

/* This writes V, and not its conjugate transpose, and needs room for the vectors even where they
 * are not wanted. Unless it is batched, it takes only 64-bit types, and is exact to 32 bits. */
bool routine_gesvdj(const struct routine_call *call, void *values, void *u, void *v,
                    struct error *error);

#ifdef __cplusplus
}
#endif
