/* From a map's shape and strides to its kernel's arguments and grid. */
#pragma once

#include "cuda/kernels.h"
#include "cuda/map/arguments.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sets the step and the jumps. Returns the shortest period, or 0 if there is no jump. */
int64_t operand_set_walk(struct map_operand *operand, const struct shape *shape,
                         const int64_t *strides);

/* Describes an array that will be read or written in packets of `packet_length`. */
void operand_set_array(struct map_operand *operand, const struct shape *shape,
                       const int64_t *strides, const void *data, size_t element_size,
                       int packet_length);

/* The same for an input of a plain map. */
void operand_set_input(struct map_operand *operand, const struct map *map,
                       const struct buffers *buffers, int input, int packet_length);

struct map_output map_output_of(const struct map *map, const struct buffers *buffers);

/* Enough blocks to take `per_block` items each, up to the grid's limit. */
unsigned blocks_for(int64_t count, int64_t per_block);

#ifdef __cplusplus
}
#endif
