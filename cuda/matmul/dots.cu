/* Tiny and thin matrix products, of any type, by the plain algorithm: each element of the result is
 * one dot product, read straight from memory. The tiles of a faster kernel would be mostly empty
 * for these shapes.
 *
 * Neighbouring threads should read neighbouring addresses. So if each of the larger operand's
 * vectors is contiguous, a group of lanes shares each dot product. If not, the same element of
 * neighbouring vectors is contiguous, and each thread has a dot product of its own. */
#include "cuda/common/divisor.h"
#include "cuda/matmul/product.cuh"

namespace {

constexpr int MIN_TERMS_PER_LANE = 8;
constexpr int WANTED_BLOCKS = 4096, SHORTEST_RUN_PER_LANE = 128, LONGEST_RUN_PER_LANE = 1024;

template <typename Math>
__global__ void __launch_bounds__(THREADS)
    multiply_dots(product<Math> product, int lanes, divisor by_rows, divisor by_columns) {
    using Stored = typename Math::Stored;
    if (product.is_skipped())
        return;
    const operand &a = product.a, &b = product.b;
    const int lane_shift = __ffs(lanes) - 1, lane = threadIdx.x & (lanes - 1);
    const int64_t index = (product.block() * THREADS + threadIdx.x) >> lane_shift;

    typename Math::Sum sum = 0;
    if (index < product.results) {
        const int64_t row = index / by_columns, matrix = row / by_rows;
        const Stored *x =
            a.at<Stored>(matrix, row - matrix * a.vectors, product.run_start() + lane);
        const Stored *y = b.at<Stored>(matrix, index - row * b.vectors, product.run_start() + lane);
        const int terms = (product.run_count() - lane + lanes - 1) >> lane_shift;
#pragma unroll 8
        for (int term = 0; term < terms; term++, x += lanes * a.k_step, y += lanes * b.k_step)
            sum = Math::multiply_add(Math::widen(*x), Math::widen(*y), sum);
    }
    sum = add_lanes<Math>(sum, lanes);
    if (lane == 0 && index < product.results)
        product.put(index,
                    product.has_earlier_sums() ? Math::add(product.partial_sum(index), sum) : sum);
}

int lanes_per_dot(const matmul *matmul) {
    const bool contiguous = matmul->m >= matmul->n ? !matmul->a.transposed : matmul->b.transposed;
    if (!contiguous && std::max(matmul->m, matmul->n) >= WARP)
        return 1;
    int lanes = WARP;
    while (lanes > 1 && lanes * MIN_TERMS_PER_LANE > matmul->k)
        lanes /= 2;
    return lanes;
}

partition divide(const matmul *matmul) {
    const int lanes = lanes_per_dot(matmul);
    return divide_product(
        (result_count(matmul) - 1) / (THREADS / lanes) + 1, matmul->k,
        {WANTED_BLOCKS, SHORTEST_RUN_PER_LANE * lanes, LONGEST_RUN_PER_LANE * lanes});
}

size_t workspace_size(const matmul *matmul) {
    return with_arithmetic(matmul->dtype, [&](auto math) {
        return partial_sums_size<decltype(math)>(matmul, divide(matmul));
    });
}

bool multiply(const matmul_launch *launch, error *error) {
    const matmul *matmul = launch->matmul;
    const int lanes = lanes_per_dot(matmul);
    /* Idle warps would take the room of other slices' blocks. */
    const int threads =
        std::min<size_t>(THREADS, size_round_up(result_count(matmul) * lanes, WARP));
    return with_arithmetic(matmul->dtype, [&](auto math) {
        return launch_runs<decltype(math)>(
            launch, divide(matmul), error, [&](dim3 grid, auto part) {
                multiply_dots<<<grid, threads, 0, launch->stream->handle>>>(
                    part, lanes, divisor_of(matmul->m), divisor_of(matmul->n));
            });
    });
}

} // namespace

const matmul_method matmul_dots = {workspace_size, multiply};
