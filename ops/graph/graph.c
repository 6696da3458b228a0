/* Adds values and nodes to a graph. */
#include "ops/graph/graph.h"

#include <sys/random.h>

#define GRAPH_NEW(graph, type) ARENA_NEW((graph)->context->arena, type, 1, (graph)->context->error)

struct value *graph_view(struct graph *graph, const struct value *value) {
    struct value *view = value ? GRAPH_NEW(graph, struct value) : NULL;
    if (view)
        *view = *value;
    return view;
}

const struct value *graph_number(struct graph *graph, struct weak number) {
    return graph_view(graph, &(struct value){.number = number});
}

const struct value *graph_constant(struct graph *graph, const char *name, struct weak number,
                                   enum dtype dtype) {
    struct value constant = {.dtype = dtype};
    if (!weak_to_element(&number, dtype, &constant.constant))
        return refuse(graph, ERROR_BAD_VALUE, "%s: %s does not fit in %s", name,
                      weak_text(&number).text, dtype_name(dtype));
    return graph_view(graph, &constant);
}

struct value *graph_array(struct graph *graph, enum dtype dtype, const struct shape *shape) {
    if (!shape_check(shape, graph->context->error))
        return NULL;
    struct storage *storage = GRAPH_NEW(graph, struct storage);
    struct value *value = storage ? GRAPH_NEW(graph, struct value) : NULL;
    if (!value)
        return NULL;
    value->dtype = dtype;
    value->shape = *shape;
    value->storage = storage;
    value_set_dense_strides(value, false);
    storage->size = value_bytes(value);
    storage->number = NOT_NUMBERED;
    graph->storage_count++;
    return value;
}

static struct node *append_node(struct graph *graph, int value_count) {
    if (graph->node_count == GRAPH_MAX_NODES)
        return refuse(graph, ERROR_BAD_EXPRESSION, "one call may take at most about %d kernels",
                      GRAPH_MAX_NODES / 2);
    const size_t size = sizeof(struct node) + (size_t)value_count * sizeof(struct value *);
    struct node *node = arena_records(graph->context->arena, 1, size, graph->context->error);
    if (!node)
        return NULL;
    node->previous = graph->last;
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    graph->node_count++;
    return node;
}

static bool all_exist(const struct value *const *values, int count) {
    for (int index = 0; index < count; index++)
        if (!values[index])
            return false;
    return true;
}

bool graph_run_several(struct graph *graph, const struct work *work, int input_count,
                       const struct value *const *inputs, int output_count,
                       const struct value *const *outputs) {
    if (!all_exist(inputs, input_count) || !all_exist(outputs, output_count))
        return false;
    if (value_is_empty(outputs[0]))
        return true;
    struct node *node = append_node(graph, input_count + output_count);
    if (!node)
        return false;
    node->work = *work;
    node->previous_writer = outputs[0]->storage->writer;
    node->inputs = node->values;
    node->outputs = node->values + input_count;
    for (; node->input_count < input_count; node->input_count++)
        node->inputs[node->input_count] = inputs[node->input_count];
    for (; node->output_count < output_count; node->output_count++) {
        node->outputs[node->output_count] = outputs[node->output_count];
        outputs[node->output_count]->storage->writer = node;
    }
    return true;
}

const struct value *graph_run(struct graph *graph, const struct work *work, int input_count,
                              const struct value *const *inputs, const struct value *output) {
    return graph_run_several(graph, work, input_count, inputs, 1, &output) ? output : NULL;
}

const struct value *graph_gather(struct graph *graph, struct gather gather,
                                 const struct value *array, const struct value *indices,
                                 const struct value *output) {
    if (!array || !indices || !output)
        return NULL;
    const struct value *inputs[GATHER_OPERANDS] = {
        array, indices, graph_constant(graph, "", weak_integer(gather.extent.length), DTYPE_INT64),
        graph_constant(graph, "", weak_integer(gather.extent.inner), DTYPE_INT64)};
    return graph_run(graph, &(struct work){WORK_GATHER, .gather = gather}, GATHER_OPERANDS, inputs,
                     output);
}

const struct value *graph_map(struct graph *graph, enum function function, int input_count,
                              const struct value *const *inputs, enum dtype result_dtype,
                              const struct shape *shape) {
    const struct function_info *info = function_lookup(function);
    if (all_exist(inputs, input_count) && !info->takes[inputs[input_count - 1]->dtype])
        return refuse(graph, ERROR_TYPE_MISMATCH, "%s does not take %s", info->name,
                      dtype_name(inputs[input_count - 1]->dtype));
    const struct value *result = graph_run(graph, &(struct work){.kind = WORK_MAP}, input_count,
                                           inputs, graph_array(graph, result_dtype, shape));
    if (result && result->storage->writer)
        result->storage->writer->step =
            (struct map_step){.function = function,
                              .operand_dtype = inputs[input_count - 1]->dtype,
                              .result_dtype = result_dtype,
                              .argument_count = input_count};
    return result;
}

const struct value *graph_binary(struct graph *graph, enum function function,
                                 const struct value *left, const struct value *right) {
    if (!left)
        return NULL;
    const bool compares = function == FUNCTION_EQUAL || function == FUNCTION_NOT_EQUAL ||
                          function == FUNCTION_LESS || function == FUNCTION_LESS_EQUAL;
    return graph_map(graph, function, 2, (const struct value *[]){left, right},
                     compares ? DTYPE_BOOL : left->dtype, &left->shape);
}

const struct value *graph_where(struct graph *graph, const struct value *condition,
                                const struct value *then, const struct value *otherwise) {
    if (!condition || !then)
        return NULL;
    return graph_map(graph, FUNCTION_WHERE, 3, (const struct value *[]){condition, then, otherwise},
                     then->dtype, &condition->shape);
}

const struct value *graph_may_fault(const struct value *value, struct fault_cause cause) {
    if (value && value->storage->writer)
        value->storage->writer->cause = cause;
    return value;
}

const struct value *graph_pass_origin(const struct value *moved, enum origin origin) {
    if (moved)
        moved->storage->origin = origin;
    return moved;
}

const struct value *graph_fill(struct graph *graph, const struct value *constant,
                               const struct shape *shape) {
    return constant ? graph_map(graph, FUNCTION_COPY, 1, &constant, constant->dtype, shape) : NULL;
}

const struct value *graph_copy(struct graph *graph, const struct value *value) {
    return value ? graph_pass_origin(graph_fill(graph, value, &value->shape), value_origin(value))
                 : NULL;
}

const struct value *graph_dense(struct graph *graph, const struct value *value) {
    return value && value_is_dense(value) ? value : graph_copy(graph, value);
}

const struct value *graph_reshape(struct graph *graph, const struct value *value,
                                  const struct shape *shape) {
    struct value *view = graph_view(graph, value);
    if (!view || (view->storage && value_reshape(view, shape)))
        return view;
    view = graph_view(graph, graph_copy(graph, value));
    if (view)
        value_reshape(view, shape); /* a dense array takes any shape */
    return view;
}

const struct value *graph_permute(struct graph *graph, const struct value *value,
                                  const int *order) {
    struct value *view = graph_view(graph, value);
    if (view)
        value_permute(view, order);
    return view;
}

bool graph_draw_seed(struct graph *graph, uint64_t *seed) {
    if (getrandom(seed, sizeof *seed, 0) != sizeof *seed)
        return fail(graph->context->error, ERROR_INTERNAL, "getrandom: %m");
    *seed >>= 11;
    graph->drew_seed = true;
    return true;
}

/* A node comes after those that it reads from, so one pass from the last finds them all. */
void graph_mark_needed(struct graph *graph, const struct named_value *outputs, int count) {
    for (int index = 0; index < count; index++) {
        struct storage *storage = outputs[index].value->storage;
        storage->needed = storage->is_output = true;
    }
    for (struct node *node = graph->last; node; node = node->previous) {
        for (int index = 0; index < node->output_count; index++)
            node->needed |= node->outputs[index]->storage->needed;
        /* LAPACK and its kin write every output, so each needs memory. */
        if (node->needed && node->work.kind == WORK_DECOMPOSITION)
            for (int index = 0; index < node->output_count; index++)
                node->outputs[index]->storage->needed = true;
        for (int index = 0; node->needed && index < node->input_count; index++)
            if (node->inputs[index]->storage)
                node->inputs[index]->storage->needed = true;
    }
}
