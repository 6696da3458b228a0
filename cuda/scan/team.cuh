/* A scan of one row by a team of neighbouring threads, which divide the row as they would for a
 * reduction (cuda/reduce/kernels.cuh). A compound's kernel and scan_rows both use it, so they give
 * the same bits. NVRTC compiles it too.
 *
 * The team goes along the row in rounds. In each, every thread has a run of elements, and the runs
 * lie side by side in order of rank. A thread adds up its run, learns the total of all that lies
 * before it, and goes through the run again from there. */
#pragma once

#include "cuda/reduce/accumulator.cuh"

template <typename State>
struct team_scan {
    using accumulator = accumulate<State>;
    const reduce_spec &spec;
    const int team; /* a power of two */
    const bool exclusive;
    State carry = accumulator::empty(); /* of the earlier rounds */

    /* One round. The whole block must call it. Elements past a row's end may be anything. */
    template <typename Bits, typename Result>
    __device__ __forceinline__ void next(const Bits (&elements)[RUN_LENGTH],
                                         Result (&results)[RUN_LENGTH]) {
        wide_value values[RUN_LENGTH];
        to_terms<State>(values, elements, spec);
        State total = accumulator::empty();
#pragma unroll
        for (int i = 0; i < RUN_LENGTH; i++)
            total = accumulator::add(total, values[i], 0);

        State state = total_before(total), states[RUN_LENGTH];
#pragma unroll
        for (int i = 0; i < RUN_LENGTH; i++) {
            const State with_element = accumulator::add(state, values[i], 0);
            states[i] = exclusive ? state : with_element;
            state = with_element;
        }
        accumulator::finish(values, states, spec);
        to_results<State>(results, values, spec);
    }

    /* A Kogge-Stone scan of the threads' totals within each warp. It also advances the carry. */
    __device__ __forceinline__ State total_before(State total) {
        const int width = team < WARP ? team : WARP, lane = threadIdx.x & (width - 1);
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) {
            if (distance >= width)
                break;
            const State earlier = shuffle(total, threadIdx.x - distance);
            if (lane >= distance)
                total = accumulator::merge(earlier, total);
        }
        const State previous = shuffle(total, threadIdx.x - 1);
        const State before_warp = team > WARP ? pass_warps(total) : pass_lanes(total);
        return lane == 0 ? before_warp : accumulator::merge(before_warp, previous);
    }

    /* These two add the round to the carry, and return what lies before this warp's part of it. */
    __device__ __forceinline__ State pass_lanes(State scanned) {
        const State before = carry;
        carry = accumulator::merge(carry, shuffle(scanned, threadIdx.x | (team - 1)));
        return before;
    }

    __device__ __forceinline__ State pass_warps(State scanned) {
        __shared__ State totals[REDUCE_THREADS / WARP];
        const int warp = threadIdx.x / WARP, warps = team / WARP, first = warp & -warps;
        __syncthreads(); /* the round before has been read */
        if (threadIdx.x % WARP == WARP - 1)
            totals[warp] = scanned;
        __syncthreads();
        State before = carry;
        for (int other = first; other < first + warps; other++) {
            if (other == warp)
                before = carry;
            carry = accumulator::merge(carry, totals[other]);
        }
        return before;
    }
};
