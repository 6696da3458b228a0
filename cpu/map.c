/* Elementwise maps. The steps are interpreted over one block of positions at a time: each runs a
 * plain loop over dense operands, and what passes between them stays in the cache. A block of an
 * input is read in place if it is dense, and is otherwise collected first. Blocks run on across
 * rows, so a narrow last dimension does not shorten the loops. */
#include "cpu/kernels.h"

#include <stdalign.h>

#include "base/common.h"
#include "cpu/map_cursor.h"
#include "cpu/map_loops.h"

enum {
    BLOCK_MAX_LENGTH = 1024,
    BLOCK_LENGTH_UNIT = 16,
    WORKSPACE_WORDS = 16384, /* on the stack, shared out among the map's values */
    MAX_VALUES = MAP_MAX_INPUTS + MAP_MAX_CONSTANTS + MAP_MAX_STEPS + MAP_MAX_BOXES,
};

/* A map's values are numbered: its inputs, then its constants, its steps and its boxes. */
struct interpreter {
    const struct map *map;
    const struct buffers *buffers;
    int64_t block_length;
    int64_t element_words; /* what the widest element takes of the workspace */
    struct cursor inputs[MAP_MAX_INPUTS], boxes[MAP_MAX_BOXES], output;
    const void *values[MAX_VALUES]; /* the current block of each */
    alignas(64) uint64_t workspace[WORKSPACE_WORDS];
};

static int value_number(const struct map *map, struct map_argument argument) {
    const int first_of[] = {
        [FROM_INPUT] = 0,
        [FROM_CONSTANT] = map->input_count,
        [FROM_STEP] = map->input_count + map->constant_count,
        [FROM_BOX] = map->input_count + map->constant_count + map->step_count,
    };
    return first_of[argument.source] + argument.index;
}

static char *block_of(struct interpreter *interpreter, int value) {
    return (char *)&interpreter
        ->workspace[value * interpreter->block_length * interpreter->element_words];
}

/* Fills a block with each constant that the step takes. A map does not record the types of its
 * constants, so the size comes from the step. */
static void spread_constants(struct interpreter *interpreter, const struct map_step *step,
                             const union element *constants) {
    const struct map *map = interpreter->map;
    for (int i = 0; i < step->argument_count; i++) {
        const struct map_argument argument = step->arguments[i];
        if (argument.source != FROM_CONSTANT)
            continue;
        const int value = value_number(map, argument);
        fill_block(block_of(interpreter, value), &constants[argument.index],
                   dtype_size(step_argument_dtype(step, i)), interpreter->block_length);
        interpreter->values[value] = block_of(interpreter, value);
    }
}

static const void *read_input(struct interpreter *interpreter, int index, int64_t count) {
    const struct map_input *input = &interpreter->map->inputs[index];
    struct cursor *cursor = &interpreter->inputs[index];
    const char *data = interpreter->buffers->inputs[index];
    char *block = block_of(interpreter, index);
    if (input->kind != INPUT_ELEMENTS) {
        int64_t *offsets = (int64_t *)block;
        cursor_list_offsets(cursor, offsets, count);
        const int64_t size = (int64_t)dtype_size(input->dtype);
        for (int64_t i = 0; input->kind == INPUT_ADDRESSES && i < count; i++)
            offsets[i] = (intptr_t)(data + offsets[i] * size);
        return block;
    }
    return input->is_boxed
               ? cursor_read_boxed(cursor, data, &interpreter->map->boxes[input->box], block, count)
               : cursor_read(cursor, data, block, count);
}

/* Returns the results, which are written to `output` unless that is NULL. */
static const void *run_block(struct interpreter *interpreter, int64_t count, void *output) {
    const struct map *map = interpreter->map;
    for (int i = 0; i < map->input_count; i++)
        interpreter->values[i] = read_input(interpreter, i, count);
    int64_t inside_counts[MAP_MAX_BOXES];
    for (int i = 0; i < map->box_count; i++) {
        const int value = value_number(map, (struct map_argument){FROM_BOX, i});
        uint8_t *is_inside = (uint8_t *)block_of(interpreter, value);
        inside_counts[i] =
            cursor_mark_box(&interpreter->boxes[i], &map->boxes[i], is_inside, count);
        interpreter->values[value] = is_inside;
    }

    void *result = NULL;
    for (int i = 0; i < map->step_count; i++) {
        const struct map_step *step = &map->steps[i];
        const void *operands[3] = {0};
        for (int j = 0; j < step->argument_count; j++)
            operands[j] = interpreter->values[value_number(map, step->arguments[j])];
        const int value = value_number(map, (struct map_argument){FROM_STEP, i});
        const bool is_last = i == map->step_count - 1;
        /* Most blocks are wholly inside or outside a box, and then there is nothing to choose. */
        const struct map_argument first = step->arguments[0];
        if (first.source == FROM_BOX && !is_last && inside_counts[first.index] % count == 0) {
            interpreter->values[value] = operands[inside_counts[first.index] ? 1 : 2];
            continue;
        }
        result = output && is_last ? output : block_of(interpreter, value);
        const unsigned fault = map_loop_for(step)(operands, result, count);
        if (fault != FAULT_NONE)
            *interpreter->buffers->fault = fault;
        interpreter->values[value] = result;
    }
    return result;
}

static void start_cursors(struct interpreter *interpreter, int64_t first) {
    static const int64_t no_strides[MAX_RANK];
    const struct map *map = interpreter->map;
    for (int i = 0; i < map->input_count; i++) {
        const struct map_input *input = &map->inputs[i];
        cursor_start(&interpreter->inputs[i], &map->shape, input->strides, input->dtype, first);
        interpreter->inputs[i].offset +=
            input_origin(map, i) + (input->kind == INPUT_POSITIONS ? input->offset : 0);
    }
    for (int i = 0; i < map->box_count; i++)
        cursor_start(&interpreter->boxes[i], &map->shape, no_strides, DTYPE_BOOL, first);
    if (map->writes_view)
        cursor_start(&interpreter->output, &map->shape, map->output_strides, map_result_dtype(map),
                     first);
}

bool cpu_map_range(const struct map *map, const struct buffers *buffers, int64_t first,
                   int64_t count, void *output, struct poller *poller) {
    struct interpreter interpreter; /* too large to clear for a tiny job */
    interpreter.map = map;
    interpreter.buffers = buffers;
    interpreter.element_words = map_has_complex(map) ? 2 : 1;
    const int value_count = value_number(map, (struct map_argument){FROM_BOX, map->box_count});
    const int64_t share = WORKSPACE_WORDS / interpreter.element_words / value_count;
    interpreter.block_length = MIN(MIN(count, BLOCK_MAX_LENGTH), share - share % BLOCK_LENGTH_UNIT);
    start_cursors(&interpreter, first);
    for (int i = 0; i < map->step_count; i++)
        spread_constants(&interpreter, &map->steps[i], buffers->numbers);

    const size_t size = dtype_size(map_result_dtype(map));
    for (int64_t done = 0; done < count; done += interpreter.block_length) {
        const int64_t length = MIN(count - done, interpreter.block_length);
        if (map->writes_view)
            cursor_write(&interpreter.output, output, run_block(&interpreter, length, NULL),
                         length);
        else
            run_block(&interpreter, length, (char *)output + (size_t)done * size);
        if (!poller_advance(poller, length * map->step_count))
            return false;
    }
    return true;
}

bool cpu_map(const struct map *map, const struct buffers *buffers, struct poller *poller) {
    return cpu_map_range(map, buffers, 0, shape_count(&map->shape), buffers->outputs[0], poller);
}
