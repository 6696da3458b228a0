/* Reductions on the CPU.
 *
 * The plain way is one running total for each output, but a float's rounding error then grows with
 * the length. This uses pairwise summation, along any axis. The input is `outer` slabs, each a
 * matrix of (length, inner). A slab's rows are halved recursively until few are left, those are
 * added in order, and the halves' states are merged.
 *
 * Elements, or a fused map's results, are read and turned into terms one block at a time, so that
 * they stay in the cache. */
#include "base/common.h"
#include "cpu/kernels.h"
#include "cpu/reduce_loops.h"
#include "cpu/widen.h"
#include "ops/scalar/reduction_method.h"

enum {
    WIDE_ROW = 32 /* rows at least this long are added to a row of states, one by one */
};

struct workspace {
    union wide_value values[BLOCK_LENGTH];
    uint64_t mapped[BLOCK_LENGTH];
    float singles[BLOCK_LENGTH];
    char states[]; /* one row of them for each level of halving */
};

struct reducer {
    const struct reduce *reduce;
    const struct buffers *buffers;
    const struct reduce_loops *loops;
    struct reduce_spec spec;
    size_t state_size;
    bool has_singles, elements_are_terms;
    struct workspace *workspace;
    struct poller *poller;
};

/* Returns `count` terms from position `first` on, or NULL if the poller stops the kernel. */
static const void *read_terms(const struct reducer *reducer, int64_t first, int count) {
    struct workspace *workspace = reducer->workspace;
    const void *elements = workspace->mapped;
    if (!reducer->reduce->source)
        elements = (const char *)reducer->buffers->inputs[0] + first * reducer->spec.size;
    else if (!cpu_map_range(reducer->reduce->source, reducer->buffers, first, count,
                            workspace->mapped, reducer->poller))
        return NULL;
    if (reducer->elements_are_terms)
        return elements;
    if (reducer->has_singles) {
        make_dense_singles(workspace->singles, elements, count, &reducer->spec);
        return workspace->singles;
    }
    widen_block(workspace->values, elements, count, &reducer->spec);
    reducer->loops->make_terms(workspace->values, count, &reducer->spec);
    return workspace->values;
}

static void write_results(const struct reducer *reducer, int64_t first, int count) {
    struct workspace *workspace = reducer->workspace;
    char *results = (char *)reducer->buffers->outputs[0] + first * reducer->spec.result_size;
    reducer->loops->finish(workspace->values, workspace->states, count, &reducer->spec);
    narrow_block(results, workspace->values, count, &reducer->spec);
}

/* Reduces `rows` rows, from `first_row` on, of `width` columns, into one state for each column.
 * `origin` is the position of the first column's row 0. The memory after those states is used for
 * the recursion. */
static bool fold_rows(const struct reducer *reducer, char *states, int64_t origin, int width,
                      int64_t first_row, int64_t rows) {
    const struct reduce_loops *loops = reducer->loops;
    const int64_t inner = reducer->reduce->extent.inner;
    if (inner < WIDE_ROW && rows * inner <= BLOCK_LENGTH) {
        const void *terms = read_terms(reducer, origin + first_row * inner, (int)rows * width);
        if (!terms)
            return false;
        loops->fold(states, terms, 1, (int)rows, width, first_row);
        return poller_advance(reducer->poller, rows * width);
    }
    if (rows <= CHAIN_LENGTH) {
        const bool in_place = reducer->elements_are_terms && !reducer->reduce->source;
        const int together = in_place ? (int)rows : 1;
        loops->clear(states, width);
        for (int64_t row = first_row; row < first_row + rows; row += together) {
            const void *terms = read_terms(reducer, origin + row * inner, width);
            if (!terms)
                return false;
            loops->add_rows(states, terms, together, inner, width, row);
        }
        return poller_advance(reducer->poller, rows * width);
    }
    const int64_t head = divide_up(rows / 2, CHAIN_LENGTH) * CHAIN_LENGTH;
    char *others = states + width * reducer->state_size;
    if (!fold_rows(reducer, states, origin, width, first_row, head) ||
        !fold_rows(reducer, others, origin, width, first_row + head, rows - head))
        return false;
    loops->merge(states, others, width);
    return true;
}

static bool reduce_large_slabs(const struct reducer *reducer, struct extent extent) {
    for (int64_t slab = 0; slab < extent.outer; slab++) {
        for (int64_t column = 0; column < extent.inner; column += BLOCK_LENGTH) {
            const int width = (int)MIN(BLOCK_LENGTH, extent.inner - column);
            const int64_t origin = slab * extent.length * extent.inner + column;
            if (!fold_rows(reducer, reducer->workspace->states, origin, width, 0, extent.length))
                return false;
            write_results(reducer, slab * extent.inner + column, width);
        }
    }
    return true;
}

/* Reduces as many whole slabs at a time as fit in a block. */
static bool reduce_small_slabs(const struct reducer *reducer, int64_t outer, int rows, int width) {
    const int per_block = BLOCK_LENGTH / (rows * width);
    for (int64_t slab = 0; slab < outer; slab += per_block) {
        const int slabs = (int)MIN(per_block, outer - slab);
        const int count = slabs * rows * width;
        const void *terms = read_terms(reducer, slab * rows * width, count);
        if (!terms || !poller_advance(reducer->poller, count))
            return false;
        reducer->loops->fold(reducer->workspace->states, terms, slabs, rows, width, 0);
        write_results(reducer, slab * width, slabs * width);
    }
    return true;
}

size_t cpu_reduce_workspace(const struct reduce *reduce) {
    const struct extent extent = reduce->extent;
    const int levels = 64 - __builtin_clzll(extent.length);
    const int64_t states = MAX(levels * MIN(extent.inner, BLOCK_LENGTH),
                               MIN(extent.outer * extent.inner, BLOCK_LENGTH));
    return sizeof(struct workspace) +
           states * accumulator_size(method_of_reduce(reduce).accumulator);
}

bool cpu_reduce(const struct reduce *reduce, const struct buffers *buffers, struct poller *poller) {
    const struct method method = method_of_reduce(reduce);
    const struct extent extent = reduce->extent;
    const bool plain = method.spec.term == TERM_VALUE;
    const bool plain_float32 = plain && reduce->dtype == DTYPE_FLOAT32;
    const bool float32_sum = plain_float32 && method.accumulator == ACCUMULATOR_REAL_SUM;
    const bool has_singles = accumulator_has_singles(method.accumulator);
    const struct reducer reducer = {
        .reduce = reduce,
        .buffers = buffers,
        .loops = float32_sum ? float32_sum_loops() : reduce_loops_of(method.accumulator),
        .spec = method.spec,
        .state_size = accumulator_size(method.accumulator),
        .has_singles = has_singles,
        .elements_are_terms = float32_sum || (plain_float32 && has_singles) ||
                              (plain && reduce->dtype == DTYPE_FLOAT64),
        .workspace = buffers->workspace,
        .poller = poller,
    };
    if (extent.inner < WIDE_ROW && extent.length * extent.inner <= BLOCK_LENGTH)
        return reduce_small_slabs(&reducer, extent.outer, (int)extent.length, (int)extent.inner);
    return reduce_large_slabs(&reducer, extent);
}
