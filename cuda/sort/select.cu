/* Top-k for long rows. The plain way is to sort each row and keep the first k. This reads the data
 * only once, and takes the same time whatever the values are, which a radix select or a heap does
 * not.
 *
 * A row is cut into groups of consecutive elements, and a group is ranked by its best element. The
 * row's top k lie in the top k groups, ties included, because an element of any other group has at
 * least k ahead of it. So the steps are:
 *
 *   1. Find the best element of each group.
 *   2. Take the top k of those, which names the winning groups.
 *   3. Copy out the winning groups, in the row's order so that the result is stable.
 *   4. Take the top k of these candidates.
 *
 * With groups of sqrt(length / k) elements, steps 2 and 4 each have about sqrt(length * k)
 * elements. They go back to cuda_sort, which may choose this method again. */
#include <algorithm>

#include "cuda/sort/sort.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int PIECE = 4; /* elements in one load */
constexpr int PIECES_PER_LANE = 4;
constexpr int MAX_GROUP_BITS = 12; /* keeps blocks short */

struct grouping {
    struct key_format format;
    int64_t rows, length, keep;
    int64_t groups; /* in a row; the last may be short */
    int group_bits; /* the log of a group's size */
    int lane_bits;  /* the log of how many lanes read one */
};

template <typename Bits>
struct alignas(PIECE * sizeof(Bits)) piece {
    Bits values[PIECE];
};

/* The least key in one lane's part of a group. */
template <typename Bits>
__device__ Bits least_key(struct key_format format, const Bits *group, int count, int lane,
                          int lanes) {
    Bits least = LAST_KEY<Bits>;
    if (count % PIECE || reinterpret_cast<uintptr_t>(group) % sizeof(piece<Bits>)) {
#pragma unroll 8
        for (int i = lane; i < count; i += lanes)
            least = MIN(least, key_of(format, group[i]));
        return least;
    }
    const auto *pieces = reinterpret_cast<const piece<Bits> *>(group);
    for (int first = lane; first < count / PIECE; first += PIECES_PER_LANE * lanes) {
        piece<Bits> loaded[PIECES_PER_LANE];
#pragma unroll
        for (int i = 0; i < PIECES_PER_LANE; i++) /* a piece read twice does no harm */
            loaded[i] = pieces[min(first + i * lanes, count / PIECE - 1)];
#pragma unroll
        for (int i = 0; i < PIECES_PER_LANE * PIECE; i++)
            least = MIN(least, key_of(format, loaded[i / PIECE].values[i % PIECE]));
    }
    return least;
}

template <typename Bits>
__global__ void find_best_of_groups(grouping cut, const Bits *input, Bits *best) {
    const int lanes = 1 << cut.lane_bits, lane = threadIdx.x & (lanes - 1);
    const int64_t group = thread_in_grid() >> cut.lane_bits;
    const int64_t row = group / cut.groups, start = (group - row * cut.groups) << cut.group_bits;
    const int count = row < cut.rows ? MIN(1 << cut.group_bits, cut.length - start) : 0;
    const Bits *first = input + row * cut.length + start;
    const Bits least = min_across_lanes(least_key(cut.format, first, count, lane, lanes), lanes);
    if (count && lane == 0)
        best[group] = value_of(cut.format, least);
}

/* Where a row's candidate lies in the row. */
__device__ int64_t position_of(const grouping &cut, const int64_t *winners, int64_t candidate) {
    const int64_t in_group = candidate & ((1 << cut.group_bits) - 1);
    return (winners[candidate >> cut.group_bits] << cut.group_bits) + in_group;
}

/* A short last group is padded with the worst value. The padding is never chosen, because at least
 * k real elements come before it. */
template <typename Bits>
__global__ void gather_candidates(grouping cut, const Bits *input, const int64_t *winners,
                                  piece<Bits> *candidates) {
    const int64_t first = thread_in_grid() * PIECE, row = (first >> cut.group_bits) / cut.keep;
    if (row >= cut.rows)
        return;
    const int64_t start = position_of(cut, winners, first);
    piece<Bits> copy;
#pragma unroll
    for (int i = 0; i < PIECE; i++)
        copy.values[i] = start + i < cut.length ? input[row * cut.length + start + i]
                                                : value_of(cut.format, LAST_KEY<Bits>);
    candidates[thread_in_grid()] = copy;
}

/* Turns indices among the candidates into indices in the row. */
__global__ void trace_indices(grouping cut, const int64_t *winners, int64_t *indices) {
    const int64_t i = thread_in_grid(), row = i / cut.keep;
    if (row < cut.rows)
        indices[i] = position_of(cut, winners + row * cut.keep, indices[i]);
}

grouping grouping_of(const struct sort *sort) {
    int bits = __builtin_ctz(PIECE);
    while (bits < MAX_GROUP_BITS && sort->length >> (2 * bits + 1) >= sort->keep)
        bits++;
    const int lanes = MIN(MAX((1 << bits) / (PIECE * PIECES_PER_LANE), 1), WARP);
    return {key_format_of(sort),
            sort->rows,
            sort->length,
            sort->keep,
            divide_up(sort->length, 1 << bits),
            bits,
            __builtin_ctz(lanes)};
}

/* The three smaller sorts, and the workspace that passes from one step to the next. */
template <typename Bits>
struct selection {
    grouping cut;
    struct sort rank_groups, order_winners, rank_candidates;
    Bits *best, *candidates;
    int64_t *ranked, *winners; /* groups: best first, and in the row's order */
    char *sort_workspace;

    selection(const struct gpu *gpu, const struct sort *sort, workspace_parts &workspace)
        : cut(grouping_of(sort)), rank_groups(*sort), order_winners(), rank_candidates(*sort) {
        rank_groups.length = cut.groups;
        rank_groups.values = false;
        rank_groups.indices = true;
        order_winners.dtype = DTYPE_INT64;
        order_winners.rows = cut.rows;
        order_winners.length = order_winners.keep = cut.keep;
        order_winners.values = true;
        rank_candidates.length = cut.keep << cut.group_bits;

        best = workspace.take<Bits>(cut.rows * cut.groups);
        candidates = workspace.take<Bits>(cut.rows * rank_candidates.length);
        ranked = workspace.take<int64_t>(cut.rows * cut.keep);
        winners = workspace.take<int64_t>(cut.rows * cut.keep);
        sort_workspace = workspace.take<char>(std::max(
            {cuda_sort_workspace(gpu, &rank_groups), cuda_sort_workspace(gpu, &order_winners),
             cuda_sort_workspace(gpu, &rank_candidates)}));
    }
};

unsigned blocks_for(int64_t threads) {
    return divide_up(threads, THREADS);
}

template <typename Bits>
bool launch(struct gpu_stream *stream, const struct sort *sort, const struct buffers *buffers,
            struct error *error) {
    workspace_parts workspace = {buffers->workspace};
    const selection<Bits> plan(stream->gpu, sort, workspace);
    const grouping &cut = plan.cut;
    const auto *input = static_cast<const Bits *>(buffers->inputs[0]);
    const auto run = [&](const struct sort &step, const void *from, void *values, void *indices) {
        void *const outputs[] = {values, indices};
        struct buffers step_buffers = {};
        step_buffers.inputs = &from;
        step_buffers.outputs = outputs;
        step_buffers.workspace = plan.sort_workspace;
        return cuda_sort(stream, &step, &step_buffers, error);
    };

    find_best_of_groups<<<blocks_for(cut.rows * cut.groups << cut.lane_bits), THREADS, 0,
                          stream->handle>>>(cut, input, plan.best);
    if (!launched("find_best_of_groups", error) ||
        !run(plan.rank_groups, plan.best, nullptr, plan.ranked) ||
        !run(plan.order_winners, plan.ranked, plan.winners, nullptr))
        return false;
    gather_candidates<<<blocks_for(cut.rows * plan.rank_candidates.length / PIECE), THREADS, 0,
                        stream->handle>>>(cut, input, plan.winners,
                                          reinterpret_cast<piece<Bits> *>(plan.candidates));
    if (!launched("gather_candidates", error) ||
        !run(plan.rank_candidates, plan.candidates, buffers->outputs[0], buffers->outputs[1]))
        return false;
    if (!sort->indices)
        return true;
    trace_indices<<<blocks_for(cut.rows * cut.keep), THREADS, 0, stream->handle>>>(
        cut, plan.winners, static_cast<int64_t *>(buffers->outputs[1]));
    return launched("trace_indices", error);
}

} // namespace

size_t select_top_workspace(const struct gpu *gpu, const struct sort *sort) {
    workspace_parts workspace = {};
    with_bits_of(sort->dtype, [&](auto bits) { selection<decltype(bits)>(gpu, sort, workspace); });
    return workspace.size;
}

bool select_top(struct gpu_stream *stream, const struct sort *sort, const struct buffers *buffers,
                struct error *error) {
    return with_bits_of(sort->dtype, [&](auto bits) {
        return launch<decltype(bits)>(stream, sort, buffers, error);
    });
}
