/* How a generated kernel finds and loads the operands of its map. Only NVRTC compiles it, after
 * cuda/jit/source.c has defined
 *
 *     index_type     int, or long long for a map that needs it
 *     RANK, INPUT_COUNT, BOX_COUNT, CONSTANT_COUNT, WRITES_VIEW    as in struct map
 *     BOXES_HOLD_PACKETS                                           as in struct traversal
 *     INPUTS(X)      X(index, type, access, walk, box) for each input; box is -1 if it has none
 *     TILED_INPUTS(X)    the same for those with ACCESS_TILED
 *     BOXES(X)       X(index) for each box
 *     result         the type of the last step
 *     formula        the steps, as cuda/jit/formula.h says
 *
 * The code below works out coordinates and offsets afresh for each input. Once it is inlined, the
 * compiler sees that those are the same, and keeps one copy. */
#pragma once

constexpr int LAST_AXIS = RANK - 1;

struct fused_array {
    unsigned long long base; /* what offsets are added to */
    long long strides[RANK];
};

/* cuda/jit/source.c writes these in the same order. C++ has no empty arrays, so each has a spare.
 */
struct fused_arguments {
    unsigned *fault;
    long long count;
    fused_axis axes[RANK];
    fused_array output, inputs[INPUT_COUNT + 1];
    fused_range boxes[BOX_COUNT * RANK + 1];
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

template <int Box>
__device__ __forceinline__ bool is_inside(const fused_arguments &arguments, const point &where) {
    bool inside = true;
    if constexpr (Box >= 0) {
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

template <int Index, typename T, enum access Access, int Walk, int Box>
struct fused_input {
    const fused_arguments &arguments;

        __device__ __forceinline__ index_type offset(const point &where)
            const {if constexpr (Walk < 0) return where.position;
                   else return offset_in(arguments.inputs[Walk], where);
}

__device__ __forceinline__ const T *address(const point &where) const {
    return reinterpret_cast<const T *>(arguments.inputs[Index].base) + offset(where);
}

/* The read-only cache is not for memory that the kernel also writes. */
__device__ __forceinline__ T element(const point &where) const {
    if constexpr (Access == ACCESS_POSITIONS)
        return (T)(arguments.inputs[Index].base + offset(where));
    else if (!is_inside<Box>(arguments, where))
        return T{};
    else
        return WRITES_VIEW ? *address(where) : load_element(address(where));
}

/* Only the first `existing` elements are read. The last of them is repeated to fill the packet,
 * because made-up values could report a fault that the data does not have. */
template <int Length>
__device__ __forceinline__ packet<sizeof(T), Length> load(const point &first, int existing) const {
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
        if (is_inside<Box>(arguments, first))
            elements.template load<!WRITES_VIEW>(address(first));
        return elements;
    }
    return packet_of<Length, T>([&](int i) {
        point next = first;
        next.position += i;
        next.at[LAST_AXIS] += i; /* which may pass the end of the row, if it is evenly spaced */
        return element(Access == ACCESS_STRIDED ? next : point_at(arguments, next.position));
    });
}
}
;

#define INPUT(index, type, access, walk, box)                                                      \
    fused_input<index, type, access, walk, box> {                                                  \
        arguments                                                                                  \
    }

/* A packet of each input. */
template <int Length>
struct fused_operands {
#define X(index, type, ...) packet<sizeof(type), Length> input##index;
    INPUTS(X)
#undef X

    __device__ __forceinline__ void load(const fused_arguments &arguments, const point &first,
                                         int existing) {
#define X(index, type, access, ...)                                                                \
    if constexpr (access != ACCESS_TILED)                                                          \
        input##index =                                                                             \
            INPUT(index, type, access, __VA_ARGS__).template load<Length>(first, existing);
        INPUTS(X)
#undef X
    }

    __device__ __forceinline__ auto compute(const fused_arguments &arguments, const point &first,
                                            unsigned *fault) const {
#define ELEMENT(index, type, ...) , input##index.template get<type>(i)
#define INSIDE(index) , is_inside<index>(arguments, where)
        return packet_of<Length, result>([&](int i) {
            [[maybe_unused]] const point where =
                i == 0 || BOXES_HOLD_PACKETS ? first : point_at(arguments, first.position + i);
            return formula(arguments.constants, fault INPUTS(ELEMENT) BOXES(INSIDE));
        });
#undef ELEMENT
#undef INSIDE
    }
};
