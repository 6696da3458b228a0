#include "cuda/jit/interior.h"

#include <assert.h>
#include <string.h>

#include "base/common.h"

enum {
    MAX_SHIFT = 8 /* in rows or columns, between inputs that count as neighbours */
};

static_assert(MAP_MAX_BOXES <= 32, "interior_boxes has a bit for each");

static int64_t volume_of(const struct map_box *box, int rank) {
    int64_t volume = 1;
    for (int axis = 0; axis < rank; axis++)
        volume *= box->length[axis];
    return volume;
}

static struct map_box clipped(struct map_box box, int axis, int64_t start, int64_t end) {
    end = MIN(end, box.start[axis] + box.length[axis]);
    box.start[axis] = MAX(start, box.start[axis]);
    box.length[axis] = MAX(end - box.start[axis], 0);
    return box;
}

/* The largest part of a box that lies to one side of another. */
static struct map_box beside(struct map_box box, const struct map_box *other, int rank) {
    struct map_box best = {0};
    for (int axis = 0; axis < rank; axis++) {
        const int64_t start = other->start[axis], end = start + other->length[axis];
        const struct map_box sides[] = {clipped(box, axis, 0, start),
                                        clipped(box, axis, end, INT64_MAX)};
        for (size_t side = 0; side < COUNT_OF(sides); side++)
            if (volume_of(&sides[side], rank) > volume_of(&best, rank))
                best = sides[side];
    }
    return best;
}

/* The interior is inside each box that has most of the map, and beside each of the others. */
static void find_bounds(struct traversal *traversal, const struct map *map) {
    const int rank = map->shape.rank;
    const int64_t half = shape_count(&map->shape) / 2;
    struct map_box interior = {0};
    unsigned inside = 0;
    memcpy(interior.length, map->shape.dims, sizeof interior.length);
    for (int index = 0; index < map->box_count; index++) {
        const struct map_box *box = &map->boxes[index];
        if (volume_of(box, rank) <= half) {
            interior = beside(interior, box, rank);
            continue;
        }
        inside |= 1U << index;
        for (int axis = 0; axis < rank; axis++)
            interior =
                clipped(interior, axis, box->start[axis], box->start[axis] + box->length[axis]);
    }
    if (volume_of(&interior, rank) <= half)
        return;
    traversal->has_interior = true;
    traversal->interior = interior;
    traversal->interior_boxes = inside;
}

/* Describes an input as an anchor's neighbour, if it is one. */
static bool find_shift(struct traversal *traversal, const struct map *map, int index, int anchor) {
    struct traversed_input *way = &traversal->inputs[index];
    const struct map_input *input = &map->inputs[index], *other = &map->inputs[anchor];
    const int last = map->shape.rank - 1;
    if (input->array == 0 || input->array != other->array || input->kind != INPUT_ELEMENTS ||
        other->kind != INPUT_ELEMENTS || way->walk != traversal->inputs[anchor].walk ||
        input->strides[last] != 1)
        return false;
    const int64_t distance =
        input->offset + input_origin(map, index) - other->offset - input_origin(map, anchor);
    for (int rows = -MAX_SHIFT; rows <= MAX_SHIFT; rows++) {
        const int64_t columns = distance - rows * input->strides[last - 1];
        if (llabs(columns) <= MAX_SHIFT && (rows == 0 || input->strides[last - 1] != 0)) {
            way->anchor = anchor, way->rows = rows, way->columns = (int)columns;
            return true;
        }
    }
    return false;
}

/* Returns whether any input is another's neighbour. */
static bool find_shifts(struct traversal *traversal, const struct map *map) {
    bool found = false;
    for (int index = 0; index < map->input_count; index++) {
        const struct traversed_input *way = &traversal->inputs[index];
        for (int anchor = 0; anchor < index && way->anchor == index; anchor++)
            if (traversal->inputs[anchor].anchor == anchor &&
                is_in_interior(traversal, &map->inputs[anchor]) &&
                is_in_interior(traversal, &map->inputs[index]))
                found |= find_shift(traversal, map, index, anchor);
    }
    return found;
}

void traversal_find_interior(struct traversal *traversal, const struct map *map) {
    if (map->box_count > 0)
        find_bounds(traversal, map);
    if (!map->is_tiled && map->shape.rank <= BOX_MAX_RANK && find_shifts(traversal, map) &&
        map->box_count == 0)
        find_bounds(traversal, map); /* which is all of the map */
}
