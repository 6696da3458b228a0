/* How a generated kernel finds and loads the operands of its map. Only NVRTC compiles it, after
 * cuda/jit/source.c has defined
 *
 *     index_type     int, or long long for a map that needs it
 *     RANK, INPUT_COUNT, BOX_COUNT, CONSTANT_COUNT, WRITES_VIEW    as in struct map
 *     BOXES_HOLD_PACKETS, HAS_INTERIOR, INTERIOR_BOXES             as in struct traversal
 *     INPUTS(X)      X(index, type, access, walk, box or -1, anchor, rows, columns, whether it is
 *                    of positions) for each input
 *     TILED_INPUTS(X)    the same for those with ACCESS_TILED
 *     BOXES(X)       X(index) for each box
 *     result         the type of the last step
 *     formula, call_formula, HAS_QUICK_FORM    as cuda/jit/formula.h says
 *
 * The code below works out coordinates and offsets afresh for each input. Once it is inlined, the
 * compiler sees that those are the same, and keeps one copy. */
#pragma once

constexpr int LAST_AXIS = RANK - 1;

struct fused_array {
    unsigned long long base; /* what offsets are added to */
    long long corner;        /* the offset of a boxed input's first element */
    long long strides[RANK];
};

/* cuda/jit/source.c writes these in the same order. C++ has no empty arrays, so each has a spare.
 */
struct fused_arguments {
    unsigned *fault;
    long long count;
    fused_axis axes[RANK];
    fused_array output, inputs[INPUT_COUNT + 1];
    fused_range boxes[(BOX_COUNT + HAS_INTERIOR) * RANK + 1]; /* the interior is last */
    fused_constant constants[CONSTANT_COUNT + 1];
};

struct point {
    index_type position, at[RANK];
};

__device__ __forceinline__ point point_at(const fused_arguments &arguments, index_type position) {
    point found = {position, {}};
#pragma unroll
    for (int axis = LAST_AXIS; axis > 0; axis--) {
        const fused_axis &along = arguments.axes[axis];
        const index_type rest = sizeof position == 4
                                    ? (index_type)narrow_quotient(position, along.by_count)
                                    : (index_type)(position / along.by_count);
        found.at[axis] = position - rest * (index_type)along.count;
        position = rest;
    }
    found.at[0] = position;
    return found;
}

__device__ __forceinline__ index_type offset_in(const fused_array &array, const point &where) {
    index_type offset = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        offset += where.at[axis] * (index_type)array.strides[axis];
    return offset;
}

/* For a point that is known to be in the interior, the answer is a constant. The compiler then
 * drops the loads and the steps of all other boxes. */
template <int Box, bool InInterior>
__device__ __forceinline__ bool is_inside(const fused_arguments &arguments, const point &where) {
    bool inside = true;
    if constexpr (Box >= 0 && InInterior) {
        inside = INTERIOR_BOXES >> Box & 1;
    } else if constexpr (Box >= 0) {
#pragma unroll
        for (int axis = 0; axis < RANK; axis++) {
            /* As an unsigned number, a place before the start is far past the end. */
            const fused_range &range = arguments.boxes[Box * RANK + axis];
            const index_type from_start = where.at[axis] - (index_type)range.start;
            inside &= sizeof from_start == 4
                          ? (unsigned)from_start < (unsigned)range.length
                          : (unsigned long long)from_start < (unsigned long long)range.length;
        }
    }
    return inside;
}

template <bool InInterior, int Index, typename T, auto Access, int Walk, int Box, int Anchor,
          int Rows, int Columns, bool IsPositions>
struct fused_input {
    const fused_arguments &arguments;

    __device__ __forceinline__ index_type offset(const point &where) const {
        if constexpr (Walk < 0)
            return where.position;
        else
            return offset_in(arguments.inputs[Walk], where);
    }

    __device__ __forceinline__ const T *address(index_type offset) const {
        return reinterpret_cast<const T *>(arguments.inputs[Index].base) + offset;
    }

    /* A plain load, since the compiler would not merge those through the read-only cache. */
    __device__ __forceinline__ T neighbour(point where) const {
        where.at[LAST_AXIS - 1] += Rows;
        return (reinterpret_cast<const T *>(arguments.inputs[Anchor].base) +
                offset(where))[Columns];
    }

    /* Outside its box, an input gives its first element. That is quicker than a branch. The
     * read-only cache is not for memory that the kernel also writes. */
    __device__ __forceinline__ T element(const point &where) const {
        if constexpr (InInterior && Access == ACCESS_SCATTERED && !IsPositions && !is_address<T>)
            if (is_inside<Box, true>(arguments, where))
                return neighbour(where);
        const fused_array &array = arguments.inputs[Index];
        const index_type in_box = offset(where), corner = (index_type)array.corner;
        const index_type at = is_inside<Box, InInterior>(arguments, where) ? in_box : corner;
        if constexpr (IsPositions)
            return (T)(array.base + at);
        else if constexpr (is_address<T>)
            return reinterpret_cast<T>(array.base) + at;
        else
            return WRITES_VIEW ? *address(at) : load_element(address(at));
    }

    /* Only the first `existing` elements are read. The last of them is repeated to fill the packet,
     * because made-up values could report a fault that the data does not have. */
    template <int Length>
    __device__ __forceinline__ packet<sizeof(T), Length> load(const point &first,
                                                              int existing) const {
        if (Length == 1 || Access == ACCESS_REPEATED) {
            const T only = element(first);
            return packet_of<Length, T>([&](int) { return only; });
        }
        if (existing < Length)
            return packet_of<Length, T>([&](int i) {
                return element(point_at(arguments, first.position + min(i, existing - 1)));
            });
        if constexpr (Access == ACCESS_PACKED) {
            packet<sizeof(T), Length> elements = {};
            if (is_inside<Box, InInterior>(arguments, first))
                elements.template load<!WRITES_VIEW>(address(offset(first)));
            return elements;
        }
        return packet_of<Length, T>([&](int i) {
            point next = first;
            next.position += i;
            next.at[LAST_AXIS] += i; /* which may pass the end of the row, if it is evenly spaced */
            return element(Access == ACCESS_STRIDED ? next : point_at(arguments, next.position));
        });
    }
};

/* A packet of each input. */
template <int Length, bool InInterior = false>
struct fused_operands {
#define X(index, type, ...) packet<sizeof(type), Length> input##index;
    INPUTS(X)
#undef X

    __device__ __forceinline__ void load(const fused_arguments &arguments, const point &first,
                                         int existing) {
#define X(index, type, access, ...)                                                                \
    if constexpr (access != ACCESS_TILED) {                                                        \
        const fused_input<InInterior, index, type, access, __VA_ARGS__> input = {arguments};       \
        input##index = input.template load<Length>(first, existing);                               \
    }
        INPUTS(X)
#undef X
    }

    __device__ __forceinline__ auto compute(const fused_arguments &arguments, const point &first,
                                            unsigned *fault) const {
#define ELEMENT(index, type, ...) , input##index.template get<type>(i)
#define INSIDE(index) , is_inside<index, InInterior>(arguments, point_of(i))
#define OPERANDS INPUTS(ELEMENT) BOXES(INSIDE)
        [[maybe_unused]] const auto point_of = [&](int i) {
            return i == 0 || BOXES_HOLD_PACKETS ? first : point_at(arguments, first.position + i);
        };
        const fused_constant *constants = arguments.constants;
        if constexpr (HAS_QUICK_FORM && Length > 1) {
            result results[Length];
            compute_quickly(
                results,
                [&](int i, unsigned *doubt) { return formula<true>(constants, doubt OPERANDS); },
                [&](int i, unsigned *found) { return call_formula(constants, found OPERANDS); },
                fault);
            return packet_of<Length, result>([&](int i) { return results[i]; });
        } else {
            return packet_of<Length, result>(
                [&](int i) { return formula(constants, fault OPERANDS); });
        }
#undef OPERANDS
#undef ELEMENT
#undef INSIDE
    }
};
