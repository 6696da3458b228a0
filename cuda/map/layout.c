/* Works out, on the host, how a kernel finds the elements of a map's inputs. */
#include "cuda/map/layout.h"

#include <assert.h>

#include "base/common.h"

static_assert(OPERAND_MAX_JUMPS == MAX_RANK - 1, "every axis but the first may end in a jump");

int64_t operand_set_walk(struct map_operand *operand, const struct shape *shape,
                         const int64_t *strides) {
    int64_t period = 1, first_period = 0;
    operand->step = strides[shape->rank - 1];
    operand->jump_count = 0;
    for (int axis = shape->rank - 1; axis > 0; axis--) {
        const int64_t distance = strides[axis - 1] - shape->dims[axis] * strides[axis];
        period *= shape->dims[axis];
        if (distance == 0)
            continue;
        operand->jumps[operand->jump_count].period = divisor_of(period);
        operand->jumps[operand->jump_count].distance = (uint64_t)distance;
        if (operand->jump_count++ == 0)
            first_period = period;
    }
    return first_period;
}

static bool packets_are_aligned(const struct map_operand *operand, size_t element_size,
                                size_t packet_length) {
    uint64_t offsets = (uintptr_t)operand->data;
    for (int i = 0; i < operand->jump_count; i++)
        offsets |= operand->jumps[i].distance * element_size;
    return offsets % MIN(element_size * packet_length, MAP_PACKET_BYTES) == 0;
}

void operand_set_array(struct map_operand *operand, const struct shape *shape,
                       const int64_t *strides, const void *data, size_t element_size,
                       int packet_length) {
    const int64_t run_length = operand_set_walk(operand, shape, strides);
    operand->data = data;
    if (run_length % packet_length != 0)
        operand->access = ACCESS_SCATTERED;
    else if (operand->step == 0)
        operand->access = ACCESS_REPEATED;
    else if (operand->step == 1 && packets_are_aligned(operand, element_size, packet_length))
        operand->access = ACCESS_PACKED;
    else
        operand->access = ACCESS_STRIDED;
}

void operand_set_input(struct map_operand *operand, const struct map *map,
                       const struct buffers *buffers, int input, int packet_length) {
    operand_set_array(operand, &map->shape, map->inputs[input].strides, buffers->inputs[input],
                      dtype_size(map->inputs[input].dtype), packet_length);
}

struct map_output map_output_of(const struct map *map, const struct buffers *buffers) {
    return (struct map_output){buffers->outputs[0], shape_count(&map->shape), buffers->fault};
}

unsigned blocks_for(int64_t count, int64_t per_block) {
    return (unsigned)MIN(divide_up(count, per_block), INT32_MAX);
}
