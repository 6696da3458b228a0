/* Chooses how each pass of a reduction is divided among blocks and threads. Nothing here depends on
 * the device, so every GPU adds in the same order. */
#include "cuda/reduce/plan.h"

#include <limits.h>

#include "base/common.h"
#include "ops/compound.h"
#include "ops/scalar/reduction_method.h"

enum {
    MANY_BATCHES = 32, /* for one thread; more would make blocks hold up urgent jobs */
    FEW_BATCHES = 8,   /* the same for 64-bit elements and states, where each adds rounding error */
    ENOUGH_BLOCKS = 1024,    /* to fill any GPU; beyond it, threads take more batches instead */
    ONE_LAUNCH_SIZE = 16384, /* up to this many elements, a second launch is not worth its cost */
    WIDEST_COLUMNS = 64,     /* that a block's threads take side by side */
    NARROWEST_READ = 32,     /* elements that neighbouring threads read together, length allowing */
    MANY_ELEMENTS = 1 << 22, /* enough to fill any GPU at two chains a thread */
};

/* log2(count), rounded up. */
static int shift_to_cover(int64_t count) {
    return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1);
}

/* Chooses the smallest teams that still fill the GPU and read whole cache lines. A team is at most
 * a block, so any length beyond that is cut into segments. */
static void form_teams(struct reduce_pass *pass, int batch) {
    const int64_t size = pass->outputs * pass->length,
                  length_batches = divide_up(pass->length, batch);
    pass->column_shift = shift_to_cover(MIN(pass->inner, WIDEST_COLUMNS));

    const int most_batches = batch == CHAIN_LENGTH ? MANY_BATCHES : FEW_BATCHES;
    const int64_t spare = size / ((int64_t)ENOUGH_BLOCKS * REDUCE_THREADS * batch);
    const int64_t batches = MAX(1, MIN(spare, most_batches));
    const int coalesced = (NARROWEST_READ / (pass->runs ? RUN_LENGTH : 1)) >> pass->column_shift;
    const int64_t team = MAX(divide_up(length_batches, batches), MIN(length_batches, coalesced));
    pass->team_shift = MIN(shift_to_cover(team), REDUCE_THREAD_SHIFT - pass->column_shift);

    const int64_t thread_batches = divide_up(length_batches, 1 << pass->team_shift);
    pass->segments = divide_up(thread_batches, size <= ONE_LAUNCH_SIZE ? most_batches : batches);
    pass->batches = (int)divide_up(thread_batches, pass->segments);
    pass->groups = divide_up(pass->outputs, REDUCE_THREADS >> pass->team_shift);
}

/* Rows that a compound may hold in registers get one team each, so large that a thread has only a
 * chain or two of elements, if a block allows. Its size does not depend on their type, since the
 * reductions of one compound must all divide a row in the same way. */
static void form_row_teams(struct reduce_pass *pass, int batch) {
    const int64_t chains = divide_up(pass->length, CHAIN_LENGTH);
    const int chains_per_thread = pass->outputs * pass->length >= MANY_ELEMENTS ? 2 : 1;
    const int coalesced = NARROWEST_READ / (pass->runs ? RUN_LENGTH : 1);
    const int64_t team = MAX(divide_up(chains, chains_per_thread), MIN(chains, coalesced));
    pass->team_shift = MIN(shift_to_cover(team), REDUCE_THREAD_SHIFT);
    pass->batches = (int)divide_up(divide_up(pass->length, batch), 1 << pass->team_shift);
    pass->groups = divide_up(pass->outputs, REDUCE_THREADS >> pass->team_shift);
}

/* A pass reads the states that the one before it wrote, and writes its own after them. */
static void place_states(struct reduce_pass *pass) {
    const size_t count = pass->segments > 1 ? pass->outputs * pass->segments : 0;
    pass->read_offset = pass->write_offset;
    pass->write_offset = pass->end_offset;
    pass->end_offset += count * accumulator_size(pass->accumulator);
}

int reduce_batch(const struct reduce *reduce) {
    return ELEMENTS_PER_BATCH(reduce->is_divided_as_wide ? 8 : dtype_size(reduce->dtype));
}

struct reduce_pass reduce_plan_first_pass(const struct reduce *reduce) {
    const struct method method = method_of_reduce(reduce);
    const struct extent extent = reduce->extent;
    const bool is_one_long_row = extent.outer == 1 && !rows_are_held(extent);
    struct reduce_pass pass = {
        .accumulator = method.accumulator,
        .spec = method.spec,
        .outputs = extent.outer * extent.inner,
        .length = extent.length,
        .inner = extent.inner,
        .segments = 1,
        .serial = extent.length <= SHORT_ROW_LENGTH, /* a team would have too few loads in flight */
        .runs = extent.inner == 1 && (is_one_long_row || extent.length % RUN_LENGTH == 0),
    };
    const int batch = reduce_batch(reduce);
    if (pass.serial)
        pass.groups = divide_up(pass.outputs, (int64_t)REDUCE_THREADS * SERIAL_OUTPUTS);
    else if (rows_are_held(extent))
        form_row_teams(&pass, batch);
    else
        form_teams(&pass, batch);
    place_states(&pass);
    return pass;
}

/* Only a fused reduction, whose elements take no memory, can be too large. */
bool cuda_reduce_fits_a_grid(const struct reduce *reduce, struct error *error) {
    const struct reduce_pass pass = reduce_plan_first_pass(reduce);
    if (pass.segments * pass.groups > INT_MAX)
        return fail(error, ERROR_TOO_LARGE,
                    "a reduction of %lld elements needs more than the GPU's 2^31 blocks: reduce "
                    "it in parts",
                    pass.outputs * pass.length);
    return true;
}

struct reduce_pass reduce_first_pass(const struct reduce *reduce, const struct buffers *buffers) {
    struct reduce_pass pass = reduce_plan_first_pass(reduce);
    pass.workspace = buffers->workspace;
    pass.results = buffers->outputs[0];
    return pass;
}

bool reduce_next_pass(struct reduce_pass *pass) {
    if (pass->segments == 1)
        return false;
    pass->length = pass->segments;
    pass->runs = false;
    form_teams(pass, STATES_PER_BATCH);
    place_states(pass);
    return true;
}

size_t cuda_reduce_workspace(const struct gpu *gpu, const struct reduce *reduce) {
    (void)gpu;
    struct reduce_pass pass = reduce_plan_first_pass(reduce);
    while (reduce_next_pass(&pass))
        continue;
    return pass.end_offset;
}
