/* Composition starts with the view that a kernel writes or reduces, which has an element for each
 * position of the map. It then expands that view:
 * - A view of an array in memory becomes an input.
 * - A view of an inlined step becomes that step, of the matching views of its operands.
 * - A view of an inlined gather or search becomes a step that reads its table, and takes the
 *   matching view of its indices or values.
 * - A view of an inlined array that splices have written becomes a choice: inside the box where it
 *   meets the last splice, a view of that splice's source, and elsewhere what was there before.
 *
 * If a view cannot be followed through a reshape until an axis is split, the map's axis is split,
 * and composition starts again. */
#include "ops/plan/fusion/compose.h"

#include <string.h>

#include "base/common.h"
#include "ops/plan/fusion/axes.h"
#include "ops/plan/fusion/cheap.h"
#include "ops/plan/fusion/views.h"

enum {
    MAX_EXPANSIONS = 2 * MAP_MAX_STEPS, /* copies are expanded too, and take no step */
    /* A map needs all its inputs in memory at once. Run apart, the steps of a loop such as
     * `total += f(i)` would free each term before the next was made. */
    MAX_LARGE_TEMPORARIES = 8,
    LARGE_SIZE = 32 * MIB
};

/* A view with an element for each position in a box of the map. */
struct reading {
    const struct storage *storage;
    enum dtype dtype;
    int box;
    bool is_addresses;
    int64_t offset, strides[MAX_RANK];
};

struct composer {
    const struct node *kernel;
    struct map_buffer buffer;
    struct map *map; /* the buffer's */
    struct map_sources sources;
    struct box boxes[MAP_MAX_BOXES];
    struct reading inputs[MAP_MAX_INPUTS];
    int expansion_count, large_temporaries;
    struct expansion {
        struct reading reading;
        struct map_argument result;
    } expansions[MAX_EXPANSIONS];   /* so that no view is expanded twice */
    struct axis_split wanted_split; /* of the map's axes, if the lack of it made expansion fail */

    /* In a trial, each view of `watched` is added to `inlining`. */
    const struct storage *watched;
    struct inlining inlining;
};

static const struct map_argument FAILED = {.index = -1};

static bool failed(struct map_argument argument) {
    return argument.index < 0;
}

/* The parts of a map. Each of these functions gives FAILED if there is no room. */

static struct map_argument add_step(struct composer *composer, struct map_step step) {
    struct map *map = composer->map;
    for (int index = 0; index < step.argument_count; index++)
        if (failed(step.arguments[index]))
            return FAILED;
    if (map->step_count == MAP_MAX_STEPS)
        return FAILED;
    composer->buffer.steps[map->step_count] = step;
    return (struct map_argument){FROM_STEP, map->step_count++};
}

static struct map_argument add_binary(struct composer *composer, enum function function,
                                      enum dtype dtype, struct map_argument left,
                                      struct map_argument right) {
    const enum dtype result = function == FUNCTION_EQUAL ? DTYPE_BOOL : dtype;
    return add_step(composer, (struct map_step){function, dtype, result, 2, {left, right}});
}

static struct map_argument add_choice(struct composer *composer, enum dtype dtype,
                                      struct map_argument condition, struct map_argument then,
                                      struct map_argument otherwise) {
    return add_step(
        composer, (struct map_step){FUNCTION_WHERE, dtype, dtype, 3, {condition, then, otherwise}});
}

static struct map_argument add_cast(struct composer *composer, struct map_argument value,
                                    enum dtype from, enum dtype to) {
    return from == to ? value
                      : add_step(composer, (struct map_step){FUNCTION_CAST, from, to, 1, {value}});
}

/* Equal constants are not shared, so a kernel's form does not depend on their values. */
static struct map_argument add_constant(struct composer *composer, int position) {
    int *const positions = composer->sources.constants;
    for (int index = 0; index < composer->map->constant_count; index++)
        if (positions[index] == position)
            return (struct map_argument){FROM_CONSTANT, index};
    if (composer->map->constant_count == MAP_MAX_CONSTANTS)
        return FAILED;
    positions[composer->map->constant_count] = position;
    return (struct map_argument){FROM_CONSTANT, composer->map->constant_count++};
}

/* `part` lies in the box `outer`. */
static struct map_argument add_box(struct composer *composer, int outer,
                                   const struct spliced_part *part) {
    struct box box = {0};
    for (int axis = 0; axis < part->source.shape.rank; axis++) {
        box.start[axis] = part->start[axis];
        box.start[axis] += outer == EVERYWHERE ? 0 : composer->boxes[outer].start[axis];
        box.length[axis] = part->source.shape.dims[axis];
    }
    for (int index = 0; index < composer->map->box_count; index++)
        if (memcmp(&composer->boxes[index], &box, sizeof box) == 0)
            return (struct map_argument){FROM_BOX, index};
    if (composer->map->box_count == MAP_MAX_BOXES)
        return FAILED;
    composer->boxes[composer->map->box_count] = box;
    return (struct map_argument){FROM_BOX, composer->map->box_count++};
}

static struct reading reading_of(const struct value *view, int box) {
    struct reading reading = {view->storage, view->dtype, box, .offset = view->offset};
    for (int axis = 0; axis < view->shape.rank; axis++)
        reading.strides[axis] = view->shape.dims[axis] > 1 ? view->strides[axis] : 0;
    return reading;
}

static bool is_same_reading(const struct reading *a, const struct reading *b) {
    return a->storage == b->storage && a->dtype == b->dtype && a->box == b->box &&
           a->is_addresses == b->is_addresses && a->offset == b->offset &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static struct map_array array_of(const struct value *view) {
    return (struct map_array){view->storage, (size_t)view->offset * dtype_size(view->dtype)};
}

/* Copies and their splices are left out, since they are nearly always inlined in their turn. */
static bool is_large_temporary(const struct storage *storage) {
    return storage && storage->size >= LARGE_SIZE && storage->writer &&
           storage->writer->work.kind != WORK_SPLICE && !node_is_copy(storage->writer);
}

static struct map_argument add_input(struct composer *composer, enum input_kind kind,
                                     const struct value *view, int box) {
    struct map *map = composer->map;
    struct reading reading = reading_of(view, box);
    reading.is_addresses = kind == INPUT_ADDRESSES;
    bool is_new_storage = true;
    int array = map->input_count + 1;
    for (int index = 0; index < map->input_count; index++) {
        if (is_same_reading(&composer->inputs[index], &reading))
            return (struct map_argument){FROM_INPUT, index};
        is_new_storage &= composer->inputs[index].storage != view->storage;
        if (composer->inputs[index].storage == view->storage &&
            map->inputs[index].dtype == view->dtype)
            array = map->inputs[index].array;
    }
    composer->large_temporaries += is_new_storage && is_large_temporary(view->storage);
    if (map->input_count == MAP_MAX_INPUTS || composer->large_temporaries > MAX_LARGE_TEMPORARIES)
        return FAILED;
    struct map_input *input = &composer->buffer.inputs[map->input_count];
    *input = (struct map_input){.dtype = view->dtype,
                                .is_boxed = box != EVERYWHERE,
                                .box = box == EVERYWHERE ? 0 : box,
                                .kind = kind,
                                .array = array,
                                .offset = view->offset};
    memcpy(input->strides, reading.strides, sizeof input->strides);
    composer->inputs[map->input_count] = reading;
    composer->sources.arrays[map->input_count] =
        view->storage ? array_of(view) : (struct map_array){0};
    return (struct map_argument){FROM_INPUT, map->input_count++};
}

/* Expansion. */

static bool outlasts(const struct storage *storage, const struct node *kernel) {
    return !storage->overwritten_at || storage->overwritten_at > kernel->position;
}

/* Whether some of an operand is written only after the node has read it. */
static bool changes_later(const struct value *operand, const struct node *node) {
    const struct node *writer = operand->storage->writer;
    return writer && writer->position > node->position;
}

/* An inlined step runs later than it would have, and must still find the values that it reads. The
 * kernel itself may overwrite them, if each position then reads only what it writes itself. */
static bool is_intact(const struct node *kernel, const struct value *view, int box) {
    const struct storage *storage = view->storage;
    if (outlasts(storage, kernel))
        return true;
    const struct value *target = kernel->outputs[0];
    return kernel->work.kind == WORK_SPLICE && storage->successor == target->storage &&
           kernel->previous_writer->position == storage->overwritten_at &&
           ((box == EVERYWHERE && views_are_same(view, target)) ||
            views_overlap(view, target) == OVERLAP_NONE);
}

static struct map_argument expand(struct composer *composer, const struct value *view, int box);

/* As view_through_step. A reduction has no tiles, so it is not split to take in a transpose. */
static bool follow(struct composer *composer, const struct value *view, int box,
                   const struct shape *shape, const struct value *operand, struct value *result) {
    struct axis_split wanted = {0};
    if (view_through_step(view, shape, operand, result, &wanted))
        return true;
    if (box == EVERYWHERE && !(composer->kernel->work.kind == WORK_REDUCE && view_skips(operand)))
        composer->wanted_split = wanted;
    return false;
}

static struct map_argument expand_step(struct composer *composer, const struct node *node,
                                       const struct value *view, int box) {
    struct map_step step = node->step;
    int constant = node->first_constant;
    for (int index = 0; index < node->input_count; index++) {
        const struct value *operand = node->inputs[index];
        struct value operand_view;
        if (!operand->storage)
            step.arguments[index] = add_constant(composer, constant++);
        else if ((changes_later(operand, node) && node != composer->kernel) ||
                 !follow(composer, view, box, &node->outputs[0]->shape, operand, &operand_view))
            return FAILED;
        else
            step.arguments[index] = expand(composer, &operand_view, box);
        if (failed(step.arguments[index]))
            return FAILED;
    }
    return step.function == FUNCTION_COPY ? step.arguments[0] : add_step(composer, step);
}

/* A dense operand of a gather, with an axis for each of its result's: outer, count and inner. */
static struct value gather_operand(const struct value *operand, int64_t outer, int64_t stride,
                                   int64_t count, int64_t inner) {
    struct value view = *operand;
    view.shape = (struct shape){3, {outer, count, inner}};
    view.strides[0] = stride;
    view.strides[1] = view.strides[2] = 1;
    return view;
}

/* Each element is looked up from the address that it would have if its index were 0. */
static struct map_argument expand_gather(struct composer *composer, const struct node *node,
                                         const struct value *view, int box) {
    const struct gather *gather = &node->work.gather;
    const struct extent extent = gather->extent;
    const struct shape shape = {3, {extent.outer, gather->count, extent.inner}};
    const struct value starts = gather_operand(node->inputs[0], extent.outer,
                                               extent.length * extent.inner, 1, extent.inner);
    const struct value indices =
        gather_operand(node->inputs[1], extent.outer, gather->indices_per_row ? gather->count : 0,
                       gather->count, 1);
    struct value starts_view, indices_view;
    if (box != EVERYWHERE || !outlasts(starts.storage, composer->kernel) ||
        changes_later(&starts, node) || changes_later(&indices, node) ||
        !follow(composer, view, box, &shape, &starts, &starts_view) ||
        !follow(composer, view, box, &shape, &indices, &indices_view))
        return FAILED;

    const struct map_argument start = add_input(composer, INPUT_ADDRESSES, &starts_view, box);
    const struct map_argument index = expand(composer, &indices_view, box);
    struct map_argument distance = add_binary(composer, FUNCTION_WRAP_INDEX, DTYPE_INT64, index,
                                              add_constant(composer, node->first_constant));
    if (extent.inner > 1)
        distance = add_binary(composer, FUNCTION_MULTIPLY, DTYPE_INT64, distance,
                              add_constant(composer, node->first_constant + 1));
    return add_binary(composer, FUNCTION_LOOK_UP, view->dtype, start, distance);
}

/* The table is the same at every position, inside a box or not. */
static struct map_argument expand_search(struct composer *composer, const struct node *node,
                                         const struct value *view, int box) {
    struct value table = *node->inputs[0], values_view;
    table.shape.rank = 0;
    const struct value *values = node->inputs[1];
    if (!outlasts(table.storage, composer->kernel) || changes_later(&table, node) ||
        changes_later(values, node) ||
        !follow(composer, view, box, &node->outputs[0]->shape, values, &values_view))
        return FAILED;
    const struct search *search = &node->work.search;
    struct map_step step = {search->right ? FUNCTION_SEARCH_RIGHT : FUNCTION_SEARCH_LEFT,
                            search->dtype, DTYPE_INT64, .argument_count = 3};
    step.arguments[0] = add_input(composer, INPUT_ADDRESSES, &table, EVERYWHERE);
    step.arguments[1] = add_constant(composer, node->first_constant);
    step.arguments[2] = expand(composer, &values_view, box);
    return add_step(composer, step);
}

/* The coordinate along one axis, of each element of a view of a generated array. */
static struct map_argument add_coordinates(struct composer *composer, const struct node *node,
                                           const struct value *view, int box, int axis,
                                           enum dtype dtype) {
    struct value along = {.dtype = dtype, .shape = node->outputs[0]->shape}, coordinates;
    along.strides[axis] = 1;
    return follow(composer, view, box, &along.shape, &along, &coordinates)
               ? add_input(composer, INPUT_POSITIONS, &coordinates, box)
               : FAILED;
}

/* These steps do the arithmetic of ops/scalar/generate.h. */
static struct map_argument expand_generated(struct composer *composer, const struct node *node,
                                            const struct value *view, int box) {
    const bool is_real = dtype_is_inexact(view->dtype);
    const enum dtype whole = is_real ? DTYPE_INT64 : DTYPE_UINT64;
    const struct map_argument index = add_coordinates(composer, node, view, box, 0, whole);
    if (node->work.generate.pattern == GENERATE_EYE) {
        const struct map_argument column = add_coordinates(composer, node, view, box, 1, whole);
        return add_cast(composer, add_binary(composer, FUNCTION_EQUAL, whole, index, column),
                        DTYPE_BOOL, view->dtype);
    }
    const enum dtype dtype = is_real ? DTYPE_FLOAT64 : DTYPE_UINT64;
    const struct map_argument start = add_constant(composer, node->first_constant);
    const struct map_argument step = add_constant(composer, node->first_constant + 1);
    struct map_argument value = add_cast(composer, index, whole, dtype);
    value = add_binary(composer, FUNCTION_MULTIPLY, dtype, value, step);
    value = add_binary(composer, FUNCTION_ADD, dtype, start, value);
    if (is_real)
        value =
            add_choice(composer, dtype, add_cast(composer, index, whole, DTYPE_BOOL), value, start);
    return add_cast(composer, value, dtype, view->dtype);
}

static struct map_argument expand_writer(struct composer *composer, const struct node *writer,
                                         const struct value *view, int box);

/* Whether this splice, or what came before it, wrote any of a view. */
static bool reaches(const struct node *writer, const struct value *view) {
    while (writer && writer->work.kind == WORK_SPLICE &&
           views_overlap(view, writer->outputs[0]) == OVERLAP_NONE)
        writer = writer->previous_writer;
    return writer != NULL;
}

static struct map_argument expand_splice(struct composer *composer, const struct node *splice,
                                         const struct value *view, int box) {
    struct spliced_part part;
    switch (view_through_splice(view, splice->outputs[0], splice->inputs[0], &part)) {
    case OVERLAP_NONE:
        return expand_writer(composer, splice->previous_writer, view, box);
    case OVERLAP_UNKNOWN:
        return FAILED;
    case OVERLAP_BOX:
        break;
    }
    if (shape_equal(&part.source.shape, &view->shape))
        return expand(composer, &part.source, box);
    const struct map_argument inside = add_box(composer, box, &part);
    if (failed(inside))
        return FAILED;
    const struct map_argument spliced = expand(composer, &part.source, inside.index);
    if (failed(spliced) || !reaches(splice->previous_writer, view))
        return spliced; /* the rest of the view belongs to later splices */
    return add_choice(composer, view->dtype, inside, spliced,
                      expand_writer(composer, splice->previous_writer, view, box));
}

/* The view's elements as they are once `writer` has run. */
static struct map_argument expand_writer(struct composer *composer, const struct node *writer,
                                         const struct value *view, int box) {
    /* A view as another type, such as of complex numbers' parts, needs the bytes in memory. */
    if (!writer || writer->outputs[0]->dtype != view->dtype)
        return FAILED;
    if (writer->work.kind == WORK_SPLICE)
        return expand_splice(composer, writer, view, box);
    if (writer->work.kind == WORK_GATHER)
        return expand_gather(composer, writer, view, box);
    if (writer->work.kind == WORK_SEARCH)
        return expand_search(composer, writer, view, box);
    return writer->work.kind == WORK_MAP ? expand_step(composer, writer, view, box)
                                         : expand_generated(composer, writer, view, box);
}

static void record_use(struct composer *composer, const struct value *view, int box) {
    struct inlining *inlining = &composer->inlining;
    inlining->view_count++;
    inlining->element_count += shape_count(&composer->map->shape);
    inlining->is_broadcast |= value_bytes(view) > view->storage->size;
    inlining->is_rearranged |= box != EVERYWHERE || !view_is_whole(view);
    inlining->is_transposed |= composer->kernel->work.kind == WORK_REDUCE && view_skips(view);
}

static struct map_argument expand(struct composer *composer, const struct value *view, int box) {
    const struct storage *storage = view->storage;
    if (!storage->marks.is_inlined)
        return is_intact(composer->kernel, view, box)
                   ? add_input(composer, INPUT_ELEMENTS, view, box)
                   : FAILED;

    const struct reading reading = reading_of(view, box);
    for (int index = 0; index < composer->expansion_count; index++)
        if (is_same_reading(&composer->expansions[index].reading, &reading))
            return composer->expansions[index].result;
    if (composer->expansion_count == MAX_EXPANSIONS)
        return FAILED;
    if (storage == composer->watched)
        record_use(composer, view, box);
    struct expansion *expansion = &composer->expansions[composer->expansion_count++];
    expansion->reading = reading;
    return expansion->result = expand_writer(composer, storage->writer, view, box);
}

/* Kernels. */

bool kernel_has_map(const struct node *kernel) {
    const enum work_kind kind = kernel->work.kind;
    if (work_reads_a_table(&kernel->work))
        return kernel->inputs[1]->storage->marks.is_inlined;
    return kind == WORK_MAP || kernel->outputs[0]->storage->marks.is_assembled ||
           ((kind == WORK_REDUCE || kind == WORK_SPLICE) &&
            kernel->inputs[0]->storage->marks.is_inlined);
}

/* All of an array, in the shape of the step that computes it, or else in one that makes a box of
 * each piece. An update's pieces include those of the inlined updates before it. */
static struct value whole_of(const struct storage *storage) {
    const struct node *writer = storage->writer;
    struct value whole = *writer->outputs[0];
    if (writer->work.kind != WORK_SPLICE)
        return whole;
    whole.shape = (struct shape){1, {(int64_t)(storage->size / dtype_size(whole.dtype))}};
    whole.offset = 0;
    while (writer && writer->work.kind == WORK_SPLICE) {
        view_split_around(&whole, writer->outputs[0]);
        writer = writer->previous_writer;
        const struct storage *copied =
            writer && writer->work.kind == WORK_MAP ? writer->inputs[0]->storage : NULL;
        if (copied && copied->marks.is_inlined)
            writer = copied->writer;
    }
    if (writer && writer->work.kind == WORK_MAP)
        view_split_around(&whole, writer->outputs[0]); /* its operands may be broadcast */
    return whole;
}

static bool makes_each_element(const struct node *kernel) {
    return kernel->work.kind == WORK_MAP || work_reads_a_table(&kernel->work);
}

/* The dense view whose elements the kernel's map gives. */
static struct value results_of(const struct node *kernel) {
    const struct value *output = kernel->outputs[0];
    if (makes_each_element(kernel))
        return *output;
    if (output->storage->marks.is_assembled)
        return whole_of(output->storage);
    struct value input = *kernel->inputs[0];
    if (kernel->work.kind == WORK_SPLICE) {
        value_reshape(&input, &output->shape); /* a dense array takes any shape */
    } else if (view_is_whole(&input)) {
        /* The reduction may have flattened axes along which some operand is broadcast. */
        const struct value whole = whole_of(input.storage);
        if (whole.dtype == input.dtype)
            return whole;
    }
    return input;
}

/* The composer is too large to clear for a tiny job, so this sets what it must. */
static struct map_argument expand_results(struct composer *composer, const struct value *results,
                                          const struct value *target) {
    const struct node *kernel = composer->kernel;
    const bool fills_output = makes_each_element(kernel) || target->storage->marks.is_assembled;
    struct map *map = composer->map =
        map_copy(&composer->buffer, &(struct map){.shape = results->shape});
    composer->expansion_count = composer->large_temporaries = 0;
    composer->wanted_split = (struct axis_split){0};
    composer->sources.output = array_of(fills_output ? results : target);
    map->writes_view = kernel->work.kind == WORK_SPLICE && !fills_output;
    if (map->writes_view)
        memcpy(map->output_strides, target->strides, sizeof map->output_strides);
    return fills_output ? expand_writer(composer, kernel, results, EVERYWHERE)
                        : expand(composer, results, EVERYWHERE);
}

static struct map_argument expand_with_splits(struct composer *composer, struct value results) {
    struct value target = *composer->kernel->outputs[0];
    const struct inlining before = composer->inlining;
    for (;;) {
        const struct map_argument result = expand_results(composer, &results, &target);
        if (!failed(result) || !composer->wanted_split.inner || results.shape.rank == MAX_RANK)
            return result;
        view_split_axis(&results, composer->wanted_split);
        if (composer->map->writes_view)
            view_split_axis(&target, composer->wanted_split);
        composer->inlining = before;
    }
}

static bool compose(struct composer *composer, const struct node *kernel,
                    const struct storage *watched, struct inlining inlining) {
    composer->kernel = kernel;
    composer->watched = watched;
    composer->inlining = inlining;
    const struct value results = results_of(kernel);
    struct map_argument result = expand_with_splits(composer, results);
    struct map *map = composer->map;
    const bool has_split = map->shape.rank > results.shape.rank;
    if (result.source != FROM_STEP || result.index != map->step_count - 1)
        result = add_step(
            composer, (struct map_step){FUNCTION_COPY, results.dtype, results.dtype, 1, {result}});
    if (failed(result) || !map_merge_axes(&composer->buffer, composer->boxes))
        return false;
    if (kernel->may_be_tiled)
        map_choose_tiles(map);
    const bool is_copy = map->steps[0].function == FUNCTION_COPY;
    map->deserves_own_kernel =
        has_split || (kernel->is_worth_compiling && map->shape.rank > 1 && !is_copy);
    return true;
}

static void *keep(const struct context *context, const void *items, int count, size_t size) {
    void *kept = arena_records(context->arena, (size_t)count, size, context->error);
    return kept ? memcpy(kept, items, (size_t)count * size) : NULL;
}

const struct map *compose_map(const struct node *kernel, struct map_sources *sources,
                              const struct context *context) {
    struct composer composer;
    if (!compose(&composer, kernel, NULL, (struct inlining){0})) {
        error_set(context->error, ERROR_INTERNAL, "a fused kernel could not be composed");
        return NULL;
    }
    *sources = composer.sources;
    struct map *map = composer.map;
    if (!(map->inputs = keep(context, map->inputs, map->input_count, sizeof *map->inputs)) ||
        !(map->steps = keep(context, map->steps, map->step_count, sizeof *map->steps)) ||
        !(map->boxes = keep(context, map->boxes, map->box_count, sizeof *map->boxes)))
        return NULL;
    return keep(context, map, 1, sizeof *map);
}

bool compose_trial(const struct node *kernel, const struct storage *storage,
                   struct inlining *inlining) {
    struct composer composer;
    const bool composed = compose(&composer, kernel, storage, *inlining);
    *inlining = composer.inlining;
    return composed;
}
