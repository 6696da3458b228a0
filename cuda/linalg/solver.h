/* cuSOLVER's calls, and a stream's handles for them. */
#pragma once

#include <cusolverDn.h>

#include "cuda/kernels.h"

#define HAS_GEEV (CUSOLVER_VERSION >= 11701) /* CUDA 12.6 Update 2 */

/* Before CUDA 12.2, syevd can crash on a matrix of low rank. */
#define HAS_SOUND_SYEVD (CUSOLVER_VERSION >= 11500)

#define WITH_SIZE(X, name) X(name) X(name##_bufferSize)
#define FOUR_WITH_SIZES(X, real_name, complex_name)                                                \
    WITH_SIZE(X, S##real_name)                                                                     \
    WITH_SIZE(X, D##real_name) WITH_SIZE(X, C##complex_name) WITH_SIZE(X, Z##complex_name)

/* X(the name after "cusolverDn") */
// clang-format off
#define SOLVER_CALLS(X)                                                                            \
    X(Create) X(Destroy) X(SetStream) X(CreateParams) X(DestroyParams)                             \
    X(CreateSyevjInfo) X(DestroySyevjInfo) X(CreateGesvdjInfo) X(DestroyGesvdjInfo)                \
    WITH_SIZE(X, Xgetrf) WITH_SIZE(X, Xpotrf) WITH_SIZE(X, Xgeqrf)                                 \
    WITH_SIZE(X, Xsyevd) WITH_SIZE(X, Xgesvd) X(XgesvdjSetMaxSweeps) X(XgesvdjSetTolerance)        \
    WITH_SIZE(X, Dgesvdj) WITH_SIZE(X, Zgesvdj)                                                    \
    X(SpotrfBatched) X(DpotrfBatched) X(CpotrfBatched) X(ZpotrfBatched)                            \
    FOUR_WITH_SIZES(X, orgqr, ungqr) FOUR_WITH_SIZES(X, syevj, heevj)                              \
    FOUR_WITH_SIZES(X, syevjBatched, heevjBatched)                                                 \
    FOUR_WITH_SIZES(X, gesvdjBatched, gesvdjBatched)
// clang-format on

struct solver {
    void *library;
#define X(name) __typeof__(cusolverDn##name) *dn##name;
    SOLVER_CALLS(X)
#if HAS_GEEV
    WITH_SIZE(X, Xgeev) /* found at their use, since the installed library may be older */
#endif
#undef X
    cusolverDnHandle_t handle;
    cusolverDnParams_t defaults;
    syevjInfo_t eigh_defaults;
    gesvdjInfo_t svd_defaults;
    gesvdjInfo_t widened_svd; /* stops once the result is exact to 32 bits */
};

/* The stream's solver, which is made at its first use, bound to the stream's current handle. */
struct solver *solver_of(struct gpu_stream *stream, struct error *error);

bool solver_ok(cusolverStatus_t status, const char *what, struct error *error);
