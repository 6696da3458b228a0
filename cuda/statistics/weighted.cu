/* Sums of weights by bin. Float atomics would add in a different order each time, so there are
 * none: the order depends only on the sizes and the indices.
 *
 * With few bins, each warp adds a chunk of the input to bins of its own in shared memory, and the
 * chunks' sums are then added up. With many, the weights are sorted stably by their indices,
 * and each run of equal indices is summed as a tree. */
#include "cuda/statistics/weighted.cuh"

#include <algorithm>

#include "cuda/common/grid.cuh"
#include "cuda/common/workspace.cuh"
#include "cuda/sort/pairs.cuh"
#include "ops/scalar/bins.h"

namespace {

constexpr int THREADS = 256;
constexpr int FEW_BINS = 4096;                              /* 32 KiB for each warp */
constexpr int LOADS = 8;                                    /* that a lane has in flight */
constexpr int BRANCH_BITS = 5, BRANCHES = 1 << BRANCH_BITS; /* of each node of the tree */
static_assert(BRANCHES == WARP);

unsigned blocks_for(int64_t threads) {
    return divide_up(threads, THREADS);
}

/* Returns visit(a weight). */
template <typename Visit>
bool with_weight_of(const struct bincount *work, Visit visit) {
    return work->weight_dtype == DTYPE_FLOAT32 ? visit(float{}) : visit(double{});
}

/* How many bits it takes to number the bins. */
int bin_bits_of(const struct bincount *work) {
    return work->length > 1 ? 64 - __builtin_clzll(work->length - 1) : 0;
}

/* Few bins. */

struct chunking {
    int64_t count, chunks;
    uint64_t limit;
    int size, bins, bin_bits;
};

/* A chunk is at least as long as the bins that it writes out, and 16 times that in a large job. */
chunking chunking_of(const struct bincount *work) {
    constexpr int64_t wanted_chunks = 4096, least_size = 1024;
    const int64_t least = std::max(work->length, least_size);
    const int64_t wanted = std::clamp(work->count / wanted_chunks, least, 16 * least);
    const int size = static_cast<int>(divide_up(wanted, LOADS * WARP) * LOADS * WARP);
    return {work->count, divide_up(work->count, size),   index_limit(work),
            size,        static_cast<int>(work->length), bin_bits_of(work)};
}

/* The lanes that have the same bin as this one. The whole warp calls. */
__device__ unsigned lanes_with_bin(int bin, int bin_bits) {
    unsigned lanes = WHOLE_WARP;
    for (int bit = 1; bit < 1 << bin_bits; bit *= 2) {
        const unsigned with_bit = __ballot_sync(WHOLE_WARP, bin & bit);
        lanes &= bin & bit ? with_bit : ~with_bit;
    }
    return lanes;
}

/* The whole warp calls. The lanes that share a bin form a linked list, which is summed by pointer
 * jumping, and the first of them adds the total to the bin. */
__device__ void add_to_bins(double *sums, int bin, int bin_bits, double weight) {
    const int lane = threadIdx.x;
    const unsigned peers = lanes_with_bin(bin, bin_bits);
    int next = __ffs(peers & (~1U << lane)) - 1; /* -1 at the end of the list */
    while (__any_sync(WHOLE_WARP, next >= 0)) {
        const int source = next >= 0 ? next : lane;
        const double next_weight = __shfl_sync(WHOLE_WARP, weight, source);
        if (next >= 0)
            weight += next_weight;
        next = __shfl_sync(WHOLE_WARP, next, source);
    }
    if (lane == __ffs(peers) - 1)
        sums[bin] += weight;
    __syncwarp();
}

/* A block is one warp. A lane with no element adds 0 to the first bin. */
template <typename Index, typename Weight>
__global__ void __launch_bounds__(WARP)
    sum_chunks(chunking cut, const Index *indices, const Weight *weights, double *chunk_sums,
               unsigned *fault) {
    extern __shared__ double sums[];
    const int lane = threadIdx.x;
    for (int bin = lane; bin < cut.bins; bin += WARP)
        sums[bin] = 0;
    __syncwarp();

    const int64_t start = int64_t{blockIdx.x} * cut.size;
    const int count = static_cast<int>(MIN(cut.count - start, int64_t{cut.size}));
    bool met_bad_index = false;
    for (int first = 0; first < count; first += LOADS * WARP) {
        Index loaded_indices[LOADS];
        Weight loaded_weights[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const int place = first + i * WARP + lane;
            loaded_indices[i] = place < count ? indices[start + place] : Index{};
            loaded_weights[i] = place < count ? weights[start + place] : Weight{};
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const bool is_bad = loaded_indices[i] >= cut.limit;
            met_bad_index |= is_bad;
            add_to_bins(sums, is_bad ? 0 : static_cast<int>(loaded_indices[i]), cut.bin_bits,
                        loaded_weights[i]);
        }
    }
    if (met_bad_index)
        *fault = FAULT_INDEX;
    for (int bin = lane; bin < cut.bins; bin += WARP)
        chunk_sums[int64_t{blockIdx.x} * cut.bins + bin] = sums[bin];
}

/* A block of WARP x WARP threads takes WARP bins. Each of its warps adds every WARP-th chunk. */
__global__ void __launch_bounds__(WARP *WARP)
    add_chunks(chunking cut, const double *chunk_sums, double *output) {
    __shared__ double parts[WARP][WARP];
    const int bin = blockIdx.x * WARP + threadIdx.x;
    double sum = 0;
    if (bin < cut.bins) {
#pragma unroll 8
        for (int64_t chunk = threadIdx.y; chunk < cut.chunks; chunk += WARP)
            sum += chunk_sums[chunk * cut.bins + bin];
    }
    parts[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0 || bin >= cut.bins)
        return;
    for (int part = 1; part < WARP; part++)
        sum += parts[part][threadIdx.x];
    output[bin] = sum;
}

bool sum_in_few_bins(cudaStream_t stream, const struct bincount *work,
                     const struct buffers *buffers, struct error *error) {
    const chunking cut = chunking_of(work);
    auto *chunk_sums = static_cast<double *>(buffers->workspace);
    const bool summed = with_bits_of(work->dtype, [&](auto index) {
        using Index = decltype(index);
        return with_weight_of(work, [&](auto weight) {
            sum_chunks<<<cut.chunks, WARP, cut.bins * sizeof(double), stream>>>(
                cut, static_cast<const Index *>(buffers->inputs[0]),
                static_cast<const decltype(weight) *>(buffers->inputs[1]), chunk_sums,
                buffers->fault);
            return launched("sum_chunks", error);
        });
    });
    if (!summed)
        return false;
    add_chunks<<<divide_up(cut.bins, WARP), dim3(WARP, WARP), 0, stream>>>(
        cut, chunk_sums, static_cast<double *>(buffers->outputs[0]));
    return launched("add_chunks", error);
}

/* Many bins. */

template <typename Index, typename Weight, typename Key>
__global__ void make_pairs(const Index *indices, const Weight *weights, int64_t count,
                           uint64_t limit, Key *keys, double *sums, unsigned *fault) {
    const int64_t i = thread_in_grid();
    if (i >= count)
        return;
    const Index index = indices[i];
    sums[i] = weights[i];
    keys[i] = index < limit ? static_cast<Key>(index) : Key{};
    if (index >= limit)
        *fault = FAULT_INDEX;
}

/* The lowest level of the tree. Each sum comes to cover the entries with its key, from itself to
 * the end of its warp. */
template <typename Key>
__global__ void sum_in_warps(const Key *keys, int64_t count, double *sums) {
    const int64_t i = thread_in_grid(), end = MIN((i / WARP + 1) * WARP, count);
    double sum = i < count ? sums[i] : 0;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const double later = __shfl_down_sync(WHOLE_WARP, sum, distance);
        if (i + distance < end && keys[i + distance] == keys[i])
            sum += later;
    }
    if (i < count)
        sums[i] = sum;
}

/* A higher level. Before it, the sum at each multiple of `span` covers the entries with its
 * key among the next `span`. Afterwards, that holds for BRANCHES times the span. */
template <typename Key>
__global__ void widen_sums(const Key *keys, int64_t count, int64_t span, double *sums) {
    if (thread_in_grid() >= divide_up(count, span * BRANCHES))
        return;
    const int64_t first = thread_in_grid() * span * BRANCHES;
    const int64_t end = MIN(first + span * BRANCHES, count);
    double sum = sums[first];
    for (int64_t i = first + span; i < end && keys[i] == keys[first]; i += span)
        sum += sums[i];
    sums[first] = sum;
}

__global__ void clear_sums(double *output, int64_t length) {
    if (thread_in_grid() < length)
        output[thread_in_grid()] = 0;
}

/* Where the span of the sum at `i` ends, once the tree is complete. The sum at 0 spans everything.
 * Any other that starts a warp spans the highest power of BRANCHES that divides i. */
__device__ int64_t span_end(int64_t i, int64_t count) {
    if (i % WARP != 0)
        return (i / WARP + 1) * WARP;
    return i == 0 ? count : i + (int64_t{1} << ((__ffsll(i) - 1) / BRANCH_BITS * BRANCH_BITS));
}

/* The thread at the start of each run adds the sums that cover it. */
template <typename Key>
__global__ void sum_runs(const Key *keys, int64_t count, const double *sums, double *output) {
    int64_t i = thread_in_grid();
    if (i >= count || (i > 0 && keys[i - 1] == keys[i]))
        return;
    const Key key = keys[i];
    double sum = 0;
    for (; i < count && keys[i] == key; i = span_end(i, count))
        sum += sums[i];
    output[key] = sum;
}

/* Returns visit(a key). */
template <typename Visit>
auto with_key_of(const struct bincount *work, Visit visit) {
    if (work->length <= int64_t{1} << 16)
        return visit(uint16_t{});
    return work->length <= int64_t{1} << 32 ? visit(uint32_t{}) : visit(uint64_t{});
}

template <typename Key>
bool sort_weights(cudaStream_t stream, const struct bincount *work, const struct buffers *buffers,
                  pair_sort<Key> &pairs, struct error *error) {
    const bool paired = with_bits_of(work->dtype, [&](auto index) {
        using Index = decltype(index);
        return with_weight_of(work, [&](auto weight) {
            make_pairs<<<blocks_for(work->count), THREADS, 0, stream>>>(
                static_cast<const Index *>(buffers->inputs[0]),
                static_cast<const decltype(weight) *>(buffers->inputs[1]), work->count,
                index_limit(work), pairs.keys, pairs.values, buffers->fault);
            return launched("make_pairs", error);
        });
    });
    return paired && pairs.sort(stream, bin_bits_of(work), error);
}

template <typename Key>
bool sum_in_many_bins(cudaStream_t stream, const struct bincount *work,
                      const struct buffers *buffers, struct error *error) {
    workspace_parts workspace = {buffers->workspace};
    pair_sort<Key> pairs(workspace, work->count);
    if (!sort_weights(stream, work, buffers, pairs, error))
        return false;
    sum_in_warps<<<blocks_for(work->count), THREADS, 0, stream>>>(pairs.keys, work->count,
                                                                  pairs.values);
    if (!launched("sum_in_warps", error))
        return false;
    for (int64_t span = BRANCHES; span < work->count; span *= BRANCHES) {
        const unsigned blocks = blocks_for(divide_up(work->count, span * BRANCHES));
        widen_sums<<<blocks, THREADS, 0, stream>>>(pairs.keys, work->count, span, pairs.values);
        if (!launched("widen_sums", error))
            return false;
    }
    auto *output = static_cast<double *>(buffers->outputs[0]);
    clear_sums<<<blocks_for(work->length), THREADS, 0, stream>>>(output, work->length);
    if (!launched("clear_sums", error))
        return false;
    sum_runs<<<blocks_for(work->count), THREADS, 0, stream>>>(pairs.keys, work->count, pairs.values,
                                                              output);
    return launched("sum_runs", error);
}

} // namespace

size_t weighted_bincount_workspace(const struct bincount *work) {
    if (work->length <= FEW_BINS)
        return size_multiply(chunking_of(work).chunks, work->length * sizeof(double));
    return with_key_of(work, [&](auto key) {
        workspace_parts workspace = {};
        pair_sort<decltype(key)>(workspace, work->count);
        return workspace.size;
    });
}

bool weighted_bincount(struct gpu_stream *stream, const struct bincount *work,
                       const struct buffers *buffers, struct error *error) {
    if (work->length <= FEW_BINS)
        return sum_in_few_bins(stream->handle, work, buffers, error);
    return with_key_of(work, [&](auto key) {
        return sum_in_many_bins<decltype(key)>(stream->handle, work, buffers, error);
    });
}
