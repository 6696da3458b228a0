/* Decompositions on the CPU: a call to LAPACK for each matrix. LAPACK overwrites its input, so each
 * matrix is first copied, to an output where there is one of its size. A call cannot be stopped, so
 * the poller runs only between matrices. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/common.h"
#include "cpu/kernels.h"
#include "cpu/linalg/lapack.h"

enum {
    COLUMNS_AT_ONCE = 128 /* of the right-hand sides */
};

/* The work for one matrix of the batch. */
struct task {
    const struct decomposition *work;
    const struct buffers *buffers;
    struct lapack_work lapack;
    void *spare;   /* room for a matrix, if no output has that */
    void *columns; /* room for some right-hand sides */
    int64_t index;
};

/* Returns the workspace's size. Given NULL, it only measures. */
static size_t divide_workspace(struct task *task, char *workspace) {
    const struct decomposition *work = task->work;
    struct lapack_work *lapack = &task->lapack;
    size_t used = 0;
    *lapack = lapack_work_needed(work);
    lapack->elements =
        workspace_take(workspace, &used, lapack->element_count * dtype_size(work->dtype));
    lapack->reals = workspace_take(workspace, &used,
                                   lapack->real_count * dtype_size(dtype_of_part(work->dtype)));
    lapack->integers = workspace_take(workspace, &used, lapack->integer_count * sizeof(int));
    task->spare =
        workspace_take(workspace, &used, decomposition_needs_spare(work) ? matrix_size(work) : 0);
    task->columns = workspace_take(workspace, &used,
                                   MIN(work->b_columns, COLUMNS_AT_ONCE) * work->rows *
                                       dtype_size(work->dtype));
    return used;
}

bool cpu_decomposition_fits(const struct decomposition *work, struct error *error) {
    if (MAX(work->rows, work->columns) <= INT_MAX) {
        const struct lapack_work lapack = lapack_work_needed(work);
        if (MAX(lapack.element_count, lapack.real_count) <= INT_MAX)
            return true;
    }
    return fail(error, ERROR_TOO_LARGE, "a %s matrix is too large for LAPACK's 32-bit sizes",
                shape_text(&(struct shape){2, {work->rows, work->columns}}).text);
}

size_t cpu_decomposition_workspace(const struct decomposition *work) {
    return divide_workspace(&(struct task){.work = work}, NULL);
}

/* The task's part of an input or an output in which each matrix has `size` bytes. */
static const void *input(const struct task *task, int position, size_t size) {
    return (const char *)task->buffers->inputs[position] + task->index * size;
}

static void *output(const struct task *task, int position, size_t size) {
    return (char *)task->buffers->outputs[position] + task->index * size;
}

static void *copy_matrix(const struct task *task, void *to) {
    const size_t size = matrix_size(task->work);
    return memcpy(to, input(task, 0, size), size);
}

static bool is_finite(const struct decomposition *work, const void *matrix) {
    const bool is_double = dtype_of_part(work->dtype) == DTYPE_FLOAT64;
    const int64_t parts = dtype_is_complex(work->dtype) ? 2 : 1;
    for (int64_t column = 0; column < work->columns; column++) {
        const int64_t top = decomposition_reads_triangle(work) ? column : 0;
        const int64_t end = (column + 1) * work->rows * parts;
        for (int64_t i = (column * work->rows + top) * parts; i < end; i++)
            if (!isfinite(is_double ? ((const double *)matrix)[i] : ((const float *)matrix)[i]))
                return false;
    }
    return true;
}

/* LAPACK lists the row that it swapped with each row in turn, counting from 1. */
static enum fault lu(const struct task *task) {
    const struct decomposition *work = task->work;
    const int side = (int)work->rows;
    int *pivots = task->lapack.integers;
    void *factors = copy_matrix(task, output(task, 0, matrix_size(work)));
    const bool is_singular = lapack_getrf(work->dtype, side, factors, pivots) != 0;

    int64_t *permutation = output(task, 1, side * sizeof *permutation);
    int8_t *sign = output(task, 2, sizeof *sign);
    *sign = 1;
    for (int row = 0; row < side; row++)
        permutation[row] = row;
    for (int row = 0; row < side; row++) {
        const int other = pivots[row] - 1;
        if (other <= row || other >= side) /* which row NaN chooses is not defined */
            continue;
        const int64_t swapped = permutation[row];
        permutation[row] = permutation[other];
        permutation[other] = swapped;
        *sign = (int8_t) - *sign;
    }
    return is_singular && work->check_singular ? FAULT_SINGULAR : FAULT_NONE;
}

/* Transposes `rows` rows of `columns` elements. The strides are those of each side's rows. */
static void transpose(size_t size, int rows, int columns, const char *from, int64_t from_stride,
                      char *to, int64_t to_stride) {
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            memcpy(to + (column * to_stride + row) * size,
                   from + (row * from_stride + column) * size, size);
}

static void set_identity(enum dtype dtype, int side, char *matrix) {
    const size_t size = dtype_size(dtype);
    const union element one = dtype_of_part(dtype) == DTYPE_FLOAT32 ? (union element){.float32 = 1}
                                                                    : (union element){.float64 = 1};
    memset(matrix, 0, size * side * side);
    for (int row = 0; row < side; row++)
        memcpy(matrix + size * row * (side + 1), &one, dtype_size(dtype_of_part(dtype)));
}

static enum fault solve(const struct task *task) {
    const struct decomposition *work = task->work;
    const int side = (int)work->rows;
    const int64_t width = work->b_columns;
    const size_t size = dtype_size(work->dtype), b_size = side * width * size;
    int *pivots = task->lapack.integers;
    char *x = output(task, 0, b_size);
    transpose(size, side, side, input(task, 0, matrix_size(work)), side, task->spare, side);
    if (lapack_getrf(work->dtype, side, task->spare, pivots) != 0) {
        memset(x, 0, b_size);
        return FAULT_SINGULAR;
    }
    if (work->method == DECOMPOSE_INVERT)
        set_identity(work->dtype, side, x);
    const char *b = work->method == DECOMPOSE_INVERT ? x : input(task, 1, b_size);
    for (int64_t first = 0; first < width; first += COLUMNS_AT_ONCE) {
        const int count = (int)MIN(COLUMNS_AT_ONCE, width - first);
        transpose(size, side, count, b + first * size, width, task->columns, side);
        lapack_getrs(work->dtype, side, task->spare, pivots, count, task->columns);
        transpose(size, count, side, task->columns, side, x + first * size, width);
    }
    return FAULT_NONE;
}

static enum fault cholesky(const struct task *task) {
    const struct decomposition *work = task->work;
    void *factor = copy_matrix(task, output(task, 0, matrix_size(work)));
    const bool ok =
        is_finite(work, factor) && lapack_potrf(work->dtype, (int)work->rows, factor) == 0;
    return ok ? FAULT_NONE : FAULT_INDEFINITE;
}

/* No values make this or form_q fail. */
static enum fault qr(const struct task *task) {
    const struct decomposition *work = task->work;
    void *packed = copy_matrix(task, output(task, 0, matrix_size(work)));
    lapack_geqrf(work->dtype, (int)work->rows, (int)work->columns, packed,
                 output(task, 1, tau_size(work)), &task->lapack);
    return FAULT_NONE;
}

static enum fault form_q(const struct task *task) {
    const struct decomposition *work = task->work;
    const size_t column_size = (size_t)work->rows * dtype_size(work->dtype);
    void *q = output(task, 0, work->q_columns * column_size);
    memcpy(q, input(task, 0, matrix_size(work)), reflector_count(work) * column_size);
    lapack_orgqr(work->dtype, (int)work->rows, (int)work->q_columns, (int)reflector_count(work), q,
                 input(task, 1, tau_size(work)), &task->lapack);
    return FAULT_NONE;
}

static void *vectors_output(const struct task *task, int position) {
    return task->work->vectors ? output(task, position, matrix_size(task->work)) : NULL;
}

/* Returns LAPACK's `info`. */
static int solve_spectrum(const struct task *task, void *matrix, void *values) {
    const struct decomposition *work = task->work;
    const int side = (int)work->rows;
    if (work->method == DECOMPOSE_EIGH)
        return lapack_syevd(work->dtype, side, matrix, values, work->vectors, &task->lapack);
    if (work->method == DECOMPOSE_SVD)
        return lapack_gesdd(work->dtype, side, matrix, values, vectors_output(task, 1),
                            vectors_output(task, 2), &task->lapack);
    return lapack_geev(work->dtype, side, matrix, values, vectors_output(task, 1), &task->lapack);
}

static enum fault spectrum(const struct task *task) {
    const struct decomposition *work = task->work;
    void *values = output(task, 0, work->rows * spectrum_value_size(work));
    void *matrix =
        copy_matrix(task, decomposition_needs_spare(work) ? task->spare : vectors_output(task, 1));
    if (is_finite(work, matrix) && solve_spectrum(task, matrix, values) == 0)
        return FAULT_NONE;
    /* The job's later kernels still run, and stale bytes could make one report another fault. */
    memset(values, 0, work->rows * spectrum_value_size(work));
    if (work->vectors)
        memset(vectors_output(task, 1), 0, matrix_size(work));
    if (work->vectors && work->method == DECOMPOSE_SVD)
        memset(vectors_output(task, 2), 0, matrix_size(work));
    return FAULT_DIVERGED;
}

static enum fault decompose_one(const struct task *task) {
    switch (task->work->method) {
    case DECOMPOSE_LU:
        return lu(task);
    case DECOMPOSE_SOLVE:
    case DECOMPOSE_INVERT:
        return solve(task);
    case DECOMPOSE_CHOLESKY:
        return cholesky(task);
    case DECOMPOSE_QR:
        return qr(task);
    case DECOMPOSE_Q:
        return form_q(task);
    case DECOMPOSE_EIGH:
    case DECOMPOSE_SVD:
    case DECOMPOSE_EIG:
        return spectrum(task);
    }
    __builtin_unreachable();
}

bool cpu_decomposition(const struct decomposition *work, const struct buffers *buffers,
                       struct poller *poller) {
    struct task task = {.work = work, .buffers = buffers};
    divide_workspace(&task, buffers->workspace);
    for (; task.index < work->batch; task.index++) {
        const enum fault fault = decompose_one(&task);
        /* An earlier fault may have left the bad values that caused this one. */
        if (*buffers->fault == FAULT_NONE)
            *buffers->fault = fault;
        if (!poller_advance(poller,
                            work->rows * (MAX(work->columns, work->q_columns) + work->b_columns)))
            return false;
    }
    return true;
}
