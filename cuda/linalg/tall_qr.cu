/* geqrf passes over a tall matrix once for each column. This gets the same reflectors from two
 * matrix products.
 *
 * Call the top square of the matrix its head, and the rest its body. Cholesky's method gives the L
 * with body^H body = L L^H. Then body = W L^H, where W = body L^-H has orthonormal columns. So the
 * matrix is the head on top of L^H, with W applied to the lower half. That keeps lengths and
 * angles, so geqrf of this short matrix gives the same R and tau, and W turns its reflectors into
 * ours.
 *
 * W's error grows with the square of the body's condition number. So all this is done in 64 bits,
 * a panel of rows at a time, and only if that error is then near the rounding of 32 bits. */
#include "cuda/common/each.cuh"

#include "cuda/common/divisor.h"
#include "cuda/common/workspace.cuh"
#include "cuda/linalg/numbers.cuh"
#include "cuda/linalg/tall_qr.h"
#include "cuda/linalg/typed.h"

extern "C" {
#include "cuda/stream.h"
}

namespace {

constexpr int64_t MIN_ROWS = 1 << 16, MIN_COLUMNS = 16, MAX_COLUMNS = 1024;
constexpr int64_t PANEL_ELEMENTS = 1 << 24;

/* body^H body is too small to fill a GPU. So each panel is cut into slices that have sums of their
 * own, with about this many elements in all. */
constexpr int64_t SUMS_ELEMENTS = 1 << 20, MAX_SLICES = 512, SLICE_UNIT = 32;

/* The most that a column's squared length may be, over its squared distance from the others' span.
 * It bounds how much W magnifies the rounding of body^H body. */
constexpr double MAX_INFLATION = 1 << 24;

constexpr size_t SOLVER_PANEL_COLUMNS = 1024; /* an estimate of cuSOLVER's needs */

/* Column-major, as part of a matrix with columns of length `leading`. */
template <typename Number>
struct block {
    Number *data;
    int64_t rows, leading;

    __device__ Number &operator()(int64_t row, int64_t column) const {
        return data[column * leading + row];
    }
    block rows_from(int64_t first, int64_t most) const {
        return {data + first, std::min(most, rows - first), leading};
    }
};

/* The workspace. Every block in it has as many columns as the matrix. */
template <typename Wide>
struct layout {
    int64_t side, slices, slice_rows;
    block<Wide> panel, product, sums, factor, identity, inverse, transform, short_matrix, taus;
    char *for_solver;
    size_t solver_size;

    layout(const struct decomposition *work, workspace_parts &workspace) : side(work->columns) {
        const int64_t panels = divide_up(work->rows * side, PANEL_ELEMENTS);
        slices = MIN(SUMS_ELEMENTS / (side * side), MAX_SLICES);
        slice_rows = size_round_up(divide_up(work->rows, panels * slices), SLICE_UNIT);
        const auto take = [&](int64_t rows) {
            return block<Wide>{workspace.take<Wide>(rows * side), rows, rows};
        };
        panel = take(slices * slice_rows);
        product = take(panel.rows);
        sums = take(slices * side);
        factor = take(side);
        identity = take(side);
        inverse = take(side);
        transform = take(side);
        short_matrix = take(2 * side);
        taus = take(1);
        solver_size = SOLVER_PANEL_COLUMNS * 2 * side * sizeof(Wide) + MIB;
        for_solver = workspace.take<char>(solver_size);
    }
};

/* Rows of `to` past the end of `from` become zeros. */
template <typename From, typename To>
struct conversion {
    block<From> from;
    block<To> to;
    struct divisor rows;

    __device__ void operator()(int64_t item) const {
        const int64_t column = item / rows, row = item - column * to.rows;
        to(row, column) = row < from.rows ? static_cast<To>(from(row, column)) : To{};
    }
};

template <typename Wide>
struct slice_adder {
    layout<Wide> at;

    __device__ void operator()(int64_t item) const {
        Wide total = {};
#pragma unroll 4
        for (int64_t slice = 0; slice < at.slices; slice++)
            total += at.sums.data[slice * at.side * at.side + item];
        at.factor.data[item] = total;
        at.identity.data[item] = item % (at.side + 1) == 0 ? 1.0 : 0.0;
    }
};

/* For one column: copies its part of L^H, and marks the matrix if its inflation is too great. */
template <typename Wide>
struct factor_reader {
    layout<Wide> at;
    int *info;

    __device__ void operator()(int64_t column) const {
        double squared_length = 0, inverse_squared_distance = 0;
        for (int64_t row = 0; row < at.side; row++) {
            const Wide element = row <= column ? conjugate(at.factor(column, row)) : Wide{};
            at.short_matrix(at.side + row, column) = element;
            squared_length += cuda::std::norm(element);
            inverse_squared_distance += cuda::std::norm(at.inverse(row, column));
        }
        if (!(squared_length * inverse_squared_distance <= MAX_INFLATION))
            *info = 1;
    }
};

template <typename Narrow, typename Wide>
class factorization {
  public:
    factorization(const struct routine_call *call, const struct buffers *buffers,
                  const void *matrix, workspace_parts workspace, struct error *error)
        : call(call), buffers(buffers), error(error),
          at(call->work, workspace), input{static_cast<const Narrow *>(matrix), call->work->rows,
                                           call->work->rows},
          output{static_cast<Narrow *>(call->matrices), input.rows, input.rows} {
    }

    bool run(void *taus, bool *declined) const {
        if (!sum_products() || !factorize_sum() || !routine_find_failure(call, declined, error))
            return false;
        return *declined || (factorize_short_matrix(taus) && lengthen_reflectors());
    }

  private:
    static constexpr enum dtype WIDE =
        sizeof(Wide) == sizeof(double) ? DTYPE_FLOAT64 : DTYPE_COMPLEX128;

    const struct routine_call *call;
    const struct buffers *buffers;
    struct error *error;
    layout<Wide> at;
    block<const Narrow> input;
    block<Narrow> output;

    template <typename From, typename To>
    bool convert(block<From> from, block<To> to) const {
        return launch_each(call->stream, "converting matrices", to.rows * at.side,
                           conversion<From, To>{from, to, divisor_of(to.rows)}, error);
    }

    bool load_panel(int64_t first_row) const {
        return gpu_may_go_on(call->stream, buffers, error) &&
               convert(input.rows_from(first_row, at.panel.rows), at.panel);
    }

    /* Sets c to a times b, or adds that to it. With a `count`, both are cut into that many slices
     * of rows, and the slices' products lie one after another from c on. */
    bool multiply(cublasOperation_t a_operation, block<Wide> a, block<Wide> b, block<Wide> c,
                  int64_t count = 1, bool add = false) const {
        const Wide one = 1.0, kept = add ? 1.0 : 0.0;
        const cudaDataType type = data_type_of(WIDE);
        const int64_t depth = b.rows / count;
        return cublas_ok(cublasGemmStridedBatchedEx_64(
                             call->stream->cublas, a_operation, CUBLAS_OP_N, c.rows, at.side, depth,
                             &one, a.data, type, a.leading, depth, b.data, type, b.leading, depth,
                             &kept, c.data, type, c.leading, c.leading * at.side, count,
                             CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT),
                         "a product for QR", error);
    }

    bool sum_products() const {
        const block<Wide> first_sum = {at.sums.data, at.side, at.side};
        for (int64_t row = at.side; row < input.rows; row += at.panel.rows)
            if (!load_panel(row) ||
                !multiply(CUBLAS_OP_C, at.panel, at.panel, first_sum, at.slices, row > at.side))
                return false;
        return launch_each(call->stream, "adding products", at.side * at.side,
                           slice_adder<Wide>{at}, error);
    }

    /* Returns routine(a call on that block of the workspace). */
    template <typename Routine>
    bool call_on(block<Wide> matrix, Routine routine) const {
        struct decomposition work = *call->work;
        work.dtype = WIDE;
        work.batch = 1;
        work.rows = matrix.rows;
        struct routine_call wide = *call;
        wide.work = &work;
        wide.matrices = matrix.data;
        wide.reserved = at.for_solver;
        wide.reserved_size = at.solver_size;
        return routine(&wide);
    }

    /* A triangular solve is row-major, so it sees L and writes L's inverse both transposed. */
    bool factorize_sum() const {
        const struct triangular_solve inversion = {WIDE, 1, at.side, at.side, false, false};
        const void *const inputs[] = {at.factor.data, at.identity.data};
        void *const outputs[] = {at.inverse.data};
        struct buffers operands = *buffers;
        operands.inputs = inputs;
        operands.outputs = outputs;
        operands.workspace = at.for_solver;
        return call_on(at.factor, [&](auto wide) { return routine_potrf(wide, error); }) &&
               cuda_triangular_solve(call->stream, &inversion, &operands, error) &&
               launch_each(call->stream, "reading a factor", at.side,
                           factor_reader<Wide>{at, call->infos}, error);
    }

    bool factorize_short_matrix(void *taus) const {
        const block<Wide> head = at.short_matrix.rows_from(0, at.side);
        const auto geqrf = [&](auto wide) { return routine_geqrf(wide, at.taus.data, error); };
        return convert(input, head) && call_on(at.short_matrix, geqrf) &&
               convert(head, output.rows_from(0, at.side)) &&
               convert(at.taus, block<Narrow>{static_cast<Narrow *>(taus), 1, 1});
    }

    bool lengthen_reflectors() const {
        const block<Wide> short_ends = at.short_matrix.rows_from(at.side, at.side);
        if (!multiply(CUBLAS_OP_C, at.inverse, short_ends, at.transform))
            return false;
        for (int64_t row = at.side; row < input.rows; row += at.panel.rows)
            if (!load_panel(row) || !multiply(CUBLAS_OP_N, at.panel, at.transform, at.product) ||
                !convert(at.product, output.rows_from(row, at.panel.rows)))
                return false;
        return true;
    }
};

using cuda::std::complex;

} // namespace

bool tall_qr_suits(const struct gpu *gpu, const struct decomposition *work) {
    return work->method == DECOMPOSE_QR && dtype_of_part(work->dtype) == DTYPE_FLOAT32 &&
           work->rows >= MIN_ROWS && work->columns >= MIN_COLUMNS && work->columns <= MAX_COLUMNS &&
           gpu->attributes.float64_ratio == 2;
}

size_t tall_qr_workspace(const struct decomposition *work) {
    workspace_parts workspace = {};
    if (dtype_is_complex(work->dtype))
        layout<complex<double>>{work, workspace};
    else
        layout<double>{work, workspace};
    return workspace.size;
}

bool tall_qr(const struct routine_call *call, const struct buffers *buffers, const void *matrix,
             void *taus, bool *declined, struct error *error) {
    const workspace_parts workspace = {call->reserved};
    if (dtype_is_complex(call->work->dtype))
        return factorization<complex<float>, complex<double>>(call, buffers, matrix, workspace,
                                                              error)
            .run(taus, declined);
    return factorization<float, double>(call, buffers, matrix, workspace, error)
        .run(taus, declined);
}
