/* Decompositions on the GPU. A batch goes in parts: one large matrix, or many small ones. The
 * routines overwrite their input, so each part is first copied, to an output where there is one of
 * its size. Small systems need no library, and go to eliminate.cu. */
#include <limits.h>

#include "base/common.h"
#include "cuda/linalg/defects.h"
#include "cuda/linalg/routines.h"
#include "cuda/linalg/steps.h"
#include "cuda/linalg/tall_qr.h"
#include "cuda/linalg/typed.h"
#include "cuda/stream.h"

enum {
    /* A batched Jacobi solver takes about a whole tile of workspace for a matrix of any size. */
    JACOBI_ELEMENTS = 2 * JACOBI_MAX_SIDE * JACOBI_MAX_SIDE,
    JACOBI_MOST_BATCHED = 8192,
    WIDENED_SVD_MAX_SIDE = 512,
    /* Not far above these, cuSOLVER is reported to fail or to give wrong results. */
    EIGH_MAX_SIDE = 24576,
    SVD_MAX_SIDE = 16384
};

struct part {
    struct routine_call call;
    const struct buffers *buffers;
    const struct gpu *gpu;
    int64_t first; /* its first matrix's place in the batch */
    bool is_retry; /* cuda/linalg/defects.h says why */
    void *pivots, *spare_columns;
    void *spare_matrices, *spare_u, *spare_v;          /* for what has no output to lie in */
    void *wide_matrix, *wide_values, *wide_u, *wide_v; /* for is_widened_svd */
};

/* For a matrix of moderate size, Jacobi's method is several times as fast as gesvd. In 32 bits its
 * vectors are far less orthogonal, so it runs in 64, where a GPU is fast at that. */
static bool is_widened_svd(const struct part *part) {
    const struct decomposition *work = part->call.work;
    return work->method == DECOMPOSE_SVD && work->vectors && !decomposition_is_batched(work) &&
           dtype_of_part(work->dtype) == DTYPE_FLOAT32 && work->rows <= WIDENED_SVD_MAX_SIDE &&
           part->gpu->attributes.float64_ratio == 2;
}

static int64_t most_in_part(const struct decomposition *work) {
    const int most = decomposition_is_spectral(work) ? JACOBI_MOST_BATCHED : MOST_BATCHED;
    return decomposition_is_batched(work) ? MIN(work->batch, most) : 1;
}

/* An estimate, in copies of the matrix and a panel of its columns. See library_memory_take. */
static size_t library_size(const struct decomposition *work) {
    const size_t longest = (size_t)MAX(work->columns, work->q_columns);
    const size_t matrices = most_in_part(work) * work->rows * longest * dtype_size(work->dtype);
    const bool is_spectral = decomposition_is_spectral(work);
    if (decomposition_is_batched(work))
        return is_spectral ? most_in_part(work) * JACOBI_ELEMENTS * dtype_size(work->dtype) : 0;
    const size_t copies = is_spectral ? 4 : work->method == DECOMPOSE_CHOLESKY ? 0 : 1;
    const size_t panel = 512 * (size_t)reflector_count(work) * dtype_size(work->dtype);
    return size_add(size_multiply(copies, matrices), panel + MIB);
}

/* Returns the workspace's size. Given NULL, it only measures. */
static size_t divide_workspace(struct part *part, char *workspace) {
    struct routine_call *call = &part->call;
    const struct decomposition *work = call->work;
    const size_t count = (size_t)most_in_part(work), matrices = count * matrix_size(work);
    const size_t columns = count * work->rows * dtype_size(work->dtype);
    const size_t widening = is_widened_svd(part) ? 2 : 0; /* a wide copy's size, in narrow ones */
    const bool is_jacobi_svd =
        widening || (work->method == DECOMPOSE_SVD && decomposition_is_batched(work));
    size_t used = 0;
    call->infos = workspace_take(workspace, &used, count * sizeof(int));
    call->addresses = workspace_take(workspace, &used, 2 * count * sizeof(void *));
    call->reserved_size = library_size(work) * MAX(widening, 1);
    if (tall_qr_suits(part->gpu, work))
        call->reserved_size = MAX(call->reserved_size, tall_qr_workspace(work));
    call->reserved = workspace_take(workspace, &used, call->reserved_size);
    call->any_failed = workspace_take(workspace, &used, sizeof *call->any_failed);
    part->spare_columns = workspace_take(
        workspace, &used,
        decomposition_is_spectral(work) ? MAX(columns, count * work->rows * sizeof(double)) : 0);
    part->pivots = workspace_take(
        workspace, &used, work->method == DECOMPOSE_LU ? count * work->rows * sizeof(int64_t) : 0);
    part->spare_matrices =
        workspace_take(workspace, &used, decomposition_needs_spare(work) ? matrices : 0);
    part->spare_u =
        workspace_take(workspace, &used, is_jacobi_svd && !work->vectors ? matrices : 0);
    part->spare_v = workspace_take(workspace, &used, is_jacobi_svd ? matrices : 0);
    part->wide_matrix = workspace_take(workspace, &used, widening * matrices);
    part->wide_values = workspace_take(workspace, &used, widening * columns);
    part->wide_u = workspace_take(workspace, &used, widening * matrices);
    part->wide_v = workspace_take(workspace, &used, widening * matrices);
    return used;
}

bool cuda_decomposition_fits(const struct decomposition *work, struct error *error) {
    const int most_side = work->method == DECOMPOSE_SVD ? SVD_MAX_SIDE : EIGH_MAX_SIDE;
    if (decomposition_is_spectral(work) && work->rows > most_side)
        return fail(error, ERROR_TOO_LARGE, "on a GPU, this decomposition takes at most %dx%d",
                    most_side, most_side);
    if (work->method != DECOMPOSE_Q || work->rows * work->q_columns <= INT_MAX)
        return true;
    return fail(error, ERROR_TOO_LARGE,
                "Q would be %s, and cuSOLVER forms at most %d elements of one",
                shape_text(&(struct shape){2, {work->rows, work->q_columns}}).text, INT_MAX);
}

size_t cuda_decomposition_workspace(const struct gpu *gpu, const struct decomposition *work) {
    return decomposition_is_elimination(work)
               ? 0
               : divide_workspace(&(struct part){.call.work = work, .gpu = gpu}, NULL);
}

/* The part's place in an input or an output in which each matrix has `size` bytes. */
static const void *input(const struct part *part, int position, size_t size) {
    return (const char *)part->buffers->inputs[position] + part->first * size;
}

static void *output(const struct part *part, int position, size_t size) {
    return (char *)part->buffers->outputs[position] + part->first * size;
}

static bool copy_to_first_output(struct part *part, struct error *error) {
    struct routine_call *call = &part->call;
    const size_t size = matrix_size(call->work);
    call->matrices = output(part, 0, size);
    return cuda_ok(cudaMemcpyAsync(call->matrices, input(part, 0, size), call->count * size,
                                   cudaMemcpyDeviceToDevice, call->stream->handle),
                   "copying matrices", error);
}

static bool copy_checked(struct part *part, void *to, enum fault fault, struct error *error) {
    struct routine_call *call = &part->call;
    call->matrices = to;
    return copy_finite(call->stream, call->work, call->count,
                       input(part, 0, matrix_size(call->work)), to,
                       (struct fault_report){part->buffers->fault, fault}, error);
}

static bool report_failures(const struct part *part, enum fault fault, struct error *error) {
    return check_infos(part->call.stream, part->call.infos, part->call.count,
                       (struct fault_report){part->buffers->fault, fault}, error);
}

static bool lu(struct part *part, struct error *error) {
    const struct routine_call *call = &part->call;
    const struct decomposition *work = call->work;
    return copy_to_first_output(part, error) && routine_getrf(call, part->pivots, error) &&
           keep_nans(call->stream, work, call->count, input(part, 0, matrix_size(work)),
                     call->matrices, error) &&
           pivots_to_permutations(call->stream, work, call->count, part->pivots,
                                  output(part, 1, work->rows * sizeof(int64_t)),
                                  output(part, 2, sizeof(int8_t)), error) &&
           (!work->check_singular || report_failures(part, FAULT_SINGULAR, error));
}

static bool cholesky(struct part *part, struct error *error) {
    void *factors = output(part, 0, matrix_size(part->call.work));
    return copy_checked(part, factors, FAULT_INDEFINITE, error) &&
           routine_potrf(&part->call, error) && report_failures(part, FAULT_INDEFINITE, error);
}

static bool clear(const struct part *part, void *memory, size_t size, struct error *error) {
    return cuda_ok(cudaMemsetAsync(memory, 0, size, part->call.stream->handle), "clearing memory",
                   error);
}

/* Runs `attempt`, and runs it again if it marks any matrix. The others get the same bits twice. */
static bool with_retry(struct part *part, bool (*attempt)(struct part *, struct error *),
                       struct error *error) {
    part->is_retry = false;
    if (!attempt(part, error) || !routine_find_failure(&part->call, &part->is_retry, error))
        return false;
    return !part->is_retry ||
           (gpu_may_go_on(part->call.stream, part->buffers, error) && attempt(part, error));
}

static bool perturb_if_retry(const struct part *part, struct error *error) {
    const struct routine_call *call = &part->call;
    return !part->is_retry || perturb_marked(call->stream, call->work, call->count, call->matrices,
                                             call->infos, error);
}

/* NaN in a matrix marks it both times, and is no fault. */
static bool geqrf(struct part *part, struct error *error) {
    const struct routine_call *call = &part->call;
    void *taus = output(part, 1, tau_size(call->work));
    return copy_to_first_output(part, error) && perturb_if_retry(part, error) &&
           routine_geqrf(call, taus, error) &&
           clear(part, call->infos, call->count * sizeof *call->infos, error) &&
           mark_bad_reflectors(call->stream, call->work, call->count, call->matrices, taus,
                               call->infos, error);
}

static bool qr(struct part *part, struct error *error) {
    const struct decomposition *work = part->call.work;
    bool declined = true;
    part->call.matrices = output(part, 0, matrix_size(work));
    if (tall_qr_suits(part->gpu, work) &&
        !tall_qr(&part->call, part->buffers, input(part, 0, matrix_size(work)),
                 output(part, 1, tau_size(work)), &declined, error))
        return false;
    return !declined || with_retry(part, geqrf, error);
}

static bool form_q(struct part *part, struct error *error) {
    struct routine_call *call = &part->call;
    const struct decomposition *work = call->work;
    const size_t column_size = (size_t)work->rows * dtype_size(work->dtype);
    const size_t q_size = work->q_columns * column_size;
    const size_t reflectors_size = reflector_count(work) * column_size;
    const void *packed = input(part, 0, matrix_size(work)), *taus = input(part, 1, tau_size(work));
    char *q = call->matrices = output(part, 0, q_size);
    if (decomposition_is_batched(work))
        return form_small_qs(call->stream, work, call->count, packed, taus, q, error);
    cudaStream_t handle = call->stream->handle;
    return cuda_ok(cudaMemcpyAsync(q, packed, reflectors_size, cudaMemcpyDeviceToDevice, handle),
                   "copying reflectors", error) &&
           clear(part, q + reflectors_size, q_size - reflectors_size, error) &&
           routine_orgqr(call, taus, error);
}

static void *vectors_output(const struct part *part, int position) {
    const struct decomposition *work = part->call.work;
    return work->vectors ? output(part, position, matrix_size(work)) : NULL;
}

static bool widened_gesvdj(const struct part *part, void *values, void *u, void *v,
                           struct error *error) {
    const struct decomposition *work = part->call.work;
    struct gpu_stream *stream = part->call.stream;
    struct decomposition wide_work = *work;
    wide_work.dtype = dtype_is_complex(work->dtype) ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    struct routine_call wide = part->call;
    wide.work = &wide_work;
    wide.matrices = part->wide_matrix;
    return widen(stream, matrix_size(work), part->call.matrices, wide.matrices, error) &&
           routine_gesvdj(&wide, part->wide_values, part->wide_u, part->wide_v, error) &&
           narrow(stream, work->rows * sizeof(float), part->wide_values, values, error) &&
           narrow(stream, matrix_size(work), part->wide_u, u, error) &&
           narrow(stream, matrix_size(work), part->wide_v, v, error);
}

static bool svd(const struct part *part, void *values, struct error *error) {
    const struct routine_call *call = &part->call;
    void *u = vectors_output(part, 1), *vh = vectors_output(part, 2);
    if (!decomposition_is_batched(call->work) && !is_widened_svd(part))
        return routine_gesvd(call, values, u, vh, error);
    const bool queued = is_widened_svd(part) ? widened_gesvdj(part, values, u, part->spare_v, error)
                                             : routine_gesvdj(call, values, u ? u : part->spare_u,
                                                              part->spare_v, error);
    return queued && (!vh || conjugate_transpose(call->stream, call->work, call->count,
                                                 part->spare_v, vh, error));
}

static bool check_vectors(const struct part *part, int position, struct error *error) {
    const struct routine_call *call = &part->call;
    return !call->work->vectors ||
           mark_bad_vectors(call->stream, call->work, call->count, vectors_output(part, position),
                            part->spare_columns, call->infos, error);
}

static bool eigh(const struct part *part, void *values, struct error *error) {
    const struct routine_call *call = &part->call;
    if (!routine_syevd(call, values, error))
        return false;
    if (call->work->vectors)
        return check_vectors(part, 1, error);
    return mark_bad_eigenvalues(call->stream, call->work, call->count,
                                input(part, 0, matrix_size(call->work)), values,
                                part->spare_columns, call->infos, error);
}

static bool spectrum(struct part *part, struct error *error) {
    const struct routine_call *call = &part->call;
    const struct decomposition *work = call->work;
    void *values = output(part, 0, work->rows * spectrum_value_size(work));
    void *matrices =
        decomposition_needs_spare(work) ? part->spare_matrices : vectors_output(part, 1);
    if (!copy_checked(part, matrices, FAULT_DIVERGED, error) || !perturb_if_retry(part, error))
        return false;
    if (work->method == DECOMPOSE_EIGH)
        return eigh(part, values, error);
    if (work->method == DECOMPOSE_SVD)
        return svd(part, values, error) && check_vectors(part, 1, error) &&
               check_vectors(part, 2, error);
    return routine_geev(call, values, vectors_output(part, 1), error);
}

static bool decompose_part(struct part *part, struct error *error) {
    switch (part->call.work->method) {
    case DECOMPOSE_LU:
        return lu(part, error);
    case DECOMPOSE_CHOLESKY:
        return cholesky(part, error);
    case DECOMPOSE_QR:
        return qr(part, error);
    case DECOMPOSE_Q:
        return form_q(part, error);
    case DECOMPOSE_EIGH:
    case DECOMPOSE_SVD:
    case DECOMPOSE_EIG:
        return with_retry(part, spectrum, error) && report_failures(part, FAULT_DIVERGED, error);
    case DECOMPOSE_SOLVE:
    case DECOMPOSE_INVERT:
        break;
    }
    __builtin_unreachable();
}

bool cuda_decomposition(struct gpu_stream *stream, const struct decomposition *work,
                        const struct buffers *buffers, struct error *error) {
    if (decomposition_is_elimination(work))
        return eliminate(stream, work, buffers, error);
    struct part part = {
        .call = {.stream = stream, .solver = solver_of(stream, error), .work = work},
        .buffers = buffers,
        .gpu = stream->gpu};
    if (!part.call.solver)
        return false;
    divide_workspace(&part, buffers->workspace);
    for (; part.first < work->batch; part.first += part.call.count) {
        part.call.count = (int)MIN(most_in_part(work), work->batch - part.first);
        if (!gpu_may_go_on(stream, buffers, error) || !decompose_part(&part, error))
            return false;
    }
    return true;
}
