#include "cuda/compound/layout.h"

#include <assert.h>
#include <string.h>

#include "cuda/reduce/plan.h"
#include "ops/scalar/reduction_method.h"

static_assert((int)KERNEL_MAX_INPUTS == COMPOUND_MAX_INPUTS &&
                  (int)KERNEL_MAX_OUTPUTS == COMPOUND_MAX_OUTPUTS &&
                  (int)KERNEL_MAX_CONSTANTS == COMPOUND_MAX_CONSTANTS &&
                  (int)KERNEL_MAX_REDUCTIONS == COMPOUND_MAX_REDUCTIONS,
              "the kernel takes all that a compound has");
static_assert(sizeof(struct compound_arguments) <= 4096, "the limit of a kernel's parameters");

enum {
    SHEETS,
    LINES,
    PLACES
};

enum {
    MOST_BAND_HEIGHT = 16,
    MOST_BAND_STEPS = 1024, /* in a thread's code; more would be slow to compile */
    MAPPED_ELEMENTS = 16,   /* of all its inputs together, in a thread that reduces nothing */
    SERIAL_ELEMENTS = 24,
    BROADCAST_ELEMENTS = 64, /* most of which take no registers, or not for long */
    MANY_ELEMENTS = 1 << 20, /* fewer need all the threads that they can have, to fill a GPU */
    WARP_TEAM = 32,
    LEAST_UNSTAGED_TEAM = 8 /* whose single stores fill a sector */
};

struct arranger {
    struct compound_layout *layout;
    const struct compound *compound;
    int64_t rows[COMPOUND_ROW_AXES], row_count, length;
    struct row_operand *operands[KERNEL_MAX_INPUTS + KERNEL_MAX_OUTPUTS];
    int operand_count;
};

static void add_operand(struct arranger *arranger, struct row_operand *to,
                        const struct compound_operand *from, const void *data) {
    *to = (struct row_operand){(void *)data,
                               {from->strides[SHEETS], from->strides[LINES], from->strides[PLACES]},
                               from->step,
                               from->jump};
    arranger->operands[arranger->operand_count++] = to;
}

/* Plans the first pass of each reduction and scan, and returns the size of their workspace. */
static size_t plan_passes(struct compound_layout *layout, const struct compound *compound,
                          const struct buffers *buffers) {
    size_t used = 0;
    for (int index = 0; index < compound->part_count; index++) {
        const struct compound_part *part = &compound->parts[index];
        if (part->map)
            continue;
        void *results =
            buffers && part->output != NOT_AN_OUTPUT ? buffers->outputs[part->output] : NULL;
        void *workspace = workspace_take(buffers ? buffers->workspace : NULL, &used,
                                         cuda_reduce_workspace(NULL, &part->reduce));
        struct reduce_pass *pass = &layout->arguments.passes[layout->pass_count++];
        *pass = reduce_first_pass(&part->reduce,
                                  &(struct buffers){.outputs = &results, .workspace = workspace});
        layout->count = reduce_batch(&part->reduce);
        if (part_is_scan(part)) {
            const struct scan scan = part_as_scan(part);
            pass->spec = method_of_scan(&scan).spec;
        }
    }
    return used;
}

size_t cuda_compound_workspace(const struct gpu *gpu, const struct compound *compound) {
    (void)gpu;
    return plan_passes(&(struct compound_layout){0}, compound, NULL);
}

/* With no reduction, each element is a row. Runs of them make better rows, for their wide loads. */
static void group_into_runs(struct arranger *arranger) {
    if (arranger->rows[PLACES] % RUN_LENGTH != 0)
        return;
    arranger->length = RUN_LENGTH;
    arranger->rows[PLACES] /= RUN_LENGTH;
    arranger->row_count /= RUN_LENGTH;
    for (int index = 0; index < arranger->operand_count; index++) {
        struct row_operand *operand = arranger->operands[index];
        operand->step = operand->strides[PLACES];
        operand->strides[PLACES] *= RUN_LENGTH;
    }
}

static void form_teams(struct arranger *arranger) {
    struct compound_layout *layout = arranger->layout;
    const struct reduce_pass *pass = layout->arguments.passes;
    const bool has_reductions = layout->pass_count > 0;
    if (!has_reductions)
        group_into_runs(arranger);
    layout->is_held = rows_are_held(arranger->compound->extent);
    layout->is_serial = !has_reductions || pass->serial;
    const bool has_runs = has_reductions ? pass->runs : arranger->length == RUN_LENGTH;
    layout->run = has_runs ? RUN_LENGTH : 1;
    layout->team = layout->is_held && !layout->is_serial ? 1 << pass->team_shift : 1;
    if (layout->is_held)
        layout->count =
            layout->run * (int)divide_up(arranger->length, (int64_t)layout->team * layout->run);
}

static bool has_aligned_runs(const struct row_operand *operand, enum dtype dtype) {
    const size_t size = dtype_size(dtype);
    uint64_t offsets = (uintptr_t)operand->data | (uint64_t)operand->jump * size;
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++)
        offsets |= (uint64_t)operand->strides[axis] * size;
    return operand->step == 1 && offsets % MIN(RUN_LENGTH * size, MAP_PACKET_BYTES) == 0;
}

static enum walk walk_of(const struct arranger *arranger, const struct row_operand *operand,
                         const struct compound_operand *array) {
    const bool packs = arranger->layout->run == RUN_LENGTH && array->kind == INPUT_ELEMENTS &&
                       has_aligned_runs(operand, array->dtype);
    if (operand->jump != 0)
        return packs && arranger->compound->piece_length % RUN_LENGTH == 0 ? WALK_PACKED_PIECES
                                                                           : WALK_STRIDED_PIECES;
    if (operand->step != 1)
        return operand->step == 0 ? WALK_REPEATED : WALK_STRIDED;
    return packs ? WALK_PACKED : WALK_ADJACENT;
}

/* Returns whether any output is staged. */
static bool choose_walks(const struct arranger *arranger) {
    struct compound_layout *layout = arranger->layout;
    const struct compound *compound = arranger->compound;
    for (int index = 0; index < compound->input_count; index++)
        layout->input_walks[index] =
            walk_of(arranger, &layout->arguments.inputs[index], &compound->inputs[index]);
    bool stages = false;
    for (int index = 0; index < compound->output_count; index++) {
        enum walk *walk = &layout->output_walks[index];
        *walk = walk_of(arranger, &layout->arguments.outputs[index], &compound->outputs[index]);
        if (*walk == WALK_ADJACENT && layout->is_held && layout->team < LEAST_UNSTAGED_TEAM) {
            *walk = WALK_STAGED;
            stages = true;
        }
    }
    return stages;
}

/* Whether some input is the same in every line, and yet not in every row, and none has elements of
 * its own for each row. */
static bool lines_share_their_inputs(const struct arranger *arranger) {
    bool shares = false;
    for (int index = 0; index < arranger->compound->input_count; index++) {
        const struct row_operand *input = arranger->operands[index];
        if (!input->step || !input->strides[PLACES])
            continue;
        if (input->strides[LINES])
            return false;
        shares = true;
    }
    return shares;
}

/* How many of one array's elements a thread should have, over all its rows. */
static int elements_wanted(const struct arranger *arranger) {
    const struct compound_layout *layout = arranger->layout;
    if (layout->pass_count == 0)
        return MAPPED_ELEMENTS / MAX(arranger->compound->input_count, 2);
    if (layout->team <= WARP_TEAM && arranger->rows[LINES] > 1 &&
        lines_share_their_inputs(arranger))
        return BROADCAST_ELEMENTS;
    return layout->is_serial ? SERIAL_ELEMENTS : 0;
}

/* The same, within what is quick to compile. */
static int64_t elements_to_hold(const struct arranger *arranger) {
    const struct compound *compound = arranger->compound;
    int steps = 1;
    for (int index = 0; index < compound->part_count; index++)
        steps += compound->parts[index].map ? compound->parts[index].map->step_count : 0;
    return MIN(elements_wanted(arranger), MOST_BAND_STEPS / steps);
}

/* Several rows give a thread enough loads in flight. And since they are in successive lines, an
 * input that all lines share, as one side of a table of distances is, stays in registers. A staged
 * output needs each warp's rows to be adjacent, which among bands they are only in folded ones. */
static int choose_band_height(const struct arranger *arranger, bool stages) {
    const bool is_one_line = arranger->rows[LINES] == 1;
    if (!arranger->layout->is_held || (stages && !is_one_line) ||
        arranger->row_count * arranger->length < MANY_ELEMENTS)
        return 1;
    const int64_t most = MIN(elements_to_hold(arranger) / arranger->layout->count,
                             is_one_line ? MOST_BAND_HEIGHT : arranger->rows[LINES]);
    int height = MOST_BAND_HEIGHT;
    while (height > MAX(most, 1))
        height /= 2;
    return height;
}

static void describe_rows(const struct arranger *arranger) {
    struct compound_layout *layout = arranger->layout;
    const int64_t *rows = arranger->rows;
    const int64_t bands = divide_up(rows[LINES], layout->band_height);
    layout->axis_count = rows[SHEETS] > 1 ? 3 : rows[LINES] > 1 ? 2 : 1;
    struct row_space *space = &layout->arguments.rows;
    *space = (struct row_space){.height = rows[LINES],
                                .width = rows[PLACES],
                                .bands = bands,
                                .by_width = divisor_of(rows[PLACES]),
                                .by_bands = divisor_of(bands),
                                .by_piece_length = divisor_of(arranger->compound->piece_length),
                                .teams = rows[SHEETS] * bands * rows[PLACES],
                                .length = layout->is_held ? (int)arranger->length : 0};
    const struct reduce_pass *pass = layout->arguments.passes;
    const int64_t folds = layout->axis_count == 1 ? layout->band_height : 1;
    const int64_t held_blocks = divide_up(space->teams, folds * REDUCE_THREADS / layout->team);
    layout->blocks = (unsigned)(layout->is_held ? held_blocks : pass->segments * pass->groups);
}

void compound_lay_out(struct compound_layout *layout, const struct compound *compound,
                      const struct buffers *buffers) {
    *layout = (struct compound_layout){.arguments.fault = buffers->fault};
    struct compound_arguments *arguments = &layout->arguments;
    struct arranger arranger = {.layout = layout,
                                .compound = compound,
                                .row_count = compound->extent.outer * compound->extent.inner,
                                .length = compound->extent.length};
    memcpy(arranger.rows, compound->rows, sizeof arranger.rows);
    for (int index = 0; index < compound->input_count; index++)
        add_operand(&arranger, &arguments->inputs[index], &compound->inputs[index],
                    buffers->inputs[index]);
    for (int index = 0; index < compound->output_count; index++)
        add_operand(&arranger, &arguments->outputs[index], &compound->outputs[index],
                    buffers->outputs[index]);
    for (int index = 0; index < compound->constant_count; index++)
        memcpy(&arguments->constants[index], &buffers->numbers[index], sizeof(union element));
    plan_passes(layout, compound, buffers);
    form_teams(&arranger);
    layout->band_height = choose_band_height(&arranger, choose_walks(&arranger));
    describe_rows(&arranger);
}
