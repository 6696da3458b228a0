#include "cuda/common/each.cuh"
#include "cuda/linalg/numbers.cuh"
#include "cuda/linalg/steps.h"

namespace {

template <typename Number>
struct finite_copy {
    int64_t side;
    bool lower_only, drops_tiny;
    const Number *from;
    Number *to;
    struct fault_report report;

    __device__ void operator()(int64_t item) const {
        const int64_t row = item % side, column = item / side % side;
        Number value = lower_only && row < column ? Number{} : from[item];
        if (!is_finite(value)) {
            raise_fault(report);
            value = Number{};
        }
        const bool is_tiny = row != column && magnitude(value) < LEAST_SQUARABLE<Number>;
        to[item] = drops_tiny && is_tiny ? Number{} : value;
    }
};

/* Threads that meet NaN in the same matrix all store a NaN, so their order does not matter. */
template <typename Number>
struct nan_keeper {
    int64_t area;
    const Number *matrices;
    Number *factors;

    __device__ void operator()(int64_t item) const {
        const Number value = matrices[item];
        if (value != value)
            factors[item - item % area + area - 1] = Number(NAN);
    }
};

/* getrf swapped row i with row pivots[i] - 1, for each i in turn. Each thread undoes the swaps for
 * one row, to find where it came from. Those after its own did not touch it. */
template <typename Pivot>
struct row_tracer {
    int64_t side;
    const Pivot *all_pivots;
    int64_t *permutations;
    int8_t *signs;

    __device__ void operator()(int64_t item) const {
        const int64_t matrix = item / side, row = item % side;
        const Pivot *pivots = all_pivots + matrix * side;
        int64_t place = row;
        bool is_odd = false;
        for (int64_t swap = row; swap >= 0; swap--) {
            const int64_t other = pivots[swap] - 1;
            if (other <= swap || other >= side) /* which row NaN chooses is not defined */
                continue;
            is_odd = !is_odd;
            place = place == swap ? other : place == other ? swap : place;
        }
        permutations[item] = place;
        if (row == side - 1) /* it has seen every swap */
            signs[matrix] = is_odd ? -1 : 1;
    }
};

/* Q is the product of the reflectors I - tau v v^H, where v is a 1 followed by the column below the
 * diagonal. Each thread applies them, last first, to one column of the identity. */
template <typename Number>
struct q_column {
    int64_t rows, columns, q_columns, reflectors;
    const Number *packed, *taus;
    Number *qs;

    __device__ void operator()(int64_t item) const {
        const int64_t matrix = item / q_columns, column = item % q_columns;
        Number *q = qs + item * rows;
        for (int64_t row = 0; row < rows; row++)
            q[row] = Number(row == column ? 1 : 0);
        for (int64_t k = column < reflectors ? column : reflectors - 1; k >= 0; k--) {
            const Number *v = packed + (matrix * columns + k) * rows;
            Number along = q[k];
            for (int64_t row = k + 1; row < rows; row++)
                along += conjugate(v[row]) * q[row];
            along *= taus[matrix * reflectors + k];
            q[k] -= along;
            for (int64_t row = k + 1; row < rows; row++)
                q[row] -= along * v[row];
        }
    }
};

template <typename Number>
struct adjoint {
    int64_t side;
    const Number *from;
    Number *to;

    __device__ void operator()(int64_t item) const {
        const int64_t row = item % side, column = item / side % side;
        const int64_t first = item - item % (side * side);
        to[item] = conjugate(from[first + row * side + column]);
    }
};

/* Forward substitution for a lower triangle, and back substitution for an upper one. */
template <typename Number>
struct substitution {
    struct triangular_solve work;
    const Number *all_a, *b;
    Number *x;

    __device__ void operator()(int64_t item) const {
        const int side = static_cast<int>(work.side);
        const int64_t matrix = item / work.count;
        const int64_t first = matrix * side * work.count + item % work.count;
        const Number *a = all_a + matrix * side * side;
        Number solved[SUBSTITUTION_MAX_SIDE];
        for (int step = 0; step < side; step++) {
            const int row = work.lower ? step : side - 1 - step;
            const int begin = work.lower ? 0 : row + 1, end = work.lower ? row : side;
            Number rest = b[first + row * work.count];
            for (int column = begin; column < end; column++)
                rest -= a[row * side + column] * solved[column];
            solved[row] = work.unit_diagonal ? rest : rest / a[row * side + row];
            x[first + row * work.count] = solved[row];
        }
    }
};

template <typename From, typename To>
bool convert(struct gpu_stream *stream, int64_t count, const void *from, void *to,
             struct error *error) {
    const auto convert_one = [=] __device__(int64_t item) {
        static_cast<To *>(to)[item] = static_cast<To>(static_cast<const From *>(from)[item]);
    };
    return launch_each(stream, "converting matrices", count, convert_one, error);
}

} // namespace

bool list_addresses(struct gpu_stream *stream, const void *first, size_t step, int64_t count,
                    void **list, struct error *error) {
    char *const bytes = static_cast<char *>(const_cast<void *>(first));
    const auto list_one = [=] __device__(int64_t item) { list[item] = bytes + item * step; };
    return launch_each(stream, "listing matrices", count, list_one, error);
}

bool copy_finite(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                 const void *from, void *to, struct fault_report report, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const finite_copy<Number> copy = {work->rows,
                                          decomposition_reads_triangle(work),
                                          work->method == DECOMPOSE_EIGH,
                                          static_cast<const Number *>(from),
                                          static_cast<Number *>(to),
                                          report};
        return launch_each(stream, "copying matrices", count * work->rows * work->rows, copy,
                           error);
    });
}

bool check_infos(struct gpu_stream *stream, const int *infos, int64_t count,
                 struct fault_report report, struct error *error) {
    const auto check_one = [=] __device__(int64_t item) {
        if (infos[item] != 0)
            raise_fault(report);
    };
    return launch_each(stream, "checking a solver", count, check_one, error);
}

bool keep_nans(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
               const void *matrices, void *factors, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const nan_keeper<Number> keep = {work->rows * work->rows,
                                         static_cast<const Number *>(matrices),
                                         static_cast<Number *>(factors)};
        return launch_each(stream, "looking for NaN", count * keep.area, keep, error);
    });
}

bool pivots_to_permutations(struct gpu_stream *stream, const struct decomposition *work,
                            int64_t count, const void *pivots, int64_t *permutations, int8_t *signs,
                            struct error *error) {
    const auto trace = [&](auto pivot) {
        using Pivot = decltype(pivot);
        const row_tracer<Pivot> tracer = {work->rows, static_cast<const Pivot *>(pivots),
                                          permutations, signs};
        return launch_each(stream, "reading pivots", count * work->rows, tracer, error);
    };
    return decomposition_is_batched(work) ? trace(int{}) : trace(int64_t{});
}

bool form_small_qs(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                   const void *packed, const void *taus, void *qs, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const q_column<Number> form = {work->rows,
                                       work->columns,
                                       work->q_columns,
                                       reflector_count(work),
                                       static_cast<const Number *>(packed),
                                       static_cast<const Number *>(taus),
                                       static_cast<Number *>(qs)};
        return launch_each(stream, "forming Q", count * work->q_columns, form, error);
    });
}

bool conjugate_transpose(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                         const void *from, void *to, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const adjoint<Number> move = {work->rows, static_cast<const Number *>(from),
                                      static_cast<Number *>(to)};
        return launch_each(stream, "transposing", count * work->rows * work->rows, move, error);
    });
}

bool widen(struct gpu_stream *stream, size_t size, const void *from, void *to,
           struct error *error) {
    return convert<float, double>(stream, size / sizeof(float), from, to, error);
}

bool narrow(struct gpu_stream *stream, size_t size, const void *from, void *to,
            struct error *error) {
    return convert<double, float>(stream, size / sizeof(float), from, to, error);
}

bool substitute(struct gpu_stream *stream, const struct triangular_solve *work,
                const struct buffers *buffers, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const substitution<Number> solve = {*work, static_cast<const Number *>(buffers->inputs[0]),
                                            static_cast<const Number *>(buffers->inputs[1]),
                                            static_cast<Number *>(buffers->outputs[0])};
        return launch_each(stream, "a triangular solve", work->batch * work->count, solve, error);
    });
}
