#include "cuda/linalg/solver.h"

#include <stdlib.h>

#include "cuda/common/library.h"
#include "cuda/jit/load_gate.h"

#define WIDENED_SVD_TOLERANCE 1e-10

enum {
    SVD_SWEEPS = 400 /* the default of 100 is too few for some ill-conditioned matrices */
};

/* cuSOLVER does not say whether the context is lost; the wait that ends every job does. */
bool solver_ok(cusolverStatus_t status, const char *what, struct error *error) {
    if (status == CUSOLVER_STATUS_SUCCESS)
        return true;
    (void)cudaGetLastError();
    if (status == CUSOLVER_STATUS_ALLOC_FAILED)
        return fail(error, ERROR_BUSY, "cuSOLVER ran out of memory in %s", what);
    return fail(error, ERROR_INTERNAL, "cuSOLVER failed in %s, with status %d", what, status);
}

static bool find_calls(struct solver *solver, struct error *error) {
    solver->library = library_open("cusolver", CUSOLVER_VER_MAJOR, error);
#define X(name)                                                                                    \
    &&library_find(solver->library, "cusolverDn" #name, (void **)&solver->dn##name, error)
    return solver->library SOLVER_CALLS(X);
#undef X
}

/* The defaults give the same bits every time, and iterate until the type's precision is reached. */
static bool create_handles(struct solver *solver, struct load_gate *gate, struct error *error) {
    const char *what = "creating a handle";
    if (!load_gate_begin_loading(gate, error))
        return false;
    const cusolverStatus_t status = solver->dnCreate(&solver->handle);
    load_gate_end_loading(gate);
    return solver_ok(status, what, error) &&
           solver_ok(solver->dnCreateParams(&solver->defaults), what, error) &&
           solver_ok(solver->dnCreateSyevjInfo(&solver->eigh_defaults), what, error) &&
           solver_ok(solver->dnCreateGesvdjInfo(&solver->svd_defaults), what, error) &&
           solver_ok(solver->dnXgesvdjSetMaxSweeps(solver->svd_defaults, SVD_SWEEPS), what,
                     error) &&
           solver_ok(solver->dnCreateGesvdjInfo(&solver->widened_svd), what, error) &&
           solver_ok(solver->dnXgesvdjSetTolerance(solver->widened_svd, WIDENED_SVD_TOLERANCE),
                     what, error);
}

void solver_close(struct solver *solver) {
    if (!solver)
        return;
    if (solver->widened_svd)
        (void)solver->dnDestroyGesvdjInfo(solver->widened_svd);
    if (solver->svd_defaults)
        (void)solver->dnDestroyGesvdjInfo(solver->svd_defaults);
    if (solver->eigh_defaults)
        (void)solver->dnDestroySyevjInfo(solver->eigh_defaults);
    if (solver->defaults)
        (void)solver->dnDestroyParams(solver->defaults);
    if (solver->handle)
        (void)solver->dnDestroy(solver->handle);
    free(solver);
}

static struct solver *solver_open(const struct gpu *gpu, struct error *error) {
    struct solver *solver = calloc(1, sizeof *solver);
    if (!solver)
        error_set(error, ERROR_BUSY, "out of memory for a solver");
    else if (find_calls(solver, error) && create_handles(solver, gpu->load_gate, error))
        return solver;
    solver_close(solver);
    return NULL;
}

struct solver *solver_of(struct gpu_stream *stream, struct error *error) {
    if (!stream->solver && !(stream->solver = solver_open(stream->gpu, error)))
        return NULL;
    struct solver *solver = stream->solver;
    const cusolverStatus_t status = solver->dnSetStream(solver->handle, stream->handle);
    return solver_ok(status, "setting its stream", error) ? solver : NULL;
}
