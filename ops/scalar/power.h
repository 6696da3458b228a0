/* Powers of floats. pow is slow, so small exponents are done by multiplying. */
#pragma once

#include "ops/scalar/types.h"

/* It may be a few ulps out. A GPU's takes far fewer registers than a root and a division would. */
#ifdef __CUDA_ARCH__
#define ROUGH_INVERSE_ROOT(f, value) rsqrt##f(value)
#else
#define ROUGH_INVERSE_ROOT(f, value) (1 / MATH(sqrt##f)(value))
#endif

/* Each plain product would round, and x ** 8 would be wrong by several ulps. So these keep a value
 * as the sum of two floats, where a fused multiply-add finds what each step rounds away. That is
 * known as double-word arithmetic. `f` is the suffix of C's functions for the type. */
#define DOUBLE_WORDS(real, f)                                                                      \
    struct pair_##real {                                                                           \
        real high, low;                                                                            \
    };                                                                                             \
    SHARED_FUNCTION struct pair_##real exact_product_##real(real a, real b) {                      \
        const struct pair_##real product = {a * b, MATH(fma##f)(a, b, -(a * b))};                  \
        return product;                                                                            \
    }                                                                                              \
    SHARED_FUNCTION struct pair_##real pair_product_##real(struct pair_##real a,                   \
                                                           struct pair_##real b) {                 \
        struct pair_##real product = exact_product_##real(a.high, b.high);                         \
        product.low = MATH(fma##f)(a.high, b.low, MATH(fma##f)(a.low, b.high, product.low));       \
        return product;                                                                            \
    }                                                                                              \
    SHARED_FUNCTION struct pair_##real pair_root_##real(real a) {                                  \
        const real inverse = ROUGH_INVERSE_ROOT(f, a), high = a * inverse;                         \
        const struct pair_##real root = {high, MATH(fma##f)(-high, high, a) * inverse / 2};        \
        return root;                                                                               \
    }                                                                                              \
    SHARED_FUNCTION real pair_reciprocal_##real(struct pair_##real a) {                            \
        const real rough = 1 / a.high;                                                             \
        const real error = MATH(fma##f)(-a.low, rough, MATH(fma##f)(-a.high, rough, 1));           \
        return MATH(fma##f)(rough, error, rough);                                                  \
    }

/* Without an instruction for a fused multiply-add, the C library's pow is the quicker. */
#if defined __CUDACC__ || defined __FP_FAST_FMA
#define HAS_QUICK_FMA true
#else
#define HAS_QUICK_FMA false
#endif

enum {
    LARGEST_SMALL_EXPONENT = 32
};

/* Exponentiation by squaring, for a small exponent that is whole, or half a whole number. All the
 * values must be within 2 ** `range` of 1, so that neither word overflows or underflows. */
#define SMALL_POWER(real, f, range)                                                                \
    SHARED_FUNCTION bool is_small_power_##real(real base, real exponent) {                         \
        const real size = MATH(fabs##f)(exponent);                                                 \
        return size <= LARGEST_SMALL_EXPONENT && (real)(int)(2 * size) == 2 * size &&              \
               (MATH(fabs##f)(MATH(logb##f)(base)) + 1) * (size + 1) < (range);                    \
    }                                                                                              \
    SHARED_FUNCTION real small_power_##real(real base, real exponent) {                            \
        const unsigned halves = (unsigned)(2 * MATH(fabs##f)(exponent));                           \
        struct pair_##real product = {1, 0}, factor = {base, 0};                                   \
        if (halves % 2 != 0)                                                                       \
            product = pair_root_##real(base);                                                      \
        for (unsigned left = halves / 2; left != 0; left >>= 1) {                                  \
            if (left & 1)                                                                          \
                product = pair_product_##real(product, factor);                                    \
            factor = pair_product_##real(factor, factor);                                          \
        }                                                                                          \
        return exponent < 0 ? pair_reciprocal_##real(product) : product.high + product.low;        \
    }

/* CUDA's pow and powf can be slightly wrong even where the type holds the true result, and where
 * depends on the release: 3 ** 1 has been 2.9999999999999996. So find_exact_power comes before.
 * It takes square roots until the exponent is whole, and then uses exponentiation by squaring. It
 * gives up as soon as a step rounds, which a fused multiply-add detects. It also gives up below
 * `tiny`, where the rounding error could underflow to 0 and go unseen. */
#define FLOAT_POWER(real, f, tiny)                                                                 \
    SHARED_FUNCTION bool is_exact_product_##real(real a, real b, real product) {                   \
        return MATH(fma##f)(a, b, -product) == 0 && MATH(fabs##f)(product) > (tiny);               \
    }                                                                                              \
    SHARED_FUNCTION bool find_exact_power_##real(real base, real exponent, real *power) {          \
        if (MATH(fabs##f)(exponent) >= 2 && !is_exact_product_##real(base, base, base * base))     \
            return false;        /* most data leaves here */                                       \
        const real limit = 1024; /* past so many factors or roots, only powers of 1 are exact */   \
        if (exponent * limit != MATH(floor##f)(exponent * limit) ||                                \
            MATH(fabs##f)(exponent) > limit)                                                       \
            return false;                                                                          \
        while (exponent != MATH(floor##f)(exponent)) {                                             \
            const real root = MATH(sqrt##f)(base);                                                 \
            if (!is_exact_product_##real(root, root, base))                                        \
                return false;                                                                      \
            base = root;                                                                           \
            exponent *= 2;                                                                         \
        }                                                                                          \
        real product = 1;                                                                          \
        for (unsigned left = (unsigned)MATH(fabs##f)(exponent); left != 0; left >>= 1) {           \
            const real factor = left & 1 ? base : 1;                                               \
            if (!is_exact_product_##real(product, factor, product * factor) ||                     \
                (left > 1 && !is_exact_product_##real(base, base, base * base)))                   \
                return false;                                                                      \
            product *= factor;                                                                     \
            base *= base;                                                                          \
        }                                                                                          \
        *power = exponent < 0 ? 1 / product : product;                                             \
        return true;                                                                               \
    }                                                                                              \
    LONG_FUNCTION real power_##real(real a, real b) {                                              \
        if (HAS_QUICK_FMA && is_small_power_##real(a, b))                                          \
            return small_power_##real(a, b);                                                       \
        real power;                                                                                \
        return find_exact_power_##real(a, b, &power) ? power : MATH(pow##f)(a, b);                 \
    }

/* The commonest exponents need no loop and no call. The correction to a product overflows only if
 * the product does, and may then have the other sign, so it is left out. */
#define COMMON_POWERS(real, f)                                                                     \
    SHARED_FUNCTION real corrected_product_##real(real a, real b, real correction) {               \
        return MATH(fma##f)(a, b, correction - correction == 0 ? correction : 0);                  \
    }                                                                                              \
    SHARED_FUNCTION real cube_##real(real a) {                                                     \
        const struct pair_##real square = exact_product_##real(a, a);                              \
        return corrected_product_##real(square.high, a, square.low * a);                           \
    }                                                                                              \
    SHARED_FUNCTION real square_of_pair_##real(struct pair_##real a) {                             \
        return corrected_product_##real(a.high, a.high, a.high * (2 * a.low));                     \
    }                                                                                              \
    SHARED_FUNCTION real fourth_power_##real(real a) {                                             \
        return square_of_pair_##real(exact_product_##real(a, a));                                  \
    }                                                                                              \
    SHARED_FUNCTION real inverse_square_##real(real a) {                                           \
        const real rough = 1 / a;                                                                  \
        const struct pair_##real reciprocal = {rough, MATH(fma##f)(-a, rough, 1) * rough};         \
        return square_of_pair_##real(reciprocal);                                                  \
    }

/* Exponents of -0.5, 1.5 and -1.5. Unlike a square root, a power takes -0.0 and -inf as positive.
 */
#define HALF_POWERS(real, f)                                                                       \
    SHARED_FUNCTION real base_for_root_##real(real a) {                                            \
        return a == a + a ? MATH(fabs##f)(a) : a;                                                  \
    }                                                                                              \
    /* By what fraction `rough` is less than 1 / sqrt(a). */                                       \
    SHARED_FUNCTION real root_shortfall_##real(real a, real rough) {                               \
        const struct pair_##real root = exact_product_##real(a, rough);                            \
        return MATH(fma##f)(-root.low, rough, MATH(fma##f)(-root.high, rough, 1)) / 2;             \
    }                                                                                              \
    SHARED_FUNCTION real inverse_root_##real(real base) {                                          \
        const real a = base_for_root_##real(base), rough = ROUGH_INVERSE_ROOT(f, a);               \
        return corrected_product_##real(rough, 1, rough * root_shortfall_##real(a, rough));        \
    }                                                                                              \
    SHARED_FUNCTION real root_cubed_##real(real base) {                                            \
        const struct pair_##real root = pair_root_##real(base);                                    \
        return base == base + base ? MATH(fabs##f)(base)                                           \
                                   : corrected_product_##real(base, root.high, base * root.low);   \
    }                                                                                              \
    SHARED_FUNCTION real inverse_root_cubed_##real(real base) {                                    \
        const real a = base_for_root_##real(base), rough = ROUGH_INVERSE_ROOT(f, a);               \
        const struct pair_##real square = exact_product_##real(rough, rough);                      \
        const real low =                                                                           \
            MATH(fma##f)(square.high, 3 * root_shortfall_##real(a, rough), square.low);            \
        return corrected_product_##real(square.high, rough, low * rough);                          \
    }

#define POWERS(real, f, range, tiny)                                                               \
    DOUBLE_WORDS(real, f)                                                                          \
    SMALL_POWER(real, f, range)                                                                    \
    FLOAT_POWER(real, f, tiny)                                                                     \
    COMMON_POWERS(real, f)                                                                         \
    HALF_POWERS(real, f)

POWERS(double, , 900, 0x1p-900)
#ifdef __CUDACC__
POWERS(float, f, 100, 0x1p-100F)
#else
/* A CPU's float64 is quick, and has bits to spare. The C library's powf works in it too. */
LONG_FUNCTION float power_float(float a, float b) {
    return MATH(powf)(a, b);
}

SHARED_FUNCTION float cube_float(float a) {
    return (float)((double)a * a * a);
}

SHARED_FUNCTION float fourth_power_float(float a) {
    return (float)((double)a * a * ((double)a * a));
}

#define THROUGH_FLOAT64(name, formula)                                                             \
    SHARED_FUNCTION float name##_float(float base) {                                               \
        const double a = base_for_root_double(base);                                               \
        return (float)(formula);                                                                   \
    }
THROUGH_FLOAT64(inverse_root, 1 / MATH(sqrt)(a))
THROUGH_FLOAT64(root_cubed, MATH(sqrt)(a) * a)
THROUGH_FLOAT64(inverse_root_cubed, 1 / (MATH(sqrt)(a) * a))

SHARED_FUNCTION float inverse_square_float(float a) {
    return (float)(1 / ((double)a * a));
}
#endif
