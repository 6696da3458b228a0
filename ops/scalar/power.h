/* Powers of floats. pow is slow, so small exponents are done by multiplying. */
#pragma once

#include "ops/scalar/types.h"

/* Each plain product would round, and x ** 8 would be wrong by several ulps. So these keep a value
 * as the sum of two floats, where a fused multiply-add finds what each step rounds away. That is
 * known as double-word arithmetic. It holds while the values are far from overflow, and above
 * `tiny`, so that the low word does not underflow. `f` is the suffix of C's functions. */
#define DOUBLE_WORDS(real, f, tiny)                                                                \
    struct pair_##real {                                                                           \
        real high, low;                                                                            \
    };                                                                                             \
    SHARED_FUNCTION bool pair_can_hold_##real(real value) {                                        \
        return MATH(fabs##f)(value) > (tiny) && MATH(fabs##f)(value) < 1 / (tiny);                 \
    }                                                                                              \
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
        const real high = MATH(sqrt##f)(a);                                                        \
        const struct pair_##real root = {high, MATH(fma##f)(-high, high, a) / (2 * high)};         \
        return root;                                                                               \
    }                                                                                              \
    SHARED_FUNCTION real pair_reciprocal_##real(struct pair_##real a) {                            \
        const real rough = 1 / a.high;                                                             \
        const real error = MATH(fma##f)(-a.low, rough, MATH(fma##f)(-a.high, rough, 1));           \
        return MATH(fma##f)(rough, error, rough);                                                  \
    }

enum {
    LARGEST_SMALL_EXPONENT = 32
};

/* Exponentiation by squaring, for a small exponent that is whole, or half a whole number. */
#define SMALL_POWER(real, f)                                                                       \
    SHARED_FUNCTION bool find_small_power_##real(real base, real exponent, real *power) {          \
        const real halves = 2 * MATH(fabs##f)(exponent);                                           \
        if (!(halves <= 2 * LARGEST_SMALL_EXPONENT) || (real)(int)halves != halves ||              \
            !pair_can_hold_##real(base))                                                           \
            return false;                                                                          \
        struct pair_##real product = {1, 0}, factor = {base, 0};                                   \
        if ((int)halves % 2 != 0)                                                                  \
            product = pair_root_##real(base);                                                      \
        for (unsigned left = (unsigned)halves / 2; left != 0; left >>= 1) {                        \
            if (left & 1)                                                                          \
                product = pair_product_##real(product, factor);                                    \
            factor = pair_product_##real(factor, factor);                                          \
        }                                                                                          \
        *power = exponent < 0 ? pair_reciprocal_##real(product) : product.high + product.low;      \
        return pair_can_hold_##real(product.high);                                                 \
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
        real power;                                                                                \
        const bool is_found =                                                                      \
            find_small_power_##real(a, b, &power) || find_exact_power_##real(a, b, &power);        \
        return is_found ? power : MATH(pow##f)(a, b);                                              \
    }

/* The commonest exponents need no loop and no call. Zero is common too, and is set apart from the
 * rare values that are too small or too large for a pair. */
#define COMMON_POWERS(real, f)                                                                     \
    SHARED_FUNCTION real cube_##real(real a) {                                                     \
        const struct pair_##real square = exact_product_##real(a, a);                              \
        const real cube = MATH(fma##f)(square.high, a, square.low * a);                            \
        return pair_can_hold_##real(cube) || a == 0 ? cube : power_##real(a, 3);                   \
    }                                                                                              \
    SHARED_FUNCTION real fourth_power_##real(real a) {                                             \
        const struct pair_##real square = exact_product_##real(a, a);                              \
        const real power = MATH(fma##f)(square.high, square.high, 2 * square.high * square.low);   \
        return pair_can_hold_##real(power) || a == 0 ? power : power_##real(a, 4);                 \
    }                                                                                              \
    SHARED_FUNCTION real inverse_square_##real(real a) {                                           \
        const struct pair_##real square = exact_product_##real(a, a);                              \
        return pair_can_hold_##real(square.high) ? pair_reciprocal_##real(square)                  \
                                                 : power_##real(a, -2);                            \
    }

#define POWERS(real, f, tiny)                                                                      \
    DOUBLE_WORDS(real, f, tiny)                                                                    \
    SMALL_POWER(real, f)                                                                           \
    FLOAT_POWER(real, f, tiny)                                                                     \
    COMMON_POWERS(real, f)

POWERS(double, , 0x1p-900)
#ifdef __CUDACC__
POWERS(float, f, 0x1p-100F)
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

SHARED_FUNCTION float inverse_square_float(float a) {
    return (float)(1 / ((double)a * a));
}
#endif
