/* Counts elements by bin, for bincount and histogram, which differ only in how a bin is found.
 * Blocks count in shared memory and add their counts to totals in the workspace, with integer
 * atomics. The totals are then copied to the output, which may be host memory. */
#include "cuda/common/grid.cuh"
#include "cuda/common/workspace.cuh"
#include "cuda/statistics/shares.cuh"
#include "cuda/statistics/weighted.cuh"
#include "ops/scalar/bins.h"

namespace {

constexpr int SHARED_COUNTERS = 8192;
constexpr int EDGE_THREADS = 256;

/* With more bins than that, a block has counters only for the first bins that it meets, in a hash
 * table. Its share is short, so that a bin that is common anywhere in it is likely to be one. */
constexpr int TABLE_BITS = 11, TABLE_SIZE = 1 << TABLE_BITS, TABLE_PROBES = 2;
constexpr int TABLE_SHARE_SIZE = 1 << 15;
constexpr wide_count FREE_SLOT = ~wide_count{};

/* A finder's `prepare` is called once by each thread, and its `find` gives a bin or NO_BIN. */
template <typename Index>
struct index_finder {
    using element = Index;
    uint64_t limit;
    unsigned *fault;
    bool met_bad_index;

    __device__ void prepare() {
        met_bad_index = false;
    }

    __device__ int64_t find(Index index) {
        met_bad_index |= index >= limit;
        return index < limit ? static_cast<int64_t>(index) : int64_t{NO_BIN};
    }

    __device__ void finish() const {
        if (met_bad_index)
            *fault = FAULT_INDEX;
    }
};

/* The functions of ops/scalar/bins.h, by the type of the elements. */
template <typename Element>
struct binning;

#define X(CONSTANT, name, element, given_edge, real)                                               \
    template <>                                                                                    \
    struct binning<element> {                                                                      \
        using given = given_edge;                                                                  \
        using bins = name##_bins;                                                                  \
        __device__ static element edge(const given *edges, int64_t index, int64_t count) {         \
            return name##_edge(edges, index, count);                                               \
        }                                                                                          \
        __device__ static bins between(const given *edges, int64_t count) {                        \
            return name##_bins_between(edges, count);                                              \
        }                                                                                          \
        __device__ static real edge_error(const bins *all, element value, int64_t index) {         \
            return name##_edge_error(all, value, index);                                           \
        }                                                                                          \
        __device__ static int64_t bin_of(const bins *all, element value) {                         \
            return name##_bin_of(all, value);                                                      \
        }                                                                                          \
    };
HISTOGRAM_TYPES(X)
#undef X

template <typename Element>
struct edge_finder {
    using element = Element;
    /* In the workspace, where prepare_edges writes them. */
    Element *edges;
    typename binning<Element>::bins *prepared;
    wide_count *margin; /* a float64's bits, which order as it does since it is not negative */

    typename binning<Element>::bins bins;

    __device__ void prepare() {
        bins = *prepared;
        bins.edges = edges;
        bins.margin = static_cast<decltype(bins.margin)>(reinterpreted<double>(*margin));
    }

    __device__ int64_t find(Element value) const {
        return binning<Element>::bin_of(&bins, value);
    }

    __device__ void finish() const {
    }
};

/* A thread for each edge. The margin starts at 0. */
template <typename Element>
__global__ void prepare_edges(const typename binning<Element>::given *given, int64_t bin_count,
                              edge_finder<Element> finder, unsigned *fault) {
    using functions = binning<Element>;
    const int64_t i = thread_in_grid();
    double error = 0;
    if (i <= bin_count) {
        const auto bins = functions::between(given, bin_count);
        if (i == 0)
            *finder.prepared = bins;
        else if (!(given[i - 1] <= given[i]))
            *fault = FAULT_ORDER;
        const Element edge = functions::edge(given, i, bin_count);
        finder.edges[i] = edge;
        error = functions::edge_error(&bins, edge, i);
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        error = fmax(error, __shfl_xor_sync(WHOLE_WARP, error, distance));
    if (threadIdx.x % WARP == 0)
        atomicMax(finder.margin, reinterpreted<wide_count>(error));
}

/* Each bin has `copies` counters side by side, a power of two, and neighbouring lanes use different
 * ones. Lanes that meet at one counter or in one bank of shared memory would take turns. */
template <typename Finder>
__global__ void __launch_bounds__(SHARE_THREADS, SHARES_PER_MULTIPROCESSOR)
    count_in_few_bins(shares cut, const typename Finder::element *elements, Finder finder, int bins,
                      int copies, wide_count *totals) {
    __shared__ unsigned counters[SHARED_COUNTERS];
    const int thread = threadIdx.x;
    for (int i = thread; i < bins * copies; i += SHARE_THREADS)
        counters[i] = 0;
    finder.prepare();
    __syncthreads();

    unsigned *const own = counters + (thread & (copies - 1));
    for_each_element(elements + cut.start(), cut.count(), [&](typename Finder::element value) {
        const int bin = static_cast<int>(finder.find(value));
        if (bin != NO_BIN)
            atomicAdd(&own[bin * copies], 1U);
    });
    finder.finish();
    __syncthreads();

    for (int bin = thread; bin < bins; bin += SHARE_THREADS) {
        unsigned count = 0;
        for (int copy = 0; copy < copies; copy++)
            count += counters[bin * copies + ((thread + copy) & (copies - 1))];
        if (count)
            atomicAdd(&totals[bin], wide_count{count});
    }
}

struct bin_table {
    wide_count bins[TABLE_SIZE]; /* a slot that has been taken keeps its bin */
    unsigned counts[TABLE_SIZE];
};

/* False if the bin has no slot and can get none. */
__device__ bool count_in_table(bin_table &table, wide_count bin) {
    /* Fibonacci hashing. */
    const unsigned home = static_cast<unsigned>(bin) * 0x9e3779b9U >> (32 - TABLE_BITS);
#pragma unroll
    for (int probe = 0; probe < TABLE_PROBES; probe++) {
        const unsigned slot = (home + probe) % TABLE_SIZE;
        wide_count holder = *static_cast<volatile wide_count *>(&table.bins[slot]);
        if (holder == FREE_SLOT)
            holder = atomicCAS(&table.bins[slot], FREE_SLOT, bin);
        if (holder == FREE_SLOT || holder == bin) {
            atomicAdd(&table.counts[slot], 1U);
            return true;
        }
    }
    return false;
}

/* Without the table, equal elements would all wait their turn at one address of the workspace. */
template <typename Finder>
__global__ void __launch_bounds__(SHARE_THREADS, SHARES_PER_MULTIPROCESSOR)
    count_in_many_bins(shares cut, const typename Finder::element *elements, Finder finder,
                       wide_count *totals) {
    __shared__ bin_table table;
    for (int slot = threadIdx.x; slot < TABLE_SIZE; slot += SHARE_THREADS) {
        table.bins[slot] = FREE_SLOT;
        table.counts[slot] = 0;
    }
    finder.prepare();
    __syncthreads();

    for_each_element(elements + cut.start(), cut.count(), [&](typename Finder::element value) {
        const int64_t bin = finder.find(value);
        if (bin != NO_BIN && !count_in_table(table, bin))
            atomicAdd(&totals[bin], wide_count{1});
    });
    finder.finish();
    __syncthreads();

    for (int slot = threadIdx.x; slot < TABLE_SIZE; slot += SHARE_THREADS)
        if (table.counts[slot])
            atomicAdd(&totals[table.bins[slot]], wide_count{table.counts[slot]});
}

/* The totals must have been cleared. */
template <typename Finder>
bool count_in_bins(struct gpu_stream *stream, const struct buffers *buffers, int64_t count,
                   Finder finder, int64_t bins, wide_count *totals, struct error *error) {
    const auto *elements = static_cast<const typename Finder::element *>(buffers->inputs[0]);
    if (bins <= SHARED_COUNTERS) {
        int copies = WARP;
        while (bins * copies > SHARED_COUNTERS)
            copies /= 2;
        const shares cut = even_shares(stream->gpu, 1, count);
        count_in_few_bins<<<cut.per_row, SHARE_THREADS, 0, stream->handle>>>(
            cut, elements, finder, static_cast<int>(bins), copies, totals);
    } else {
        const shares cut = shares_of_size(count, TABLE_SHARE_SIZE);
        count_in_many_bins<<<cut.per_row, SHARE_THREADS, 0, stream->handle>>>(cut, elements, finder,
                                                                              totals);
    }
    return launched("count_in_bins", error) &&
           cuda_ok(cudaMemcpyAsync(buffers->outputs[0], totals, bins * sizeof *totals,
                                   cudaMemcpyDefault, stream->handle),
                   "copying counts", error);
}

bool clear(struct gpu_stream *stream, wide_count *totals, int64_t count, struct error *error) {
    return cuda_ok(cudaMemsetAsync(totals, 0, count * sizeof *totals, stream->handle),
                   "clearing counts", error);
}

template <typename Element>
struct histogram_layout {
    wide_count *totals; /* followed by the margin, so that one call clears both */
    edge_finder<Element> finder = {};

    histogram_layout(const struct histogram *work, workspace_parts &workspace)
        : totals(workspace.take<wide_count>(work->bins + 1)) {
        finder.margin = totals ? totals + work->bins : nullptr;
        finder.edges = workspace.take<Element>(work->bins + 1);
        finder.prepared = workspace.take<typename binning<Element>::bins>(1);
    }
};

template <typename Element>
bool launch_histogram(struct gpu_stream *stream, const struct histogram *work,
                      const struct buffers *buffers, struct error *error) {
    workspace_parts workspace = {buffers->workspace};
    const histogram_layout<Element> layout(work, workspace);
    if (!clear(stream, layout.totals, work->bins + 1, error))
        return false;
    prepare_edges<Element>
        <<<divide_up(work->bins + 1, EDGE_THREADS), EDGE_THREADS, 0, stream->handle>>>(
            static_cast<const typename binning<Element>::given *>(buffers->inputs[1]), work->bins,
            layout.finder, buffers->fault);
    return launched("prepare_edges", error) &&
           count_in_bins(stream, buffers, work->count, layout.finder, work->bins, layout.totals,
                         error);
}

} // namespace

size_t cuda_bincount_workspace(const struct gpu *, const struct bincount *work) {
    return work->weight_dtype == DTYPE_NONE ? size_multiply(work->length, sizeof(wide_count))
                                            : weighted_bincount_workspace(work);
}

bool cuda_bincount(struct gpu_stream *stream, const struct bincount *work,
                   const struct buffers *buffers, struct error *error) {
    if (work->weight_dtype != DTYPE_NONE)
        return weighted_bincount(stream, work, buffers, error);
    auto *totals = static_cast<wide_count *>(buffers->workspace);
    return clear(stream, totals, work->length, error) && with_bits_of(work->dtype, [&](auto bits) {
               const index_finder<decltype(bits)> finder = {index_limit(work), buffers->fault,
                                                            false};
               return count_in_bins(stream, buffers, work->count, finder, work->length, totals,
                                    error);
           });
}

size_t cuda_histogram_workspace(const struct gpu *, const struct histogram *work) {
    workspace_parts workspace = {};
#define X(CONSTANT, name, element, given_edge, real)                                               \
    if (work->dtype == DTYPE_##CONSTANT)                                                           \
        histogram_layout<element>(work, workspace);
    HISTOGRAM_TYPES(X)
#undef X
    return workspace.size;
}

bool cuda_histogram(struct gpu_stream *stream, const struct histogram *work,
                    const struct buffers *buffers, struct error *error) {
#define X(CONSTANT, name, element, given_edge, real)                                               \
    if (work->dtype == DTYPE_##CONSTANT)                                                           \
        return launch_histogram<element>(stream, work, buffers, error);
    HISTOGRAM_TYPES(X)
#undef X
    return fail(error, ERROR_INTERNAL, "no histogram kernel takes %s", dtype_name(work->dtype));
}
