/* The bodies of generated map kernels. cuda/jit/traversal.c chooses one, and its parameters.
 *
 * A thread loads the operands of several packets before it computes any, which keeps enough bytes
 * in flight to fill the memory bus. If single loads were under a condition, the compiler would move
 * each down to its use, and the thread would wait for them one by one. So a thread that is past the
 * end takes the last element again, and writes the same result there. */
#pragma once

#include "cuda/jit/operands.cuh"

/* A view may be updated in place, and that must not be done twice. */
constexpr bool MAY_REPEAT_ELEMENTS = !WRITES_VIEW;

__device__ __forceinline__ result *result_at(const fused_arguments &arguments, index_type offset) {
    return reinterpret_cast<result *>(arguments.output.base) + offset;
}

__device__ __forceinline__ void report(const fused_arguments &arguments, unsigned fault) {
    if (fault != FAULT_NONE)
        *arguments.fault = fault;
}

/* Each block takes consecutive positions. */
template <int Length, int PacketCount>
__device__ __forceinline__ void map_in_order(const fused_arguments &arguments) {
    constexpr int spacing = MAP_THREADS * Length, per_block = spacing * PacketCount;
    const index_type count = (index_type)arguments.count;
    const index_type first = (index_type)blockIdx.x * per_block + (int)threadIdx.x * Length;
    const int existing = (int)min(count - first, (index_type)per_block);
    const auto point_of = [&](int i) {
        return point_at(arguments, Length == 1 ? min(first + i, count - 1) : first + i);
    };
    if (existing <= 0)
        return;
    fused_operands<Length> operands[PacketCount];
#pragma unroll
    for (int i = 0; i < per_block; i += spacing)
        if (Length == 1 || i < existing)
            operands[i / spacing].load(arguments, point_of(i), existing - i);

    unsigned fault = FAULT_NONE;
#pragma unroll
    for (int i = 0; i < per_block; i += spacing) {
        if (i >= existing && !(Length == 1 && MAY_REPEAT_ELEMENTS))
            break;
        const point where = point_of(i);
        const index_type offset = WRITES_VIEW ? offset_in(arguments.output, where) : where.position;
        operands[i / spacing]
            .compute(arguments, where, &fault)
            .store_up_to(result_at(arguments, offset), Length == 1 ? 1 : existing - i);
    }
    report(arguments, fault);
}

struct cell {
    int row, column;
};

/* A thread's i-th cell, if the block goes in order through rows of `Length` cells. Written as the
 * thread's first cell plus a constant, it costs next to nothing. */
template <int Length>
__device__ __forceinline__ cell cell_in_rows(unsigned i) {
    return {(int)(threadIdx.x / Length + i * MAP_THREADS / Length),
            (int)(threadIdx.x % Length + i * MAP_THREADS % Length)};
}

/* A block's part of the map: some rows along `Axis`, and some columns along the last axis. */
template <int Axis, int Rows, int Columns>
struct tile {
    static constexpr int per_thread = Rows * Columns / MAP_THREADS;
    const fused_arguments &arguments;
    point corner;
    cell last;

    __device__ __forceinline__ explicit tile(const fused_arguments &kernel_arguments)
        : arguments(kernel_arguments), corner(point_at(arguments, blockIdx.x)) {
        corner.at[Axis] *= Rows;
        corner.at[LAST_AXIS] *= Columns;
        last = {length_along(Axis, Rows) - 1, length_along(LAST_AXIS, Columns) - 1};
    }

    __device__ __forceinline__ int length_along(int axis, index_type side) const {
        return (int)min((index_type)arguments.axes[axis].length - corner.at[axis], side);
    }

    __device__ __forceinline__ point point_of(cell at) const {
        point where = corner;
        where.at[Axis] += at.row;
        where.at[LAST_AXIS] += at.column;
        return where;
    }

    /* A thread's i-th cell. If it can, a thread goes down one column, since the inputs of a stencil
     * are then mostly elements that it has loaded already. */
    __device__ __forceinline__ static cell own_cell(int i) {
        if constexpr (Columns <= MAP_THREADS)
            return {(int)(threadIdx.x / Columns) * per_thread + i, (int)(threadIdx.x % Columns)};
        else
            return cell_in_rows<Columns>(i);
    }

    /* The nearest cell that is in the map. */
    __device__ __forceinline__ cell clamped(cell at) const {
        return {min(at.row, last.row), min(at.column, last.column)};
    }

    __device__ __forceinline__ bool is_in_interior() const {
        return is_inside<BOX_COUNT, false>(arguments, corner) &&
               is_inside<BOX_COUNT, false>(arguments, point_of({Rows - 1, Columns - 1}));
    }

    /* Its copies of the transposed inputs, each a column at a time. */
    struct shared_inputs {
#define X(index, type, ...) type input##index[Columns][Rows + TILE_PADDING(sizeof(type))];
        TILED_INPUTS(X)
#undef X
    };

    /* Reads a transposed input down the columns, which is the way that it lies in memory. */
    template <typename Input, typename T, int PaddedRows>
    __device__ __forceinline__ void share(Input input, T (&copy)[Columns][PaddedRows]) const {
        T held[per_thread];
#pragma unroll
        for (int i = 0; i < per_thread; i++) {
            const cell turned = cell_in_rows<Rows>(i);
            held[i] = input.element(point_of(clamped({turned.column, turned.row})));
        }
#pragma unroll
        for (int i = 0; i < per_thread; i++) {
            const cell turned = cell_in_rows<Rows>(i);
            copy[turned.row][turned.column] = held[i];
        }
    }

    template <int Batch, bool InInterior>
    __device__ __forceinline__ void compute(const shared_inputs &shared, unsigned *fault) const {
#pragma unroll 1
        for (int first = 0; first < per_thread; first += Batch) {
            fused_operands<1, InInterior> operands[Batch];
            point points[Batch];
#pragma unroll
            for (int i = 0; i < Batch; i++) {
                const cell at = own_cell(first + i);
                points[i] = point_of(InInterior ? at : clamped(at));
                operands[i].load(arguments, points[i], 1);
            }
#pragma unroll
            for (int i = 0; i < Batch; i++) {
                const cell at = own_cell(first + i);
                if (!InInterior && !MAY_REPEAT_ELEMENTS &&
                    (at.row > last.row || at.column > last.column))
                    continue;
#define X(index, ...) operands[i].input##index.set(0, shared.input##index[at.column][at.row]);
                TILED_INPUTS(X)
#undef X
                operands[i]
                    .compute(arguments, points[i], fault)
                    .store(result_at(arguments, offset_in(arguments.output, points[i])));
            }
        }
    }
};

/* Each block takes a tile. A thread loads `Batch` of its elements at a time, or `InteriorBatch`. */
template <int Axis, int Rows, int Columns, int Batch, int InteriorBatch>
__device__ __forceinline__ void map_in_tiles(const fused_arguments &arguments) {
    const tile<Axis, Rows, Columns> here(arguments);
    __shared__ typename tile<Axis, Rows, Columns>::shared_inputs shared;
#define X(index, ...)                                                                              \
    here.share(fused_input<false, index, __VA_ARGS__>{arguments}, shared.input##index);
    TILED_INPUTS(X)
#undef X
    if constexpr (sizeof shared > 1) /* an empty struct takes a byte */
        __syncthreads();

    unsigned fault = FAULT_NONE;
    if constexpr (HAS_INTERIOR) {
        if (here.is_in_interior()) {
            here.template compute<InteriorBatch, true>(shared, &fault);
            return report(arguments, fault);
        }
    }
    here.template compute<Batch, false>(shared, &fault);
    report(arguments, fault);
}
