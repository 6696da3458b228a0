/* Every elementwise function, written once for both backends, with NumPy's meaning.
 *
 * Each row of ops/scalar/functions.h becomes, for each of its types, a function such as
 *     float16_stored scalar_add_float16(float16_stored, float16_stored, unsigned *fault)
 * One that meets bad data stores an enum fault and returns a harmless value. Those for complex
 * types are in ops/scalar/complex.h. */
#pragma once

#include "ops/fault.h"
#include "ops/scalar/half_math.h"
#include "ops/scalar/power.h"
#include "ops/scalar/types.h"

/* These define a function for operands of `type`. The expression is its formula, in terms of the
 * operands' values `a` and `b`, and is rounded or wrapped to the type `result`. */
#define UNARY(function, type, result, expression)                                                  \
    SHARED_FUNCTION result##_stored scalar_##function##_##type(type##_stored first,                \
                                                               unsigned *fault) {                  \
        const type##_value a = type##_load(first);                                                 \
        (void)fault;                                                                               \
        return result##_store((result##_value)(expression));                                       \
    }
#define BINARY(function, type, result, expression)                                                 \
    SHARED_FUNCTION result##_stored scalar_##function##_##type(                                    \
        type##_stored first, type##_stored second, unsigned *fault) {                              \
        const type##_value a = type##_load(first), b = type##_load(second);                        \
        (void)fault;                                                                               \
        return result##_store((result##_value)(expression));                                       \
    }

/* Functions of every type. Those that give one of their operands copy its bits, so that even a
 * NaN is unchanged. */
#define COMMON_FUNCTIONS(type, a_matches_b)                                                        \
    BINARY(equal, type, boolean, a == b)                                                           \
    BINARY(not_equal, type, boolean, a != b)                                                       \
    BINARY(less, type, boolean, a < b)                                                             \
    BINARY(less_equal, type, boolean, a <= b)                                                      \
    SHARED_FUNCTION type##_stored scalar_copy_##type(type##_stored element, unsigned *fault) {     \
        (void)fault;                                                                               \
        return element;                                                                            \
    }                                                                                              \
    SHARED_FUNCTION type##_stored scalar_where_##type(                                             \
        boolean_stored condition, type##_stored then, type##_stored otherwise, unsigned *fault) {  \
        (void)fault;                                                                               \
        return condition ? then : otherwise;                                                       \
    }                                                                                              \
    SHARED_FUNCTION type##_stored scalar_replace_##type(                                           \
        type##_stored element, type##_stored old, type##_stored replacement, unsigned *fault) {    \
        const type##_value a = type##_load(element), b = type##_load(old);                         \
        (void)fault;                                                                               \
        return (a_matches_b) ? replacement : element;                                              \
    }

/* Functions of integers and bools alike. */
#define INTEGRAL_FUNCTIONS(type)                                                                   \
    COMMON_FUNCTIONS(type, a == b)                                                                 \
    BINARY(minimum, type, type, a < b ? a : b)                                                     \
    BINARY(maximum, type, type, a > b ? a : b)                                                     \
    BINARY(fmin, type, type, a < b ? a : b)                                                        \
    BINARY(fmax, type, type, a > b ? a : b)                                                        \
    BINARY(bitwise_and, type, type, (a & b))                                                       \
    BINARY(bitwise_or, type, type, (a | b))                                                        \
    BINARY(bitwise_xor, type, type, (a ^ b))

INTEGRAL_FUNCTIONS(boolean)
UNARY(invert, boolean, boolean, !a)
BINARY(add, boolean, boolean, (a | b))
BINARY(multiply, boolean, boolean, (a & b))
UNARY(abs, boolean, boolean, a)
BINARY(logical_and, boolean, boolean, (a & b))
BINARY(logical_or, boolean, boolean, (a | b))
BINARY(logical_xor, boolean, boolean, (a ^ b))
UNARY(logical_not, boolean, boolean, !a)

/* Integers are computed in 32 or 64 bits. C leaves signed overflow undefined, so anything that may
 * overflow is done on unsigned numbers, which wrap. Division by zero gives 0. Division by -1 is
 * done as a product, because dividing the lowest value by it would overflow. */
#define INTEGER_ARITHMETIC(bits)                                                                   \
    LONG_FUNCTION int##bits##_value floor_divide_##bits(int##bits##_value a,                       \
                                                        int##bits##_value b) {                     \
        if (b == 0 || b == -1)                                                                     \
            return (int##bits##_value)((uint##bits##_value)a * (uint##bits##_value)b);             \
        return a / b - (a % b != 0 && (a < 0) != (b < 0));                                         \
    }                                                                                              \
    LONG_FUNCTION int##bits##_value remainder_##bits(int##bits##_value a, int##bits##_value b) {   \
        const int##bits##_value rest = b == 0 || b == -1 ? 0 : a % b;                              \
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                               \
    }                                                                                              \
    LONG_FUNCTION uint##bits##_value power_##bits(uint##bits##_value base,                         \
                                                  uint##bits##_value exponent) {                   \
        uint##bits##_value product = 1;                                                            \
        for (; exponent != 0; exponent >>= 1, base *= base)                                        \
            if (exponent & 1)                                                                      \
                product *= base;                                                                   \
        return product;                                                                            \
    }

INTEGER_ARITHMETIC(32)
INTEGER_ARITHMETIC(64)

SHARED_FUNCTION unsigned report_fault(unsigned *fault, enum fault kind) {
    *fault = kind;
    return 0;
}

#define WRAPPING(bits, value) ((uint##bits##_value)(value))

/* C leaves a shift undefined if its count is negative or not below the width. NumPy then shifts
 * every bit out. A negative count is a huge one once it is unsigned. */
#define IS_SHIFT_COUNT(bits, count) (WRAPPING(bits, count) < 8 * sizeof(count))

#define INTEGER_FUNCTIONS(type, bits)                                                              \
    INTEGRAL_FUNCTIONS(type)                                                                       \
    BINARY(add, type, type, WRAPPING(bits, a) + WRAPPING(bits, b))                                 \
    BINARY(subtract, type, type, WRAPPING(bits, a) - WRAPPING(bits, b))                            \
    BINARY(multiply, type, type, WRAPPING(bits, a) * WRAPPING(bits, b))                            \
    BINARY(left_shift, type, type, IS_SHIFT_COUNT(bits, b) ? WRAPPING(bits, a) << b : 0)           \
    UNARY(invert, type, type, ~WRAPPING(bits, a))                                                  \
    UNARY(negative, type, type, -WRAPPING(bits, a))                                                \
    UNARY(square, type, type, WRAPPING(bits, a) * WRAPPING(bits, a))                               \
    UNARY(cube, type, type, WRAPPING(bits, a) * WRAPPING(bits, a) * WRAPPING(bits, a))

#define SIGNED_FUNCTIONS(type, bits)                                                               \
    INTEGER_FUNCTIONS(type, bits)                                                                  \
    BINARY(floor_divide, type, type, floor_divide_##bits(a, b))                                    \
    BINARY(remainder, type, type, remainder_##bits(a, b))                                          \
    BINARY(fmod, type, type, b == 0 || b == -1 ? 0 : a % b)                                        \
    BINARY(power, type, type,                                                                      \
           b < 0 ? report_fault(fault, FAULT_NEGATIVE_POWER) : power_##bits(a, b))                 \
    BINARY(right_shift, type, type, IS_SHIFT_COUNT(bits, b) ? a >> b : -(a < 0))                   \
    UNARY(abs, type, type, a < 0 ? -WRAPPING(bits, a) : WRAPPING(bits, a))                         \
    UNARY(sign, type, type, (a > 0) - (a < 0))                                                     \
    UNARY(reciprocal, type, type, a == 1 || a == -1 ? a : 0)

#define UNSIGNED_FUNCTIONS(type, bits)                                                             \
    INTEGER_FUNCTIONS(type, bits)                                                                  \
    BINARY(floor_divide, type, type, b == 0 ? 0 : a / b)                                           \
    BINARY(remainder, type, type, b == 0 ? 0 : a % b)                                              \
    BINARY(fmod, type, type, b == 0 ? 0 : a % b)                                                   \
    BINARY(power, type, type, power_##bits(a, b))                                                  \
    BINARY(right_shift, type, type, IS_SHIFT_COUNT(bits, b) ? a >> b : 0)                          \
    UNARY(abs, type, type, a)                                                                      \
    UNARY(sign, type, type, a != 0)                                                                \
    UNARY(reciprocal, type, type, a == 1)

SIGNED_FUNCTIONS(int8, 32)
SIGNED_FUNCTIONS(int16, 32)
SIGNED_FUNCTIONS(int32, 32)
SIGNED_FUNCTIONS(int64, 64)
UNSIGNED_FUNCTIONS(uint8, 32)
UNSIGNED_FUNCTIONS(uint16, 32)
UNSIGNED_FUNCTIONS(uint32, 32)
UNSIGNED_FUNCTIONS(uint64, 64)

/* The length is not negative. As an unsigned number, a place before the start is past the end. */
SHARED_FUNCTION int64_stored scalar_wrap_index_int64(int64_stored index, int64_stored length,
                                                     unsigned *fault) {
    const int64_stored place = index < 0 ? index + length : index;
    return (uint64_stored)place < (uint64_stored)length ? place : report_fault(fault, FAULT_INDEX);
}

/* `f` is the suffix of C's functions for the type. A remainder has the divisor's sign. The
 * quotient is worked out from it, since floor(a / b) is wrong where a / b rounds up to a whole
 * number, as 1 / 0.1 does. */
#define FLOAT_ARITHMETIC(real, f)                                                                  \
    LONG_FUNCTION real remainder_##real(real a, real b) {                                          \
        const real rest = MATH(fmod##f)(a, b);                                                     \
        if (rest == 0)                                                                             \
            return MATH(copysign##f)((real)0, b);                                                  \
        return (rest < 0) != (b < 0) ? rest + b : rest;                                            \
    }                                                                                              \
    LONG_FUNCTION real floor_divide_##real(real a, real b) {                                       \
        if (b == 0)                                                                                \
            return a / b;                                                                          \
        const real rest = MATH(fmod##f)(a, b);                                                     \
        const real nearly_whole = (a - rest) / b - (real)(rest != 0 && (rest < 0) != (b < 0));     \
        if (nearly_whole == 0)                                                                     \
            return MATH(copysign##f)((real)0, a / b);                                              \
        const real below = MATH(floor##f)(nearly_whole);                                           \
        return nearly_whole - below > (real)0.5 ? below + 1 : below;                               \
    }                                                                                              \
    LONG_FUNCTION real fmod_##real(real a, real b) {                                               \
        return MATH(fmod##f)(a, b);                                                                \
    }                                                                                              \
    LONG_FUNCTION real sin_##real(real a) {                                                        \
        return MATH(sin##f)(a);                                                                    \
    }                                                                                              \
    LONG_FUNCTION real cos_##real(real a) {                                                        \
        return MATH(cos##f)(a);                                                                    \
    }                                                                                              \
    LONG_FUNCTION real tan_##real(real a) {                                                        \
        return MATH(tan##f)(a);                                                                    \
    }

FLOAT_ARITHMETIC(float, f)
FLOAT_ARITHMETIC(double, )

/* CUDA's hypot may round up, which turns the largest finite number into infinity. Where the smaller
 * operand is too small to count, the answer is simply the larger. */
#define FLOAT_HYPOT(real, f)                                                                       \
    SHARED_FUNCTION real hypot_##real(real a, real b) {                                            \
        a = MATH(fabs##f)(a), b = MATH(fabs##f)(b);                                                \
        const real negligible = (real)0x1p-27;                                                     \
        return b <= a * negligible ? a : a <= b * negligible ? b : MATH(hypot##f)(a, b);           \
    }

#ifdef __CUDACC__
/* This takes half the instructions of CUDA's, and no branch. The operands are scaled by a power of
 * two, so that their squares neither overflow nor underflow. */
SHARED_FUNCTION float hypot_float(float a, float b) {
    a = fabsf(a), b = fabsf(b);
    const bool is_large = a + b > 0x1p60F, is_small = a + b < 0x1p-50F;
    const float scale = is_large ? 0x1p-70F : is_small ? 0x1p100F : 1;
    const float unscale = is_large ? 0x1p70F : is_small ? 0x1p-100F : 1;
    const struct pair_float root =
        pair_root_float(a * scale * (a * scale) + b * scale * (b * scale));
    const float larger = fmaxf(a, b); /* an infinity wins even over NaN */
    return (a + b == 0) | (larger > 0x1.fffffep127F) ? larger : (root.high + root.low) * unscale;
}
#else
FLOAT_HYPOT(float, f)
#endif
FLOAT_HYPOT(double, )

/* These two take exp of nothing above 0, so it cannot overflow. In logaddexp, equal operands are
 * set apart because the difference of two like infinities is NaN. */
#define FLOAT_EXPONENTIALS(real, f)                                                                \
    SHARED_FUNCTION real logaddexp_##real(real a, real b) {                                        \
        if (a == b)                                                                                \
            return a + (real)0.693147180559945309417; /* log(2) */                                 \
        return (a > b ? a : b) + MATH(log1p##f)(MATH(exp##f)(-MATH(fabs##f)(a - b)));              \
    }                                                                                              \
    SHARED_FUNCTION real expit_##real(real a) {                                                    \
        const real small = MATH(exp##f)(-MATH(fabs##f)(a));                                        \
        return (a < 0 ? small : 1) / (1 + small);                                                  \
    }

FLOAT_EXPONENTIALS(float, f)
FLOAT_EXPONENTIALS(double, )

SHARED_FUNCTION bool is_infinite_float(float value) {
    return MATH(fabsf)(value) > 0x1.fffffep127F;
}

SHARED_FUNCTION bool is_infinite_double(double value) {
    return MATH(fabs)(value) > 0x1.fffffffffffffp1023;
}

/* Functions of every float type. `real` is the C type that it is computed in. */
#define FLOAT_FUNCTIONS(type, real, f)                                                             \
    COMMON_FUNCTIONS(type, a == b || (a != a && b != b))                                           \
    BINARY(divide, type, type, a / b)                                                              \
    BINARY(floor_divide, type, type, floor_divide_##real(a, b))                                    \
    BINARY(remainder, type, type, remainder_##real(a, b))                                          \
    BINARY(power, type, type, power_##real(a, b))                                                  \
    BINARY(minimum, type, type, ((a < b) | (a != a)) ? a : b)                                      \
    BINARY(maximum, type, type, ((a > b) | (a != a)) ? a : b)                                      \
    BINARY(fmin, type, type, ((a < b) | (b != b)) ? a : b)                                         \
    BINARY(fmax, type, type, ((a > b) | (b != b)) ? a : b)                                         \
    BINARY(fmod, type, type, fmod_##real(a, b))                                                    \
    BINARY(arctan2, type, type, MATH(atan2##f)(a, b))                                              \
    BINARY(hypot, type, type, hypot_##real(a, b))                                                  \
    BINARY(logaddexp, type, type, logaddexp_##real(a, b))                                          \
    UNARY(sign, type, type, a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a)                               \
    UNARY(reciprocal, type, type, 1 / a)                                                           \
    UNARY(negative, type, type, -a)                                                                \
    UNARY(abs, type, type, MATH(fabs##f)(a))                                                       \
    UNARY(sqrt, type, type, MATH(sqrt##f)(a))                                                      \
    UNARY(exp, type, type, MATH(exp##f)(a))                                                        \
    UNARY(log, type, type, MATH(log##f)(a))                                                        \
    UNARY(sin, type, type, sin_##real(a))                                                          \
    UNARY(cos, type, type, cos_##real(a))                                                          \
    UNARY(tan, type, type, tan_##real(a))                                                          \
    UNARY(cbrt, type, type, MATH(cbrt##f)(a))                                                      \
    UNARY(exp2, type, type, MATH(exp2##f)(a))                                                      \
    UNARY(expm1, type, type, MATH(expm1##f)(a))                                                    \
    UNARY(log2, type, type, MATH(log2##f)(a))                                                      \
    UNARY(log10, type, type, MATH(log10##f)(a))                                                    \
    UNARY(log1p, type, type, MATH(log1p##f)(a))                                                    \
    UNARY(arcsin, type, type, MATH(asin##f)(a))                                                    \
    UNARY(arccos, type, type, MATH(acos##f)(a))                                                    \
    UNARY(arctan, type, type, MATH(atan##f)(a))                                                    \
    UNARY(sinh, type, type, MATH(sinh##f)(a))                                                      \
    UNARY(cosh, type, type, MATH(cosh##f)(a))                                                      \
    UNARY(arcsinh, type, type, MATH(asinh##f)(a))                                                  \
    UNARY(arccosh, type, type, MATH(acosh##f)(a))                                                  \
    UNARY(arctanh, type, type, MATH(atanh##f)(a))                                                  \
    UNARY(trunc, type, type, MATH(trunc##f)(a))                                                    \
    UNARY(floor, type, type, MATH(floor##f)(a))                                                    \
    UNARY(ceil, type, type, MATH(ceil##f)(a))                                                      \
    UNARY(round, type, type, MATH(rint##f)(a))                                                     \
    UNARY(isnan, type, boolean, a != a)                                                            \
    UNARY(isinf, type, boolean, is_infinite_##real(a))                                             \
    UNARY(isfinite, type, boolean, a == a && !is_infinite_##real(a))

#define C_FLOAT_FUNCTIONS(type, real, f)                                                           \
    FLOAT_FUNCTIONS(type, real, f)                                                                 \
    BINARY(add, type, type, a + b)                                                                 \
    BINARY(subtract, type, type, a - b)                                                            \
    BINARY(multiply, type, type, (a * b))                                                          \
    UNARY(square, type, type, (a * a))                                                             \
    UNARY(cube, type, type, cube_##real(a))                                                        \
    UNARY(fourth_power, type, type, fourth_power_##real(a))                                        \
    UNARY(inverse_square, type, type, inverse_square_##real(a))                                    \
    UNARY(inverse_root, type, type, inverse_root_##real(a))                                        \
    UNARY(root_cubed, type, type, root_cubed_##real(a))                                            \
    UNARY(inverse_root_cubed, type, type, inverse_root_cubed_##real(a))                            \
    UNARY(tanh, type, type, MATH(tanh##f)(a))                                                      \
    BINARY(copysign, type, type, MATH(copysign##f)(a, b))                                          \
    BINARY(nextafter, type, type, MATH(nextafter##f)(a, b))                                        \
    UNARY(signbit, type, boolean, sign_bit_##real(a))                                              \
    UNARY(erf, type, type, MATH(erf##f)(a))                                                        \
    UNARY(erfc, type, type, MATH(erfc##f)(a))                                                      \
    UNARY(expit, type, type, expit_##real(a))

SHARED_FUNCTION bool sign_bit_float(float value) {
    const union float_bits number = {value};
    return number.bits >> 31;
}

SHARED_FUNCTION bool sign_bit_double(double value) {
    const union double_bits number = {value};
    return number.bits >> 63;
}

enum {
    HALF_SIGN_BIT = 0x8000
};

#define HALF_BINARY(function, type, operation)                                                     \
    SHARED_FUNCTION type##_stored scalar_##function##_##type(                                      \
        type##_stored first, type##_stored second, unsigned *fault) {                              \
        (void)fault;                                                                               \
        return operation##_##type(first, second);                                                  \
    }

/* The last three work on the bits of a 16-bit float. Widening it on a GPU would lose the sign of a
 * NaN, and the next float32 would round back to where it began. Among floats of one sign, adding 1
 * to the bits gives the next one away from zero. */
#define HALF_FUNCTIONS(type)                                                                       \
    FLOAT_FUNCTIONS(type, float, f)                                                                \
    HALF_BINARY(add, type, sum)                                                                    \
    HALF_BINARY(subtract, type, difference)                                                        \
    HALF_BINARY(multiply, type, product)                                                           \
    SHARED_FUNCTION type##_stored scalar_square_##type(type##_stored element, unsigned *fault) {   \
        return scalar_multiply_##type(element, element, fault);                                    \
    }                                                                                              \
    UNARY(cube, type, type, (a * a * a))                                                           \
    UNARY(fourth_power, type, type, (a * a) * (a * a))                                             \
    UNARY(inverse_square, type, type, (1 / a) * (1 / a))                                           \
    UNARY(tanh, type, type, tanh_for_16_bits(a))                                                   \
    SHARED_FUNCTION boolean_stored scalar_signbit_##type(type##_stored element, unsigned *fault) { \
        (void)fault;                                                                               \
        return (element & HALF_SIGN_BIT) != 0;                                                     \
    }                                                                                              \
    SHARED_FUNCTION type##_stored scalar_copysign_##type(type##_stored magnitude,                  \
                                                         type##_stored sign, unsigned *fault) {    \
        (void)fault;                                                                               \
        return (type##_stored)((magnitude & ~HALF_SIGN_BIT) | (sign & HALF_SIGN_BIT));             \
    }                                                                                              \
    SHARED_FUNCTION type##_stored scalar_nextafter_##type(                                         \
        type##_stored from, type##_stored towards, unsigned *fault) {                              \
        const float a = type##_load(from), b = type##_load(towards);                               \
        (void)fault;                                                                               \
        if (a != a)                                                                                \
            return from;                                                                           \
        if (b != b || a == b)                                                                      \
            return towards;                                                                        \
        if (a == 0)                                                                                \
            return (type##_stored)((towards & HALF_SIGN_BIT) | 1);                                 \
        return (type##_stored)((a < b) == (a > 0) ? from + 1 : from - 1);                          \
    }

HALF_FUNCTIONS(float16)
HALF_FUNCTIONS(bfloat16)
C_FLOAT_FUNCTIONS(float32, float, f)
C_FLOAT_FUNCTIONS(float64, double, )
