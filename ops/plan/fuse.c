/* Fusion. Tasks are visited last to first, so all of a node's readers have their kernels when its
 * turn comes. It joins their kernel only if there is just one and that reads each element once,
 * in order. So nothing is computed twice: not a value that two kernels need, nor a small operand
 * at every position of a broadcast. */
#include "ops/plan/fuse.h"

#include <string.h>

/* Drops axes of length 1 and joins neighbours that every input steps through evenly. */
static void merge_axes(struct map *map) {
    struct shape *shape = &map->shape;
    int rank = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t length = shape->dims[axis];
        if (length == 1)
            continue;
        bool joins = rank > 0;
        for (int index = 0; joins && index < map->input_count; index++)
            joins =
                map->inputs[index].strides[rank - 1] == map->inputs[index].strides[axis] * length;
        rank += !joins;
        shape->dims[rank - 1] = joins ? shape->dims[rank - 1] * length : length;
        for (int index = 0; index < map->input_count; index++)
            map->inputs[index].strides[rank - 1] = map->inputs[index].strides[axis];
    }
    shape->rank = rank;
    if (rank > 0)
        return;
    *shape = (struct shape){1, {1}};
    for (int index = 0; index < map->input_count; index++)
        map->inputs[index].strides[0] = 1;
}

/* Returns the input's index, or -1 if there is no room or it has no strides in the map's shape. */
static int add_input(struct map *map, const struct value **inputs, const struct value *value,
                     const struct shape *step_shape) {
    struct value view = *value;
    value_broadcast(&view, step_shape);
    if (!value_reshape(&view, &map->shape))
        return -1;
    const size_t strides_size = (size_t)map->shape.rank * sizeof *view.strides;
    for (int index = 0; index < map->input_count; index++)
        if (inputs[index]->storage == view.storage && inputs[index]->dtype == view.dtype &&
            inputs[index]->offset == view.offset &&
            memcmp(map->inputs[index].strides, view.strides, strides_size) == 0)
            return index;
    if (map->input_count == MAP_MAX_INPUTS)
        return -1;
    inputs[map->input_count] = value;
    map->inputs[map->input_count].dtype = view.dtype;
    memcpy(map->inputs[map->input_count].strides, view.strides, strides_size);
    return map->input_count++;
}

/* Equal constants are not shared, so a kernel's form does not depend on their values. */
static int add_constant(struct map *map, struct map_sources *sources, int position) {
    if (map->constant_count == MAP_MAX_CONSTANTS)
        return -1;
    sources->constants[map->constant_count] = position;
    return map->constant_count++;
}

static bool add_step(struct map *map, struct map_sources *sources, struct node *node) {
    if (map->step_count == MAP_MAX_STEPS)
        return false;
    node->step_index = map->step_count++;
    struct map_step *step = &map->steps[node->step_index];
    *step = node->step;
    int constant = node->first_constant;
    for (int index = 0; index < node->input_count; index++) {
        const struct value *value = node->inputs[index];
        const struct node *writer = value->storage ? value->storage->writer : NULL;
        struct map_argument *argument = &step->arguments[index];
        if (!value->storage)
            *argument =
                (struct map_argument){FROM_CONSTANT, add_constant(map, sources, constant++)};
        else if (writer && writer->kernel == node->kernel)
            *argument = (struct map_argument){FROM_STEP, writer->step_index};
        else
            *argument = (struct map_argument){
                FROM_INPUT, add_input(map, sources->inputs, value, &node->outputs[0]->shape)};
        if (argument->index < 0)
            return false;
    }
    return true;
}

static struct map_array array_of(const struct value *value) {
    return (struct map_array){value->storage, (size_t)value->offset * dtype_size(value->dtype)};
}

bool kernel_has_map(const struct node *kernel) {
    return kernel->first_step != NULL;
}

bool compose_map(const struct node *kernel, struct map *map, struct map_sources *sources) {
    const struct node *last = kernel->first_step;
    while (last->next_step)
        last = last->next_step;
    *map = (struct map){.shape = last->outputs[0]->shape};
    for (struct node *node = kernel->first_step; node; node = node->next_step)
        if (!add_step(map, sources, node))
            return false;
    merge_axes(map);
    for (int index = 0; index < map->input_count; index++)
        sources->arrays[index] = array_of(sources->inputs[index]);
    sources->output = array_of(kernel->outputs[0]);
    return true;
}

/* A node that joins a kernel runs later than it would have, and must still see its inputs' values.
 */
static bool inputs_last_until(const struct node *node, const struct node *kernel) {
    for (int index = 0; index < node->input_count; index++) {
        const struct storage *storage = node->inputs[index]->storage;
        if (storage && storage->overwritten_at && storage->overwritten_at < kernel->position)
            return false;
    }
    return true;
}

static bool is_worth_fusing(const struct value *result, int64_t least_elements) {
    const int64_t count = shape_count(&result->shape);
    return count >= least_elements ||
           (result->storage->fusion == FUSE_ALWAYS && count >= FUSION_MIN_ELEMENTS);
}

static bool join_reader(struct node *node, int64_t least_elements) {
    struct node *kernel = node->outputs[0]->storage->sole_reader;
    if (!kernel || !is_worth_fusing(node->outputs[0], least_elements) ||
        !inputs_last_until(node, kernel))
        return false;
    node->kernel = kernel;
    node->next_step = kernel->first_step;
    kernel->first_step = node;
    struct map map;
    struct map_sources sources;
    if (compose_map(kernel, &map, &sources))
        return true;
    kernel->first_step = node->next_step;
    node->next_step = NULL;
    return false;
}

static bool reads_once_in_order(const struct node *node, const struct value *input) {
    /* A view as another type, such as of complex numbers' parts, needs the bytes in memory. */
    const struct node *writer = input->storage->writer;
    if (writer && writer->outputs[0]->dtype != input->dtype)
        return false;
    if (!value_is_dense(input) || value_bytes(input) != input->storage->size)
        return false;
    return node->work.kind == WORK_REDUCE ||
           (node->work.kind == WORK_MAP &&
            shape_count(&input->shape) == shape_count(&node->outputs[0]->shape));
}

static bool may_fuse(const struct graph *graph, const struct storage *storage) {
    return !storage->is_output && (storage->fusion == FUSE_ALWAYS ||
                                   (storage->fusion == FUSE_IN_EXPRESSIONS && graph->fuses));
}

static void record_reads(const struct graph *graph, const struct node *node) {
    for (int index = 0; index < node->input_count; index++) {
        const struct value *input = node->inputs[index];
        struct storage *storage = input->storage;
        if (!storage)
            continue;
        const bool no_other_reader = !storage->has_reader || storage->sole_reader == node->kernel;
        storage->has_reader = true;
        storage->sole_reader = NULL;
        if (no_other_reader && may_fuse(graph, storage) && reads_once_in_order(node, input))
            storage->sole_reader = node->kernel;
    }
}

void assign_kernels(struct graph *graph, int64_t least_elements) {
    for (struct node *node = graph->last; node; node = node->previous) {
        if (!node->needed)
            continue;
        const bool is_map = node->work.kind == WORK_MAP;
        if (!is_map || !join_reader(node, least_elements)) {
            node->kernel = node;
            node->first_step = is_map ? node : NULL;
        }
        record_reads(graph, node);
    }
}
