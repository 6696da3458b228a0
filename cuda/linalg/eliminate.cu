/* LU factors, solutions and inverses of small matrices, each in one launch.
 *
 * This is Gaussian elimination with partial pivoting, in shared memory. A group of lanes in one
 * warp takes a matrix, and each lane owns one of its columns and one right-hand side. If there are
 * more right-hand sides than lanes, further groups take them, and factorise the matrix again. */
#include "cuda/common/each.cuh"
#include "cuda/linalg/numbers.cuh"
#include "cuda/linalg/steps.h"

namespace {

constexpr int MAX_THREADS = 128;
constexpr size_t MAX_SHARED_MEMORY = 48 * 1024; /* what every GPU gives a block unasked */

static_assert(ELIMINATION_MAX_SIDE <= WARP);

struct elimination {
    enum decomposition_method method;
    int side, lane_bits;
    int64_t batch, b_columns, groups_per_matrix;
    const void *a, *b;
    void *result;
    int64_t *permutations;
    int8_t *signs;
    struct fault_report singular; /* its word is null if that is no fault */
};

/* A lane's view of its group's matrix and of its own right-hand side. In shared memory, each row
 * has a place for every thread and one to spare, so that a column lies in different banks. */
template <typename Number>
struct linear_system {
    Number *matrix, *right_side;
    int side, lane, pitch;
    bool has_right_side;

    __device__ Number &a(int row, int column) const {
        return matrix[row * pitch + column];
    }
    __device__ Number &b(int row) const {
        return right_side[row * pitch];
    }
};

/* The first row with the largest element, from the diagonal down. NaN wins, so that it spreads. */
template <typename Number>
__device__ int pivot_row(const linear_system<Number> &system, int step) {
    int best = step;
    auto largest = magnitude(system.a(step, step));
#pragma unroll 1
    for (int row = step + 1; row < system.side; row++) {
        const auto size = magnitude(system.a(row, step));
        if (size > largest || isnan(size)) {
            best = row;
            largest = size;
        }
    }
    return best;
}

template <typename Number>
__device__ void swap_rows(const linear_system<Number> &system, int one, int other) {
    if (system.lane < system.side)
        cuda::std::swap(system.a(one, system.lane), system.a(other, system.lane));
    if (system.has_right_side)
        cuda::std::swap(system.b(one), system.b(other));
}

/* Subtracts multiples of the pivot's row from those below, and leaves the multiples in the pivot's
 * column. Below a pivot of zero there are only zeros. */
template <typename Number>
__device__ void eliminate_column(const linear_system<Number> &system, int step, Number pivot) {
    const int lane = system.lane;
    const bool is_ahead = lane > step && lane < system.side;
    if (is_ahead && pivot != Number{})
        system.a(lane, step) /= pivot;
    __syncwarp();
    const Number a_above = is_ahead ? system.a(step, lane) : Number{};
    const Number b_above = system.has_right_side ? system.b(step) : Number{};
#pragma unroll 1
    for (int row = step + 1; row < system.side; row++) {
        const Number multiple = system.a(row, step);
        if (is_ahead)
            system.a(row, lane) -= multiple * a_above;
        if (system.has_right_side)
            system.b(row) -= multiple * b_above;
    }
}

struct pivoting {
    int place; /* where the row with this lane's number went */
    bool is_odd, is_singular;
};

/* The whole warp calls. */
template <typename Number>
__device__ pivoting factorize(const linear_system<Number> &system) {
    pivoting swaps = {system.lane, false, false};
    for (int step = 0; step < system.side; step++) {
        __syncwarp();
        const int row = pivot_row(system, step);
        const Number pivot = system.a(row, step);
        __syncwarp();
        swap_rows(system, step, row);
        __syncwarp();
        eliminate_column(system, step, pivot);
        swaps.place = swaps.place == step ? row : swaps.place == row ? step : swaps.place;
        swaps.is_odd ^= row != step;
        swaps.is_singular |= pivot == Number{};
    }
    __syncwarp();
    return swaps;
}

template <typename Number>
__device__ void substitute_back(const linear_system<Number> &system, Number *x, int64_t stride) {
    for (int row = system.side - 1; row >= 0; row--) {
        Number rest = system.b(row);
#pragma unroll 1
        for (int column = row + 1; column < system.side; column++)
            rest -= system.a(row, column) * system.b(column);
        x[row * stride] = system.b(row) = rest / system.a(row, row);
    }
}

template <typename Number>
__global__ void __launch_bounds__(MAX_THREADS) eliminate_all(elimination work) {
    extern __shared__ double2 shared_rows[];
    const int side = work.side, lane = threadIdx.x & ((1 << work.lane_bits) - 1);
    const int64_t group = thread_in_grid() >> work.lane_bits;
    const int64_t wanted = group / work.groups_per_matrix;
    const int64_t b_column = ((group - wanted * work.groups_per_matrix) << work.lane_bits) + lane;
    /* Groups past the end repeat the last matrix, to keep their warp whole, and write nothing. */
    const int64_t matrix = wanted < work.batch ? wanted : work.batch - 1;
    const int64_t first_of_a = matrix * side * side + lane;
    const int64_t first_of_b = matrix * side * work.b_columns + b_column;
    const bool is_lu = work.method == DECOMPOSE_LU;

    Number *own = reinterpret_cast<Number *>(shared_rows) + threadIdx.x;
    const int pitch = blockDim.x + 1;
    const linear_system<Number> system = {own - lane, own + side * pitch,       side, lane,
                                          pitch,      b_column < work.b_columns};
    const Number *a = static_cast<const Number *>(work.a), *b = static_cast<const Number *>(work.b);
    for (int i = 0; i < side && lane < side; i++) /* only LU's matrices are column-major */
        (is_lu ? system.a(lane, i) : system.a(i, lane)) = a[first_of_a + i * side];
    for (int i = 0; i < side && system.has_right_side; i++)
        system.b(i) = b ? b[first_of_b + i * work.b_columns] : Number(i == lane ? 1 : 0);

    const pivoting swaps = factorize(system);
    if (matrix != wanted)
        return;
    if (swaps.is_singular && b_column == 0 && work.singular.word)
        raise_fault(work.singular);
    Number *result = static_cast<Number *>(work.result);
    if (system.has_right_side)
        substitute_back(system, result + first_of_b, work.b_columns);
    if (!is_lu || lane >= side)
        return;
    for (int column = 0; column < side; column++)
        result[first_of_a + column * side] = system.a(lane, column);
    work.permutations[matrix * side + swaps.place] = lane;
    if (lane == 0)
        work.signs[matrix] = swaps.is_odd ? -1 : 1;
}

elimination elimination_of(const struct decomposition *work, const struct buffers *buffers) {
    elimination plan = {};
    plan.method = work->method;
    plan.side = static_cast<int>(work->rows);
    while (1 << plan.lane_bits < plan.side)
        plan.lane_bits++;
    plan.batch = work->batch;
    plan.b_columns = work->b_columns;
    plan.groups_per_matrix = std::max<int64_t>(divide_up(work->b_columns, 1 << plan.lane_bits), 1);
    plan.a = buffers->inputs[0];
    plan.b = work->method == DECOMPOSE_SOLVE ? buffers->inputs[1] : nullptr;
    plan.result = buffers->outputs[0];
    if (work->method == DECOMPOSE_LU) {
        plan.permutations = static_cast<int64_t *>(buffers->outputs[1]);
        plan.signs = static_cast<int8_t *>(buffers->outputs[2]);
    }
    plan.singular = {work->check_singular ? buffers->fault : nullptr, FAULT_SINGULAR};
    return plan;
}

size_t shared_size(const struct decomposition *work, int threads) {
    return 2 * work->rows * (threads + 1) * dtype_size(work->dtype);
}

} // namespace

bool eliminate(struct gpu_stream *stream, const struct decomposition *work,
               const struct buffers *buffers, struct error *error) {
    const elimination plan = elimination_of(work, buffers);
    int threads = MAX_THREADS;
    while (shared_size(work, threads) > MAX_SHARED_MEMORY)
        threads -= WARP;
    const int64_t lanes = plan.batch * plan.groups_per_matrix << plan.lane_bits;
    return with_lapack_type(work->dtype, [&](auto number) {
        eliminate_all<decltype(number)>
            <<<divide_up(lanes, threads), threads, shared_size(work, threads), stream->handle>>>(
                plan);
        return launched("elimination", error);
    });
}
