/* The accumulators of reductions and scans, for both backends. Each is a struct NAME with:
 *
 *     NAME_empty()                      the state of no terms
 *     NAME_add(state, term, position)   one more term; positions rise from call to call
 *     NAME_merge(a, b)                  the terms of both, however their positions interleave
 *     NAME_result(state)
 *
 * A reduction adds at most CHAIN_LENGTH terms in a row and merges such states as a tree, which
 * keeps rounding errors to those of a pairwise sum.
 * Compiled as C, by nvcc and by NVRTC, so it has no system includes. */
#pragma once

#include "ops/scalar/reduction_terms.h"

enum {
    CHAIN_LENGTH = 16
};

/* X(CONSTANT, name, its terms, its result, the element sizes that it is used on) */
#define SCAN_ACCUMULATORS(X)                                                                       \
    X(REAL_SUM, real_sum, real, real, 1 | 2 | 4 | 8)                                               \
    X(REAL_PRODUCT, real_product, real, real, 2 | 4 | 8)                                           \
    X(REAL_MAX, real_max, real, real, 1 | 2 | 4 | 8)                                               \
    X(SINGLE_MAX, single_max, single, single, 2 | 4)                                               \
    X(WHOLE_SUM, whole_sum, whole, whole, 1 | 2 | 4 | 8)                                           \
    X(WHOLE_PRODUCT, whole_product, whole, whole, 1 | 2 | 4 | 8)                                   \
    X(WHOLE_MAX, whole_max, whole, whole, 1 | 2 | 4 | 8)
#define ACCUMULATORS(X)                                                                            \
    SCAN_ACCUMULATORS(X)                                                                           \
    X(REAL_ARGMAX, real_argmax, real, whole, 8)                                                    \
    X(SINGLE_ARGMAX, single_argmax, single, whole, 2 | 4)                                          \
    X(WHOLE_ARGMAX, whole_argmax, whole, whole, 1 | 2 | 4 | 8)                                     \
    X(SINGLE_EXTREMES, single_extremes, single, whole, 4)                                          \
    X(SHORT_PRODUCT, short_product, real, real, 2 | 4)                                             \
    X(NANMEAN, nanmean, real, real, 1 | 2 | 4 | 8)                                                 \
    X(DEVIATIONS, deviations, real, real, 1 | 2 | 4 | 8)                                           \
    X(NARROW_DEVIATIONS, narrow_deviations, real, real, 2 | 4)                                     \
    X(SCALED_NORM, scaled_norm, real, real, 8)

enum accumulator {
#define X(CONSTANT, name, terms, result, sizes) ACCUMULATOR_##CONSTANT,
    ACCUMULATORS(X)
#undef X
};

typedef double real_number;
typedef float single_number;
typedef unsigned long long whole_number;

SHARED_FUNCTION double real_infinity(void) {
    union wide_value wide;
    wide.whole = 0x7ffULL << 52;
    return wide.real;
}

SHARED_FUNCTION float single_infinity(void) {
    return single_from_bits(0xffU << 23);
}

/* Whether `challenger` replaces `leader` as the maximum. NaN beats every number, and a tie does
 * not. */
SHARED_FUNCTION int real_beats(double challenger, double leader) {
    return !(challenger <= leader) && leader == leader;
}

SHARED_FUNCTION int single_beats(float challenger, float leader) {
    return !(challenger <= leader) && leader == leader;
}

SHARED_FUNCTION int whole_beats(whole_number challenger, whole_number leader) {
    return challenger > leader;
}

/* The higher of two numbers, or NaN if either is one. Every GPU gives what the newer ones have an
 * instruction for: 0.0 is above -0.0, and the NaN is always the same. */
SHARED_FUNCTION float single_higher(float a, float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#elif defined(__CUDA_ARCH__)
    return a != a || b != b ? single_from_bits(0x7fffffff) : fmaxf(a, b);
#else
    return b != b ? b : b > a ? b : a;
#endif
}

/* Defines an accumulator whose state is one number. `combined` is an expression that joins two such
 * numbers, a and b. */
#define PLAIN_ACCUMULATOR(name, kind, identity, combined)                                          \
    struct name {                                                                                  \
        kind##_number value;                                                                       \
    };                                                                                             \
    SHARED_FUNCTION struct name name##_empty(void) {                                               \
        const struct name state = {identity};                                                      \
        return state;                                                                              \
    }                                                                                              \
    SHARED_FUNCTION struct name name##_add(struct name state, kind##_number b, long long at) {     \
        const kind##_number a = state.value;                                                       \
        (void)at;                                                                                  \
        state.value = (combined);                                                                  \
        return state;                                                                              \
    }                                                                                              \
    SHARED_FUNCTION struct name name##_merge(struct name a, struct name b) {                       \
        return name##_add(a, b.value, 0);                                                          \
    }                                                                                              \
    SHARED_FUNCTION kind##_number name##_result(struct name state) {                               \
        return state.value;                                                                        \
    }

PLAIN_ACCUMULATOR(real_sum, real, -0.0, (a + b)) /* adding -0.0 changes no number, not even -0.0 */
PLAIN_ACCUMULATOR(real_max, real, -real_infinity(), b != b ? b : b > a ? b : a)
PLAIN_ACCUMULATOR(single_max, single, -single_infinity(), single_higher(a, b))
PLAIN_ACCUMULATOR(whole_sum, whole, 0, (a + b))
PLAIN_ACCUMULATOR(whole_product, whole, 1, (a * b))
PLAIN_ACCUMULATOR(whole_max, whole, 0, whole_beats(b, a) ? b : a)

/* Defines an accumulator for the first position of the highest term. If no term beats `lowest`,
 * they all tie, and the position stays 0. */
#define ARGMAX_ACCUMULATOR(name, kind, lowest)                                                     \
    struct name {                                                                                  \
        kind##_number best;                                                                        \
        long long position;                                                                        \
    };                                                                                             \
    SHARED_FUNCTION struct name name##_empty(void) {                                               \
        const struct name state = {lowest, 0};                                                     \
        return state;                                                                              \
    }                                                                                              \
    SHARED_FUNCTION struct name name##_add(struct name state, kind##_number term, long long at) {  \
        const struct name challenger = {term, at};                                                 \
        return kind##_beats(term, state.best) ? challenger : state;                                \
    }                                                                                              \
    SHARED_FUNCTION struct name name##_merge(struct name a, struct name b) {                       \
        return a.position < b.position ? name##_add(a, b.best, b.position)                         \
                                       : name##_add(b, a.best, a.position);                        \
    }                                                                                              \
    SHARED_FUNCTION whole_number name##_result(struct name state) {                                \
        return (whole_number)state.position;                                                       \
    }

ARGMAX_ACCUMULATOR(real_argmax, real, -real_infinity())
ARGMAX_ACCUMULATOR(single_argmax, single, -single_infinity())
ARGMAX_ACCUMULATOR(whole_argmax, whole, 0)

/* Powers of two that bring any double into a range where it can be squared, or multiplied by
 * another from that range, without overflow or underflow. */
#define SCALE_UP 0x1p600
#define SCALE_DOWN 0x1p-600
#define NEEDS_SCALE_UP 0x1p-400
#define NEEDS_SCALE_DOWN 0x1p400

/* A product, held as value * SCALE_UP^scale. Without the scale, one partial product could overflow
 * while another is 0. Merging them would give NaN, where multiplying from the left gives a
 * number. */
struct real_product {
    double value;
    long long scale;
};

SHARED_FUNCTION struct real_product real_product_of(double value, long long scale) {
    const int up = MAGNITUDE(value)<NEEDS_SCALE_UP, down = MAGNITUDE(value)> NEEDS_SCALE_DOWN;
    const double factor = up ? SCALE_UP : down ? SCALE_DOWN : 1;
    const struct real_product state = {value * factor, scale + (down - up)};
    return state;
}

SHARED_FUNCTION struct real_product real_product_empty(void) {
    return real_product_of(1, 0);
}

SHARED_FUNCTION struct real_product real_product_merge(struct real_product a,
                                                       struct real_product b) {
    return real_product_of(a.value * b.value, a.scale + b.scale);
}

SHARED_FUNCTION struct real_product real_product_add(struct real_product state, double term,
                                                     long long at) {
    (void)at;
    return real_product_merge(state, real_product_of(term, 0));
}

SHARED_FUNCTION double real_product_result(struct real_product state) {
    const double factor = state.scale < 0 ? SCALE_DOWN : SCALE_UP;
    const long long steps = state.scale < 0 ? -state.scale : state.scale;
    for (int step = 0; step < 3; step++) /* three take any value out of range */
        state.value *= step < steps ? factor : 1;
    return state.value;
}

/* A product of up to this many float32 cannot leave the range of float64, so it needs no scale. */
enum {
    SHORT_PRODUCT_LENGTH = 6
};

PLAIN_ACCUMULATOR(short_product, real, 1, (a * b))

/* The minimum and the maximum in one pass. The result holds the bits of both, so that in memory it
 * is two float32, with the minimum first. */
struct single_extremes {
    struct single_max negated_min, max;
};

SHARED_FUNCTION struct single_extremes single_extremes_empty(void) {
    const struct single_extremes state = {single_max_empty(), single_max_empty()};
    return state;
}

SHARED_FUNCTION struct single_extremes single_extremes_merge(struct single_extremes a,
                                                             struct single_extremes b) {
    const struct single_extremes both = {single_max_merge(a.negated_min, b.negated_min),
                                         single_max_merge(a.max, b.max)};
    return both;
}

SHARED_FUNCTION struct single_extremes single_extremes_add(struct single_extremes state, float term,
                                                           long long at) {
    (void)at;
    const struct single_extremes one = {{-term}, {term}};
    return single_extremes_merge(state, one);
}

SHARED_FUNCTION whole_number single_extremes_result(struct single_extremes state) {
    return (whole_number)bits_of_single(state.max.value) << 32 |
           bits_of_single(-state.negated_min.value);
}

/* The mean of the terms that are not NaN. Counting them beside the sum saves a second pass. */
struct nanmean {
    double sum;
    long long count;
};

SHARED_FUNCTION struct nanmean nanmean_empty(void) {
    const struct nanmean state = {0, 0};
    return state;
}

SHARED_FUNCTION struct nanmean nanmean_merge(struct nanmean a, struct nanmean b) {
    const struct nanmean both = {a.sum + b.sum, a.count + b.count};
    return both;
}

SHARED_FUNCTION struct nanmean nanmean_add(struct nanmean state, double term, long long at) {
    (void)at;
    const struct nanmean one = {term == term ? term : 0, term == term};
    return nanmean_merge(state, one);
}

SHARED_FUNCTION double nanmean_result(struct nanmean state) {
    return state.sum / (double)state.count;
}

/* The sum of squared deviations from the mean, for var and std, in one pass.
 *
 * The textbook formula, sum(x^2) - sum(x)^2 / n, cancels badly when the terms are large and close
 * together. Welford's method avoids that, but divides for every term. This is the shifted-data
 * algorithm, with pairwise merges as in Chan, Golub and LeVeque. It sums the terms' distances from
 * a pivot, and their squares. The pivot is at first a chain's first term, and after a merge the
 * mean, so the distances stay small. */
struct deviations {
    double count, pivot, distances, squares;
};

SHARED_FUNCTION struct deviations deviations_empty(void) {
    const struct deviations state = {0, 0, 0, 0};
    return state;
}

SHARED_FUNCTION struct deviations deviations_add(struct deviations state, double term,
                                                 long long at) {
    (void)at;
    const double pivot = state.count == 0 ? term : state.pivot, distance = term - pivot;
    const struct deviations sum = {state.count + 1, pivot, state.distances + distance,
                                   state.squares + distance * distance};
    return sum;
}

/* The same sums, taken from another pivot. */
SHARED_FUNCTION struct deviations deviations_around(struct deviations state, double pivot) {
    const double shift = state.pivot - pivot, distances = state.distances + state.count * shift;
    const struct deviations moved = {state.count, pivot, distances,
                                     state.squares + shift * (state.distances + distances)};
    return moved;
}

SHARED_FUNCTION struct deviations deviations_merge(struct deviations a, struct deviations b) {
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    const double count = a.count + b.count;
    const double mean = a.pivot + (a.distances + deviations_around(b, a.pivot).distances) / count;
    a = deviations_around(a, mean);
    b = deviations_around(b, mean);
    const struct deviations sum = {count, mean, a.distances + b.distances, a.squares + b.squares};
    return sum;
}

SHARED_FUNCTION double deviations_result(struct deviations state) {
    const double result = state.squares - state.distances * (state.distances / state.count);
    /* With finite distances, NaN can only be the difference of two squares that overflowed. */
    if (result != result && MAGNITUDE(state.distances) < real_infinity())
        return real_infinity();
    return result < 0 ? 0 : result;
}

/* The same without moving the pivot, which saves a division in every merge. The pivot stays one of
 * the terms, and even if that is an outlier, cancellation multiplies the error by no more than
 * their number. For up to NARROW_DEVIATIONS_LENGTH terms, that is far too little to show in a
 * float32. */
enum {
    NARROW_DEVIATIONS_LENGTH = 1 << 16
};

struct narrow_deviations {
    struct deviations sums;
};

SHARED_FUNCTION struct narrow_deviations narrow_deviations_empty(void) {
    const struct narrow_deviations state = {deviations_empty()};
    return state;
}

SHARED_FUNCTION struct narrow_deviations narrow_deviations_add(struct narrow_deviations state,
                                                               double term, long long at) {
    state.sums = deviations_add(state.sums, term, at);
    return state;
}

SHARED_FUNCTION struct narrow_deviations narrow_deviations_merge(struct narrow_deviations a,
                                                                 struct narrow_deviations b) {
    if (a.sums.count == 0)
        return b;
    const struct deviations moved = deviations_around(b.sums, a.sums.pivot);
    a.sums.count += moved.count;
    a.sums.distances += moved.distances;
    a.sums.squares += moved.squares;
    return a;
}

SHARED_FUNCTION double narrow_deviations_result(struct narrow_deviations state) {
    return deviations_result(state.sums);
}

/* The 2-norm of float64, by Blue's method: terms whose squares could leave the range are scaled
 * and summed apart. The squares of every other type fit as they are. */
struct scaled_norm {
    double small, medium, large;
};

SHARED_FUNCTION struct scaled_norm scaled_norm_empty(void) {
    const struct scaled_norm state = {0, 0, 0};
    return state;
}

SHARED_FUNCTION struct scaled_norm scaled_norm_add(struct scaled_norm state, double term,
                                                   long long at) {
    (void)at;
    const struct real_product scaled = real_product_of(term, 0);
    const double square = scaled.value * scaled.value;
    state.small += scaled.scale < 0 ? square : 0;
    state.medium += scaled.scale == 0 ? square : 0;
    state.large += scaled.scale > 0 ? square : 0;
    return state;
}

SHARED_FUNCTION struct scaled_norm scaled_norm_merge(struct scaled_norm a, struct scaled_norm b) {
    const struct scaled_norm sum = {a.small + b.small, a.medium + b.medium, a.large + b.large};
    return sum;
}

SHARED_FUNCTION double scaled_norm_result(struct scaled_norm state) {
    if (state.large != 0)
        return SQUARE_ROOT(state.large + state.medium * SCALE_DOWN * SCALE_DOWN) * SCALE_UP;
    if (state.medium != 0)
        return SQUARE_ROOT(state.medium + state.small * SCALE_DOWN * SCALE_DOWN);
    return SQUARE_ROOT(state.small) * SCALE_DOWN;
}
