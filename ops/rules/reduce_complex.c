/* The reductions of complex numbers, except for products, which are in product_complex.c. */
#include "ops/rules/reduce_complex.h"

#include <math.h>
#include <stdlib.h>

static const bool middle_axis[MAX_RANK] = {false, true};

static const struct value *constant(struct graph *graph, double number, enum dtype dtype) {
    return graph_constant(graph, "", weak_real(number), dtype);
}

/* Reduces the real parts and the imaginary parts apart, in one kernel: as floats, the array has
 * twice as many columns. The two results become the parts of a complex number. */
static const struct value *reduce_parts(struct graph *graph, enum reduction reduction,
                                        const struct value *terms, double divisor) {
    if (!terms)
        return NULL;
    const int64_t *dims = terms->shape.dims;
    const enum dtype part = dtype_of_part(terms->dtype);
    const struct reduce reduce = {
        reduction, part, part, {dims[0], dims[1], 2 * dims[2]}, .divisor = divisor};
    const struct value *pairs = complex_as_pairs(graph, terms);
    return graph_run(graph, &(struct work){WORK_REDUCE, .reduce = reduce}, 1, &pairs,
                     graph_array(graph, terms->dtype, &(struct shape){2, {dims[0], dims[2]}}));
}

static const struct value *is_nan(struct graph *graph, const struct value *array) {
    return graph_map(graph, FUNCTION_ISNAN, 1, &array, DTYPE_BOOL, &array->shape);
}

/* An element with a NaN in one part is left out of both parts' means. */
static const struct value *mean_of_numbers(struct graph *graph, const struct value *terms) {
    const struct value *nan = graph_constant(graph, "", weak_complex(NAN, NAN), terms->dtype);
    return reduce_parts(graph, REDUCE_NANMEAN, graph_where(graph, is_nan(graph, terms), nan, terms),
                        0);
}

/* The variance is the sum of the parts' variances, so the standard deviation is the hypotenuse of
 * theirs. A divisor of 0 is applied last, or a part that does not vary would give 0 / 0. */
static const struct value *spread(struct graph *graph, enum reduction reduction,
                                  const struct value *terms, double divisor) {
    const struct value *parts = reduce_parts(graph, reduction, terms, divisor == 0 ? 1 : divisor);
    const struct value *total =
        reduction == REDUCE_STD
            ? complex_abs(graph, parts)
            : graph_binary(graph, FUNCTION_ADD, complex_part(graph, parts, PART_REAL),
                           complex_part(graph, parts, PART_IMAG));
    if (!total || divisor != 0)
        return total;
    return graph_binary(graph, FUNCTION_DIVIDE, total, constant(graph, 0, total->dtype));
}

/* Where the first NaN is, or else the first smallest or largest element. Of the elements with the
 * best real part, that is the first with the best imaginary part. */
static const struct value *position_of_extreme(struct graph *graph, const struct value *terms,
                                               bool largest) {
    const enum reduction best = largest ? REDUCE_MAX : REDUCE_MIN;
    const enum dtype part = dtype_of_part(terms->dtype);
    const struct value *nans = is_nan(graph, terms);
    /* If there is a NaN, then the best real part is NaN, and no element ties with it. */
    const struct value *real =
        graph_where(graph, nans, constant(graph, NAN, part), complex_part(graph, terms, PART_REAL));
    const struct value *ties =
        graph_binary(graph, FUNCTION_EQUAL, real, reduce_along(graph, best, real, middle_axis));
    const struct value *worst = constant(graph, largest ? -INFINITY : INFINITY, part);
    const struct value *imag =
        graph_where(graph, ties, complex_part(graph, terms, PART_IMAG), worst);
    const struct value *wins =
        graph_binary(graph, FUNCTION_EQUAL, imag, reduce_along(graph, best, imag, middle_axis));
    wins = graph_binary(graph, FUNCTION_LOGICAL_AND, wins, ties);
    wins = graph_binary(graph, FUNCTION_LOGICAL_OR, wins, nans);
    return reduce_along(graph, REDUCE_ARGMAX, wins, middle_axis);
}

/* A gather picks from rows, so the middle axis is moved to the end. */
static const struct value *extreme(struct graph *graph, const struct value *terms, bool largest) {
    const int64_t rows = terms->shape.dims[0] * terms->shape.dims[2];
    const struct gather gather = {
        terms->dtype, {rows, terms->shape.dims[1], 1}, 1, .indices_per_row = true};
    const struct value *moved = graph_dense(graph, move_axis(graph, terms, 1, 2));
    const struct value *positions = position_of_extreme(graph, terms, largest);
    return graph_gather(graph, gather, moved, positions,
                        graph_array(graph, terms->dtype, &(struct shape){1, {rows}}));
}

const struct value *reduce_complex(struct graph *graph, enum reduction reduction,
                                   const struct value *terms, double divisor) {
    switch (reduction) {
    case REDUCE_SUM:
    case REDUCE_MEAN:
        return reduce_parts(graph, reduction, terms, divisor);
    case REDUCE_NANMEAN:
        return mean_of_numbers(graph, terms);
    case REDUCE_PROD:
        return complex_product(graph, terms);
    case REDUCE_VAR:
    case REDUCE_STD:
        return spread(graph, reduction, terms, divisor);
    case REDUCE_MIN:
    case REDUCE_MAX:
        return extreme(graph, terms, reduction == REDUCE_MAX);
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX:
        return position_of_extreme(graph, terms, reduction == REDUCE_ARGMAX);
    case REDUCE_NORM_1:
    case REDUCE_NORM_2:
    case REDUCE_NORM_INF:
        return reduce_along(graph, reduction, complex_abs(graph, terms), middle_axis);
    case REDUCE_COUNT:
    case REDUCE_ANY:
    case REDUCE_ALL:
        return reduce_along(graph, reduction,
                            graph_cast(graph, (struct named_value){"", terms}, DTYPE_BOOL),
                            middle_axis);
    case REDUCE_EXTREMES:
        break; /* its rule takes float32 alone */
    }
    abort();
}
