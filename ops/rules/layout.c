/* Ops that only move elements. Reshapes and transposes are views, and cost nothing until a kernel
 * or the reply needs them dense. */
#include <inttypes.h>

#include "ops/rules/rules.h"

const struct value *rule_identity(struct graph *graph, struct op_call *call) {
    return graph_typed(graph, call->operands[0]);
}

const struct value *rule_reshape(struct graph *graph, struct op_call *call) {
    const struct shape asked = shape_of_integers(call->options->of[OPTION_NEW_SHAPE].integers);
    const struct shape *old = &call->operands->value->shape;
    struct shape shape = asked;
    int64_t *unknown = NULL;
    for (int64_t *length = shape.dims; length < shape.dims + shape.rank; length++) {
        if (*length != -1)
            continue;
        if (unknown)
            return refuse(graph, ERROR_BAD_OPTION, "shape may have only one -1");
        unknown = length;
        *length = 1;
    }
    const bool valid = shape_check(&shape, graph->context->error);
    const int64_t count = shape_count(old), known = valid ? shape_count(&shape) : 0;
    if (!valid || (unknown ? known == 0 || count % known != 0 : known != count))
        return refuse(graph, ERROR_SHAPE_MISMATCH,
                      "%s is %s: its %" PRId64 " elements cannot be reshaped to %s",
                      call->operands->name, shape_text(old).text, count, shape_text(&asked).text);
    if (unknown)
        *unknown = count / known;
    return graph_reshape(graph, graph_typed(graph, call->operands[0]), &shape);
}

const struct value *rule_transpose(struct graph *graph, struct op_call *call) {
    const struct integers *axes = call->options->of[OPTION_AXES].integers;
    const struct named_value array = call->operands[0];
    const int rank = array.value->shape.rank;
    int order[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = rank - 1 - axis;
    if (axes && axes->count != rank)
        return refuse(graph, ERROR_BAD_OPTION, "%s is %s: axes must list %d axes, not %d",
                      array.name, shape_text(&array.value->shape).text, rank, axes->count);
    if (axes && !resolve_axes(graph, array, axes, order))
        return NULL;
    return graph_permute(graph, graph_typed(graph, array), order);
}

/* Floats narrower than float64 are refused, because they round large indices to other ones. */
const struct value *as_indices(struct graph *graph, struct named_value indices) {
    const enum dtype dtype = promote(&indices, 1);
    if (dtype == DTYPE_BOOL || (dtype_is_inexact(dtype) && dtype != DTYPE_FLOAT64))
        return refuse(graph, ERROR_TYPE_MISMATCH,
                      "%s is %s, but indices must be integers or whole float64 values",
                      indices.name, dtype_name(dtype));
    if (value_is_weak(indices.value) || (dtype != DTYPE_FLOAT64 && dtype != DTYPE_UINT64))
        return graph_cast(graph, indices, DTYPE_INT64);
    return graph_may_fault(graph_convert(graph, indices, DTYPE_INT64),
                           (struct fault_cause){CAUSE_INDEX_FRACTION, .subject = indices.name});
}

const struct value *take_along(struct graph *graph, const struct value *array,
                               struct named_value indices, int axis) {
    const struct shape *old = &array->shape, *picked = &indices.value->shape;
    if (old->rank - 1 + picked->rank > MAX_RANK)
        return refuse(graph, ERROR_SHAPE_MISMATCH, "the result would have more than %d axes",
                      MAX_RANK);
    struct shape shape = *old;
    shape.rank = axis;
    for (int index = 0; index < picked->rank; index++)
        shape.dims[shape.rank++] = picked->dims[index];
    for (int index = axis + 1; index < old->rank; index++)
        shape.dims[shape.rank++] = old->dims[index];

    const struct gather gather = {array->dtype, extent_along(old, axis),
                                  .count = shape_count(picked)};
    const struct value *picks = graph_dense(graph, as_indices(graph, indices));
    const struct value *result = picks ? graph_array(graph, array->dtype, &shape) : NULL;
    if (result && gather.extent.length == 0 && !value_is_empty(result))
        return refuse(graph, ERROR_BAD_INDEX, "%s: no index is in range for an axis of length 0",
                      indices.name);
    graph_pass_origin(result, value_origin(array));
    return graph_may_fault(graph_gather(graph, gather, graph_dense(graph, array), picks, result),
                           (struct fault_cause){CAUSE_INDEX_RANGE, .subject = indices.name,
                                                .length = old->dims[axis]});
}

const struct value *rule_take(struct graph *graph, struct op_call *call) {
    int axis;
    const struct value *array = resolve_flat_axis(graph, call, &axis);
    return array ? take_along(graph, array, call->operands[1], axis) : NULL;
}

/* Drops axes of length 1 and merges neighbours that are evenly spaced, so that kernels have the
 * fewest axes to step through and the longest rows to copy. */
static struct splice splice_for(const struct value *target) {
    struct splice splice = {target->dtype, .width = 1};
    int64_t *dims = splice.rows.dims, *strides = splice.strides;
    int rank = 0;
    for (int axis = 0; axis < target->shape.rank; axis++) {
        const int64_t length = target->shape.dims[axis], stride = target->strides[axis];
        if (length == 1)
            continue;
        if (rank > 0 && strides[rank - 1] == stride * length)
            dims[rank - 1] *= length;
        else
            dims[rank++] = length;
        strides[rank - 1] = stride;
    }
    if (rank > 0 && strides[rank - 1] == 1) {
        rank--;
        splice.width = dims[rank];
        dims[rank] = strides[rank] = 0;
    }
    if (rank == 0)
        dims[rank++] = 1;
    splice.rows.rank = rank;
    return splice;
}

const struct value *graph_splice(struct graph *graph, const struct value *source,
                                 const struct value *target) {
    if (!source || !target)
        return NULL;
    if (value_is_empty(target))
        return target;
    /* A kernel's input may not overlap its output. */
    const struct value *input =
        source->storage == target->storage ? graph_copy(graph, source) : graph_dense(graph, source);
    /* If a map filled the storage first, fusing it into a reader would lose what is spliced in. */
    target->storage->fusion = FUSE_NEVER;
    target->storage->origin = ORIGIN_OTHER;
    return graph_run(graph, &(struct work){WORK_SPLICE, .splice = splice_for(target)}, 1, &input,
                     target);
}

static bool joined_shape(struct graph *graph, const struct op_call *call, int axis,
                         struct shape *shape) {
    *shape = call->operands[0].value->shape;
    for (int index = 1; index < call->operand_count; index++) {
        struct shape part = call->operands[index].value->shape;
        const int64_t length = part.dims[axis];
        part.dims[axis] = shape->dims[axis];
        if (!shape_equal(&part, shape)) {
            error_set(graph->context->error, ERROR_SHAPE_MISMATCH,
                      "to be joined, they may differ only in the length of axis %d", axis);
            explain_shapes(graph, call->operands[0], call->operands[index]);
            return false;
        }
        shape->dims[axis] += length;
        if (!shape_check(shape, graph->context->error))
            return false;
    }
    return true;
}

/* If all the parts are lists with the same origin and type, the result counts as such a list. */
static enum origin joined_origin(const struct named_value *parts, int count) {
    const struct value *first = parts[0].value;
    for (const struct named_value *part = parts; part < parts + count; part++)
        if (value_origin(part->value) != value_origin(first) || part->value->dtype != first->dtype)
            return ORIGIN_OTHER;
    return value_origin(first);
}

const struct value *rule_concatenate(struct graph *graph, struct op_call *call) {
    int axis;
    struct shape shape;
    if (!resolve_axis(graph, call->operands[0], call->options->of[OPTION_JOIN_AXIS].integer,
                      &axis) ||
        !joined_shape(graph, call, axis, &shape))
        return NULL;
    const int count = call->operand_count;
    const struct named_value *parts = lists_meet_arrays(graph, call->operands, count, LISTS_JOINED);
    if (!parts)
        return NULL;
    const enum dtype dtype = promote(parts, count);
    const struct value *result = graph_array(graph, dtype, &shape);
    int64_t offset = 0;
    for (int index = 0; result && index < count; index++) {
        if (value_is_empty(parts[index].value))
            continue;
        struct value *target = graph_view(graph, result);
        if (!target)
            return NULL;
        target->shape = parts[index].value->shape;
        target->offset = offset;
        offset += target->shape.dims[axis] * target->strides[axis];
        if (!graph_splice(graph, graph_cast(graph, parts[index], dtype), target))
            return NULL;
    }
    return graph_pass_origin(result, joined_origin(parts, count));
}
