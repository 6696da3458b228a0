/* The elementwise functions. Each is one row here, and one formula in ops/scalar/scalar.h. From the
 * row come its constant, its op in the registry, the CPU's loops, the GPU's kernels and its cost.
 *
 * X(CONSTANT, name, operands, types, rule, cost, compiled, help)
 *
 * operands  ONE, TWO or THREE, which all have one type; or CONDITION_AND_TWO, a bool and then two.
 * types     The real types that it has a formula for, as in EACH_FLOAT of base/dtype_list.h. The
 *           result has the operands' type, except that a comparison or a test such as isnan gives
 *           bool. COMPLEX_FUNCTIONS below says whether it takes complex types too.
 * rule      Chooses one of those types for a call, as in rule_floating of ops/rules/elementwise.c.
 * cost      The most time that an element can take, as in COST_SIMPLE below.
 * compiled  When a GPU's kernel for this function alone is compiled. The functions that are
 *           compiled AHEAD share a few kernels, so each lengthens the build, and the one that needs
 *           the most registers slows all the others. A rare or long function is therefore compiled
 *           ON_USE, by NVRTC, as a chain of several functions always is. FLOAT32 is ahead for
 *           that type alone: the kernel for float64 has no registers to spare.
 * help      Its line in the op reference. */
#pragma once

#include "base/dtype.h"

// clang-format off
#define BINARY_FUNCTIONS(X) \
    X(ADD, add, TWO, REAL, arithmetic, SIMPLE, AHEAD, "a + b.") \
    X(SUBTRACT, subtract, TWO, NUMBER, no_bools, SIMPLE, AHEAD, "a - b.") \
    X(MULTIPLY, multiply, TWO, REAL, arithmetic, SIMPLE, AHEAD, "a * b.") \
    X(DIVIDE, divide, TWO, FLOAT, divide, DIVISION, AHEAD, "a / b; integers give float64.") \
    X(FLOOR_DIVIDE, floor_divide, TWO, NUMBER, arithmetic, REMAINDER, AHEAD, \
      "a / b rounded down; an integer divided by 0 gives 0.") \
    X(REMAINDER, remainder, TWO, NUMBER, arithmetic, REMAINDER, AHEAD, \
      "What floor_divide leaves over, with the sign of b.") \
    X(FMOD, fmod, TWO, NUMBER, arithmetic, REMAINDER, ON_USE, \
      "The remainder with the sign of a, as in C; an integer divided by 0 gives 0.") \
    X(POWER, power, TWO, NUMBER, power, LONG, AHEAD, \
      "a to the power b; exact for integers, which wrap.") \
    X(MINIMUM, minimum, TWO, REAL, extreme, SIMPLE, AHEAD, \
      "The smaller of a and b, or NaN if either is.") \
    X(MAXIMUM, maximum, TWO, REAL, extreme, SIMPLE, AHEAD, \
      "The larger of a and b, or NaN if either is.") \
    X(FMIN, fmin, TWO, REAL, extreme, SIMPLE, AHEAD, \
      "The smaller of a and b; if just one is NaN, the other.") \
    X(FMAX, fmax, TWO, REAL, extreme, SIMPLE, AHEAD, \
      "The larger of a and b; if just one is NaN, the other.") \
    X(ARCTAN2, arctan2, TWO, FLOAT, floating, LONG, ON_USE, \
      "The angle of the point with y = a and x = b, from -pi to pi.") \
    X(HYPOT, hypot, TWO, FLOAT, floating, SERIES, ON_USE, \
      "sqrt(a * a + b * b), with no overflow on the way.") \
    X(LOGADDEXP, logaddexp, TWO, FLOAT, floating, LONG, ON_USE, \
      "log(exp(a) + exp(b)), with no overflow on the way.") \
    X(COPYSIGN, copysign, TWO, FLOAT, floating, SIMPLE, AHEAD, \
      "The magnitude of a with the sign of b.") \
    X(NEXTAFTER, nextafter, TWO, FLOAT, floating, SERIES, ON_USE, \
      "The next value of the type after a, in the direction of b.") \
    X(BITWISE_AND, bitwise_and, TWO, INTEGRAL, bitwise, SIMPLE, AHEAD, \
      "The bits that are set in both a and b.") \
    X(BITWISE_OR, bitwise_or, TWO, INTEGRAL, bitwise, SIMPLE, AHEAD, \
      "The bits that are set in a or b.") \
    X(BITWISE_XOR, bitwise_xor, TWO, INTEGRAL, bitwise, SIMPLE, AHEAD, \
      "The bits that are set in just one of a and b.") \
    X(LEFT_SHIFT, left_shift, TWO, INTEGER, bitwise, SIMPLE, AHEAD, \
      "a moved left by b bits. A negative b, or one past the width, shifts every bit out.") \
    X(RIGHT_SHIFT, right_shift, TWO, INTEGER, bitwise, SIMPLE, AHEAD, \
      "a moved right by b bits, keeping its sign. A b out of range acts as in left_shift.") \
    X(LOGICAL_AND, logical_and, TWO, BOOL, logical, SIMPLE, AHEAD, \
      "Whether a and b are both non-zero.") \
    X(LOGICAL_OR, logical_or, TWO, BOOL, logical, SIMPLE, AHEAD, "Whether a or b is non-zero.") \
    X(LOGICAL_XOR, logical_xor, TWO, BOOL, logical, SIMPLE, AHEAD, \
      "Whether just one of a and b is non-zero.") \
    X(EQUAL, equal, TWO, REAL, comparison, SIMPLE, AHEAD, "a == b.") \
    X(NOT_EQUAL, not_equal, TWO, REAL, comparison, SIMPLE, AHEAD, "a != b.") \
    X(LESS, less, TWO, REAL, comparison, SIMPLE, AHEAD, "a < b.") \
    X(LESS_EQUAL, less_equal, TWO, REAL, comparison, SIMPLE, AHEAD, "a <= b.")

#define UNARY_FUNCTIONS(X) \
    X(NEGATIVE, negative, ONE, NUMBER, no_bools, SIMPLE, AHEAD, "-a.") \
    X(ABS, abs, ONE, REAL, abs, SIMPLE, AHEAD, "The absolute value, which is real for a complex a.") \
    X(CONJ, conj, ONE, NO_REAL, conj, SIMPLE, ON_USE, "The complex conjugate.") \
    X(SIGN, sign, ONE, NUMBER, no_bools, SIMPLE, AHEAD, \
      "-1, 0 or 1 as a is negative, zero or positive; NaN for NaN. A complex a gives a / abs(a).") \
    X(RECIPROCAL, reciprocal, ONE, NUMBER, arithmetic, DIVISION, ON_USE, \
      "1 / a in the type of a, so every integer but 1 and -1 gives 0.") \
    X(SQUARE, square, ONE, NUMBER, arithmetic, SIMPLE, AHEAD, "a * a.") \
    X(SQRT, sqrt, ONE, FLOAT, floating, DIVISION, AHEAD, "The square root.") \
    X(CBRT, cbrt, ONE, FLOAT, floating, SERIES, ON_USE, "The cube root.") \
    X(EXP, exp, ONE, FLOAT, floating, SERIES, AHEAD, "e to the power a.") \
    X(EXP2, exp2, ONE, FLOAT, floating, SERIES, ON_USE, "2 to the power a.") \
    X(EXPM1, expm1, ONE, FLOAT, floating, SERIES, ON_USE, "exp(a) - 1, accurate for small a.") \
    X(LOG, log, ONE, FLOAT, floating, SERIES, AHEAD, "The natural logarithm.") \
    X(LOG2, log2, ONE, FLOAT, floating, SERIES, FLOAT32, "The logarithm to base 2.") \
    X(LOG10, log10, ONE, FLOAT, floating, SERIES, FLOAT32, "The logarithm to base 10.") \
    X(LOG1P, log1p, ONE, FLOAT, floating, SERIES, FLOAT32, "log(1 + a), accurate for small a.") \
    X(SIN, sin, ONE, FLOAT, floating, LONG, AHEAD, "The sine of an angle in radians.") \
    X(COS, cos, ONE, FLOAT, floating, LONG, AHEAD, "The cosine of an angle in radians.") \
    X(TAN, tan, ONE, FLOAT, floating, LONG, ON_USE, "The tangent of an angle in radians.") \
    X(ARCSIN, arcsin, ONE, FLOAT, floating, SERIES, ON_USE, "The inverse sine, in radians.") \
    X(ARCCOS, arccos, ONE, FLOAT, floating, SERIES, ON_USE, "The inverse cosine, in radians.") \
    X(ARCTAN, arctan, ONE, FLOAT, floating, SERIES, ON_USE, "The inverse tangent, in radians.") \
    X(SINH, sinh, ONE, FLOAT, floating, SERIES, ON_USE, "The hyperbolic sine.") \
    X(COSH, cosh, ONE, FLOAT, floating, SERIES, ON_USE, "The hyperbolic cosine.") \
    X(TANH, tanh, ONE, FLOAT, floating, SERIES, AHEAD, "The hyperbolic tangent.") \
    X(ARCSINH, arcsinh, ONE, FLOAT, floating, LONG, ON_USE, "The inverse hyperbolic sine.") \
    X(ARCCOSH, arccosh, ONE, FLOAT, floating, LONG, ON_USE, "The inverse hyperbolic cosine.") \
    X(ARCTANH, arctanh, ONE, FLOAT, floating, LONG, ON_USE, "The inverse hyperbolic tangent.") \
    X(ERF, erf, ONE, C_FLOAT, special, LONG, FLOAT32, \
      "The error function. As in SciPy, every type but float32 gives float64.") \
    X(ERFC, erfc, ONE, C_FLOAT, special, LONG, ON_USE, \
      "1 - erf(a), accurate for large a. Its types are those of erf.") \
    X(EXPIT, expit, ONE, C_FLOAT, special, SERIES, FLOAT32, \
      "The logistic sigmoid, 1 / (1 + exp(-a)). Its types are those of erf.") \
    X(FLOOR, floor, ONE, FLOAT, rounding, DIVISION, AHEAD, "Rounds down.") \
    X(CEIL, ceil, ONE, FLOAT, rounding, DIVISION, AHEAD, "Rounds up.") \
    X(TRUNC, trunc, ONE, FLOAT, rounding, DIVISION, AHEAD, "Rounds towards zero.") \
    X(ROUND, round, ONE, FLOAT, round, DIVISION, AHEAD, \
      "Rounds to the nearest whole number, halves to even.") \
    X(ISNAN, isnan, ONE, FLOAT, false_for_integers, SIMPLE, AHEAD, "Whether a is NaN.") \
    X(ISINF, isinf, ONE, FLOAT, false_for_integers, SIMPLE, AHEAD, "Whether a is infinite.") \
    X(ISFINITE, isfinite, ONE, FLOAT, true_for_integers, SIMPLE, AHEAD, \
      "Whether a is neither infinite nor NaN.") \
    X(SIGNBIT, signbit, ONE, FLOAT, signbit, SIMPLE, AHEAD, \
      "Whether the sign of a is minus, as that of -0.0 is.") \
    X(INVERT, invert, ONE, INTEGRAL, bitwise, SIMPLE, AHEAD, \
      "Flips every bit of an integer, or negates a bool.") \
    X(LOGICAL_NOT, logical_not, ONE, BOOL, logical, SIMPLE, AHEAD, "Whether a is zero.") \
    X(COPY, copy, ONE, REAL, copy, SIMPLE, AHEAD, "The array as it is.")

#define TERNARY_FUNCTIONS(X) \
    X(WHERE, where, CONDITION_AND_TWO, REAL, where, SIMPLE, AHEAD, \
      "b where the condition a is non-zero, else c.") \
    X(REPLACE, replace, THREE, REAL, replace, SIMPLE, AHEAD, \
      "a, with c in place of each element that equals b; NaN matches NaN.")

/* These have no endpoint. Their ops, with their help, are in ops/registry/primitives.c. Those with no
 * rule have no op either, and serve other rules: those for powers and for complex products. */
#define PRIMITIVE_FUNCTIONS(X) \
    X(WRAP_INDEX, wrap_index, TWO, INDEX, wrap_index, SIMPLE, AHEAD, "") \
    X(CUBE, cube, ONE, NUMBER, none, SIMPLE, AHEAD, "") \
    X(FOURTH_POWER, fourth_power, ONE, FLOAT, none, SIMPLE, AHEAD, "") \
    X(INVERSE_SQUARE, inverse_square, ONE, FLOAT, none, DIVISION, AHEAD, "") \
    X(INVERSE_ROOT, inverse_root, ONE, C_FLOAT, none, DIVISION, AHEAD, "") \
    X(ROOT_CUBED, root_cubed, ONE, C_FLOAT, none, DIVISION, AHEAD, "") \
    X(INVERSE_ROOT_CUBED, inverse_root_cubed, ONE, C_FLOAT, none, DIVISION, AHEAD, "") \
    X(MAKE_COMPLEX, make_complex, TWO, C_FLOAT, make_complex, SIMPLE, ON_USE, "") \
    X(LDEXP, ldexp, TWO, NO_REAL, none, SERIES, ON_USE, "")

/* X(CONSTANT, name, operands, cost) for each function that also takes the complex types. Its
 * formula for them is in ops/scalar/complex.h, and a GPU's kernel is always compiled on use. */
#define COMPLEX_FUNCTIONS(X) \
    X(ADD, add, TWO, SIMPLE) \
    X(SUBTRACT, subtract, TWO, SIMPLE) \
    X(MULTIPLY, multiply, TWO, SIMPLE) \
    X(DIVIDE, divide, TWO, SERIES) \
    X(POWER, power, TWO, LONG) \
    X(LDEXP, ldexp, TWO, SERIES) \
    X(MINIMUM, minimum, TWO, SIMPLE) \
    X(MAXIMUM, maximum, TWO, SIMPLE) \
    X(FMIN, fmin, TWO, SIMPLE) \
    X(FMAX, fmax, TWO, SIMPLE) \
    X(EQUAL, equal, TWO, SIMPLE) \
    X(NOT_EQUAL, not_equal, TWO, SIMPLE) \
    X(LESS, less, TWO, SIMPLE) \
    X(LESS_EQUAL, less_equal, TWO, SIMPLE) \
    X(COPY, copy, ONE, SIMPLE) \
    X(NEGATIVE, negative, ONE, SIMPLE) \
    X(CONJ, conj, ONE, SIMPLE) \
    X(SQUARE, square, ONE, SIMPLE) \
    X(ISNAN, isnan, ONE, SIMPLE) \
    X(ISINF, isinf, ONE, SIMPLE) \
    X(ISFINITE, isfinite, ONE, SIMPLE) \
    X(ROUND, round, ONE, DIVISION) \
    X(ABS, abs, ONE, SERIES) \
    X(SIGN, sign, ONE, SERIES) \
    X(RECIPROCAL, reciprocal, ONE, SERIES) \
    X(SQRT, sqrt, ONE, SERIES) \
    X(EXP, exp, ONE, LONG) \
    X(EXP2, exp2, ONE, LONG) \
    X(EXPM1, expm1, ONE, LONG) \
    X(LOG, log, ONE, LONG) \
    X(LOG2, log2, ONE, LONG) \
    X(LOG10, log10, ONE, LONG) \
    X(LOG1P, log1p, ONE, LONG) \
    X(SIN, sin, ONE, LONG) \
    X(COS, cos, ONE, LONG) \
    X(TAN, tan, ONE, LONG) \
    X(ARCSIN, arcsin, ONE, LONG) \
    X(ARCCOS, arccos, ONE, LONG) \
    X(ARCTAN, arctan, ONE, LONG) \
    X(SINH, sinh, ONE, LONG) \
    X(COSH, cosh, ONE, LONG) \
    X(TANH, tanh, ONE, LONG) \
    X(ARCSINH, arcsinh, ONE, LONG) \
    X(ARCCOSH, arccosh, ONE, LONG) \
    X(ARCTANH, arctanh, ONE, LONG) \
    X(WHERE, where, CONDITION_AND_TWO, SIMPLE) \
    X(REPLACE, replace, THREE, SIMPLE)
// clang-format on

#define FUNCTIONS(X)                                                                               \
    BINARY_FUNCTIONS(X) UNARY_FUNCTIONS(X) TERNARY_FUNCTIONS(X) PRIMITIVE_FUNCTIONS(X)

enum function {
#define X(CONSTANT, ...) FUNCTION_##CONSTANT,
    FUNCTIONS(X)
#undef X
    /* Between two different types, as NumPy's astype: integers wrap, fractions are cut, and a
     * real type other than bool drops an imaginary part. A float that is NaN or out of an integer
     * type's range, which C leaves undefined, is FAULT_RANGE. */
    FUNCTION_CAST,
    /* The same, but FAULT_RANGE for any value that an integer type or bool cannot hold exactly,
     * for a finite one that becomes infinite, and for an imaginary part that is lost. */
    FUNCTION_CONVERT,
    /* The element that lies some elements on from an address. Its arguments are an input of
     * addresses and that distance, an int64 that is known to be in range. */
    FUNCTION_LOOK_UP,
    /* Where a value would go into a sorted table, as an int64. Their arguments are an input of
     * addresses, the table's length as an int64, and the value. See ops/scalar/search.h. */
    FUNCTION_SEARCH_LEFT,
    FUNCTION_SEARCH_RIGHT,
};

/* ops/plan/estimate.c turns these into times. */
enum function_cost {
    COST_SIMPLE,    /* a few instructions, as for a sum */
    COST_DIVISION,  /* a division, a square root or a rounding */
    COST_SERIES,    /* a polynomial, as for exp */
    COST_LONG,      /* several polynomials, or a loop such as sin's over the digits of pi */
    COST_REMAINDER, /* fmod, which loops once for each power of two between its operands */
};

enum function_compiled {
    COMPILED_AHEAD,
    COMPILED_FLOAT32,
    COMPILED_ON_USE
};

/* The parts of a row that are needed at run time. */
struct function_info {
    const char *name;
    bool takes[DTYPE_END]; /* whether it has a formula for operands of that type */
    enum function_cost cost, complex_cost;
    enum function_compiled compiled;
};

#ifdef __cplusplus
extern "C" {
#endif

const struct function_info *function_lookup(enum function function);

#ifdef __cplusplus
}
#endif

static inline bool function_is_cast(enum function function) {
    return function == FUNCTION_CAST || function == FUNCTION_CONVERT;
}

static inline bool function_is_search(enum function function) {
    return function == FUNCTION_SEARCH_LEFT || function == FUNCTION_SEARCH_RIGHT;
}

static inline bool function_reads_a_table(enum function function) {
    return function == FUNCTION_LOOK_UP || function_is_search(function);
}
