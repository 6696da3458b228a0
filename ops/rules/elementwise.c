/* The type rules of elementwise ops; those of comparisons are in compare.c. A rule chooses the type
 * that NumPy would compute in, casts the operands to it, and adds the op's function to the graph.
 */
#include "ops/rules/rules.h"

/* Applies a function whose operands and result all have one type. */
static const struct value *apply(struct graph *graph, const struct op_call *call,
                                 enum function function, enum dtype dtype) {
    struct shape shape;
    const struct value *inputs[STEP_MAX_ARGUMENTS];
    if (!broadcast_operands(graph, call->operands, call->operand_count, &shape) ||
        !graph_cast_all(graph, call->operands, call->operand_count, dtype, inputs))
        return NULL;
    return graph_map(graph, function, call->operand_count, inputs, dtype, &shape);
}

static enum dtype common_dtype(const struct op_call *call) {
    return promote(call->operands, call->operand_count);
}

/* The operands' common type, except that bools become int8 if the function takes none. */
static enum dtype arithmetic_dtype(const struct op_call *call) {
    const enum dtype dtype = common_dtype(call);
    const bool takes_bools = function_lookup(call->op->variant)->takes[DTYPE_BOOL];
    return dtype == DTYPE_BOOL && !takes_bools ? DTYPE_INT8 : dtype;
}

const struct value *rule_arithmetic(struct graph *graph, struct op_call *call) {
    return apply(graph, call, call->op->variant, arithmetic_dtype(call));
}

const struct value *rule_abs(struct graph *graph, struct op_call *call) {
    if (dtype_is_complex(common_dtype(call)))
        return complex_abs(graph, graph_typed(graph, call->operands[0]));
    return rule_arithmetic(graph, call);
}

/* The operands' common type, for the functions that NumPy refuses to apply to bools. */
const struct value *rule_no_bools(struct graph *graph, struct op_call *call) {
    const enum dtype dtype = common_dtype(call);
    if (dtype != DTYPE_BOOL)
        return apply(graph, call, call->op->variant, dtype);
    const char *instead = call->op->variant == FUNCTION_SUBTRACT   ? "not_equal, or "
                          : call->op->variant == FUNCTION_NEGATIVE ? "logical_not, or "
                                                                   : "";
    return refuse(graph, ERROR_TYPE_MISMATCH, "%s does not take bools: use %sastype",
                  call->op->name, instead);
}

static bool is_bare_number(const struct value *value, double number) {
    return value_is_weak(value) && value->number.real == number && value->number.imag == 0;
}

/* The function of the base alone that gives a power much more quickly, or else FUNCTION_POWER. As
 * in NumPy, 0.5 makes a square root, so (-1 + 0j) ** 0.5 is exactly 1j, and -inf gives NaN. */
static enum function function_for_exponent(const struct value *exponent, enum dtype dtype) {
    static const struct {
        double exponent;
        enum function function;
    } shortcuts[] = {{2, FUNCTION_SQUARE},       {3, FUNCTION_CUBE},
                     {4, FUNCTION_FOURTH_POWER}, {-2, FUNCTION_INVERSE_SQUARE},
                     {0.5, FUNCTION_SQRT},       {-0.5, FUNCTION_INVERSE_ROOT},
                     {1.5, FUNCTION_ROOT_CUBED}, {-1.5, FUNCTION_INVERSE_ROOT_CUBED}};
    for (size_t index = 0; index < COUNT_OF(shortcuts); index++)
        if (is_bare_number(exponent, shortcuts[index].exponent) &&
            function_lookup(shortcuts[index].function)->takes[dtype])
            return shortcuts[index].function;
    return FUNCTION_POWER;
}

/* As rule_arithmetic, with shortcuts for some bare exponents. */
const struct value *rule_power(struct graph *graph, struct op_call *call) {
    const enum dtype dtype = arithmetic_dtype(call);
    const struct named_value *exponent = &call->operands[1];
    const enum function function = function_for_exponent(exponent->value, dtype);
    if (function != FUNCTION_POWER)
        return apply(graph, &(struct op_call){.operands = call->operands, .operand_count = 1},
                     function, dtype);
    if (is_bare_number(exponent->value, -1) && dtype_kind(dtype) == KIND_FLOAT) {
        const struct value *inputs[] = {graph_constant(graph, "", weak_integer(1), dtype),
                                        graph_cast(graph, call->operands[0], dtype)};
        return graph_map(graph, FUNCTION_DIVIDE, 2, inputs, dtype, &call->operands->value->shape);
    }
    const struct value *result = apply(graph, call, FUNCTION_POWER, dtype);
    if (dtype_kind(dtype) != KIND_SIGNED || common_dtype(call) == DTYPE_BOOL)
        return result;
    return graph_may_fault(
        result, (struct fault_cause){CAUSE_NEGATIVE_POWER, dtype, .subject = exponent->name});
}

const struct value *rule_copy(struct graph *graph, struct op_call *call) {
    return graph_copy(graph, graph_typed(graph, call->operands[0]));
}

/* For functions such as maximum, which give one of their operands. A list of whole numbers beside
 * integers is read as integers, so that the result is not rounded to float64. */
const struct value *rule_extreme(struct graph *graph, struct op_call *call) {
    struct op_call met = *call;
    met.operands = lists_meet_arrays(graph, call->operands, 2, LISTS_SELECTED);
    return met.operands ? rule_arithmetic(graph, &met) : NULL;
}

const struct value *rule_replace(struct graph *graph, struct op_call *call) {
    struct op_call met = *call;
    met.operands = lists_meet_arrays(graph, call->operands, 3, LISTS_SELECTED);
    return met.operands ? apply(graph, &met, FUNCTION_REPLACE, common_dtype(&met)) : NULL;
}

/* Integers and bools give float64. */
const struct value *rule_divide(struct graph *graph, struct op_call *call) {
    return apply(graph, call, FUNCTION_DIVIDE, float_or_float64(common_dtype(call)));
}

/* Integers and bools become the smallest float type that holds them. NumPy converts each array by
 * itself, so int8 and uint8 give float16, although their common type, int16, would give float32. */
const struct value *rule_floating(struct graph *graph, struct op_call *call) {
    enum dtype dtype = promote_to_float(common_dtype(call));
    const struct value *a = call->operands[0].value;
    const struct value *b = call->operands[call->operand_count - 1].value;
    if (!value_is_weak(a) && !value_is_weak(b) && dtype_is_integer(a->dtype) &&
        dtype_is_integer(b->dtype))
        dtype = promote_to_float(dtype_size(a->dtype) > dtype_size(b->dtype) ? a->dtype : b->dtype);
    return apply(graph, call, call->op->variant, dtype);
}

/* As in scipy.special, float32 stays as it is and every other real type becomes float64. */
const struct value *rule_special(struct graph *graph, struct op_call *call) {
    const enum dtype dtype = common_dtype(call);
    const bool keeps_type = dtype == DTYPE_FLOAT32 || dtype_is_complex(dtype);
    return apply(graph, call, call->op->variant, keeps_type ? dtype : DTYPE_FLOAT64);
}

/* Integers and bools are whole already, and stay as they are. */
const struct value *rule_rounding(struct graph *graph, struct op_call *call) {
    const enum dtype dtype = common_dtype(call);
    if (dtype == DTYPE_BOOL || dtype_is_integer(dtype))
        return graph_cast(graph, call->operands[0], dtype);
    return apply(graph, call, call->op->variant, dtype);
}

/* The same, except that NumPy's round turns bools into float16. */
const struct value *rule_round(struct graph *graph, struct op_call *call) {
    if (common_dtype(call) == DTYPE_BOOL)
        return graph_cast(graph, call->operands[0], DTYPE_FLOAT16);
    return rule_rounding(graph, call);
}

/* For a test such as isnan, which gives the same answer for every integer and bool. */
static const struct value *test_floats(struct graph *graph, const struct op_call *call,
                                       bool for_integers) {
    const struct shape *shape = &call->operands->value->shape;
    const enum dtype dtype = common_dtype(call);
    if (dtype == DTYPE_BOOL || dtype_is_integer(dtype))
        return graph_fill(graph, graph_constant(graph, "", weak_bool(for_integers), DTYPE_BOOL),
                          shape);
    const struct value *input = graph_typed(graph, call->operands[0]);
    return graph_map(graph, call->op->variant, 1, &input, DTYPE_BOOL, shape);
}

const struct value *rule_false_for_integers(struct graph *graph, struct op_call *call) {
    return test_floats(graph, call, false);
}

const struct value *rule_true_for_integers(struct graph *graph, struct op_call *call) {
    return test_floats(graph, call, true);
}

const struct value *rule_signbit(struct graph *graph, struct op_call *call) {
    const struct named_value zero = {"0", graph_number(graph, weak_integer(0))};
    if (!dtype_is_integer(common_dtype(call)))
        return test_floats(graph, call, false);
    return zero.value ? compare(graph, FUNCTION_LESS, call->operands[0], zero) : NULL;
}

/* As rule_arithmetic, but for integers and bools alone. A list of whole numbers beside integers is
 * read as integers. */
const struct value *rule_bitwise(struct graph *graph, struct op_call *call) {
    struct op_call met = *call;
    met.operands = lists_meet_arrays(graph, call->operands, call->operand_count, LISTS_SELECTED);
    if (!met.operands)
        return NULL;
    const enum dtype dtype = arithmetic_dtype(&met);
    if (function_lookup(call->op->variant)->takes[dtype])
        return apply(graph, &met, call->op->variant, dtype);
    for (int index = 0; index < met.operand_count; index++) {
        const struct named_value *operand = &met.operands[index];
        const enum dtype own = promote(operand, 1);
        if (own != DTYPE_BOOL && !dtype_is_integer(own))
            return refuse(graph, ERROR_TYPE_MISMATCH,
                          "%s takes integers and bools, and %s is %s: give it an integer dtype",
                          call->op->name, operand->name, dtype_name(own));
    }
    return refuse(graph, ERROR_TYPE_MISMATCH,
                  "%s: no integer type holds both uint64 and a signed type; use astype",
                  call->op->name);
}

/* Every operand becomes a bool: whether it is non-zero. */
const struct value *rule_logical(struct graph *graph, struct op_call *call) {
    return apply(graph, call, call->op->variant, DTYPE_BOOL);
}

const struct value *rule_astype(struct graph *graph, struct op_call *call) {
    const struct named_value typed = {call->operands->name, graph_typed(graph, call->operands[0])};
    return graph_cast(graph, typed, call->options->of[OPTION_RESULT_DTYPE].dtype);
}

const struct value *rule_where(struct graph *graph, struct op_call *call) {
    const struct named_value *branches =
        lists_meet_arrays(graph, call->operands + 1, 2, LISTS_SELECTED);
    if (!branches)
        return NULL;
    const enum dtype dtype = promote(branches, 2);
    struct shape shape;
    const struct value *inputs[3];
    if (!broadcast_operands(graph, call->operands, 3, &shape) ||
        !graph_cast_all(graph, branches, 2, dtype, inputs + 1))
        return NULL;
    inputs[0] = graph_cast(graph, call->operands[0], DTYPE_BOOL);
    return graph_map(graph, FUNCTION_WHERE, 3, inputs, dtype, &shape);
}

const struct value *rule_wrap_index(struct graph *graph, struct op_call *call) {
    const struct named_value indices = call->operands[0], length = call->operands[1];
    const struct weak *number = &length.value->number;
    if (!value_is_weak(length.value) || number->kind != KIND_SIGNED || number->integer < 0 ||
        number->integer > INT64_MAX)
        return refuse(graph, ERROR_BAD_VALUE,
                      "%s: the length of an axis must be a bare integer from 0 to 2**63 - 1",
                      length.name);
    if (number->integer == 0 && !value_is_empty(indices.value))
        return refuse(graph, ERROR_BAD_INDEX, "%s: no index is in range for an axis of length 0",
                      indices.name);
    const struct value *inputs[2];
    inputs[0] = as_indices(graph, indices);
    inputs[1] = graph_cast(graph, length, DTYPE_INT64);
    return graph_may_fault(
        graph_map(graph, FUNCTION_WRAP_INDEX, 2, inputs, DTYPE_INT64, &indices.value->shape),
        (struct fault_cause){CAUSE_INDEX_RANGE, .subject = indices.name,
                             .length = (int64_t)number->integer});
}
