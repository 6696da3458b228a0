/* The rows of a compound, when they are short enough to be held in registers. Each input is then
 * read once, however many reductions come between it and the outputs. Only NVRTC compiles it.
 *
 * A team of threads shares a row. They divide it, and add it up, exactly as the kernels of
 * cuda/reduce/kernels.cuh do, so the bits are the same. A very short row has a team of one, and
 * that thread takes several rows to have enough loads in flight. */
#pragma once

#include "cuda/compound/tile.cuh"
#include "cuda/scan/team.cuh"

/* A thread has `Count` elements of each of `Rows` rows, in runs of `Run`. If `Ragged`, its last run
 * may lie past the row's end, and the last block may have teams to spare. These work on other
 * elements again, and ignore the results. */
template <bool Serial, bool Ragged, int Team, int Rows, int Count, int Run, int Axes>
struct held_rows {
    static constexpr int last_run = Count - Run, teams_in_block = REDUCE_THREADS / Team;
    static constexpr bool is_folded = Axes == 1 && Rows > 1;
    const row_space &space;
    const long long team;
    const int rank;
    const bool has_rows, has_last_run;
    const row_position<Axes> position;

    __device__ held_rows(const row_space &rows)
        : space(rows), team(first_team(rows) + threadIdx.x / Team), rank(threadIdx.x % Team),
          has_rows(is_folded || team < rows.teams),
          has_last_run(!Ragged || column(last_run) < rows.length),
          position(rows, has_rows ? team : 0, is_folded ? 1 : Rows) {
    }

    /* If all the rows are in one line, each block folds a piece of it into a band as wide as
     * itself. As with other bands, the last may overlap the one before. */
    __device__ static long long first_team(const row_space &rows) {
        constexpr long long piece = teams_in_block * (is_folded ? Rows : 1);
        return is_folded ? min(blockIdx.x * piece, rows.width - piece) : blockIdx.x * piece;
    }

    /* How far apart a thread's rows are. */
    __device__ static long long line_stride(const row_operand &operand) {
        return is_folded ? teams_in_block * operand.strides[2] : operand.strides[1];
    }

    __device__ int column(int index) const {
        return (index / Run * Team + rank) * Run + index % Run;
    }

    __device__ bool exists(int index) const {
        return index < last_run || has_last_run;
    }

    /* Where a thread's element is, or its row's first if it does not exist. Written as the thread's
     * own first element plus a constant, it costs next to nothing. */
    template <walk Walk, typename T>
    __device__ __forceinline__ T *address_in(T *row, const row_operand &operand, int index) const {
        if constexpr (Walk == WALK_REPEATED)
            return row;
        if constexpr (has_jumps<Walk>)
            return row + offset_in_pieces<Walk>(space, operand, exists(index) ? column(index) : 0);
        T *own = row + rank * Run * step_of<Walk>(operand);
        const int distance = index / Run * Team * Run + index % Run;
        return exists(index) ? own + distance * step_of<Walk>(operand) : row;
    }

    template <typename T, walk Walk, bool DiffersByLine>
    __device__ __forceinline__ auto load(const row_operand &input) const {
        tile<T, DiffersByLine ? Rows : 1, Walk == WALK_REPEATED ? 1 : Count> loaded;
        const auto first = position.template in<typename input_of<T>::element>(input);
#pragma unroll
        for (int row = 0; row < loaded.rows; row++) {
            const auto start = first + row * line_stride(input);
#pragma unroll
            for (int i = 0; i < loaded.count; i += is_packed<Walk> ? Run : 1) {
                const auto address = address_in<Walk>(start, input, i);
                if constexpr (is_packed<Walk>)
                    read_run(address, &loaded.elements[row][i]);
                else
                    loaded.elements[row][i] = input_of<T>::at(address);
            }
        }
        return loaded;
    }

    /* An input that all rows share, such as a layer's weights, stays in the cache. So it acts as a
     * tile, but takes no registers: each element is loaded when it is needed. */
    template <typename T, walk Walk>
    struct shared_row {
        static constexpr int rows = 1, count = Count;
        const held_rows &holder;
        const row_operand &input;

        __device__ __forceinline__ auto address(int index) const {
            const auto row = static_cast<typename input_of<T>::element *>(input.data);
            return holder.template address_in<Walk>(row, input, index < Count ? index : 0);
        }

        __device__ __forceinline__ T at(int, int index) const {
            return input_of<T>::at(address(index));
        }

        __device__ __forceinline__ element_run<T> piece(int, int first) const {
            element_run<T> run;
            if constexpr (is_packed<Walk>) {
                read_run(address(first), run.elements);
            } else {
#pragma unroll
                for (int i = 0; i < RUN_LENGTH; i++)
                    run.elements[i] = at(0, first + i);
            }
            return run;
        }
    };

    template <typename T, walk Walk>
    __device__ shared_row<T, Walk> view(const row_operand &input) const {
        return {*this, input};
    }

    template <walk Walk, typename Tile>
    __device__ __forceinline__ void store(const row_operand &output, const Tile &results) const {
        using T = typename Tile::element;
#pragma unroll
        for (int row = 0; row < Rows; row++) {
            T *start = position.template in<T>(output) + row * line_stride(output);
            if constexpr (Walk == WALK_STAGED)
                store_staged(static_cast<T *>(output.data), results, row);
            else if (has_rows)
                store_row<Walk>(start, output, results, row);
        }
    }

    /* A reduction has two halves. This gives the state of the thread's own elements. */
    template <typename State, typename Bits, typename Tile>
    __device__ __forceinline__ auto add(const reduce_pass &pass, const Tile &elements) const {
        tile<State, Tile::rows, 1> states;
#pragma unroll
        for (int row = 0; row < Tile::rows; row++)
            states.elements[row][0] = add_row<State, Bits>(pass.spec, elements, row);
        return states;
    }

    /* Every thread of a team gets its row's result. The whole block must call it. */
    template <typename Result, typename Bits, typename Tile>
    __device__ __forceinline__ auto finish(const reduce_pass &pass, const Tile &states) const {
        tile<Result, Tile::rows, 1> results;
#pragma unroll
        for (int row = 0; row < Tile::rows; row++)
            results.elements[row][0] =
                reinterpreted<Result>(finish_row<Bits>(pass.spec, states.at(row, 0)));
        return results;
    }

    /* An inclusive scan of each row. The whole block must call it. */
    template <typename State, typename Bits, typename Result, typename ResultBits, typename Tile>
    __device__ __forceinline__ auto scan(const reduce_pass &pass, const Tile &elements) const {
        static_assert(Run == RUN_LENGTH);
        tile<Result, Tile::rows, Count> results;
#pragma unroll
        for (int row = 0; row < Tile::rows; row++) {
            team_scan<State> team_of_row = {pass.spec, Team, false};
#pragma unroll
            for (int first = 0; first < Count; first += Run) {
                Bits run[Run];
                ResultBits scanned[Run];
#pragma unroll
                for (int i = 0; i < Run; i++)
                    run[i] = reinterpreted<Bits>(elements.at(row, first + i));
                team_of_row.next(run, scanned);
#pragma unroll
                for (int i = 0; i < Run; i++)
                    results.elements[row][first + i] = reinterpreted<Result>(scanned[i]);
            }
        }
        return results;
    }

  private:
    template <walk Walk, typename T, typename Tile>
    __device__ __forceinline__ void store_row(T *start, const row_operand &output,
                                              const Tile &results, int row) const {
        if constexpr (Walk == WALK_REPEATED) {
            if (rank == 0)
                *start = results.at(row, 0);
        } else {
#pragma unroll
            for (int i = 0; i < Count; i += Walk == WALK_PACKED ? Run : 1) {
                if (!exists(i))
                    continue;
                if constexpr (Walk == WALK_PACKED)
                    write_run(address_in<Walk>(start, output, i), results, row, i);
                else
                    *address_in<Walk>(start, output, i) = results.at(row, i);
            }
        }
    }

    /* One buffer serves the outputs of all types. */
    __device__ static void *warp_buffer() {
        __shared__ unsigned long long buffers[REDUCE_THREADS / WARP][WARP * Count];
        return buffers[threadIdx.x / WARP];
    }

    /* A small team's stores would each fill a part of a sector. But the rows of a warp are adjacent
     * in the output, so it can gather them and store them in order. */
    template <typename T, typename Tile>
    __device__ __forceinline__ void store_staged(T *output, const Tile &results, int row) const {
        T *buffer = static_cast<T *>(warp_buffer());
        const int lane = threadIdx.x % WARP, length = space.length;
#pragma unroll
        for (int i = 0; i < Count; i++)
            if (exists(i))
                buffer[lane / Team * length + column(i)] = results.at(row, i);
        __syncwarp();
        const long long warp_row = team + row * teams_in_block - lane / Team;
        const long long count =
            (is_folded ? WARP / Team : min(space.teams - warp_row, (long long)WARP / Team)) *
            length;
#pragma unroll
        for (int i = 0; i < Count; i++)
            if (const int at = i * WARP + lane; at < count)
                output[warp_row * length + at] = buffer[at];
        __syncwarp();
    }

    template <typename State, typename Bits, typename Tile>
    __device__ __forceinline__ State add_row(const reduce_spec &spec, const Tile &elements,
                                             int row) const {
        constexpr int batch = Serial ? Count : ELEMENTS_PER_BATCH(sizeof(Bits));
        State state = accumulate<State>::empty();
#pragma unroll
        for (int first = 0; first < Count; first += batch) {
            State chain = accumulate<State>::empty();
#pragma unroll
            for (int i = first; i < first + batch; i++)
                if (i < Count && exists(i))
                    chain = accumulate<State>::add(
                        chain, term_of<State, Bits>(elements.at(row, i), spec), column(i));
            if (exists(first))
                state = Serial ? chain : accumulate<State>::merge(state, chain);
        }
        return state;
    }

    /* Merges the states that lie `Spacing` apart in a team, as the upper levels of its tree do. */
    template <int Spacing, typename State>
    __device__ __forceinline__ static State merge_spaced(const State *states) {
        if constexpr (Spacing == Team)
            return *states;
        else
            return accumulate<State>::merge(merge_spaced<2 * Spacing>(states),
                                            merge_spaced<2 * Spacing>(states + Spacing));
    }

    /* The lower levels of the tree. Only a team's first thread ends with the right result. */
    template <typename Bits, typename State>
    __device__ __forceinline__ static Bits finish_in_warp(const reduce_spec &spec, State state) {
#pragma unroll
        for (int half = (Team < WARP ? Team : WARP) / 2; half > 0; half /= 2)
            state = accumulate<State>::merge(state, shuffle(state, threadIdx.x + half));
        const State states[] = {state};
        wide_value values[1];
        Bits results[1];
        accumulate<State>::finish(values, states, spec);
        to_results<State>(results, values, spec);
        return results[0];
    }

    template <typename Bits, typename State>
    __device__ __forceinline__ Bits finish_row(const reduce_spec &spec, State state) const {
        if constexpr (Team == 1) {
            return finish_in_warp<Bits>(spec, state);
        } else if constexpr (Team <= WARP) {
            return (Bits)__shfl_sync(~0U, finish_in_warp<Bits>(spec, state) + 0U, 0, Team);
        } else {
            __shared__ State states[REDUCE_THREADS];
            __shared__ Bits results[teams_in_block];
            states[threadIdx.x] = state;
            __syncthreads();
            if (rank < WARP) {
                const Bits result =
                    finish_in_warp<Bits>(spec, merge_spaced<WARP>(states + threadIdx.x));
                if (rank == 0)
                    results[threadIdx.x / Team] = result;
            }
            __syncthreads();
            return results[threadIdx.x / Team];
        }
    }
};
