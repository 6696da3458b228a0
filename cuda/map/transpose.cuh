/* Copies whose input is dense along one axis and whose result is dense along another.
 *
 * Either the loads or the stores of a plain copy would use a few bytes of each sector that they
 * touch. Here a block loads a tile along the first axis into shared memory, and stores it along
 * the second. The remaining axes make a batch of such matrices. */
#pragma once

#include <cstdlib>

#include "cuda/common/dispatch.cuh"
#include "cuda/map/layout.h"
#include "cuda/map/skeleton.cuh"

constexpr int TRANSPOSE_THREADS = 256;
constexpr int TRANSPOSE_MIN_SIDE = 16; /* below it, tiles would be mostly empty */

/* The side of a tile. For complex128, one of 64 would not fit in shared memory. */
__host__ __device__ constexpr int transpose_tile_side(size_t element_size) {
    return element_size <= 8 ? 64 : 32;
}

/* Rows and columns are the result's. */
struct transposition {
    int64_t rows, columns;
    int64_t input_row_stride, input_column_stride, output_row_stride;
    int64_t tiles, tiles_across, tiles_down;
    divisor by_tiles_across, by_tiles_down;
    map_operand input_batch, output_batch; /* where each matrix starts */
};

template <typename T>
__global__ void __launch_bounds__(TRANSPOSE_THREADS)
    transpose_kernel(const __grid_constant__ transposition work, const T *__restrict__ input,
                     T *__restrict__ output) {
    constexpr int side = transpose_tile_side(sizeof(T));
    constexpr int lines_at_once = TRANSPOSE_THREADS / side;
    __shared__ T tile[side][side + TILE_PADDING(sizeof(T))];
    const int along = threadIdx.x % side, first_line = threadIdx.x / side;

    for (long long index = blockIdx.x; index < work.tiles; index += gridDim.x) {
        const long long band = index / work.by_tiles_across, matrix = band / work.by_tiles_down;
        const int64_t left = (index - band * work.tiles_across) * side;
        const int64_t top = (band - matrix * work.tiles_down) * side;
        const int height = min(work.rows - top, int64_t{side});
        const int width = min(work.columns - left, int64_t{side});

        const T *from = input + offset_of(work.input_batch, work.input_batch.jump_count, matrix) +
                        (top + along) * work.input_row_stride + left * work.input_column_stride;
        T held[side / lines_at_once];
#pragma unroll
        for (int i = 0, line = first_line; i < side / lines_at_once; i++, line += lines_at_once)
            held[i] = along < height && line < width ? from[line * work.input_column_stride] : T{};
#pragma unroll
        for (int i = 0; i < side / lines_at_once; i++)
            tile[first_line + i * lines_at_once][along] = held[i];
        __syncthreads();

        T *to = output + offset_of(work.output_batch, work.output_batch.jump_count, matrix) +
                top * work.output_row_stride + left + along;
#pragma unroll
        for (int i = 0; i < side; i += lines_at_once)
            if (const int line = first_line + i; along < width && line < height)
                to[line * work.output_row_stride] = tile[along][line];
        __syncthreads();
    }
}

/* The axis along which the input of a transposing copy is dense, or -1 for any other map. */
inline int transposed_axis(const struct map *map) {
    const map_step &step = map->steps[0];
    if (step.function != FUNCTION_COPY || step.arguments[0].source != map_argument::FROM_INPUT)
        return -1;
    const int64_t *strides = map->inputs[step.arguments[0].index].strides;
    const int last = map->shape.rank - 1;
    if (std::abs(strides[last]) <= 1 || map->shape.dims[last] < TRANSPOSE_MIN_SIDE)
        return -1;
    for (int axis = 0; axis < last; axis++)
        if (std::abs(strides[axis]) == 1 && map->shape.dims[axis] >= TRANSPOSE_MIN_SIDE)
            return axis;
    return -1;
}

inline transposition transposition_of(const struct shape &shape, const int64_t *strides, int axis,
                                      int side) {
    const int last = shape.rank - 1;
    int64_t output_strides[MAX_RANK];
    output_strides[last] = 1;
    for (int i = last; i > 0; i--)
        output_strides[i - 1] = output_strides[i] * shape.dims[i];
    struct shape batch = shape;
    batch.rank = last;
    batch.dims[axis] = 1;

    transposition work = {};
    work.rows = shape.dims[axis];
    work.columns = shape.dims[last];
    work.input_row_stride = strides[axis];
    work.input_column_stride = strides[last];
    work.output_row_stride = output_strides[axis];
    work.tiles_across = divide_up(work.columns, side);
    work.tiles_down = divide_up(work.rows, side);
    work.tiles = shape_count(&batch) * work.tiles_down * work.tiles_across;
    work.by_tiles_across = divisor_of(work.tiles_across);
    work.by_tiles_down = divisor_of(work.tiles_down);
    operand_set_walk(&work.input_batch, &batch, strides);
    operand_set_walk(&work.output_batch, &batch, output_strides);
    return work;
}

inline bool launch_transpose(gpu_stream *stream, const struct map *map, int axis,
                             const struct buffers *buffers, struct error *error) {
    const int input = map->steps[0].arguments[0].index;
    const auto launch = [&](auto bits) {
        using T = decltype(bits);
        const transposition work = transposition_of(map->shape, map->inputs[input].strides, axis,
                                                    transpose_tile_side(sizeof(T)));
        transpose_kernel<<<blocks_for(work.tiles, 1), TRANSPOSE_THREADS, 0, stream->handle>>>(
            work, static_cast<const T *>(buffers->inputs[input]),
            static_cast<T *>(buffers->outputs[0]));
    };
    if (map->inputs[input].dtype == DTYPE_COMPLEX128)
        launch(uint4{});
    else
        with_bits_of(map->inputs[input].dtype, launch);
    return launched("transpose", error);
}
