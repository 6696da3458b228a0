/* Sorts long rows, one at a time, with CUB's radix sort, whose time is linear in the length. Values
 * become unsigned keys (ops/scalar/sort_key.h), CUB sorts those, and they become values again.
 *
 * The result must have the input's exact bits, but 0.0 and -0.0 share a key, as do all NaNs. If
 * positions are sorted along with the keys, those values are fetched from the input by position. If
 * not, the first pass counts the zeros and NaNs in each chunk of the row. A prefix sum of the
 * counts says where each chunk's belong, and a last pass copies them there. It reads only the
 * chunks that have any. */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "cuda/sort/pairs.cuh"
#include "cuda/sort/sort.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int PER_LANE = 16;
constexpr int CHUNK = WARP * PER_LANE; /* what one warp takes */

/* Longer rows need 64-bit positions, which are half as much again to move. */
constexpr int64_t NARROW_POSITIONS_MAX_LENGTH = int64_t{1} << 32;

/* How many keys come before zero, are zeros, and are NaNs. */
struct tally {
    int64_t before_zero, zeros, nans;

    __device__ tally operator+(const tally &other) const {
        return {before_zero + other.before_zero, zeros + other.zeros, nans + other.nans};
    }
};

/* One row and the buffers that it passes through. Those that the work does not need are null. */
template <typename Bits, typename Position>
struct row_sort {
    struct key_format format;
    int64_t length, keep;
    const Bits *input;
    Bits *values;
    int64_t *indices;
    cub::DoubleBuffer<Bits> keys;
    cub::DoubleBuffer<Position> positions;
    tally *tallies; /* each chunk's, and then their running totals */
    char *workspace;
};

/* Where the i-th element of this lane lies. */
__device__ int64_t lane_position(int i) {
    return thread_in_grid() / WARP * CHUNK + i * WARP + threadIdx.x % WARP;
}

template <typename Element>
__device__ void load_chunk(Element (&loaded)[PER_LANE], const Element *row, int64_t length) {
#pragma unroll
    for (int i = 0; i < PER_LANE; i++)
        loaded[i] = lane_position(i) < length ? row[lane_position(i)] : 0;
}

__device__ int warp_sum(int count) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        count += __shfl_xor_sync(WHOLE_WARP, count, distance);
    return count;
}

template <typename Bits, typename Position>
__global__ void make_keys(struct key_format format, const Bits *input, int64_t length, Bits *keys,
                          Position *positions, tally *tallies) {
    Bits values[PER_LANE];
    load_chunk(values, input, length);
    const Bits zero = key_of(format, Bits{});
    int before_zero = 0, zeros = 0, nans = 0;
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) {
        const int64_t position = lane_position(i);
        if (position >= length)
            break;
        const Bits key = key_of(format, values[i]);
        keys[position] = key;
        if (positions)
            positions[position] = position;
        before_zero += key < zero;
        zeros += key == zero;
        nans += key == LAST_KEY<Bits>;
    }
    if (!tallies)
        return;
    const tally sum = {warp_sum(before_zero), warp_sum(zeros), warp_sum(nans)};
    if (threadIdx.x % WARP == 0 && lane_position(0) < length)
        tallies[thread_in_grid() / WARP] = sum;
}

/* `values` may be `keys`. */
template <typename Bits, typename Position>
__global__ void write_values(struct key_format format, const Bits *input, const Bits *keys,
                             const Position *positions, int64_t keep, Bits *values) {
    Bits loaded[PER_LANE];
    load_chunk(loaded, keys, keep);
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) {
        const int64_t place = lane_position(i);
        if (place < keep)
            values[place] = positions && key_is_shared(format, loaded[i])
                                ? input[positions[place]]
                                : value_of(format, loaded[i]);
    }
}

template <typename Position>
__global__ void write_indices(const Position *positions, int64_t keep, int64_t *indices) {
    Position loaded[PER_LANE];
    load_chunk(loaded, positions, keep);
#pragma unroll
    for (int i = 0; i < PER_LANE; i++)
        if (lane_position(i) < keep)
            indices[lane_position(i)] = loaded[i];
}

/* Stream compaction within a warp: the lanes that take part write their values, in order, from
 * place `next` on. Then `next` is advanced past them. */
template <typename Bits>
__device__ void append(Bits *values, int64_t keep, int64_t &next, bool takes_part, Bits value) {
    const unsigned lanes = __ballot_sync(WHOLE_WARP, takes_part);
    const int64_t place = next + __popc(lanes & ((1U << threadIdx.x % WARP) - 1));
    if (takes_part && place < keep)
        values[place] = value;
    next += __popc(lanes);
}

template <typename Bits>
__global__ void restore_zeros_and_nans(struct key_format format, const Bits *input, int64_t length,
                                       const tally *totals, int64_t keep, Bits *values) {
    const int64_t chunk = thread_in_grid() / WARP, chunks = divide_up(length, CHUNK);
    if (chunk >= chunks)
        return;
    const tally before = chunk ? totals[chunk - 1] : tally{}, all = totals[chunks - 1];
    if (totals[chunk].zeros == before.zeros && totals[chunk].nans == before.nans)
        return;
    Bits loaded[PER_LANE];
    load_chunk(loaded, input, length);
    int64_t next_zero = all.before_zero + before.zeros, next_nan = length - all.nans + before.nans;
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) {
        const Bits key = key_of(format, loaded[i]);
        const bool inside = lane_position(i) < length;
        append(values, keep, next_zero, inside && key == key_of(format, Bits{}), loaded[i]);
        append(values, keep, next_nan, inside && key == LAST_KEY<Bits>, loaded[i]);
    }
}

unsigned blocks_for(int64_t count) {
    return divide_up(count, THREADS * PER_LANE);
}

/* This is an upper bound, because asking CUB would touch the device from a network thread. CUB
 * needs a KiB for each tile of several thousand keys, or on older GPUs some KiB for each
 * multiprocessor. */
size_t cub_workspace_size(int64_t length) {
    return length / 2 + 4 * MIB;
}

/* Runs call(workspace, size), which is one of CUB's. It asks for the size first, because CUB may
 * not notice a workspace that is too small. */
template <typename Row, typename Call>
bool run_cub(const Row &row, const char *what, Call call, struct error *error) {
    size_t size = 0;
    if (!cuda_ok(call(nullptr, size), what, error))
        return false;
    const bool fits = size <= cub_workspace_size(row.length);
    return cuda_ok(fits ? call(row.workspace, size) : cudaErrorInvalidValue, what, error);
}

template <typename Bits, typename Position>
bool sort_keys(cudaStream_t stream, row_sort<Bits, Position> &row, struct error *error) {
    make_keys<<<blocks_for(row.length), THREADS, 0, stream>>>(row.format, row.input, row.length,
                                                              row.keys.Current(),
                                                              row.positions.Current(), row.tallies);
    const auto sort = [&](void *workspace, size_t &size) {
        constexpr int bits = 8 * sizeof(Bits);
        return row.indices
                   ? cub::DeviceRadixSort::SortPairs(workspace, size, row.keys, row.positions,
                                                     row.length, 0, bits, stream)
                   : cub::DeviceRadixSort::SortKeys(workspace, size, row.keys, row.length, 0, bits,
                                                    stream);
    };
    return launched("make_keys", error) && run_cub(row, "radix sort", sort, error);
}

template <typename Bits, typename Position>
bool write_results(cudaStream_t stream, row_sort<Bits, Position> &row, struct error *error) {
    if (row.values)
        write_values<<<blocks_for(row.keep), THREADS, 0, stream>>>(
            row.format, row.input, row.keys.Current(), row.positions.Current(), row.keep,
            row.values);
    if (!launched("write_values", error))
        return false;
    if (row.indices)
        write_indices<<<blocks_for(row.keep), THREADS, 0, stream>>>(row.positions.Current(),
                                                                    row.keep, row.indices);
    return launched("write_indices", error);
}

template <typename Bits, typename Position>
bool restore(cudaStream_t stream, const row_sort<Bits, Position> &row, struct error *error) {
    const auto add_up = [&](void *workspace, size_t &size) {
        return cub::DeviceScan::InclusiveSum(workspace, size, row.tallies,
                                             divide_up(row.length, CHUNK), stream);
    };
    if (!run_cub(row, "scan of tallies", add_up, error))
        return false;
    restore_zeros_and_nans<<<blocks_for(row.length), THREADS, 0, stream>>>(
        row.format, row.input, row.length, row.tallies, row.keep, row.values);
    return launched("restore_zeros_and_nans", error);
}

/* If the whole row is kept, its output serves as one of the two buffers for keys. */
bool keys_fit_in_result(const struct sort *sort) {
    return sort->values && sort->keep == sort->length;
}

template <typename Bits, typename Position>
row_sort<Bits, Position> lay_out(workspace_parts &workspace, const struct sort *sort) {
    row_sort<Bits, Position> row = {};
    row.format = key_format_of(sort);
    row.length = sort->length;
    row.keep = sort->keep;
    const int64_t positions = sort->indices ? row.length : 0;
    const bool tallied = row.format.infinity && !sort->indices;
    row.keys = {workspace.take<Bits>(keys_fit_in_result(sort) ? 0 : row.length),
                workspace.take<Bits>(row.length)};
    row.positions = {workspace.take<Position>(positions), workspace.take<Position>(positions)};
    row.tallies = workspace.take<tally>(tallied ? divide_up(row.length, CHUNK) : 0);
    row.workspace = workspace.take<char>(cub_workspace_size(row.length));
    return row;
}

template <typename Bits, typename Position>
bool launch(cudaStream_t stream, const struct sort *sort, const struct buffers *buffers,
            struct error *error) {
    for (int64_t i = 0; i < sort->rows; i++) {
        workspace_parts workspace = {buffers->workspace};
        row_sort<Bits, Position> row = lay_out<Bits, Position>(workspace, sort);
        row.input = static_cast<const Bits *>(buffers->inputs[0]) + i * row.length;
        if (sort->values)
            row.values = static_cast<Bits *>(buffers->outputs[0]) + i * row.keep;
        if (sort->indices)
            row.indices = static_cast<int64_t *>(buffers->outputs[1]) + i * row.keep;
        if (keys_fit_in_result(sort))
            row.keys = {row.values, row.keys.Alternate()};
        if (!sort_keys(stream, row, error) || !write_results(stream, row, error) ||
            (row.tallies && !restore(stream, row, error)))
            return false;
    }
    return true;
}

/* Returns visit(a key, a position), as unsigned integers of the sizes that the sort needs. */
template <typename Visit>
auto with_widths_of(const struct sort *sort, Visit visit) {
    return with_bits_of(sort->dtype, [&](auto bits) {
        return sort->length <= NARROW_POSITIONS_MAX_LENGTH ? visit(bits, uint32_t{})
                                                           : visit(bits, uint64_t{});
    });
}

} // namespace

size_t radix_sort_workspace(const struct gpu *, const struct sort *sort) {
    return with_widths_of(sort, [&](auto bits, auto position) {
        workspace_parts workspace = {};
        lay_out<decltype(bits), decltype(position)>(workspace, sort);
        return workspace.size;
    });
}

bool radix_sort(struct gpu_stream *stream, const struct sort *sort, const struct buffers *buffers,
                struct error *error) {
    return with_widths_of(sort, [&](auto bits, auto position) {
        return launch<decltype(bits), decltype(position)>(stream->handle, sort, buffers, error);
    });
}

template <typename Key>
pair_sort<Key>::pair_sort(workspace_parts &parts, int64_t pair_count)
    : length(pair_count), keys(parts.take<Key>(length)), spare_keys(parts.take<Key>(length)),
      values(parts.take<double>(length)), spare_values(parts.take<double>(length)),
      workspace(parts.take<char>(cub_workspace_size(length))) {
}

/* The values move as 64-bit positions do, so that CUB's kernels are not compiled a second time. */
template <typename Key>
bool pair_sort<Key>::sort(cudaStream_t stream, int key_bits, struct error *error) {
    cub::DoubleBuffer<Key> both_keys(keys, spare_keys);
    cub::DoubleBuffer<uint64_t> both_values(reinterpret_cast<uint64_t *>(values),
                                            reinterpret_cast<uint64_t *>(spare_values));
    const auto sort_pairs = [&](void *memory, size_t &size) {
        return cub::DeviceRadixSort::SortPairs(memory, size, both_keys, both_values, length, 0,
                                               key_bits, stream);
    };
    if (!run_cub(*this, "radix sort of pairs", sort_pairs, error))
        return false;
    if (both_keys.Current() != keys)
        std::swap(keys, spare_keys);
    if (both_values.Current() != reinterpret_cast<uint64_t *>(values))
        std::swap(values, spare_values);
    return true;
}

template struct pair_sort<uint16_t>;
template struct pair_sort<uint32_t>;
template struct pair_sort<uint64_t>;
