/* Lays out and launches scans; cuda/scan/kernels.cuh has the algorithms. Short, wide arrays get a
 * thread for each column, short rows get a team each, and all others go tile by tile. The order of
 * operations depends on the extent and the type alone. */
#include "cuda/common/dispatch.cuh"
#include "cuda/reduce/plan.h"
#include "cuda/scan/kernels.cuh"
#include "ops/compound.h"
#include "ops/scalar/reduction_method.h"

namespace {

constexpr int64_t LONGEST_WALK = 256;  /* of one thread down a column */
constexpr int64_t NARROWEST_WALK = 32; /* fewer columns would not fill a warp's reads */
constexpr int NARROWEST_STRIP = 8;     /* in columns, unless the array itself is narrower */

bool walks_columns(const extent &extent) {
    return extent.length <= LONGEST_WALK && extent.inner >= NARROWEST_WALK;
}

/* Strips are as wide as the array or a warp, but narrower if the last would be mostly empty. */
int choose_column_shift(int64_t inner) {
    int shift = 0;
    while (1 << shift < inner && 1 << shift < WARP)
        shift++;
    while (1 << shift > NARROWEST_STRIP && divide_up(inner, 1 << shift) << shift > inner * 3 / 2)
        shift--;
    return shift;
}

scan_layout lay_out(const scan &scan, const reduce_spec &spec) {
    scan_layout layout = {};
    layout.spec = spec;
    layout.exclusive = scan.exclusive;
    layout.rows = scan.extent.outer * scan.extent.length;
    layout.length = scan.extent.length;
    layout.inner = scan.extent.inner;
    layout.column_shift = choose_column_shift(layout.inner);
    const int tile_rows = scan_depth(spec.result_size) * SCAN_THREADS >> layout.column_shift;
    layout.strips = divide_up(layout.inner, 1 << layout.column_shift);
    layout.steps = divide_up(layout.rows, tile_rows);
    return layout;
}

template <typename State, typename Bits, typename Result>
void launch_teams(cudaStream_t stream, const scan &scan, const scan_layout &layout) {
    const reduce reduce = reduce_of_scan(&scan);
    const reduce_pass pass = reduce_plan_first_pass(&reduce);
    scan_rows<State, Bits, Result>
        <<<pass.groups, REDUCE_THREADS, 0, stream>>>(layout, pass.outputs, pass.team_shift);
}

template <typename State, typename Bits, typename Result>
void launch(cudaStream_t stream, const scan &scan, const scan_layout &layout) {
    const int64_t columns = scan.extent.outer * scan.extent.inner;
    if (rows_are_scanned_by_teams(scan.extent))
        launch_teams<State, Bits, Result>(stream, scan, layout);
    else if (walks_columns(scan.extent))
        scan_columns<State, Bits, Result>
            <<<divide_up(columns, SCAN_THREADS), SCAN_THREADS, 0, stream>>>(layout, columns);
    else
        scan_tiles<State, Bits, Result>
            <<<layout.strips * layout.steps, SCAN_THREADS, 0, stream>>>(layout);
}

using launcher = void(cudaStream_t stream, const scan &scan, const scan_layout &layout);

/* Only the pairs of accumulator and element size that a scan can have are compiled. */
template <typename Bits>
launcher *launcher_for(accumulator chosen) {
    switch (chosen) {
    case ACCUMULATOR_REAL_SUM:
        if constexpr (sizeof(Bits) > 1)
            return launch<real_sum, Bits, Bits>;
        break;
    case ACCUMULATOR_REAL_PRODUCT:
        if constexpr (sizeof(Bits) > 1)
            return launch<real_product, Bits, Bits>;
        break;
    case ACCUMULATOR_REAL_MAX:
        if constexpr (sizeof(Bits) == 8)
            return launch<real_max, Bits, Bits>;
        break;
    case ACCUMULATOR_SINGLE_MAX:
        if constexpr (sizeof(Bits) == 2 || sizeof(Bits) == 4)
            return launch<single_max, Bits, Bits>;
        break;
    case ACCUMULATOR_WHOLE_SUM:
        return launch<whole_sum, Bits, uint64_t>;
    case ACCUMULATOR_WHOLE_PRODUCT:
        return launch<whole_product, Bits, uint64_t>;
    case ACCUMULATOR_WHOLE_MAX:
        return launch<whole_max, Bits, Bits>;
    case ACCUMULATOR_REAL_ARGMAX:
    case ACCUMULATOR_SINGLE_ARGMAX:
    case ACCUMULATOR_WHOLE_ARGMAX:
    case ACCUMULATOR_SINGLE_EXTREMES:
    case ACCUMULATOR_SHORT_PRODUCT:
    case ACCUMULATOR_NANMEAN:
    case ACCUMULATOR_DEVIATIONS:
    case ACCUMULATOR_NARROW_DEVIATIONS:
    case ACCUMULATOR_SCALED_NORM:
        break;
    }
    abort();
}

} // namespace

/* The ticket, and then a status for each column of each tile. */
size_t cuda_scan_workspace(const gpu *, const scan *scan) {
    const method method = method_of_scan(scan);
    const scan_layout layout = lay_out(*scan, method.spec);
    if (rows_are_scanned_by_teams(scan->extent) || walks_columns(scan->extent) || layout.steps == 1)
        return 0;
    const size_t statuses = (size_t)layout.steps * layout.strips << layout.column_shift;
    const size_t words = statuses * status_words(accumulator_size(method.accumulator));
    return BUFFER_ALIGNMENT + words * sizeof(uint64_t);
}

bool cuda_scan(gpu_stream *stream, const scan *scan, const buffers *buffers, error *error) {
    const method method = method_of_scan(scan);
    scan_layout layout = lay_out(*scan, method.spec);
    layout.elements = buffers->inputs[0];
    layout.results = buffers->outputs[0];
    if (const size_t size = cuda_scan_workspace(stream->gpu, scan)) {
        char *workspace = static_cast<char *>(buffers->workspace);
        layout.ticket = reinterpret_cast<unsigned *>(workspace);
        layout.statuses = reinterpret_cast<uint64_t *>(workspace + BUFFER_ALIGNMENT);
        if (!cuda_ok(cudaMemsetAsync(workspace, 0, size, stream->handle), "scan", error))
            return false;
    }
    with_bits_of(scan->dtype, [&](auto bits) {
        launcher_for<decltype(bits)>(method.accumulator)(stream->handle, *scan, layout);
    });
    return launched("scan", error);
}
