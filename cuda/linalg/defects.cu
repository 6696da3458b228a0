#include "cuda/common/each.cuh"
#include "cuda/linalg/defects.h"
#include "cuda/linalg/numbers.cuh"

namespace {

/* In epsilons: for each row of a square matrix, and for the root of a reflector's length. */
constexpr int SQUARE_TOLERANCE = 64, REFLECTOR_TOLERANCE = 8;

/* From 1/2 to 1 in size, of either sign, and with no pattern from one index to the next. */
__device__ float noise(uint64_t index) {
    constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    uint64_t bits = (index + 1) * GOLDEN_RATIO;
    bits = (bits ^ bits >> 32) * GOLDEN_RATIO;
    bits = (bits ^ bits >> 32) * GOLDEN_RATIO;
    const float size = 0.5F + static_cast<float>(bits >> 48) * 0x1p-17F;
    return bits >> 47 & 1 ? size : -size;
}

/* I - tau v v^H is orthogonal if |tau|^2 |v|^2 is 2 Re(tau). R's diagonal has the length that the
 * reflector was built from, so v is read only if that is small enough for its square to suffer. */
template <typename Number>
struct reflector_check {
    int64_t rows, columns, reflectors;
    const Number *packed, *taus;
    int *infos;

    __device__ void operator()(int64_t item) const {
        const int64_t matrix = item / reflectors, k = item % reflectors;
        const Number *v = packed + (matrix * columns + k) * rows, tau = taus[item];
        if (tau == Number{} ||
            (is_finite(tau) && magnitude(v[k]) * EPSILON < Number >> LEAST_SQUARABLE<Number>))
            return;
        double squares = 1;
        for (int64_t row = k + 1; row < rows; row++)
            squares += cuda::std::norm(v[row]);
        const double defect = cuda::std::norm(tau) * squares - 2 * cuda::std::real(tau);
        if (!(fabs(defect) <= REFLECTOR_TOLERANCE * sqrt(double(rows)) * EPSILON<Number>))
            infos[matrix] = 1;
    }
};

/* If V is orthogonal, then V^H V x is x. One x of noise finds nearly any V that is not, for far
 * less than V^H V would cost. This is the first product, and vectors_check has the second. */
template <typename Number>
struct noise_product {
    int64_t side;
    const Number *vectors;
    Number *products;

    __device__ void operator()(int64_t item) const {
        const Number *row = vectors + item / side * side * side + item % side;
        Number sum = {};
#pragma unroll 8
        for (int64_t column = 0; column < side; column++)
            sum += row[column * side] * real_of<Number>{noise(column)};
        products[item] = sum;
    }
};

template <typename Number>
struct vectors_check {
    int64_t side;
    const Number *vectors, *products;
    int *infos;

    __device__ void operator()(int64_t item) const {
        const int64_t matrix = item / side;
        const Number *column = vectors + item * side, *product = products + matrix * side;
        Number sum = {};
#pragma unroll 4
        for (int64_t row = 0; row < side; row++)
            sum += conjugate(column[row]) * product[row];
        const auto defect = magnitude(sum - Number(noise(item % side)));
        if (!(defect <= SQUARE_TOLERANCE * side * EPSILON<Number>))
            infos[matrix] = 1;
    }
};

/* One row's share of the elements' squares, from the lower triangle. */
template <typename Number>
struct row_squares {
    int64_t side;
    const Number *matrices;
    double *sums;

    __device__ void operator()(int64_t item) const {
        const int64_t diagonal = item % side;
        const Number *row = matrices + item / side * side * side + diagonal;
        double sum = cuda::std::norm(cuda::std::real(row[diagonal * side]));
#pragma unroll 8
        for (int64_t column = 0; column < diagonal; column++)
            sum += 2 * cuda::std::norm(row[column * side]);
        sums[item] = sum;
    }
};

template <typename Real>
struct eigenvalues_check {
    int64_t side;
    const Real *values;
    const double *row_sums;
    int *infos;

    __device__ void operator()(int64_t matrix) const {
        double of_values = 0, of_elements = 0;
#pragma unroll 4
        for (int64_t i = matrix * side; i < (matrix + 1) * side; i++) {
            of_values += values[i] * values[i];
            of_elements += row_sums[i];
        }
        if (!(fabs(of_values - of_elements) <=
              SQUARE_TOLERANCE * side * EPSILON<Real> * of_elements))
            infos[matrix] = 1;
    }
};

template <typename Number>
struct perturbation {
    int64_t area;
    Number *matrices;
    const int *infos;

    __device__ void operator()(int64_t item) const {
        if (infos[item / area] != 0)
            matrices[item] += EPSILON<Number> * noise(item % area);
    }
};

} // namespace

bool mark_bad_reflectors(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                         const void *packed, const void *taus, int *infos, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const reflector_check<Number> check = {work->rows,
                                               work->columns,
                                               reflector_count(work),
                                               static_cast<const Number *>(packed),
                                               static_cast<const Number *>(taus),
                                               infos};
        return launch_each(stream, "checking reflectors", count * check.reflectors, check, error);
    });
}

bool mark_bad_vectors(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                      const void *vectors, void *spare, int *infos, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const noise_product<Number> first = {work->rows, static_cast<const Number *>(vectors),
                                             static_cast<Number *>(spare)};
        const vectors_check<Number> second = {work->rows, first.vectors, first.products, infos};
        return launch_each(stream, "checking vectors", count * work->rows, first, error) &&
               launch_each(stream, "checking vectors", count * work->rows, second, error);
    });
}

bool mark_bad_eigenvalues(struct gpu_stream *stream, const struct decomposition *work,
                          int64_t count, const void *matrices, const void *values, void *spare,
                          int *infos, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        using Real = real_of<Number>;
        const row_squares<Number> first = {work->rows, static_cast<const Number *>(matrices),
                                           static_cast<double *>(spare)};
        const eigenvalues_check<Real> second = {work->rows, static_cast<const Real *>(values),
                                                first.sums, infos};
        return launch_each(stream, "checking eigenvalues", count * work->rows, first, error) &&
               launch_each(stream, "checking eigenvalues", count, second, error);
    });
}

bool perturb_marked(struct gpu_stream *stream, const struct decomposition *work, int64_t count,
                    void *matrices, const int *infos, struct error *error) {
    return with_lapack_type(work->dtype, [&](auto number) {
        using Number = decltype(number);
        const perturbation<Number> add = {work->rows * work->columns,
                                          static_cast<Number *>(matrices), infos};
        return launch_each(stream, "perturbing matrices", count * add.area, add, error);
    });
}
