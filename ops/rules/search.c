/* searchsorted. As in a comparison, integers meet exactly even where no one type holds both. */
#include "ops/rules/rules.h"

enum {
    SORTED,
    VALUES,
    LENGTH
};

static const struct value *place_constant(struct graph *graph, int64_t place) {
    return graph_constant(graph, "", weak_integer(place), DTYPE_INT64);
}

static const struct value *search_as(struct graph *graph, const struct named_value *operands,
                                     enum dtype dtype, bool right) {
    const struct value *inputs[3];
    if (!graph_cast_all(graph, operands, 2, dtype, inputs))
        return NULL;
    const struct shape *shape = &operands[VALUES].value->shape;
    const struct search search = {dtype, inputs[SORTED]->shape.dims[0], shape_count(shape), right};
    inputs[SORTED] = graph_dense(graph, inputs[SORTED]);
    inputs[VALUES] = graph_dense(graph, inputs[VALUES]);
    inputs[LENGTH] = place_constant(graph, search.length);
    return graph_run(graph, &(struct work){WORK_SEARCH, .search = search}, 3, inputs,
                     graph_array(graph, DTYPE_INT64, shape));
}

/* One side is uint64 and the other is signed. The search is in the sorted side's 64-bit type. The
 * values that do not fit it are those with the top bit set: negative ones, which go before every
 * uint64, or huge ones, which go after every int64. */
static const struct value *search_mixed_signs(struct graph *graph,
                                              const struct named_value *operands, bool right) {
    const struct value *sorted = operands[SORTED].value;
    const struct shape *shape = &operands[VALUES].value->shape;
    const bool is_unsigned = sorted->dtype == DTYPE_UINT64;
    const struct value *sign_test[] = {graph_cast(graph, operands[VALUES], DTYPE_INT64),
                                       place_constant(graph, 0)};
    const struct value *choice[3];
    choice[0] = graph_map(graph, FUNCTION_LESS, 2, sign_test, DTYPE_BOOL, shape);
    choice[1] = place_constant(graph, is_unsigned ? 0 : sorted->shape.dims[0]);
    choice[2] = search_as(graph, operands, is_unsigned ? DTYPE_UINT64 : DTYPE_INT64, right);
    return graph_map(graph, FUNCTION_WHERE, 3, choice, DTYPE_INT64, shape);
}

const struct value *rule_searchsorted(struct graph *graph, struct op_call *call) {
    const struct shape *sorted_shape = &call->operands[SORTED].value->shape;
    if (sorted_shape->rank != 1)
        return refuse(graph, ERROR_SHAPE_MISMATCH, "%s is %s, but only a vector can be searched",
                      call->operands[SORTED].name, shape_text(sorted_shape).text);
    const struct named_value *operands =
        lists_meet_arrays(graph, call->operands, 2, LISTS_COMPARED);
    if (!operands)
        return NULL;
    const struct value *sorted = operands[SORTED].value, *values = operands[VALUES].value;
    if (value_is_empty(sorted))
        return graph_fill(graph, place_constant(graph, 0), &values->shape);
    const enum dtype dtype = promote(operands, 2);
    if (dtype_kind(dtype) != KIND_FLOAT && is_out_of_range(values, dtype)) {
        const int64_t end = values->number.real < 0 ? 0 : sorted_shape->dims[0];
        return graph_fill(graph, place_constant(graph, end), &values->shape);
    }
    const bool right = call->options->of[OPTION_SIDE].choice == 1;
    if (has_mixed_signs(sorted, values) || has_mixed_signs(values, sorted))
        return search_mixed_signs(graph, operands, right);
    return search_as(graph, operands, dtype, right);
}
