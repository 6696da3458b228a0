/* There are three ways through a map:
 * - In packets of 16 bytes, if the large arrays are aligned for that. It takes the fewest
 *   instructions.
 * - By single elements, with neighbouring threads on neighbouring elements. A warp's loads are then
 *   as compact as they can be, wherever a slice starts and however long its rows are.
 * - By single elements in tiles. A transposed input can then pass through shared memory, and a
 *   stencil can share the loads of neighbouring rows. */
#include "cuda/jit/traversal.h"

#include <string.h>

#include "base/common.h"
#include "cuda/jit/interior.h"
#include "cuda/reduce/pass.h"

enum {
    BYTES_IN_FLIGHT = 32, /* what each thread must be loading at once to keep memory busy */
    MAX_UNROLLED = 192,   /* steps and loads in a thread's code, which all take time to compile */
    MAX_LOADED = 48,      /* registers that hold operands; with more, few threads would fit */
    MAX_SINGLE_ELEMENTS = 8, /* that a thread loads at once */
    STENCIL_TILE_COLUMNS = 128,
    SMALL_TILE_AREA = 1024,
    LARGE_TILE_AREA = 4096,
    /* What a tile's inputs may take for each position. With their padding, the smallest tiles then
     * fit in the 48 KiB of shared memory that any kernel may have. */
    MAX_TILED_BYTES = 32,
    NARROW_LIMIT = INT32_MAX - (1 << 16) /* the last block reaches a little past the end */
};

uintptr_t input_base(const struct map *map, const struct buffers *buffers, int index) {
    const struct map_input *input = &map->inputs[index];
    const int64_t origin = input_origin(map, index);
    if (input->kind == INPUT_POSITIONS)
        return (uintptr_t)(input->offset + origin);
    return (uintptr_t)buffers->inputs[index] + (uintptr_t)origin * dtype_size(input->dtype);
}

static bool offsets_are_narrow(const struct shape *shape, const int64_t *strides) {
    double span = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        span += (double)(shape->dims[axis] - 1) * (double)llabs(strides[axis]);
    /* A stencil's input is read as its anchor, up to a quarter of the rows further on. */
    return span + span / 4 < NARROW_LIMIT;
}

static bool is_narrow(const struct map *map) {
    for (int index = 0; index < map->input_count; index++)
        if (!offsets_are_narrow(&map->shape, map->inputs[index].strides))
            return false;
    return shape_count(&map->shape) < NARROW_LIMIT &&
           offsets_are_narrow(&map->shape, map->output_strides);
}

static bool boxes_hold_packets(const struct map *map, int packet_length) {
    const int last = map->shape.rank - 1;
    for (const struct map_box *box = map->boxes; box < map->boxes + map->box_count; box++)
        if ((map->shape.dims[last] | box->start[last] | box->length[last]) % packet_length != 0)
            return false;
    return true;
}

static int walk_of(const struct map *map, int index) {
    const size_t size = (size_t)map->shape.rank * sizeof(int64_t);
    int first = 0;
    while (memcmp(map->inputs[first].strides, map->inputs[index].strides, size) != 0)
        first++;
    return first;
}

static struct traversal in_packets(const struct map *map, const struct buffers *buffers,
                                   int packet_length) {
    struct traversal traversal = {is_narrow(map), packet_length, .packet_count = 1,
                                  .boxes_hold_packets = boxes_hold_packets(map, packet_length)};
    for (int index = 0; index < map->input_count; index++) {
        const struct map_input *input = &map->inputs[index];
        struct map_operand operand;
        operand_set_array(&operand, &map->shape, input->strides,
                          (const void *)input_base(map, buffers, index), dtype_size(input->dtype),
                          packet_length);
        if (packet_length == 1 || (input->is_boxed && !traversal.boxes_hold_packets))
            operand.access = ACCESS_SCATTERED;
        else if (operand.access == ACCESS_PACKED && input->kind != INPUT_ELEMENTS)
            operand.access = ACCESS_STRIDED;
        const bool is_dense = operand.step == 1 && operand.jump_count == 0;
        traversal.inputs[index] = (struct traversed_input){
            operand.access, is_dense ? DENSE_WALK : walk_of(map, index), .anchor = index};
    }
    return traversal;
}

struct traversal traversal_for_reduction(const struct map *map, const struct buffers *buffers) {
    return in_packets(map, buffers, RUN_LENGTH);
}

/* A broadcast input comes from a cache, and positions and addresses are not loaded at all. */
static bool is_small(const struct map *map, int index) {
    for (int axis = 0; axis < map->shape.rank; axis++)
        if (map->inputs[index].strides[axis] == 0)
            return true;
    return map->inputs[index].kind != INPUT_ELEMENTS;
}

static bool packets_suit(const struct map *map, const struct buffers *buffers,
                         const struct traversal *traversal) {
    for (int index = 0; index < map->input_count; index++)
        if (traversal->inputs[index].access != ACCESS_PACKED && !is_small(map, index))
            return false;
    struct map_operand output = {.access = ACCESS_PACKED};
    if (map->writes_view)
        operand_set_array(&output, &map->shape, map->output_strides, buffers->outputs[0],
                          dtype_size(map_result_dtype(map)), traversal->packet_length);
    return traversal->packet_length > 1 && traversal->boxes_hold_packets &&
           output.access == ACCESS_PACKED;
}

/* Whether a thread that goes down a column loads this input's elements for an earlier one. */
static bool shares_column(const struct map *map, const struct traversal *traversal, int index) {
    const struct traversed_input *ways = traversal->inputs;
    for (int other = 0; other < index; other++)
        if (is_in_interior(traversal, &map->inputs[other]) &&
            ways[other].anchor == ways[index].anchor && ways[other].columns == ways[index].columns)
            return true;
    return false;
}

/* How many packets a thread should load at once: a power of two, up to `most`. Unaligned inputs
 * with the same strides are likely to be shifted views of one array, which come from memory only
 * once. */
static int count_packets(const struct map *map, const struct traversal *traversal, int most,
                         bool in_interior) {
    const int packet_length = traversal->packet_length;
    size_t bytes = 0;
    int code = map->step_count + (in_interior ? 0 : 2 * map->box_count), registers = 0;
    for (int index = 0; index < map->input_count; index++) {
        const struct map_input *input = &map->inputs[index];
        if (in_interior && !is_in_interior(traversal, input)) {
            code--; /* the step that would choose it */
            continue;
        }
        if (in_interior && shares_column(map, traversal, index))
            continue;
        const size_t size = dtype_size(input->dtype) * (size_t)packet_length;
        registers += (int)(size + 3) / 4;
        code++;
        if (!is_small(map, index) && traversal->inputs[index].access != ACCESS_TILED &&
            (packet_length > 1 || walk_of(map, index) == index))
            bytes += size;
    }
    int count = 1;
    while (count < most && count * bytes < BYTES_IN_FLIGHT &&
           2 * count * code * packet_length <= MAX_UNROLLED && 2 * count * registers <= MAX_LOADED)
        count *= 2;
    return count;
}

/* The least power of two that covers `length`, between two others. */
static int side_for(int64_t length, int least, int most) {
    int side = least;
    while (side < most && side < length)
        side *= 2;
    return side;
}

static void transpose_in_tiles(struct traversal *traversal, const struct map *map) {
    size_t bytes = 0, padded_bytes = 0;
    for (int index = 0; index < map->input_count; index++) {
        const size_t size = dtype_size(map->inputs[index].dtype);
        if (!input_is_transposed(map, index, map->tile_axis) ||
            padded_bytes + MAX(size, 4) > MAX_TILED_BYTES)
            continue;
        traversal->inputs[index].access = ACCESS_TILED;
        bytes += size;
        padded_bytes += MAX(size, 4);
    }
    const int area = bytes <= 4   ? LARGE_TILE_AREA
                     : bytes <= 8 ? LARGE_TILE_AREA / 2
                                  : SMALL_TILE_AREA;
    const int64_t *dims = map->shape.dims;
    const int rows = side_for(dims[map->tile_axis], 4, area == LARGE_TILE_AREA ? 64 : 32);
    traversal->tile_axis = map->tile_axis;
    traversal->tile_rows = rows;
    traversal->tile_columns =
        side_for(dims[map->shape.rank - 1], SMALL_TILE_AREA / rows, area / rows);
}

static size_t widest_size(const struct map *map) {
    size_t widest = dtype_size(map_result_dtype(map));
    for (int index = 0; index < map->input_count; index++)
        widest = MAX(widest, dtype_size(map->inputs[index].dtype));
    return widest;
}

/* The widest type fills a packet's bytes. A small input may take twice as many. */
static int packet_length_of(const struct map *map) {
    size_t widest = dtype_size(map_result_dtype(map));
    for (int index = 0; index < map->input_count; index++) {
        const size_t size = dtype_size(map->inputs[index].dtype);
        widest = MAX(widest, is_small(map, index) && size == 8 ? 4 : size);
    }
    return MAP_PACKET_BYTES / (int)widest;
}

/* Only if most of the tiles would be full. */
static void tile_long_rows(struct traversal *traversal, const struct map *map) {
    const int last = map->shape.rank - 1, rows = widest_size(map) >= 8 ? 8 : 16;
    if (last == 0 || map->shape.dims[last - 1] < 4 * (int64_t)rows ||
        map->shape.dims[last] < 3 * (int64_t)STENCIL_TILE_COLUMNS)
        return;
    traversal->tile_axis = last - 1;
    traversal->tile_rows = rows;
    traversal->tile_columns = STENCIL_TILE_COLUMNS;
}

struct traversal traversal_for_map(const struct map *map, const struct buffers *buffers) {
    struct traversal traversal = in_packets(map, buffers, packet_length_of(map));
    if (!map->is_tiled && packets_suit(map, buffers, &traversal)) {
        traversal.packet_count = count_packets(map, &traversal, 2, false);
        return traversal;
    }

    traversal = in_packets(map, buffers, 1);
    if (map->is_tiled)
        transpose_in_tiles(&traversal, map);
    else
        tile_long_rows(&traversal, map);
    if (!traversal.tile_rows) {
        traversal.packet_count = count_packets(map, &traversal, MAX_SINGLE_ELEMENTS, false);
        return traversal;
    }

    for (int index = 0; index < map->input_count; index++)
        traversal.inputs[index].walk = walk_of(map, index); /* a tile has no positions in order */
    traversal_find_interior(&traversal, map);
    const int most =
        MIN(traversal.tile_rows * traversal.tile_columns / MAP_THREADS, MAX_SINGLE_ELEMENTS);
    traversal.packet_count = count_packets(map, &traversal, most, false);
    traversal.interior_packet_count = count_packets(map, &traversal, most, true);
    return traversal;
}
