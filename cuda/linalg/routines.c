/* Most of cuSOLVER's routines come in pairs: one that says how much memory a call needs, and one
 * that takes the same arguments and then that memory. The macros here make both calls. */
#include "cuda/linalg/routines.h"

#include "cuda/common/library.h"
#include "cuda/linalg/steps.h"
#include "cuda/linalg/typed.h"
#include "cuda/stream.h"

static bool take_memory(const struct routine_call *call, struct library_memory *memory,
                        struct error *error) {
    return library_memory_take(memory, call->stream, call->reserved, call->reserved_size, error);
}

static bool finish(const struct routine_call *call, struct library_memory *memory,
                   cusolverStatus_t status, const char *what, struct error *error) {
    return library_memory_return(memory, call->stream, solver_ok(status, what, error), error);
}

/* For the routines that take any type and 64-bit sizes. `memory` starts zeroed. */
#define GENERIC_ROUTINE(call, name, memory, error, ...)                                            \
    (solver_ok((call)->solver->dn##name##_bufferSize(                                              \
                   (call)->solver->handle, (call)->solver->defaults, __VA_ARGS__,                  \
                   &(memory)->device_size, &(memory)->host_size),                                  \
               #name, error) &&                                                                    \
     take_memory(call, memory, error) &&                                                           \
     finish(call, memory,                                                                          \
            (call)->solver->dn##name((call)->solver->handle, (call)->solver->defaults,             \
                                     __VA_ARGS__, (memory)->device, (memory)->device_size,         \
                                     (memory)->host, (memory)->host_size, (call)->infos),          \
            #name, error))

/* The older routines have a name for each type, and count their memory in elements. */
#define TYPED_ROUTINE(call, real_name, complex_name, ...)                                          \
    TYPED((call)->work->dtype, (call)->solver->dn, real_name, complex_name,                        \
          (call)->solver->handle, __VA_ARGS__)

/* The same, for a call that has one of the two 64-bit types. */
#define WIDE_ROUTINE(call, name, ...)                                                              \
    ((call)->work->dtype == DTYPE_FLOAT64                                                          \
         ? (call)->solver->dnD##name((call)->solver->handle, __VA_ARGS__)                          \
         : (call)->solver->dnZ##name((call)->solver->handle, __VA_ARGS__))

static bool take_elements(const struct routine_call *call, int count, struct library_memory *memory,
                          struct error *error) {
    *memory = (struct library_memory){.device_size = count * dtype_size(call->work->dtype)};
    return take_memory(call, memory, error);
}

static bool list_matrices(const struct routine_call *call, struct error *error) {
    return list_addresses(call->stream, call->matrices, matrix_size(call->work), call->count,
                          call->addresses, error);
}

static cusolverEigMode_t vector_mode(const struct decomposition *work) {
    return work->vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

bool routine_find_failure(const struct routine_call *call, bool *found, struct error *error) {
    const char *what = "checking a solver";
    struct gpu_stream *stream = call->stream;
    const struct fault_report report = {call->any_failed, FAULT_DIVERGED};
    unsigned word = 0;
    /* The first wait lets the thread sleep, where the copy would have it spin. */
    const bool ok =
        cuda_ok(cudaMemsetAsync(report.word, 0, sizeof word, stream->handle), what, error) &&
        check_infos(stream, call->infos, call->count, report, error) &&
        gpu_wait(&stream->base, false, error) &&
        cuda_ok(cudaMemcpyAsync(&word, report.word, sizeof word, cudaMemcpyDeviceToHost,
                                stream->handle),
                what, error) &&
        gpu_wait(&stream->base, true, error);
    *found = word != 0;
    return ok;
}

bool routine_getrf(const struct routine_call *call, void *pivots, struct error *error) {
    const struct decomposition *work = call->work;
    const int side = (int)work->rows;
    if (decomposition_is_batched(work))
        return list_matrices(call, error) &&
               cublas_ok(TYPED(work->dtype, cublas, getrfBatched, getrfBatched,
                               call->stream->cublas, side, (void *)call->addresses, side, pivots,
                               call->infos, call->count),
                         "getrfBatched", error);

    /* This pair's arguments differ: only the second takes the pivots. */
    const struct solver *solver = call->solver;
    const cudaDataType type = data_type_of(work->dtype);
    struct library_memory memory = {0};
    return solver_ok(solver->dnXgetrf_bufferSize(solver->handle, solver->defaults, side, side, type,
                                                 call->matrices, side, type, &memory.device_size,
                                                 &memory.host_size),
                     "Xgetrf", error) &&
           take_memory(call, &memory, error) &&
           finish(call, &memory,
                  solver->dnXgetrf(solver->handle, solver->defaults, side, side, type,
                                   call->matrices, side, pivots, type, memory.device,
                                   memory.device_size, memory.host, memory.host_size, call->infos),
                  "Xgetrf", error);
}

bool routine_potrf(const struct routine_call *call, struct error *error) {
    const int side = (int)call->work->rows;
    if (decomposition_is_batched(call->work))
        return list_matrices(call, error) &&
               solver_ok(TYPED_ROUTINE(call, potrfBatched, potrfBatched, CUBLAS_FILL_MODE_LOWER,
                                       side, (void *)call->addresses, side, call->infos,
                                       call->count),
                         "potrfBatched", error);
    const cudaDataType type = data_type_of(call->work->dtype);
    struct library_memory memory = {0};
    return GENERIC_ROUTINE(call, Xpotrf, &memory, error, CUBLAS_FILL_MODE_LOWER, side, type,
                           call->matrices, side, type);
}

static bool geqrf_batched(const struct routine_call *call, void *taus, struct error *error) {
    const struct decomposition *work = call->work;
    const int rows = (int)work->rows, columns = (int)work->columns;
    void **tau_addresses = call->addresses + call->count;
    int bad_argument = 0; /* this routine's `info` is on the host */
    return list_matrices(call, error) &&
           list_addresses(call->stream, taus, tau_size(work), call->count, tau_addresses, error) &&
           cublas_ok(TYPED(work->dtype, cublas, geqrfBatched, geqrfBatched, call->stream->cublas,
                           rows, columns, (void *)call->addresses, rows, (void *)tau_addresses,
                           &bad_argument, call->count),
                     "geqrfBatched", error) &&
           (bad_argument == 0 ||
            fail(error, ERROR_INTERNAL, "geqrfBatched refused its argument %d", -bad_argument));
}

bool routine_geqrf(const struct routine_call *call, void *taus, struct error *error) {
    const struct decomposition *work = call->work;
    if (decomposition_is_batched(work))
        return geqrf_batched(call, taus, error);
    const cudaDataType type = data_type_of(work->dtype);
    struct library_memory memory = {0};
    return GENERIC_ROUTINE(call, Xgeqrf, &memory, error, work->rows, work->columns, type,
                           call->matrices, work->rows, type, taus, type);
}

bool routine_orgqr(const struct routine_call *call, const void *taus, struct error *error) {
    const int rows = (int)call->work->rows, columns = (int)call->work->q_columns;
    const int reflectors = (int)reflector_count(call->work);
    struct library_memory memory;
    int needed;
    return solver_ok(TYPED_ROUTINE(call, orgqr_bufferSize, ungqr_bufferSize, rows, columns,
                                   reflectors, call->matrices, rows, taus, &needed),
                     "orgqr", error) &&
           take_elements(call, needed, &memory, error) &&
           finish(call, &memory,
                  TYPED_ROUTINE(call, orgqr, ungqr, rows, columns, reflectors, call->matrices, rows,
                                taus, memory.device, needed, call->infos),
                  "orgqr", error);
}

static bool syevj_batched(const struct routine_call *call, void *values, struct error *error) {
    const cusolverEigMode_t mode = vector_mode(call->work);
    const int side = (int)call->work->rows;
    syevjInfo_t defaults = call->solver->eigh_defaults;
    struct library_memory memory;
    int needed;
    return solver_ok(TYPED_ROUTINE(call, syevjBatched_bufferSize, heevjBatched_bufferSize, mode,
                                   CUBLAS_FILL_MODE_LOWER, side, call->matrices, side, values,
                                   &needed, defaults, call->count),
                     "syevjBatched", error) &&
           take_elements(call, needed, &memory, error) &&
           finish(call, &memory,
                  TYPED_ROUTINE(call, syevjBatched, heevjBatched, mode, CUBLAS_FILL_MODE_LOWER,
                                side, call->matrices, side, values, memory.device, needed,
                                call->infos, defaults, call->count),
                  "syevjBatched", error);
}

static bool syevj(const struct routine_call *call, void *values, struct error *error) {
    const cusolverEigMode_t mode = vector_mode(call->work);
    const int side = (int)call->work->rows;
    syevjInfo_t defaults = call->solver->eigh_defaults;
    struct library_memory memory;
    int needed;
    return solver_ok(TYPED_ROUTINE(call, syevj_bufferSize, heevj_bufferSize, mode,
                                   CUBLAS_FILL_MODE_LOWER, side, call->matrices, side, values,
                                   &needed, defaults),
                     "syevj", error) &&
           take_elements(call, needed, &memory, error) &&
           finish(call, &memory,
                  TYPED_ROUTINE(call, syevj, heevj, mode, CUBLAS_FILL_MODE_LOWER, side,
                                call->matrices, side, values, memory.device, needed, call->infos,
                                defaults),
                  "syevj", error);
}

bool routine_syevd(const struct routine_call *call, void *values, struct error *error) {
    const struct decomposition *work = call->work;
    if (decomposition_is_batched(work))
        return syevj_batched(call, values, error);
    if (!HAS_SOUND_SYEVD)
        return syevj(call, values, error);
    const cudaDataType type = data_type_of(work->dtype);
    struct library_memory memory = {0};
    return GENERIC_ROUTINE(call, Xsyevd, &memory, error, vector_mode(work), CUBLAS_FILL_MODE_LOWER,
                           work->rows, type, call->matrices, work->rows,
                           data_type_of(dtype_of_part(work->dtype)), values, type);
}

bool routine_gesvd(const struct routine_call *call, void *values, void *u, void *vh,
                   struct error *error) {
    const struct decomposition *work = call->work;
    const cudaDataType type = data_type_of(work->dtype);
    const signed char job = work->vectors ? 'A' : 'N';
    const int64_t side = work->rows;
    struct library_memory memory = {0};
    return GENERIC_ROUTINE(call, Xgesvd, &memory, error, job, job, side, side, type, call->matrices,
                           side, data_type_of(dtype_of_part(work->dtype)), values, type, u, side,
                           type, vh, side, type);
}

static bool gesvdj_batched(const struct routine_call *call, void *values, void *u, void *v,
                           struct error *error) {
    const cusolverEigMode_t mode = vector_mode(call->work);
    const int side = (int)call->work->rows;
    gesvdjInfo_t defaults = call->solver->svd_defaults;
    struct library_memory memory;
    int needed;
    return solver_ok(TYPED_ROUTINE(call, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize, mode,
                                   side, side, call->matrices, side, values, u, side, v, side,
                                   &needed, defaults, call->count),
                     "gesvdjBatched", error) &&
           take_elements(call, needed, &memory, error) &&
           finish(call, &memory,
                  TYPED_ROUTINE(call, gesvdjBatched, gesvdjBatched, mode, side, side,
                                call->matrices, side, values, u, side, v, side, memory.device,
                                needed, call->infos, defaults, call->count),
                  "gesvdjBatched", error);
}

bool routine_gesvdj(const struct routine_call *call, void *values, void *u, void *v,
                    struct error *error) {
    if (decomposition_is_batched(call->work))
        return gesvdj_batched(call, values, u, v, error);
    const struct solver *solver = call->solver;
    const int side = (int)call->work->rows, economy = 0;
    struct library_memory memory;
    int needed;
#define GESVDJ(suffix, ...)                                                                        \
    WIDE_ROUTINE(call, gesvdj##suffix, vector_mode(call->work), economy, side, side,               \
                 call->matrices, side, values, u, side, v, side, __VA_ARGS__, solver->widened_svd)
    return solver_ok(GESVDJ(_bufferSize, &needed), "gesvdj", error) &&
           take_elements(call, needed, &memory, error) &&
           finish(call, &memory, GESVDJ(, memory.device, needed, call->infos), "gesvdj", error);
#undef GESVDJ
}

bool routine_geev(const struct routine_call *call, void *values, void *vectors,
                  struct error *error) {
#if HAS_GEEV
    struct solver *solver = call->solver;
    const cudaDataType type = data_type_of(call->work->dtype);
    const int64_t side = call->work->rows;
    struct library_memory memory = {0};
    return library_find(solver->library, "cusolverDnXgeev", (void **)&solver->dnXgeev, error) &&
           library_find(solver->library, "cusolverDnXgeev_bufferSize",
                        (void **)&solver->dnXgeev_bufferSize, error) &&
           GENERIC_ROUTINE(call, Xgeev, &memory, error, CUSOLVER_EIG_MODE_NOVECTOR,
                           vector_mode(call->work), side, type, call->matrices, side, type, values,
                           type, NULL, side, type, vectors, side, type);
#else
    (void)call, (void)values, (void)vectors;
    return fail(error, ERROR_UNKNOWN_OP,
                "on a GPU, eig needs a daemon built with CUDA 12.6 Update 2 or later; for a "
                "symmetric matrix, use eigh");
#endif
}
