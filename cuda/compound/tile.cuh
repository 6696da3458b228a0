/* A thread's share of one array, in registers, and what held and streamed rows both do with it.
 * Only NVRTC compiles it. */
#pragma once

#include "cuda/compound/arguments.h"
#include "cuda/map/skeleton.cuh"
#include "cuda/reduce/kernels.cuh"

/* `Count` elements of each of `Rows` rows. A side of 1 broadcasts, as in NumPy, so a value that is
 * the same along a row, or in each row, is loaded and computed only once. */
template <typename T, int Rows, int Count>
struct tile {
    using element = T;
    static constexpr int rows = Rows, count = Count;
    T elements[Rows][Count];

    __device__ __forceinline__ T at(int row, int index) const {
        return elements[Rows == 1 ? 0 : row][Count == 1 ? 0 : index];
    }

    /* RUN_LENGTH elements, from `first` on. Past the end, it repeats the first. */
    __device__ __forceinline__ element_run<T> piece(int row, int first) const {
        element_run<T> run;
#pragma unroll
        for (int i = 0; i < RUN_LENGTH; i++)
            run.elements[i] = at(row, first + i < Count ? first + i : first);
        return run;
    }
};

template <int... Sides>
__device__ constexpr int broadcast_side() {
    int side = 1;
    ((side = Sides > side ? Sides : side), ...);
    return side;
}

/* The three forms of a formula that cuda/jit/formula.h describes, with its constants. */
#define FORMULA(name, first_constant)                                                              \
    [&](auto... a) { return name(arguments.constants + first_constant, a...); },                   \
        [&](auto... a) { return name<true>(arguments.constants + first_constant, a...); },         \
        [&](auto... a) { return call_##name(arguments.constants + first_constant, a...); }

/* Gives formula(fault, elements...) for each element. Some of a thread's elements may lie past the
 * row's end. Their operands are stand-ins, so their faults are not the data's and are dropped. */
template <bool HasQuickForm, typename Rows, typename Formula, typename Quick, typename Called,
          typename... Tiles>
__device__ __forceinline__ auto each(const Rows &rows, unsigned *fault, Formula formula,
                                     Quick quick, Called called, const Tiles &...tiles) {
    tile<decltype(formula(fault, tiles.at(0, 0)...)), broadcast_side<Tiles::rows...>(),
         broadcast_side<Tiles::count...>()>
        results;
    const auto compute = [&](auto form, int row, int first, const auto &...pieces) {
#pragma unroll
        for (int i = 0; i < RUN_LENGTH; i++) {
            if (first + i >= results.count)
                continue;
            unsigned found = FAULT_NONE;
            results.elements[row][first + i] = form(&found, pieces.elements[i]...);
            if (found != FAULT_NONE && rows.exists(first + i))
                *fault = found;
        }
    };
    const auto compute_piece = [&](int row, int first, const auto &...pieces) {
        if constexpr (HasQuickForm && decltype(results)::count >= RUN_LENGTH) {
            unsigned doubt = 0;
            compute([&](unsigned *, auto... elements) { return quick(&doubt, elements...); }, row,
                    first, pieces...);
            if (doubt != 0)
                compute(called, row, first, pieces...);
        } else {
            compute(formula, row, first, pieces...);
        }
    };
#pragma unroll
    for (int row = 0; row < results.rows; row++)
#pragma unroll
        for (int first = 0; first < results.count; first += RUN_LENGTH)
            compute_piece(row, first, tiles.piece(row, first)...);
    return results;
}

/* Where a row is. `Axes` says how many of the three axes the rows really have. */
template <int Axes>
struct row_position {
    long long sheet, line, place;

    /* A team's first row. If the bands do not come out even, the last overlaps the one before. Some
     * rows are then computed twice, which costs less than testing whether each one exists. */
    __device__ row_position(const row_space &space, long long team, int band_height) {
        const long long band = Axes > 1 ? team / space.by_width : 0;
        sheet = Axes > 2 ? band / space.by_bands : 0;
        line = (band - sheet * space.bands) * band_height;
        if (band_height > 1)
            line = min(line, space.height - band_height);
        place = team - band * space.width;
    }

    template <typename T>
    __device__ T *in(const row_operand &operand) const {
        return static_cast<T *>(operand.data) + (Axes > 2 ? sheet * operand.strides[0] : 0) +
               (Axes > 1 ? line * operand.strides[1] : 0) + place * operand.strides[2];
    }
};

template <walk Walk>
__device__ long long step_of(const row_operand &operand) {
    return Walk == WALK_STRIDED || Walk == WALK_STRIDED_PIECES ? operand.step : 1;
}

template <walk Walk>
constexpr bool is_packed = Walk == WALK_PACKED || Walk == WALK_PACKED_PIECES;

template <walk Walk>
constexpr bool has_jumps = Walk == WALK_PACKED_PIECES || Walk == WALK_STRIDED_PIECES;

/* How far an element is from the first of a row that has jumps. A held row's columns are ints. */
template <walk Walk, typename Column>
__device__ __forceinline__ long long offset_in_pieces(const row_space &space,
                                                      const row_operand &operand, Column column) {
    const long long piece = sizeof column == sizeof(int)
                                ? narrow_quotient((unsigned)column, space.by_piece_length)
                                : column / space.by_piece_length;
    return column * step_of<Walk>(operand) + piece * operand.jump;
}

/* What an input that gives a T holds in memory, and what it gives for one of those elements. */
template <typename T>
struct input_of {
    using element = const T;
    __device__ __forceinline__ static T at(const T *address) {
        return load_element(address);
    }
};

template <typename T>
struct input_of<address_of<T>> {
    using element = const T;
    __device__ __forceinline__ static const T *at(const T *address) {
        return address;
    }
};

template <typename T>
__device__ __forceinline__ void read_run(const T *address, T *elements) {
    packet<sizeof(T), RUN_LENGTH> run;
    run.load(address);
#pragma unroll
    for (int i = 0; i < RUN_LENGTH; i++)
        elements[i] = run.template get<T>(i);
}

template <typename T, typename Tile>
__device__ __forceinline__ void write_run(T *address, const Tile &tile, int row, int first) {
    packet_of<RUN_LENGTH, T>([&](int i) { return tile.at(row, first + i); }).store(address);
}

/* A pass whose spec the compiler knows, but for its numbers. It then keeps only the code for that
 * one type and reduction. */
__device__ __forceinline__ reduce_pass with_spec(reduce_pass pass, int element, int result,
                                                 int single, int size, int result_size,
                                                 int term_kind, int epilogue_kind) {
    pass.spec.encoding = (encoding)element;
    pass.spec.result_encoding = (encoding)result;
    pass.spec.single_encoding = (encoding)single;
    pass.spec.size = size;
    pass.spec.result_size = result_size;
    pass.spec.term = (term)term_kind;
    pass.spec.epilogue = (epilogue)epilogue_kind;
    return pass;
}

template <typename State, typename Bits, typename T>
__device__ __forceinline__ wide_value term_of(T element, const reduce_spec &spec) {
    const Bits bits[] = {reinterpreted<Bits>(element)};
    wide_value terms[1];
    to_terms<State>(terms, bits, spec);
    return terms[0];
}
