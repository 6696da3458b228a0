/* Sorts and top-k. Backends sort only rows, so the axis is moved to the end and back. Every sort
 * gets both outputs here, values and indices, and the planner drops one that nothing uses. */
#include "ops/rules/sort.h"

#include <inttypes.h>

static const struct value *as_rows(struct graph *graph, const struct value *value,
                                   const struct sorted *sorted) {
    return graph_dense(graph, move_axis(graph, value, sorted->axis, sorted->last));
}

const struct value *sorted_from_rows(struct graph *graph, const struct value *rows,
                                     const struct sorted *sorted) {
    return move_axis(graph, rows, sorted->last, sorted->axis);
}

/* Reads the options, and leaves the outputs to be made. */
static bool read_order(struct graph *graph, const struct op_call *call, struct sorted *sorted) {
    const union option_value *options = call->options->of;
    const struct named_value keys = call->operands[0];
    if (!resolve_axis(graph, keys, options[OPTION_SORT_AXIS].integer, &sorted->axis))
        return false;
    const bool top = call->options->given.has[OPTION_K];
    const int64_t length = keys.value->shape.dims[sorted->axis];
    sorted->last = keys.value->shape.rank - 1;
    sorted->keep = top ? (int64_t)options[OPTION_K].integer : length;
    sorted->descending = options[top ? OPTION_TOPK_DESCENDING : OPTION_DESCENDING].flag;
    return sorted->keep <= length ||
           fail(graph->context->error, ERROR_BAD_OPTION,
                "k is %" PRId64 ", but %s has only %" PRId64 " along axis %d", sorted->keep,
                keys.name, length, sorted->axis);
}

bool sorted_make_outputs(struct graph *graph, const struct value *keys, int64_t length,
                         struct sorted *sorted) {
    const struct value *rows = move_axis(graph, keys, sorted->axis, sorted->last);
    if (!rows)
        return false;
    struct shape shape = rows->shape;
    shape.dims[sorted->last] = length;
    sorted->values = graph_array(graph, rows->dtype, &shape);
    sorted->indices = graph_array(graph, DTYPE_INT64, &shape);
    return sorted->values && sorted->indices;
}

bool sort_keys(struct graph *graph, const struct value *keys, struct sorted *sorted) {
    const struct value *rows = keys ? as_rows(graph, keys, sorted) : NULL;
    if (!rows || !sorted_make_outputs(graph, keys, sorted->keep, sorted))
        return false;
    graph_pass_origin(sorted->values, value_origin(rows));
    const struct extent extent = extent_along(&rows->shape, sorted->last);
    const struct sort sort = {rows->dtype, extent.outer, extent.length, sorted->keep,
                              .descending = sorted->descending};
    const struct value *outputs[] = {sorted->values, sorted->indices};
    return graph_run_several(graph, &(struct work){WORK_SORT, .sort = sort}, 1, &rows, 2, outputs);
}

static bool sort_rows(struct graph *graph, const struct op_call *call, struct sorted *sorted) {
    return read_order(graph, call, sorted) && sort_keys(graph, call->operands[0].value, sorted);
}

const struct value *gather_in_rows(struct graph *graph, const struct value *rows,
                                   const struct value *indices) {
    if (!rows)
        return NULL;
    const int last = rows->shape.rank - 1;
    const struct gather gather = {rows->dtype, extent_along(&rows->shape, last),
                                  indices->shape.dims[last], .indices_per_row = true};
    return graph_gather(graph, gather, rows, indices,
                        graph_array(graph, gather.dtype, &indices->shape));
}

const struct value *rule_sort(struct graph *graph, struct op_call *call) {
    struct sorted sorted;
    return sort_rows(graph, call, &sorted) ? sorted_from_rows(graph, sorted.values, &sorted) : NULL;
}

const struct value *rule_argsort(struct graph *graph, struct op_call *call) {
    struct sorted sorted;
    return sort_rows(graph, call, &sorted) ? sorted_from_rows(graph, sorted.indices, &sorted)
                                           : NULL;
}

const struct value *rule_topk(struct graph *graph, struct op_call *call) {
    struct sorted sorted;
    if (!read_order(graph, call, &sorted) ||
        !sort_top_keys(graph, call->operands[0].value, &sorted))
        return NULL;
    call->outputs[1] = sorted_from_rows(graph, sorted.indices, &sorted);
    return call->outputs[1] ? sorted_from_rows(graph, sorted.values, &sorted) : NULL;
}

const struct value *rule_sort_by_key(struct graph *graph, struct op_call *call) {
    const struct named_value keys = call->operands[0], values = call->operands[1];
    if (!shape_equal(&keys.value->shape, &values.value->shape)) {
        error_set(graph->context->error, ERROR_SHAPE_MISMATCH,
                  "keys and values must have the same shape");
        explain_shapes(graph, keys, values);
        return NULL;
    }
    struct sorted sorted;
    if (!sort_rows(graph, call, &sorted))
        return NULL;
    const struct value *moved =
        gather_in_rows(graph, as_rows(graph, values.value, &sorted), sorted.indices);
    graph_pass_origin(moved, value_origin(values.value));
    call->outputs[1] = sorted_from_rows(graph, moved, &sorted);
    return call->outputs[1] ? sorted_from_rows(graph, sorted.values, &sorted) : NULL;
}
