/* Many short rows times a vector or a tiny matrix, as when points are rotated or colours weighted.
 *
 * Such a product only has to read the rows as fast as memory allows, but the tiles of a general
 * kernel would be nearly empty. Here a thread keeps to one column of the result, and takes several
 * rows to have enough loads in flight. A group of lanes shares each longer row, so that
 * neighbouring threads read neighbouring addresses. */
#include "cuda/common/divisor.h"
#include "cuda/matmul/product.cuh"

namespace {

constexpr int ROWS = 4, TERMS = 2; /* that a thread loads at once */
constexpr int TERMS_PER_LANE = 4;  /* in all, if a warp has enough lanes */

/* Within a block's rows, offsets fit in an int. If there are several lanes, there is one column. */
template <typename T>
struct tall_product {
    const T *a, *b;
    T *c;
    int64_t m;
    int k, n;
    int a_leading, b_term_step, b_column_step;
    int lane_shift, rows_across; /* the block's threads cover that many rows, ROWS times over */
    divisor by_n;
};

template <typename T>
__global__ void __launch_bounds__(THREADS) multiply_tall(tall_product<T> product) {
    const int lanes = 1 << product.lane_shift, lane = threadIdx.x & (lanes - 1);
    const int place = threadIdx.x >> product.lane_shift;
    const int own_row = narrow_quotient(place, product.by_n), column = place - own_row * product.n;
    const int block_rows = product.rows_across * ROWS;
    const int64_t first_row = int64_t(blockIdx.x) * block_rows;
    const int last_row = int(min(product.m - first_row, int64_t(block_rows))) - 1;
    const auto row_of = [&](int i) { return own_row + i * product.rows_across; };
    const T *a = product.a + first_row * product.a_leading;
    const T *b = product.b + column * product.b_column_step;

    T sums[ROWS] = {};
#pragma unroll 1
    for (int first = lane; first < product.k; first += TERMS * lanes) {
        T elements[TERMS][ROWS], factors[TERMS];
#pragma unroll
        for (int j = 0; j < TERMS; j++) {
            const int term = first + j * lanes;
            const bool exists = term < product.k;
            factors[j] = exists ? __ldg(b + term * product.b_term_step) : 0;
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                elements[j][i] =
                    exists ? __ldg(a + (min(row_of(i), last_row) * product.a_leading + term)) : 0;
        }
#pragma unroll
        for (int j = 0; j < TERMS; j++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                sums[i] = fma(elements[j][i], factors[j], sums[i]);
    }

    for (int distance = lanes / 2; distance > 0; distance /= 2)
#pragma unroll
        for (T &sum : sums)
            sum += __shfl_xor_sync(~0U, sum, distance);
    if (lane != 0 || own_row == product.rows_across) /* a block may have threads to spare */
        return;
    T *c = product.c + first_row * product.n;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (row_of(i) <= last_row)
            c[row_of(i) * product.n + column] = sums[i];
}

template <typename T>
bool multiply_as(const matmul_launch *launch, error *error) {
    const matmul *matmul = launch->matmul;
    const operand columns = columns_of(launch->b, matmul->n, matmul->b);
    tall_product<T> product = {};
    product.a = static_cast<const T *>(launch->a);
    product.b = static_cast<const T *>(launch->b);
    product.c = static_cast<T *>(launch->c);
    product.m = matmul->m;
    product.k = int(matmul->k);
    product.n = int(matmul->n);
    product.a_leading = int(matmul->a.leading);
    product.b_term_step = int(columns.k_step);
    product.b_column_step = int(columns.vector_step);
    while (product.n == 1 && 1 << product.lane_shift < WARP &&
           TERMS_PER_LANE << product.lane_shift < product.k)
        product.lane_shift++;
    product.rows_across = (THREADS >> product.lane_shift) / product.n;
    product.by_n = divisor_of(product.n);
    const unsigned blocks = divide_up(product.m, product.rows_across * ROWS);
    multiply_tall<<<blocks, THREADS, 0, launch->stream->handle>>>(product);
    return launched("matmul", error);
}

bool multiply(const matmul_launch *launch, error *error) {
    return launch->matmul->dtype == DTYPE_FLOAT32 ? multiply_as<float>(launch, error)
                                                  : multiply_as<double>(launch, error);
}

} // namespace

const matmul_method matmul_tall = {matmul_needs_no_workspace, multiply};
