/* The elements at given positions of sorted rows, from which medians and quantiles are made. */
#include "ops/rules/rules.h"

/* Selection has thousands of counters to clear and read for each row, and starts again for every
 * few ranks. With shorter rows or more ranks than these, sorting is faster. */
enum {
    SELECT_MIN_LENGTH = 1 << 15,
    SELECT_MAX_RANKS = 32
};

static const struct value *bound(struct graph *graph, enum function function,
                                 const struct value *ranks, int64_t limit) {
    const struct value *inputs[] = {
        ranks, graph_constant(graph, "a rank", weak_integer(limit), DTYPE_INT64)};
    return ranks ? graph_map(graph, function, 2, inputs, DTYPE_INT64, &ranks->shape) : NULL;
}

static const struct value *sort_and_gather(struct graph *graph, const struct order_statistics *work,
                                           const struct value *rows, const struct value *ranks,
                                           const struct value *result) {
    const struct sort sort = {work->dtype, work->rows, work->length, .keep = work->length};
    const struct value *sorted[] = {graph_array(graph, work->dtype, &rows->shape),
                                    graph_array(graph, DTYPE_INT64, &rows->shape)};
    if (!graph_run_several(graph, &(struct work){WORK_SORT, .sort = sort}, 1, &rows, 2, sorted))
        return NULL;
    const struct gather gather = {
        work->dtype, {work->rows, work->length, 1}, work->count, work->ranks_per_row};
    ranks =
        bound(graph, FUNCTION_MINIMUM, bound(graph, FUNCTION_MAXIMUM, ranks, 0), work->length - 1);
    return graph_gather(graph, gather, sorted[0], ranks, result);
}

const struct value *rule_order_statistics(struct graph *graph, struct op_call *call) {
    const struct named_value array = call->operands[0], ranks = call->operands[1];
    const struct shape *shape = &array.value->shape, *asked = &ranks.value->shape;
    const bool per_row = asked->rank == 2;
    if (shape->rank != 2 || (per_row ? asked->dims[0] != shape->dims[0] : asked->rank != 1)) {
        error_set(graph->context->error, ERROR_SHAPE_MISMATCH,
                  "order statistics need a matrix, and a vector of ranks or a row of them for "
                  "each of its rows");
        explain_shapes(graph, array, ranks);
        return NULL;
    }

    const struct order_statistics work = {array.value->dtype, shape->dims[0], shape->dims[1],
                                          asked->dims[asked->rank - 1], per_row};
    const struct value *result =
        graph_array(graph, work.dtype, &(struct shape){2, {work.rows, work.count}});
    if (!result || value_is_empty(result))
        return result;
    if (work.length == 0)
        return refuse(graph, ERROR_SHAPE_MISMATCH, "%s is %s: an empty row has no order statistics",
                      array.name, shape_text(shape).text);
    const struct value *inputs[2];
    inputs[0] = graph_dense(graph, array.value);
    inputs[1] = inputs[0] ? graph_dense(graph, as_indices(graph, ranks)) : NULL;
    if (!inputs[1])
        return NULL;
    if (work.length < SELECT_MIN_LENGTH || work.count > SELECT_MAX_RANKS)
        return sort_and_gather(graph, &work, inputs[0], inputs[1], result);
    return graph_run(graph, &(struct work){WORK_ORDER_STATISTICS, .order_statistics = work}, 2,
                     inputs, result);
}
