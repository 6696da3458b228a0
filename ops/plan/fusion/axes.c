#include "ops/plan/fusion/axes.h"

#include <string.h>

/* Below these sizes, tiles would be mostly empty, or would not be worth a kernel of their own. */
enum {
    TILED_MIN_COLUMNS = 32,
    TILED_MIN_MATRIX = 1024,
    TILED_MIN_ELEMENTS = 1 << 16
};

/* Whether `axis` can become the inner part of the axis `outer`. */
static bool can_join(const struct map *map, const struct box *boxes, int outer, int axis) {
    const int64_t length = map->shape.dims[axis];
    for (const struct map_input *input = map->inputs; input < map->inputs + map->input_count;
         input++)
        if (input->strides[outer] != input->strides[axis] * length)
            return false;
    for (const struct box *box = boxes; box < boxes + map->box_count; box++)
        if (box->length[axis] != length)
            return false;
    return map->output_strides[outer] == map->output_strides[axis] * length;
}

/* Moves `axis` to the place `to`. If it `joins` the axis that is there, it is the inner part. */
static void move_axis(struct map_buffer *buffer, struct box *boxes, int axis, int to, bool joins) {
    struct map *map = &buffer->map;
    const int64_t length = map->shape.dims[axis];
    map->shape.dims[to] = joins ? map->shape.dims[to] * length : length;
    map->output_strides[to] = map->output_strides[axis];
    for (int index = 0; index < map->input_count; index++)
        buffer->inputs[index].strides[to] = map->inputs[index].strides[axis];
    for (struct box *box = boxes; box < boxes + map->box_count; box++) {
        box->start[to] = joins ? box->start[to] * length : box->start[axis];
        box->length[to] = joins ? box->length[to] * length : box->length[axis];
    }
}

bool map_merge_axes(struct map_buffer *buffer, struct box *boxes) {
    struct map *map = &buffer->map;
    int rank = 0;
    for (int axis = 0; axis < map->shape.rank; axis++) {
        if (map->shape.dims[axis] == 1)
            continue;
        const bool joins = rank > 0 && can_join(map, boxes, rank - 1, axis);
        rank += !joins;
        move_axis(buffer, boxes, axis, rank - 1, joins);
    }
    map->shape.rank = rank;
    if (rank == 0) { /* one element, so there is no box */
        map->shape = (struct shape){1, {1}};
        map->output_strides[0] = map->writes_view;
        for (int index = 0; index < map->input_count; index++)
            buffer->inputs[index].strides[0] = 1;
    }
    if ((map->input_count + 2 * map->box_count) * rank > MAP_MAX_STRIDES_AND_BOUNDS ||
        (map->box_count > 0 && rank > BOX_MAX_RANK))
        return false;
    for (int index = 0; index < map->box_count; index++) {
        memcpy(buffer->boxes[index].start, boxes[index].start, sizeof map->boxes->start);
        memcpy(buffer->boxes[index].length, boxes[index].length, sizeof map->boxes->length);
    }
    return true;
}

/* A backend has a kernel of its own for a transposing copy. */
static bool is_plain_copy(const struct map *map) {
    return map_is_plain(map) && map->step_count == 1 && map->steps[0].function == FUNCTION_COPY;
}

void map_choose_tiles(struct map *map) {
    const int last = map->shape.rank - 1;
    const int64_t columns = map->shape.dims[last];
    if (columns < TILED_MIN_COLUMNS || shape_count(&map->shape) < TILED_MIN_ELEMENTS ||
        is_plain_copy(map))
        return;
    for (int index = 0; index < map->input_count; index++) {
        for (int axis = 0; axis < last; axis++) {
            if (input_is_transposed(map, index, axis) &&
                map->shape.dims[axis] * columns >= TILED_MIN_MATRIX) {
                map->is_tiled = true;
                map->tile_axis = axis;
                return;
            }
        }
    }
}
