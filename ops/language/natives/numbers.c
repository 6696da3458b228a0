/* Natives for Python's own numbers: converting them, and the C library's functions. */
#include "ops/language/natives/natives.h"

#include <math.h>

#include "base/span.h"
#include "ops/language/arrays/elements.h"
#include "ops/language/runtime/containers.h"

NATIVE(number) {
    return object_as_number(machine, arguments[0], result);
}

NATIVE(is_number) {
    (void)machine;
    *result = bool_object(object_is_number(arguments[0]));
    return true;
}

NATIVE(real_number) {
    return object_as_real_number(machine, arguments[0], result);
}

NATIVE(complex_number) {
    *result = complex_object(0, 0);
    return object_as_real(machine, arguments[0], &result->real) &&
           object_as_real(machine, arguments[1], &result->imag);
}

NATIVE(real_and_imag) {
    struct object number;
    if (!object_as_number(machine, arguments[0], &number))
        return false;
    const struct weak weak = object_weak(number);
    const struct object parts[] = {float_object(weak.real), float_object(weak.imag)};
    return sequence_new(machine, OBJECT_TUPLE, parts, COUNT_OF(parts), result);
}

NATIVE(integer) {
    *result = integer_object(0);
    return object_as_integer(machine, arguments[0], &result->integer);
}

NATIVE(parse_number) {
    if (!expect_kind(machine, arguments[0], OBJECT_STRING))
        return false;
    const struct span text = span_trim(string_span(arguments[0].string));
    struct number number;
    if (text.size > PROGRAM_MAX_WORD || !number_parse(text, &number) || number.kind == NUMBER_BOOL)
        return machine_fail(machine, ERROR_BAD_VALUE, "'%.*s' is not a number", SPAN_EXCERPT(text));
    *result = number_object(weak_from_number(&number));
    return true;
}

/* lgamma itself writes to a global. */
static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double scale(double x, double exponent) {
    return ldexp(x, (int)fmax(fmin(exponent, INT16_MAX), INT16_MIN));
}

#define UNARY(name)                                                                                \
    { #name, .unary = (name) }
#define BINARY(name)                                                                               \
    { #name, .binary = (name) }

static const struct real_function {
    const char *name;
    double (*unary)(double), (*binary)(double, double);
} real_functions[] = {
    UNARY(acos),
    UNARY(acosh),
    UNARY(asin),
    UNARY(asinh),
    UNARY(atan),
    UNARY(atanh),
    UNARY(cbrt),
    UNARY(ceil),
    UNARY(cos),
    UNARY(cosh),
    UNARY(erf),
    UNARY(erfc),
    UNARY(exp),
    UNARY(exp2),
    UNARY(expm1),
    UNARY(floor),
    UNARY(log),
    UNARY(log10),
    UNARY(log1p),
    UNARY(log2),
    UNARY(rint),
    UNARY(sin),
    UNARY(sinh),
    UNARY(sqrt),
    UNARY(tan),
    UNARY(tanh),
    UNARY(trunc),
    UNARY(fabs),
    UNARY(logb),
    {"gamma", .unary = tgamma},
    {"lgamma", .unary = log_gamma},
    {"ldexp", .binary = scale},
    BINARY(atan2),
    BINARY(fmod),
    BINARY(copysign),
    BINARY(pow),
    BINARY(hypot),
    BINARY(nextafter),
    BINARY(remainder),
};

NATIVE(libm) {
    double x, y;
    if (!expect_kind(machine, arguments[0], OBJECT_STRING) ||
        !object_as_real(machine, arguments[1], &x) || !object_as_real(machine, arguments[2], &y))
        return false;
    for (size_t index = 0; index < COUNT_OF(real_functions); index++) {
        const struct real_function *function = &real_functions[index];
        if (span_is(string_span(arguments[0].string), function->name)) {
            *result = float_object(function->unary ? function->unary(x) : function->binary(x, y));
            return true;
        }
    }
    return machine_fail(machine, ERROR_INTERNAL, "libm has no %.40s", arguments[0].string->text);
}

NATIVE(fresh_seed) {
    (void)arguments;
    uint64_t seed;
    if (!graph_draw_seed(&machine->graph, &seed))
        return false;
    *result = integer_object(seed);
    return true;
}

const struct native number_natives[] = {
    NATIVE_ROW(number, 1),        NATIVE_ROW(is_number, 1),
    NATIVE_ROW(real_number, 1),   NATIVE_ROW(complex_number, 2),
    NATIVE_ROW(real_and_imag, 1), NATIVE_ROW(integer, 1),
    NATIVE_ROW(parse_number, 1),  NATIVE_ROW(libm, 3),
    NATIVE_ROW(fresh_seed, 0),    {.name = NULL},
};
