/* The gather's indices are checked, and turned into positions in the array that it reads. Positions
 * in a step's result give positions in each of its operands, through their strides, and so on back
 * to arrays that are in memory anyway. Those are gathered from, and the steps are then added again
 * for the picked elements alone. */
#include "ops/plan/fusion/gathers.h"

#include "base/common.h"
#include "ops/plan/fusion/fuse.h"
#include "ops/plan/fusion/views.h"

enum {
    MAX_STEPS = 24,
    MAX_NEW_NODES = MAX_STEPS * STEP_MAX_ARGUMENTS * 4 * MAX_RANK,
    SMALL_SHARE = 16, /* an operand that is so much smaller than the result is computed whole */

    /* What a gather costs, in bytes that could be written in the same time: for each element, whose
     * position must be worked out and whose read misses the cache, and for its launches. */
    ELEMENT_COST = 64,
    LAUNCH_COST = 2 << 20
};

/* One gather that is being looked at. */
struct narrowing {
    struct graph *graph;
    size_t whole_size; /* of the array that it reads */
    int step_count, gather_count;
};

static bool is_one_element(const struct value *value) {
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (value->shape.dims[axis] > 1 && value->strides[axis] != 0)
            return false;
    return true;
}

/* The step that computes all of a large array, if that may be left out of memory. Else NULL. */
static const struct node *large_step(const struct narrowing *narrowing, const struct value *value) {
    const struct storage *storage = value->storage;
    const struct node *writer = storage->writer;
    return writer && writer->work.kind == WORK_MAP && !writer->previous_writer &&
                   !storage->is_output && storage->size > narrowing->whole_size / SMALL_SHARE
               ? writer
               : NULL;
}

/* Deciding. */

/* Several nodes may fill one array, and the new gather would see what the last has written. */
static bool is_finished_before(const struct storage *storage, const struct node *reader) {
    if (!storage->writer || !storage->writer->previous_writer)
        return true;
    while (reader && reader != storage->writer)
        reader = reader->previous;
    return reader != NULL;
}

/* Counts the steps and the gathers that picking from `value` takes. False if it cannot be done, as
 * when a step must meet every element because one might be bad. */
static bool survey(struct narrowing *narrowing, const struct value *value,
                   const struct node *reader) {
    if (!value->storage)
        return true;
    const struct node *step = is_one_element(value) ? NULL : large_step(narrowing, value);
    if (!step) {
        narrowing->gather_count += !is_one_element(value);
        return is_finished_before(value->storage, reader);
    }
    if (++narrowing->step_count > MAX_STEPS || node_may_fault(step) ||
        step->outputs[0]->dtype != value->dtype || !view_is_whole(step->outputs[0]))
        return false;
    for (int index = 0; index < step->input_count; index++)
        if (!survey(narrowing, step->inputs[index], step))
            return false;
    return true;
}

static bool is_indexing(const struct node *node) {
    return node->work.kind == WORK_GATHER && node->cause.kind == CAUSE_INDEX_RANGE &&
           !node->work.gather.indices_per_row && node_writes_whole_array(node);
}

/* How many gathers pick from the array, or 0 if anything else reads it. */
static int count_pickers(const struct storage *storage) {
    int count = 0;
    for (const struct node *node = storage->writer->next; node; node = node->next) {
        for (int index = 0; node->needed && index < node->input_count; index++) {
            if (node->inputs[index]->storage != storage)
                continue;
            if (index > 0 || !is_indexing(node))
                return 0;
            count++;
        }
    }
    return count;
}

/* With no new gather, nothing would be left to check the indices. */
static bool is_worth_narrowing(struct narrowing *narrowing, const struct node *gather) {
    const struct value *whole = gather->inputs[0];
    const double picked = (double)shape_count(&gather->outputs[0]->shape);
    const double cost = picked * ELEMENT_COST + LAUNCH_COST, saving = (double)narrowing->whole_size;
    if (cost > saving || narrowing->graph->node_count > GRAPH_MAX_NODES - MAX_NEW_NODES ||
        !survey(narrowing, whole, gather) || !narrowing->step_count || !narrowing->gather_count)
        return false;
    const int pickers = count_pickers(whole->storage);
    return pickers > 0 && cost * narrowing->gather_count * pickers <= saving;
}

/* Positions. All are vectors of int64, with one for each picked element. */

static const struct value *with_number(struct graph *graph, enum function function,
                                       const struct value *positions, int64_t number) {
    if (number == (function == FUNCTION_ADD ? 0 : 1))
        return positions;
    return graph_binary(graph, function, positions,
                        graph_constant(graph, "", weak_integer(number), DTYPE_INT64));
}

static const struct value *add_multiples(struct graph *graph, const struct value *positions,
                                         const struct shape *shape, int64_t step,
                                         const struct shape *sum_shape) {
    const struct generate range = {GENERATE_RANGE, DTYPE_INT64, .count = shape_count(shape)};
    if (range.count == 1)
        return positions;
    const struct value *numbers[] = {graph_constant(graph, "", weak_integer(0), DTYPE_UINT64),
                                     graph_constant(graph, "", weak_integer(step), DTYPE_UINT64)};
    const struct value *terms[] = {
        positions, graph_run(graph, &(struct work){WORK_GENERATE, .generate = range}, 2, numbers,
                             graph_array(graph, DTYPE_INT64, shape))};
    return graph_map(graph, FUNCTION_ADD, 2, terms, DTYPE_INT64, sum_shape);
}

/* Of the elements that the gather picks, in its input taken as a vector. */
static const struct value *picked_positions(struct graph *graph, const struct node *gather) {
    const struct extent extent = gather->work.gather.extent;
    const int64_t count = gather->work.gather.count, inner = extent.inner;
    const struct value *length =
        graph_constant(graph, "", weak_integer(extent.length), DTYPE_INT64);
    const struct value *indices =
        graph_reshape(graph, gather->inputs[1], &(struct shape){3, {1, count, 1}});
    const struct value *positions =
        graph_may_fault(graph_binary(graph, FUNCTION_WRAP_INDEX, indices, length), gather->cause);
    positions = with_number(graph, FUNCTION_MULTIPLY, positions, inner);
    positions = add_multiples(graph, positions, &(struct shape){3, {1, 1, inner}}, 1,
                              &(struct shape){3, {1, count, inner}});
    positions =
        add_multiples(graph, positions, &(struct shape){3, {extent.outer, 1, 1}},
                      extent.length * inner, &(struct shape){3, {extent.outer, count, inner}});
    return graph_reshape(graph, positions, &(struct shape){1, {extent.outer * count * inner}});
}

/* From row-major positions in a view to positions in its storage. Neighbouring axes that are evenly
 * spaced are taken as one, so a dense view needs no arithmetic. */
static const struct value *storage_positions(struct graph *graph, const struct value *view,
                                             const struct value *positions) {
    const int64_t *dims = view->shape.dims, count = shape_count(&view->shape);
    const struct value *sum = NULL;
    int64_t inner = 1;
    for (int axis = view->shape.rank - 1; inner < count;) {
        while (dims[axis] == 1)
            axis--;
        const int64_t stride = view->strides[axis];
        int64_t length = 1;
        for (; axis >= 0 && (dims[axis] == 1 || view->strides[axis] == stride * length); axis--)
            length *= dims[axis];
        if (stride != 0) {
            const struct value *term = with_number(graph, FUNCTION_FLOOR_DIVIDE, positions, inner);
            if (inner * length < count)
                term = with_number(graph, FUNCTION_REMAINDER, term, length);
            term = with_number(graph, FUNCTION_MULTIPLY, term, stride);
            if (!(sum = sum ? graph_binary(graph, FUNCTION_ADD, sum, term) : term))
                return NULL;
        }
        inner *= length;
    }
    return with_number(graph, FUNCTION_ADD, sum, view->offset);
}

/* Rewriting. */

static const struct value *gather_from(struct graph *graph, const struct value *view,
                                       const struct value *positions) {
    const int64_t length = (int64_t)(view->storage->size / dtype_size(view->dtype));
    const struct value vector = {view->dtype, view->storage, .shape = {1, {length}},
                                 .strides = {1}};
    const struct gather gather = {view->dtype, {1, length, 1}, .count = positions->shape.dims[0]};
    return graph_gather(graph, gather, graph_view(graph, &vector), positions,
                        graph_array(graph, view->dtype, &positions->shape));
}

/* The elements at those positions of `value`, once it is broadcast to `shape`. */
static const struct value *pick(const struct narrowing *narrowing, const struct value *value,
                                const struct shape *shape, const struct value *positions) {
    struct graph *graph = narrowing->graph;
    struct value view = *value;
    if (is_one_element(value)) {
        view.shape.rank = 0;
        return graph_view(graph, &view);
    }
    value_broadcast(&view, shape);
    if (!(positions = storage_positions(graph, &view, positions)))
        return NULL;
    const struct node *step = large_step(narrowing, value);
    if (!step)
        return gather_from(graph, value, positions);
    const struct value *inputs[STEP_MAX_ARGUMENTS];
    for (int index = 0; index < step->input_count; index++)
        if (!(inputs[index] =
                  pick(narrowing, step->inputs[index], &step->outputs[0]->shape, positions)))
            return NULL;
    return graph_map(graph, step->step.function, step->input_count, inputs, step->step.result_dtype,
                     &positions->shape);
}

/* Nodes can only be added at a graph's end, so the graph is cut at the gather meanwhile. The last
 * of the new nodes then takes the gather's place, and its output. */
static bool narrow(const struct narrowing *narrowing, const struct node *gather) {
    struct graph *graph = narrowing->graph;
    struct node *old_last = graph->last;
    graph->last = gather->previous;
    const struct value *whole = gather->inputs[0], *positions = picked_positions(graph, gather);
    struct value *picked =
        positions ? graph_view(graph, pick(narrowing, whole, &whole->shape, positions)) : NULL;
    if (!picked)
        return false;
    struct node *last = graph->last;
    picked->storage = gather->outputs[0]->storage;
    picked->storage->writer = last;
    last->outputs[0] = picked;
    last->next = gather->next;
    if (gather->next) {
        gather->next->previous = last;
        graph->last = old_last;
    }
    graph->node_count--;
    return true;
}

static void clear_needs(struct graph *graph) {
    for (struct node *node = graph->first; node; node = node->next) {
        node->needed = false;
        for (int index = 0; index < node->input_count + node->output_count; index++)
            if (node->values[index]->storage)
                node->values[index]->storage->needed = false;
    }
}

bool narrow_gathers(struct graph *graph, const struct named_value *outputs, int output_count) {
    bool has_changed = false;
    for (const struct node *node = graph->first; graph->fuses && node; node = node->next) {
        if (!node->needed || !is_indexing(node))
            continue;
        struct narrowing narrowing = {graph, .whole_size = node->inputs[0]->storage->size};
        if (!is_worth_narrowing(&narrowing, node))
            continue;
        if (!narrow(&narrowing, node))
            return false;
        has_changed = true;
    }
    if (has_changed) {
        clear_needs(graph);
        graph_mark_needed(graph, outputs, output_count);
    }
    return true;
}
