/* Breaks each reduction down into a kind of term, an accumulator and an epilogue. */
#include "ops/scalar/reduction_method.h"

#include <assert.h>
#include <stdlib.h>

struct formula {
    enum term term;
    enum accumulator accumulator;
    enum epilogue epilogue;
};

#define FORMULA(term, accumulator, epilogue)                                                       \
    ((struct formula){TERM_##term, ACCUMULATOR_##accumulator, EPILOGUE_##epilogue})

/* How a reduction is computed in float64. The functions below make exceptions for some types. */
static struct formula real_formula(enum reduction reduction) {
    switch (reduction) {
    case REDUCE_SUM:
        return FORMULA(VALUE, REAL_SUM, FROM_ZERO);
    case REDUCE_PROD:
        return FORMULA(VALUE, REAL_PRODUCT, NONE);
    case REDUCE_MIN:
        return FORMULA(NEGATED, REAL_MAX, NEGATE);
    case REDUCE_MAX:
        return FORMULA(VALUE, REAL_MAX, NONE);
    case REDUCE_EXTREMES:
        return FORMULA(VALUE, SINGLE_EXTREMES, NONE);
    case REDUCE_MEAN:
        return FORMULA(VALUE, REAL_SUM, DIVIDE);
    case REDUCE_NANMEAN:
        return FORMULA(VALUE, NANMEAN, NONE);
    case REDUCE_VAR:
        return FORMULA(VALUE, DEVIATIONS, DIVIDE);
    case REDUCE_STD:
        return FORMULA(VALUE, DEVIATIONS, DIVIDE_AND_ROOT);
    case REDUCE_NORM_1:
        return FORMULA(MAGNITUDE, REAL_SUM, NONE);
    case REDUCE_NORM_2:
        return FORMULA(SQUARE, REAL_SUM, ROOT);
    case REDUCE_NORM_INF:
        return FORMULA(MAGNITUDE, REAL_MAX, NONE);
    case REDUCE_ARGMIN:
        return FORMULA(NEGATED, REAL_ARGMAX, NONE);
    case REDUCE_ARGMAX:
        return FORMULA(VALUE, REAL_ARGMAX, NONE);
    case REDUCE_COUNT:
        return FORMULA(NONZERO, WHOLE_SUM, NONE);
    case REDUCE_ANY:
        return FORMULA(NONZERO, WHOLE_SUM, ANY);
    case REDUCE_ALL:
        return FORMULA(NONZERO, WHOLE_SUM, ALL);
    }
    abort();
}

/* For floats of up to 32 bits. float32 holds all their values, so comparing them needs no float64.
 */
static struct formula narrow_float_formula(enum reduction reduction, int64_t length) {
    struct formula formula = real_formula(reduction);
    if (formula.accumulator == ACCUMULATOR_REAL_MAX)
        formula.accumulator = ACCUMULATOR_SINGLE_MAX;
    else if (formula.accumulator == ACCUMULATOR_REAL_ARGMAX)
        formula.accumulator = ACCUMULATOR_SINGLE_ARGMAX;
    else if (formula.accumulator == ACCUMULATOR_DEVIATIONS && length <= NARROW_DEVIATIONS_LENGTH)
        formula.accumulator = ACCUMULATOR_NARROW_DEVIATIONS;
    else if (formula.accumulator == ACCUMULATOR_REAL_PRODUCT && length <= SHORT_PRODUCT_LENGTH)
        formula.accumulator = ACCUMULATOR_SHORT_PRODUCT;
    return formula;
}

/* float64 cannot hold every 64-bit integer, so results that must be exact stay in integers. */
static struct formula integer_formula(enum reduction reduction) {
    switch (reduction) {
    case REDUCE_SUM:
        return FORMULA(VALUE, WHOLE_SUM, NONE);
    case REDUCE_PROD:
        return FORMULA(VALUE, WHOLE_PRODUCT, NONE);
    case REDUCE_MIN:
    case REDUCE_MAX:
        return FORMULA(RANK, WHOLE_MAX, UNRANK);
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX:
        return FORMULA(RANK, WHOLE_ARGMAX, NONE);
    case REDUCE_MEAN:
    case REDUCE_NANMEAN:
    case REDUCE_VAR:
    case REDUCE_STD:
    case REDUCE_NORM_1:
    case REDUCE_NORM_2:
    case REDUCE_NORM_INF:
    case REDUCE_COUNT:
    case REDUCE_ANY:
    case REDUCE_ALL:
        return real_formula(reduction);
    case REDUCE_EXTREMES:
        break;
    }
    abort();
}

static struct formula formula_for(enum reduction reduction, enum dtype dtype, int64_t length) {
    switch (dtype_kind(dtype)) {
    case KIND_BOOL:
    case KIND_UNSIGNED:
    case KIND_SIGNED:
        return integer_formula(reduction);
    case KIND_FLOAT:
        if (dtype != DTYPE_FLOAT64)
            return narrow_float_formula(reduction, length);
        return reduction == REDUCE_NORM_2 ? FORMULA(VALUE, SCALED_NORM, NONE)
                                          : real_formula(reduction);
    case KIND_COMPLEX:
        break;
    }
    abort();
}

/* The members of union wide_value, as bits of a set. ACCUMULATORS spells them in lower case. */
enum {
    AS_real = 1,
    AS_single = 2,
    AS_whole = 4
};

/* Which of the make_*_terms functions know a term. The others would leave values unchanged. */
static int kinds_with_term(enum term term) {
    switch (term) {
    case TERM_VALUE:
        return AS_real | AS_single | AS_whole;
    case TERM_NEGATED:
    case TERM_MAGNITUDE:
        return AS_real | AS_single;
    case TERM_SQUARE:
        return AS_real;
    case TERM_NONZERO:
    case TERM_RANK:
        return AS_whole;
    }
    abort();
}

/* The same for the apply_*_epilogue functions. */
static int kinds_with_epilogue(enum epilogue epilogue) {
    switch (epilogue) {
    case EPILOGUE_NONE:
        return AS_real | AS_single | AS_whole;
    case EPILOGUE_NEGATE:
        return AS_real | AS_single;
    case EPILOGUE_FROM_ZERO:
    case EPILOGUE_DIVIDE:
    case EPILOGUE_ROOT:
    case EPILOGUE_DIVIDE_AND_ROOT:
        return AS_real;
    case EPILOGUE_UNRANK:
    case EPILOGUE_ANY:
    case EPILOGUE_ALL:
        return AS_whole;
    }
    abort();
}

static inline bool is_implemented(struct formula formula) {
#define X(CONSTANT, name, terms, result, sizes) {AS_##terms, AS_##result},
    static const struct { int terms, result; } kinds[] = {ACCUMULATORS(X)};
#undef X
    return (kinds_with_term(formula.term) & kinds[formula.accumulator].terms) &&
           (kinds_with_epilogue(formula.epilogue) & kinds[formula.accumulator].result);
}

static enum encoding encoding_of(enum dtype dtype) {
    switch (dtype) {
    case DTYPE_BOOL:
    case DTYPE_UINT8:
    case DTYPE_UINT16:
    case DTYPE_UINT32:
    case DTYPE_UINT64:
        return ENCODING_UNSIGNED;
    case DTYPE_INT8:
    case DTYPE_INT16:
    case DTYPE_INT32:
    case DTYPE_INT64:
        return ENCODING_SIGNED;
    case DTYPE_FLOAT16:
    case DTYPE_FLOAT32:
    case DTYPE_FLOAT64:
        return ENCODING_FLOAT;
    case DTYPE_BFLOAT16:
        return ENCODING_BFLOAT;
    case DTYPE_COMPLEX64:
    case DTYPE_COMPLEX128:
    case DTYPE_NONE:
    case DTYPE_END:
        break;
    }
    abort();
}

struct method method_of_reduce(const struct reduce *reduce) {
    const enum reduction reduction = reduce->reduction;
    const enum dtype dtype = reduce->dtype;
    const struct formula formula = formula_for(reduction, dtype, reduce->extent.length);
    assert(is_implemented(formula));
    /* An integer's rank is its bits XOR those of the value that should always lose: the type's
     * lowest for max and argmax, and its highest for min and argmin. */
    const uint64_t type_mask = dtype == DTYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    const uint64_t lowest = dtype_kind(dtype) == KIND_SIGNED ? type_mask / 2 + 1 : 0;
    const bool seeks_lowest = reduction == REDUCE_MIN || reduction == REDUCE_ARGMIN;
    const bool has_singles = accumulator_has_singles(formula.accumulator);
    const struct reduce_spec spec = {
        .encoding = has_singles ? ENCODING_UNSIGNED : encoding_of(dtype),
        .result_encoding = has_singles ? ENCODING_UNSIGNED : encoding_of(reduce->result_dtype),
        .single_encoding = encoding_of(dtype),
        .size = (int)dtype_size(dtype),
        .result_size = (int)dtype_size(reduce->result_dtype),
        .term = formula.term,
        .epilogue = formula.epilogue,
        .worst = seeks_lowest ? lowest ^ type_mask : lowest,
        .type_mask = type_mask,
        .length = reduce->extent.length,
        .divisor = reduction == REDUCE_MEAN ? (double)reduce->extent.length : reduce->divisor,
    };
    return (struct method){formula.accumulator, spec};
}

struct reduce reduce_of_scan(const struct scan *scan) {
    return (struct reduce){scan->reduction, scan->dtype, scan->result_dtype,
                           .extent = scan->extent};
}

struct method method_of_scan(const struct scan *scan) {
    const struct reduce reduce = reduce_of_scan(scan);
    struct method method = method_of_reduce(&reduce);
    if (method.accumulator == ACCUMULATOR_SHORT_PRODUCT)
        method.accumulator = ACCUMULATOR_REAL_PRODUCT; /* scans are not compiled for it */
    /* An inclusive scan begins with its first element, even if that is -0.0. */
    if (method.spec.epilogue == EPILOGUE_FROM_ZERO && !scan->exclusive)
        method.spec.epilogue = EPILOGUE_NONE;
    return method;
}

bool reduce_is_exact(const struct reduce *reduce) {
    const struct formula formula =
        formula_for(reduce->reduction, reduce->dtype, reduce->extent.length);
    if (formula.accumulator == ACCUMULATOR_REAL_SUM)
        return reduce->dtype == DTYPE_BOOL;
    return formula.accumulator == ACCUMULATOR_WHOLE_SUM ||
           formula.accumulator == ACCUMULATOR_WHOLE_PRODUCT ||
           formula.accumulator == ACCUMULATOR_WHOLE_MAX ||
           formula.accumulator == ACCUMULATOR_WHOLE_ARGMAX;
}

bool accumulator_has_singles(enum accumulator accumulator) {
#define X(CONSTANT, name, terms, result, sizes) sizeof(terms##_number) == sizeof(float),
    static const bool answers[] = {ACCUMULATORS(X)};
#undef X
    return answers[accumulator];
}

size_t accumulator_size(enum accumulator accumulator) {
#define X(CONSTANT, name, terms, result, sizes) sizeof(struct name),
    static const size_t sizes[] = {ACCUMULATORS(X)};
#undef X
    return sizes[accumulator];
}

const char *accumulator_name(enum accumulator accumulator) {
#define X(CONSTANT, name, terms, result, sizes) #name,
    static const char *const names[] = {ACCUMULATORS(X)};
#undef X
    return names[accumulator];
}
