/* Each member has a shape of its own, with its axes merged as far as its inputs allow. So composing
 * first finds axes that suit them all, and then gives every operand its strides along those.
 *
 * An axis is known here by its period: how many positions pass, in row-major order, for each step
 * along it. The axes of (2, 3, 4) have the periods 12, 4 and 1. */
#include "ops/plan/fusion/compound.h"

#include <string.h>

#include "ops/scalar/reduction_method.h"

/* A map's steps are written out for each element that a GPU's thread has at once. With more than
 * this many in all, the kernel would take too long to compile. */
enum {
    MOST_UNROLLED_STEPS = 4096
};

struct composer {
    struct composition *result;
    struct compound *compound;
    int64_t row_count;
    int64_t periods[COMPOUND_ROW_AXES]; /* of the rows' axes, counted in rows; the last is 1 */
    int axis_count;
    struct use results[COMPOUND_MAX_PARTS]; /* where each part would write by itself, if at all */
    int step_count, element_step_count, reduction_count;
};

bool may_be_member(const struct work *work) {
    if (work->kind == WORK_SCAN)
        return !work->scan.exclusive && rows_are_scanned_by_teams(work->scan.extent);
    if (work->kind != WORK_MAP && (work->kind != WORK_REDUCE || work->reduce.extent.length == 1))
        return false;
    const struct map *map = work_map(work);
    return !map || (map_is_plain(map) && !map_has_complex(map));
}

struct extent member_extent(const struct work *work) {
    if (work->kind == WORK_MAP)
        return (struct extent){shape_count(&work->map->shape), 1, 1};
    return work->kind == WORK_SCAN ? work->scan.extent : work->reduce.extent;
}

/* The axes. */

static struct extent extent_of(const struct draft *const *members, int count) {
    for (int index = 0; index < count; index++)
        if (members[index]->work.kind != WORK_MAP)
            return member_extent(&members[index]->work);
    return member_extent(&members[0]->work);
}

/* Adds an axis to the rows, unless they have it. The periods stay in falling order. */
static bool add_row_axis(struct composer *composer, int64_t period) {
    int64_t *end = composer->periods + COMPOUND_ROW_AXES, *first = end - composer->axis_count;
    if (period == composer->row_count)
        return true;
    if (composer->row_count % period != 0)
        return false;
    for (const int64_t *other = first; other < end; other++) {
        if (*other == period)
            return true;
        if (MAX(*other, period) % MIN(*other, period) != 0)
            return false;
    }
    if (composer->axis_count++ == COMPOUND_ROW_AXES)
        return false;
    for (; *first > period; first++)
        first[-1] = *first;
    first[-1] = period;
    return true;
}

static bool cut_rows(struct compound *compound, int64_t piece_length) {
    const int64_t length = compound->extent.length;
    if (compound->piece_length == length && length % piece_length == 0)
        compound->piece_length = piece_length;
    return compound->piece_length == piece_length;
}

/* The same for an axis of the elements. Only one may cut across the rows. */
static bool add_element_axis(struct composer *composer, int64_t period) {
    const struct extent extent = composer->compound->extent;
    if (period <= extent.inner)
        return add_row_axis(composer, period);
    if (period < extent.length * extent.inner)
        return period % extent.inner == 0 && cut_rows(composer->compound, period / extent.inner);
    return period % (extent.length * extent.inner) == 0 &&
           add_row_axis(composer, period / extent.length);
}

static bool is_per_row(const struct composer *composer, const struct map *map) {
    return shape_count(&map->shape) == composer->row_count;
}

static bool add_axes_of(struct composer *composer, const struct map *map) {
    const bool per_row = is_per_row(composer, map);
    if (!per_row &&
        shape_count(&map->shape) != composer->row_count * composer->compound->extent.length)
        return false;
    int64_t period = 1;
    for (int axis = map->shape.rank - 1; axis > 0; axis--) {
        period *= map->shape.dims[axis];
        if (!(per_row ? add_row_axis : add_element_axis)(composer, period))
            return false;
    }
    return true;
}

static bool find_axes(struct composer *composer, const struct draft *const *members, int count) {
    struct compound *compound = composer->compound;
    compound->extent = extent_of(members, count);
    compound->piece_length = compound->extent.length;
    composer->row_count = compound->extent.outer * compound->extent.inner;
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++)
        composer->periods[axis] = axis < COMPOUND_ROW_AXES - 1 ? composer->row_count : 1;
    composer->axis_count = 1;
    bool found = add_row_axis(composer, compound->extent.inner);
    for (int index = 0; found && index < count; index++)
        if (work_map(&members[index]->work))
            found = add_axes_of(composer, work_map(&members[index]->work));
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++)
        compound->rows[axis] =
            (axis ? composer->periods[axis - 1] : composer->row_count) / composer->periods[axis];
    return found;
}

/* The operands. */

/* How far an array's elements are apart along the axis that has this period. */
static int64_t stride_at(int64_t period, const struct shape *shape, const int64_t *strides) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (period < shape->dims[axis])
            return period * strides[axis];
        period /= shape->dims[axis];
    }
    return 0;
}

static struct compound_operand operand_of(const struct composer *composer, enum dtype dtype,
                                          bool per_row, const struct shape *shape,
                                          const int64_t *strides) {
    const struct extent extent = composer->compound->extent;
    struct compound_operand operand = {.dtype = dtype};
    operand.step = per_row ? 0 : stride_at(extent.inner, shape, strides);
    const int64_t piece = composer->compound->piece_length;
    if (!per_row && piece < extent.length)
        operand.jump = stride_at(piece * extent.inner, shape, strides) - piece * operand.step;
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++) {
        const int64_t period = composer->periods[axis];
        const int64_t scale = per_row || period < extent.inner ? 1 : extent.length;
        if (composer->compound->rows[axis] > 1)
            operand.strides[axis] = stride_at(period * scale, shape, strides);
    }
    return operand;
}

static struct compound_operand dense_operand(const struct composer *composer, enum dtype dtype,
                                             bool per_row) {
    const int64_t count = composer->row_count * (per_row ? 1 : composer->compound->extent.length);
    return operand_of(composer, dtype, per_row, &(struct shape){1, {count}}, (const int64_t[]){1});
}

static struct compound_operand result_of(const struct composer *composer, int part_index) {
    const struct compound_part *part = &composer->compound->parts[part_index];
    return dense_operand(composer, part_dtype(part), part->is_per_row);
}

static bool operands_match(const struct compound_operand *a, const struct compound_operand *b) {
    return a->dtype == b->dtype && a->kind == b->kind && a->step == b->step && a->jump == b->jump &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static bool is_broadcast(const struct compound *compound, const struct compound_operand *operand) {
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++)
        if (compound->rows[axis] > 1 && operand->strides[axis] == 0)
            return true;
    const bool repeats_piece = operand->jump == -compound->piece_length * operand->step;
    return compound->extent.length > 1 && (operand->step == 0 || repeats_piece);
}

static bool fits_in_registers(const struct compound *compound, enum dtype dtype) {
    return !rows_are_held(compound->extent) ||
           compound->extent.length * (int64_t)dtype_size(dtype) <= MOST_HELD_BYTES;
}

static void note_sharing(struct composer *composer, enum sharing sharing) {
    composer->result->sharing = MAX(composer->result->sharing, sharing);
}

/* A thread has only its own share of a part's result. So that must be read where it was written. */
static bool read_result(struct composer *composer, int part_index, struct use use,
                        const struct compound_operand *operand, struct map_argument *source) {
    const struct compound_operand result = result_of(composer, part_index);
    const bool is_ready = !part_is_reduction(&composer->compound->parts[part_index]) ||
                          rows_are_held(composer->compound->extent);
    *source = (struct map_argument){FROM_STEP, part_index};
    note_sharing(composer, SHARES_ARRAY);
    return is_ready && use.offset == composer->results[part_index].offset &&
           operands_match(operand, &result);
}

static bool find_source(struct composer *composer, struct use use,
                        const struct compound_operand *operand, struct map_argument *source) {
    struct compound *compound = composer->compound;
    struct use *inputs = composer->result->inputs;
    for (int index = 0; index < compound->part_count; index++)
        if (composer->results[index].block == use.block)
            return read_result(composer, index, use, operand, source);
    for (int index = 0; index < compound->input_count; index++) {
        if (inputs[index].block == use.block && inputs[index].offset == use.offset &&
            operands_match(operand, &compound->inputs[index])) {
            *source = (struct map_argument){FROM_INPUT, index};
            note_sharing(composer,
                         is_broadcast(compound, operand) ? SHARES_BROADCAST_INPUT : SHARES_ARRAY);
            return true;
        }
    }
    if (compound->input_count == COMPOUND_MAX_INPUTS ||
        (operand_varies_in_rows(operand) && !fits_in_registers(compound, operand->dtype)))
        return false;
    *source = (struct map_argument){FROM_INPUT, compound->input_count};
    inputs[compound->input_count] = use;
    compound->inputs[compound->input_count++] = *operand;
    return true;
}

/* The parts. */

static bool add_part(struct composer *composer, struct compound_part part) {
    struct compound *compound = composer->compound;
    if (compound->part_count == COMPOUND_MAX_PARTS)
        return false;
    part.output = NOT_AN_OUTPUT;
    composer->result->parts[compound->part_count++] = part;
    return true;
}

static bool add_map(struct composer *composer, const struct map *map, const struct draft *member) {
    struct compound *compound = composer->compound;
    struct compound_part part = {.map = map,
                                 .is_per_row = is_per_row(composer, map),
                                 .first_constant = compound->constant_count};
    composer->step_count += map->step_count;
    composer->element_step_count += part.is_per_row ? 0 : map->step_count;
    compound->constant_count += map->constant_count;
    if (composer->step_count > COMPOUND_MAX_STEPS ||
        compound->constant_count > COMPOUND_MAX_CONSTANTS ||
        !(part.is_per_row ? rows_are_held(compound->extent)
                          : fits_in_registers(compound, map_result_dtype(map))))
        return false;
    for (int index = 0; index < map->constant_count; index++)
        composer->result->numbers[part.first_constant + index] = member->numbers[index];
    for (int index = 0; index < map->input_count; index++) {
        const struct map_input *input = &map->inputs[index];
        struct compound_operand operand =
            operand_of(composer, input->dtype, part.is_per_row, &map->shape, input->strides);
        operand.kind = input->kind;
        if (!find_source(composer, member->inputs[index], &operand, &part.sources[index]))
            return false;
    }
    return add_part(composer, part);
}

static bool add_reduction_or_scan(struct composer *composer, const struct draft *member) {
    const struct work *work = &member->work;
    const bool is_scan = work->kind == WORK_SCAN;
    const struct reduce reduce = is_scan ? reduce_of_scan(&work->scan) : work->reduce;
    struct compound_part part = {.reduce = reduce, .is_per_row = !is_scan};
    part.reduce.source = NULL;
    if (composer->reduction_count++ == COMPOUND_MAX_REDUCTIONS ||
        memcmp(&reduce.extent, &composer->compound->extent, sizeof reduce.extent) != 0)
        return false;
    if (reduce.source) {
        part.sources[0] = (struct map_argument){FROM_STEP, composer->compound->part_count};
        return add_map(composer, reduce.source, member) && add_part(composer, part);
    }
    const struct compound_operand elements = dense_operand(composer, reduce.dtype, false);
    return find_source(composer, member->inputs[0], &elements, &part.sources[0]) &&
           add_part(composer, part);
}

static bool is_wide_reduction(const struct compound_part *part) {
    return !part->map && dtype_size(part->reduce.dtype) == 8;
}

/* Long rows of 64-bit elements are divided up in a way of their own, and the way decides how sums
 * round. So a narrower reduction can follow it only if its result is exact, as a count is. */
static bool divide_reductions_alike(struct composition *composition) {
    struct compound_part *parts = composition->parts;
    const int count = composition->compound.part_count;
    bool has_wide = false;
    for (int index = 0; index < count; index++)
        has_wide |= is_wide_reduction(&parts[index]);
    if (!has_wide || rows_are_held(composition->compound.extent))
        return true;
    for (struct compound_part *part = parts; part < parts + count; part++) {
        if (part->map || is_wide_reduction(part))
            continue;
        if (!reduce_is_exact(&part->reduce))
            return false;
        part->reduce.is_divided_as_wide = true;
    }
    return true;
}

static bool is_in_use(const struct composer *composer, const struct block *block) {
    for (int index = 0; index < composer->compound->input_count; index++)
        if (composer->result->inputs[index].block == block)
            return true;
    for (int index = 0; index < composer->compound->part_count; index++)
        if (composer->results[index].block == block)
            return true;
    return false;
}

static bool add_member(struct composer *composer, const struct draft *member) {
    composer->result->sharing = SHARES_NOTHING;
    const bool added = member->work.kind == WORK_MAP ? add_map(composer, member->work.map, member)
                                                     : add_reduction_or_scan(composer, member);
    if (!added || is_in_use(composer, member->outputs->block))
        return false;
    composer->results[composer->compound->part_count - 1] = *member->outputs;
    return true;
}

static bool is_used_elsewhere(const struct block *block, const struct draft *const *members,
                              int count) {
    int uses = 1; /* to write it */
    for (int member = 0; member < count; member++)
        for (int index = 0; index < members[member]->input_count; index++)
            uses += members[member]->inputs[index].block == block;
    return !block->is_intermediate || block->use_count > uses;
}

static bool add_outputs(struct composer *composer, const struct draft *const *members, int count) {
    struct compound *compound = composer->compound;
    for (int index = 0; index < compound->part_count; index++) {
        const struct use result = composer->results[index];
        if (!result.block || !is_used_elsewhere(result.block, members, count))
            continue;
        if (compound->output_count == COMPOUND_MAX_OUTPUTS)
            return false;
        composer->result->parts[index].output = compound->output_count;
        composer->result->outputs[compound->output_count] = result;
        compound->outputs[compound->output_count++] = result_of(composer, index);
    }
    return true;
}

/* Roughly: a thread takes up to 32 elements, or its share of a held row that a block of 256 has. */
static int64_t elements_at_once(struct extent extent) {
    return MAX(MIN(extent.length, 32), rows_are_held(extent) ? extent.length / 256 : 0);
}

bool compose(struct composition *composition, const struct draft *const *members, int count) {
    struct compound *compound = &composition->compound;
    struct composer composer = {.result = composition, .compound = compound};
    compound->input_count = compound->output_count = 0;
    compound->constant_count = compound->part_count = 0;
    compound->parts = composition->parts;
    if (!find_axes(&composer, members, count))
        return false;
    for (int index = 0; index < count; index++)
        if (!add_member(&composer, members[index]))
            return false;
    if (!divide_reductions_alike(composition))
        return false;
    composition->has_too_many_outputs = !add_outputs(&composer, members, count);
    return composer.element_step_count * elements_at_once(compound->extent) <= MOST_UNROLLED_STEPS;
}
