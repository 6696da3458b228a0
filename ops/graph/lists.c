/* Reads lists, first as float64 and again as the types that rules ask for. */
#include "ops/graph/lists.h"

#include <assert.h>
#include <math.h>

/* The first reading. */

bool list_read(struct request_list *list, const struct context *context) {
    struct operand *operand = &list->operand;
    struct error error = {0};
    struct context attempt = *context;
    attempt.error = &error;
    if (field_as_operand(list->field, &list->reading, operand, &attempt))
        return true;
    if (error.code != ERROR_BAD_VALUE || list->reading.dtype != DTYPE_NONE) {
        *context->error = error;
        return false;
    }
    /* Asking for float64 by name accepts rounding, and leaves any other mistake an error. */
    struct reading reading = list->reading;
    reading.dtype = DTYPE_FLOAT64;
    struct error *rounding = ARENA_NEW(context->arena, struct error, 1, context->error);
    if (!rounding || !field_as_operand(list->field, &reading, operand, context))
        return false;
    *rounding = error;
    list->rounding = rounding;
    operand->untyped = true;
    return true;
}

bool list_check_rounding(const struct request_list *list, struct error *error) {
    if (!list || !list->rounding)
        return true;
    *error = *list->rounding;
    return false;
}

/* Later readings. These functions report as list_read_as does. */

/* What a storage's values are as each type, once that has been tried. */
struct readings {
    bool tried[DTYPE_END];
    struct storage *as[DTYPE_END];
};

/* A quick test, which spares a list of fractions the time and memory of being read again. */
static bool has_fraction(const struct array *list) {
    const double *numbers = list->data;
    const int64_t count = list->dtype == DTYPE_FLOAT64 ? shape_count(&list->shape) : 0;
    for (int64_t index = 0; index < count; index++)
        if (numbers[index] != trunc(numbers[index]))
            return true;
    return false;
}

bool check_float_holds(const char *name, wide_integer integer, enum dtype dtype,
                       struct error *error) {
    /* A number that no integer array can hold is a bound, and not one of its values. */
    if (integer < INT64_MIN || integer > UINT64_MAX)
        return true;
    if (!dtype_rounds_integer(dtype, (uint64_t)(integer < 0 ? -integer : integer)))
        return true;
    const struct weak number = weak_integer(integer);
    return fail(error, ERROR_BAD_VALUE,
                "%.60s meets an integer array, and %s would round its %s: leave dtype out, or "
                "make it an integer type",
                name, dtype_name(dtype), weak_text(&number).text);
}

/* `integers` is the list as int64 or uint64. */
static bool check_float_type(const struct request_list *list, const struct array *integers,
                             struct error *error) {
    const int64_t count = shape_count(&integers->shape);
    for (int64_t index = 0; index < count; index++) {
        const wide_integer integer = integers->dtype == DTYPE_INT64
                                         ? (wide_integer)((const int64_t *)integers->data)[index]
                                         : (wide_integer)((const uint64_t *)integers->data)[index];
        if (!check_float_holds(list->reading.operand, integer, list->operand.array.dtype, error))
            return false;
    }
    return true;
}

static struct storage *add_storage(struct graph *graph, enum dtype dtype, int64_t count) {
    const struct value *value = graph_array(graph, dtype, &(struct shape){1, {count}});
    return value ? value->storage : NULL;
}

static bool read_data_as(const struct request_list *list, enum dtype dtype, const void **data,
                         const struct context *context) {
    const struct array *first = &list->operand.array;
    *data = NULL;
    if (dtype_kind(dtype) == KIND_FLOAT ? list->rounding != NULL : has_fraction(first))
        return true;
    struct error error = {0};
    struct context attempt = *context;
    attempt.error = &error;
    attempt.notes = &(struct notes){0}; /* the first reading has made them */
    struct reading reading = list->reading;
    reading.dtype = dtype;
    reading.overrides_dtype = true;
    struct operand operand;
    if (!field_as_operand(list->field, &reading, &operand, &attempt)) {
        if (error.code != ERROR_BAD_VALUE)
            *context->error = error;
        return error.code == ERROR_BAD_VALUE;
    }
    /* Views of the first reading will be laid over this one. */
    if (!shape_equal(&operand.array.shape, &first->shape))
        return true;
    *data = operand.array.data;
    return list->operand.untyped || check_float_type(list, &operand.array, context->error);
}

struct rereading *list_read_again(const struct request_list *list, enum dtype dtype,
                                  const struct context *context) {
    struct rereading *again = ARENA_NEW(context->arena, struct rereading, 1, context->error);
    if (!again || !read_data_as(list, dtype, &again->data, context))
        return NULL;
    again->list = list;
    again->dtype = dtype;
    return again;
}

static bool read_text_as(struct graph *graph, const struct request_list *list, enum dtype dtype,
                         struct storage **result) {
    struct rereading *again = list_read_again(list, dtype, graph->context);
    if (!again)
        return false;
    again->next = graph->rereadings;
    graph->rereadings = again;
    if (!again->data)
        return true;
    *result = add_storage(graph, dtype, shape_count(&list->operand.array.shape));
    if (*result)
        (*result)->sent = again->data;
    return *result != NULL;
}

static const struct value *view_in(struct graph *graph, const struct value *value,
                                   struct storage *storage, enum dtype dtype) {
    struct value *view = graph_view(graph, value);
    if (view) {
        view->storage = storage;
        view->dtype = dtype;
    }
    return view;
}

/* Adds a copy, a gather, a splice or a sort again, for elements of another type. */
static bool repeat_move(struct graph *graph, const struct node *node, const struct value *input,
                        struct storage *storage) {
    const enum dtype dtype = input->dtype;
    struct work work = node->work;
    const struct value *inputs[GATHER_OPERANDS] = {input};
    const struct value *outputs[2] = {view_in(graph, node->outputs[0], storage, dtype)};
    for (int index = 1; index < node->input_count; index++)
        inputs[index] = node->inputs[index];
    if (work.kind == WORK_GATHER) {
        work.gather.dtype = dtype;
    } else if (work.kind == WORK_SORT) {
        work.sort.dtype = dtype;
        outputs[1] = graph_array(graph, DTYPE_INT64, &node->outputs[1]->shape); /* never read */
    } else if (work.kind == WORK_SPLICE) {
        work.splice.dtype = dtype;
    } else {
        assert(work.kind == WORK_MAP && node->step.function == FUNCTION_COPY);
    }
    if (!graph_run_several(graph, &work, node->input_count, inputs, node->output_count, outputs))
        return false;
    storage->writer->step = node->step;
    storage->writer->step.operand_dtype = storage->writer->step.result_dtype = dtype;
    storage->writer->cause = node->cause;
    return true;
}

/* For storage that was filled by moving lists' elements: makes the same moves from their new
 * readings. The recursion is no deeper than the graph has nodes. */
static bool repeat_moves_as(struct graph *graph, const struct value *value, enum dtype dtype,
                            struct storage **result) {
    const struct storage *old = value->storage;
    struct storage *fresh =
        add_storage(graph, dtype, (int64_t)(old->size / dtype_size(value->dtype)));
    if (!fresh)
        return false;
    for (const struct node *node = graph->first; node; node = node->next) {
        if (node->outputs[0]->storage != old)
            continue;
        const struct value *input;
        if (!list_read_as(graph, node->inputs[0], dtype, &input))
            return false;
        if (!input)
            return true;
        if (!repeat_move(graph, node, input, fresh))
            return false;
    }
    *result = fresh;
    return true;
}

bool list_read_as(struct graph *graph, const struct value *value, enum dtype dtype,
                  const struct value **result) {
    const struct context *context = graph->context;
    struct storage *storage = value->storage;
    if (!storage->readings &&
        !(storage->readings = ARENA_NEW(context->arena, struct readings, 1, context->error)))
        return false;
    struct storage **as = &storage->readings->as[dtype];
    if (!storage->readings->tried[dtype] &&
        !(storage->list ? read_text_as(graph, storage->list, dtype, as)
                        : repeat_moves_as(graph, value, dtype, as)))
        return false;
    storage->readings->tried[dtype] = true;
    *result = *as ? view_in(graph, value, *as, dtype) : NULL;
    return *result || !*as;
}
