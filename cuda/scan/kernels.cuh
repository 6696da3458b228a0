/* The three kernels of a scan (a prefix sum, or a running product, minimum or maximum).
 *
 * The plain way is for one thread to walk down each column, keeping a running total. scan_columns
 * does that, where columns are short and many, and scan_rows gives a few threads to each short row.
 * A long column or row would leave the GPU idle, and the usual cure, which adds up tiles in one
 * pass and scans them in another, reads the input twice. scan_tiles reads it once. Each block takes
 * a tile (see cuda/scan/layout.cuh), and:
 *
 *   1. copies it to shared memory, where each thread adds up its own rows;
 *   2. scans those totals across the block's lanes;
 *   3. learns the total of the tiles before it, by look-back (cuda/scan/look_back.cuh);
 *   4. has each thread walk its rows again, now from the total before them, and write results in
 *      place of the elements;
 *   5. copies the tile out. */
#pragma once

#include "cuda/scan/look_back.cuh"
#include "cuda/scan/team.cuh"
#include "cuda/scan/tile.cuh"

/* Returns the merged tails of the `reach` lanes before this one, by a Kogge-Stone scan within each
 * warp and then a loop over the earlier warps. A lane's tail is the state of its rows in its last
 * segment. `continues` says that no segment starts in this lane. */
template <typename State>
__device__ State scan_lanes(const scan_layout &layout, State tail, int reach, bool continues,
                            State (*warp_states)[WARP]) {
    using accumulator = accumulate<State>;
    const int thread = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int threads_back = reach << layout.column_shift, in_warp = min(thread, threads_back);
    for (int distance = layout.width(); distance < WARP; distance *= 2) {
        const State earlier = shuffle(tail, thread - distance);
        if (continues && distance <= in_warp)
            tail = accumulator::merge(earlier, tail);
    }
    if (thread >= WARP - layout.width())
        warp_states[warp][layout.column()] = tail;
    __syncthreads();

    State before = accumulator::empty();
    for (int earlier = 0; earlier < warp; earlier++) {
        const int writer = (earlier + 1) * WARP - layout.width() + layout.column();
        if ((int)threadIdx.x - writer <= threads_back)
            before = accumulator::merge(before, warp_states[earlier][layout.column()]);
    }
    const State previous = shuffle(tail, thread - layout.width());
    return layout.width() <= in_warp ? accumulator::merge(before, previous) : before;
}

/* Numbers the blocks in the order in which they really start, which blockIdx does not promise. */
__device__ inline unsigned take_ticket(const scan_layout &layout) {
    __shared__ unsigned ticket;
    if (layout.steps == 1)
        return blockIdx.x;
    if (threadIdx.x == 0)
        ticket = atomicAdd(layout.ticket, 1);
    __syncthreads();
    return ticket;
}

/* Tiles spend much of their time waiting, so registers are capped to fit as many as shared memory
 * can. Products need more registers than that leaves, and sm_75 holds only four blocks. */
template <typename State, typename Result>
constexpr int resident_tiles =
#if __CUDA_ARCH__ >= 800
    sizeof(State) <= 8 ? (sizeof(Result) == 8 ? 5 : 6) :
#endif
                       4;

template <typename State, typename Bits, typename Result>
__global__ __launch_bounds__(SCAN_THREADS, (resident_tiles<State, Result>)) void scan_tiles(
    const __grid_constant__ scan_layout layout) {
    using accumulator = accumulate<State>;
    using tile = scan_tile<State, Bits, Result>;
    constexpr int64_t depth = tile::depth;
    __shared__ alignas(16) Result slots[tile::size];
    __shared__ State warp_states[SCAN_WARPS][WARP];

    tile::prefetch(layout);
    const unsigned ticket = take_ticket(layout);
    const unsigned strip = ticket % layout.strips, step = ticket / layout.strips;
    const int64_t tile_rows = tile::depth << layout.lane_shift(), first_row = step * tile_rows;
    const int64_t first_column = (int64_t)strip << layout.column_shift;
    const tile own = {layout, slots, first_row * layout.inner + first_column,
                      (int)min(tile_rows, layout.rows - first_row),
                      (int)min((int64_t)layout.width(), layout.inner - first_column)};
    own.read();

    const int rows_above = layout.lane() * tile::depth;
    const int64_t position = (first_row + rows_above) % layout.length;
    const int restart = position == 0 ? 0 : (int)min(layout.length - position, depth);
    const int reach = ((int)min(position, (int64_t)rows_above) + tile::depth - 1) / tile::depth;
    const bool continues = restart == tile::depth;
    const State tail = own.template walk<false>(accumulator::empty(), restart);
    State before = scan_lanes(layout, tail, reach, continues, warp_states);

    if (layout.steps > 1) {
        const look_back<State> tree = {layout, strip, step, tile_rows, warp_states};
        tree.publish(continues ? accumulator::merge(before, tail) : tail);
        const State carry = tree.carry();
        if (position > rows_above)
            before = accumulator::merge(carry, before);
    }
    own.template walk<true>(before, restart);
    own.write();
}

/* One thread walks down each of the outer * inner columns. */
template <typename State, typename Bits, typename Result>
__global__
__launch_bounds__(SCAN_THREADS) void scan_columns(const __grid_constant__ scan_layout layout,
                                                  int64_t columns) {
    const int64_t column = (int64_t)blockIdx.x * SCAN_THREADS + threadIdx.x, inner = layout.inner;
    if (column >= columns)
        return;
    const Bits *input = static_cast<const Bits *>(layout.elements);
    Result *output = static_cast<Result *>(layout.results);
    int64_t position = column_origin(column, layout.length, inner);
    State state = accumulate<State>::empty();
#pragma unroll 1
    for (int left = (int)layout.length; left > 0;
         left -= SCAN_BATCH, position += SCAN_BATCH * inner) {
        Bits elements[SCAN_BATCH];
        Result results[SCAN_BATCH];
        for (int i = 0; i < SCAN_BATCH; i++)
            elements[i] = i < left ? input[position + i * inner] : 0;
        int no_restart = SCAN_BATCH;
        state = scan_batch<true>(layout, state, elements, results, no_restart, 0);
        for (int i = 0; i < SCAN_BATCH; i++)
            if (i < left)
                output[position + i * inner] = results[i];
    }
}

/* A slice's runs may not be aligned, as the results' always are. */
template <typename Bits>
__device__ __forceinline__ element_run<Bits> read_scanned_run(const Bits *address) {
    using run = element_run<Bits>;
    if ((uintptr_t)address % alignof(run) == 0)
        return *reinterpret_cast<const run *>(address);
    run one_by_one;
    for (int i = 0; i < RUN_LENGTH; i++)
        one_by_one.elements[i] = address[i];
    return one_by_one;
}

/* A team takes each row, and loads the runs of several rounds at once. Spare teams scan the last
 * row again, since the whole block must take part in each round. */
template <typename State, typename Bits, typename Result>
__global__
__launch_bounds__(REDUCE_THREADS) void scan_rows(const __grid_constant__ scan_layout layout,
                                                 int64_t row_count, int team_shift) {
    constexpr int rounds = ELEMENTS_PER_BATCH(sizeof(Bits)) / RUN_LENGTH;
    const int team = 1 << team_shift, length = (int)layout.length, span = RUN_LENGTH << team_shift;
    const int own_column = (threadIdx.x & (team - 1)) * RUN_LENGTH;
    const int64_t row = ((int64_t)blockIdx.x * REDUCE_THREADS + threadIdx.x) >> team_shift;
    const int64_t start = min(row, row_count - 1) * length;
    const Bits *input = static_cast<const Bits *>(layout.elements) + start;
    Result *output = static_cast<Result *>(layout.results) + start;
    team_scan<State> scan = {layout.spec, team, layout.exclusive};
#pragma unroll 1
    for (int first = 0; first < length; first += rounds * span) {
        element_run<Bits> runs[rounds];
#pragma unroll
        for (int i = 0; i < rounds; i++)
            runs[i] =
                read_scanned_run(input + min(first + i * span + own_column, length - RUN_LENGTH));
#pragma unroll
        for (int i = 0; i < rounds; i++) {
            if (first + i * span >= length)
                break;
            element_run<Result> results;
            scan.next(runs[i].elements, results.elements);
            if (const int column = first + i * span + own_column;
                column < length && row < row_count)
                *reinterpret_cast<element_run<Result> *>(output + column) = results;
        }
    }
}
