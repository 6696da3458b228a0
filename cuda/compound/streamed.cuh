/* The rows of a compound, when they are too long to hold. The kernel is then the first pass of each
 * of its reductions at once, and goes through the rows a batch at a time, as reduce_teams does in
 * cuda/reduce/kernels.cuh. Only NVRTC compiles it. */
#pragma once

#include "cuda/compound/tile.cuh"

template <int Batch, int Run, int Axes>
struct streamed_rows {
    const row_space &space;
    const team_member member;
    const row_position<Axes> position;
    const int team_shift;
    long long first_column; /* of the batch in hand */
    int left;               /* elements, from that batch on */

    /* All the passes divide the work in the same way, so any of them will do. */
    __device__ streamed_rows(const row_space &rows, const reduce_pass &pass)
        : space(rows), member(pass, Batch), position(rows, member.output, 1),
          team_shift(pass.team_shift) {
        const int skipped = member.rank * Run;
        first_column = member.first_row + skipped;
        left = skipped < member.rows ? elements_within(pass, member.rows - skipped) : 0;
    }

    __device__ void advance() {
        left -= Batch;
        first_column += Batch << team_shift;
    }

    __device__ bool exists(int index) const {
        return index < left;
    }

    /* How far an element is from the first of its batch. */
    __device__ int distance(int index) const {
        return (index / Run * Run << team_shift) + index % Run;
    }

    /* In both of these, the batch's first elements stand in for any that are missing. */
    template <typename T, walk Walk>
    __device__ __forceinline__ auto load_from_pieces(const row_operand &input) const {
        tile<T, 1, Batch> loaded;
        const auto start = position.template in<typename input_of<T>::element>(input);
#pragma unroll
        for (int i = 0; i < Batch; i += is_packed<Walk> ? Run : 1) {
            const long long column = first_column + (i < left ? distance(i) : 0);
            const auto address = start + offset_in_pieces<Walk>(space, input, column);
            if constexpr (is_packed<Walk>)
                read_run(address, &loaded.elements[0][i]);
            else
                loaded.elements[0][i] = input_of<T>::at(address);
        }
        return loaded;
    }

    template <typename T, walk Walk>
    __device__ __forceinline__ auto load_evenly_spaced(const row_operand &input) const {
        tile<T, 1, Walk == WALK_REPEATED ? 1 : Batch> loaded;
        const long long step = Walk == WALK_REPEATED ? 0 : step_of<Walk>(input);
        const auto start =
            position.template in<typename input_of<T>::element>(input) + first_column * step;
        if (left < Batch) {
#pragma unroll
            for (int i = 0; i < loaded.count; i++)
                loaded.elements[0][i] =
                    input_of<T>::at(start + (i < left ? distance(i) : 0) * step);
        } else if constexpr (Walk == WALK_PACKED) {
#pragma unroll
            for (int i = 0; i < Batch; i += Run)
                read_run(start + distance(i), &loaded.elements[0][i]);
        } else {
#pragma unroll
            for (int i = 0; i < loaded.count; i++)
                loaded.elements[0][i] =
                    input_of<T>::at(start + i / Run * (Run * step << team_shift) + i % Run * step);
        }
        return loaded;
    }

    template <typename T, walk Walk, bool>
    __device__ __forceinline__ auto load(const row_operand &input) const {
        if constexpr (has_jumps<Walk>)
            return load_from_pieces<T, Walk>(input);
        else
            return load_evenly_spaced<T, Walk>(input);
    }

    template <walk Walk, typename Tile>
    __device__ __forceinline__ void store(const row_operand &output, const Tile &results) const {
        const long long step = step_of<Walk>(output);
        auto *start = position.template in<typename Tile::element>(output) + first_column * step;
        if (Walk == WALK_PACKED && left >= Batch) {
#pragma unroll
            for (int i = 0; i < Batch; i += RUN_LENGTH)
                write_run(start + distance(i), results, 0, i);
        } else {
#pragma unroll
            for (int i = 0; i < Batch; i++)
                if (i < left)
                    start[distance(i) * step] = results.at(0, i);
        }
    }

    template <typename Bits, typename State, typename Tile>
    __device__ __forceinline__ void add(State &state, const reduce_pass &pass,
                                        const Tile &elements) const {
        const auto chain_of = [&](int count) {
            State chain = accumulate<State>::empty();
#pragma unroll
            for (int i = 0; i < Batch; i++)
                if (i < count)
                    chain = accumulate<State>::add(
                        chain, term_of<State, Bits>(elements.at(0, i), pass.spec),
                        first_column + distance(i));
            return chain;
        };
        state = accumulate<State>::merge(state, left >= Batch ? chain_of(Batch) : chain_of(left));
    }

    /* The whole block must call it. */
    template <typename State>
    __device__ __forceinline__ void finish(const reduce_pass &pass, State state) const {
        merge_team_and_write(pass, member, state);
        __syncthreads(); /* the next reduction may use the same shared memory */
    }
};
