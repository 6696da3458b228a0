/* The bodies of generated map kernels. cuda/jit/traversal.c chooses one, and its parameters.
 *
 * A thread loads the operands of several packets before it computes any, which keeps enough bytes
 * in flight to fill the memory bus. */
#pragma once

#include "cuda/jit/operands.cuh"

/* Each block takes consecutive positions. */
template <int Length, int PacketCount>
__device__ __forceinline__ void map_in_order(const fused_arguments &arguments) {
    constexpr int spacing = MAP_THREADS * Length, per_block = spacing * PacketCount;
    const index_type first = (index_type)blockIdx.x * per_block + (int)threadIdx.x * Length;
    const int existing = (int)min((index_type)arguments.count - first, (index_type)per_block);
    const auto results = reinterpret_cast<result *>(arguments.output.base);
    unsigned fault = FAULT_NONE;
    fused_operands<Length> operands[PacketCount];
#pragma unroll
    for (int i = 0; i < per_block; i += spacing)
        if (i < existing)
            operands[i / spacing].load(arguments, point_at(arguments, first + i), existing - i);
#pragma unroll
    for (int i = 0; i < per_block; i += spacing) {
        if (i >= existing)
            break;
        const point where = point_at(arguments, first + i);
        const index_type offset = WRITES_VIEW ? offset_in(arguments.output, where) : where.position;
        operands[i / spacing]
            .compute(arguments, where, &fault)
            .store_up_to(results + offset, existing - i);
    }
    if (fault != FAULT_NONE)
        *arguments.fault = fault;
}

/* A block's part of the map: some rows along `Axis`, and some columns along the last axis. */
template <int Axis, int Rows, int Columns>
struct tile {
    static constexpr int per_thread = Rows * Columns / MAP_THREADS;
    point corner;
    int height, width;

    __device__ __forceinline__ explicit tile(const fused_arguments &arguments)
        : corner(point_at(arguments, blockIdx.x)) {
        corner.at[Axis] *= Rows;
        corner.at[LAST_AXIS] *= Columns;
        height =
            (int)min((index_type)arguments.axes[Axis].length - corner.at[Axis], (index_type)Rows);
        width = (int)min((index_type)arguments.axes[LAST_AXIS].length - corner.at[LAST_AXIS],
                         (index_type)Columns);
    }

    struct cell {
        int row, column;
    };

    /* A thread's i-th cell, if the block goes through lines of `Length` cells in order. Written as
     * the thread's first cell plus a constant, it costs next to nothing. */
    template <int Length>
    __device__ __forceinline__ static cell in_lines(int i) {
        return {(int)threadIdx.x / Length + i * MAP_THREADS / Length,
                (int)threadIdx.x % Length + i * MAP_THREADS % Length};
    }

    __device__ __forceinline__ static cell across(int i) {
        return in_lines<Columns>(i);
    }

    __device__ __forceinline__ static cell down(int i) {
        const cell transposed = in_lines<Rows>(i);
        return {transposed.column, transposed.row};
    }

    __device__ __forceinline__ bool has(cell at) const {
        return at.row < height && at.column < width;
    }

    __device__ __forceinline__ point point_of(cell at) const {
        point where = corner;
        where.at[Axis] += at.row;
        where.at[LAST_AXIS] += at.column;
        return where;
    }

    template <typename T>
    using shared_copy = T[Columns][Rows + TILE_PADDING(sizeof(T))];

    /* Reads a transposed input down the columns, which is the way that it lies in memory. */
    template <typename T, typename Input>
    __device__ __forceinline__ void share(const Input &input, shared_copy<T> &copy) const {
        T held[per_thread];
#pragma unroll
        for (int i = 0; i < per_thread; i++)
            held[i] = has(down(i)) ? input.element(point_of(down(i))) : T{};
#pragma unroll
        for (int i = 0; i < per_thread; i++)
            copy[down(i).column][down(i).row] = held[i];
    }
};

/* Each block takes a tile. A thread loads `Batch` of its elements at a time. */
template <int Axis, int Rows, int Columns, int Batch>
__device__ __forceinline__ void map_in_tiles(const fused_arguments &arguments) {
    using Tile = tile<Axis, Rows, Columns>;
    const Tile here(arguments);
#define SHARE(index, type, ...)                                                                    \
    __shared__ typename Tile::template shared_copy<type> copy##index;                              \
    here.template share<type>(INPUT(index, type, __VA_ARGS__), copy##index);
    TILED_INPUTS(SHARE)
#undef SHARE
#define COUNT(...) +1
    if constexpr (0 TILED_INPUTS(COUNT) > 0)
        __syncthreads();
#undef COUNT

    const auto results = reinterpret_cast<result *>(arguments.output.base);
    unsigned fault = FAULT_NONE;
#pragma unroll 1
    for (int first = 0; first < Tile::per_thread; first += Batch) {
        fused_operands<1> operands[Batch];
#pragma unroll
        for (int i = 0; i < Batch; i++)
            if (const auto at = Tile::across(first + i); here.has(at))
                operands[i].load(arguments, here.point_of(at), 1);
#pragma unroll
        for (int i = 0; i < Batch; i++) {
            const auto at = Tile::across(first + i);
            if (!here.has(at))
                continue;
#define TAKE(index, ...) operands[i].input##index.set(0, copy##index[at.column][at.row]);
            TILED_INPUTS(TAKE)
#undef TAKE
            const point where = here.point_of(at);
            operands[i]
                .compute(arguments, where, &fault)
                .store(results + offset_in(arguments.output, where));
        }
    }
    if (fault != FAULT_NONE)
        *arguments.fault = fault;
}
