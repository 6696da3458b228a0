/* Scheduling has three steps. Fusion groups the nodes into kernels, and each gets a draft of its
 * launch. The drafts, some of them joined, then become launches, whose order shows when each
 * storage is first and last used. With that, the intermediate values are laid out in memory, and
 * every launch is told its places.
 *
 * The words, from the graph's side to the program's:
 * - A value is a view of a storage, which is one array's memory (ops/graph/graph.h). A value with
 * no storage is a constant, and reaches its kernel as one of the launch's numbers.
 * - A block is a storage, or one kernel's own temporary memory, with the launches during which it
 * is in use.
 * - A slot is one allocation on the device, and a place is an offset in a slot (program.h). */
#include "ops/plan/schedule.h"

#include <limits.h>

#include "base/common.h"
#include "ops/plan/estimate.h"
#include "ops/plan/fusion/fuse.h"
#include "ops/plan/fusion/join.h"

/* Until it is first written, an output's memory can hold intermediate values. Smaller outputs do
 * not lend theirs. Little would be saved, and the small lane puts its outputs in host memory, which
 * kernels reach slowly. */
#define LEAST_LENT_SIZE MIB

struct scheduler {
    const struct context *context;
    const struct backend *backend;
    const struct form *form;
    struct program *program;
    struct draft *drafts;
    int draft_count;
    struct launch *launches;
    int *number_sources;
    struct use *uses;     /* one for each of the program's places */
    struct block *blocks; /* the form's storages, and then each launch's workspace */
};

#define NEW(scheduler, type, count)                                                                \
    ARENA_NEW((scheduler)->context->arena, type, (size_t)(count), (scheduler)->context->error)

/* Drafts. */

static size_t byte_offset(const struct value *value) {
    return (size_t)value->offset * dtype_size(value->dtype);
}

/* The versions of an array that is updated in place all live in one block (reuse.h). */
static struct block *block_of(const struct scheduler *scheduler, const struct storage *storage) {
    return &scheduler->blocks[(storage->home ? storage->home : storage)->number];
}

static struct use use_of(struct scheduler *scheduler, const struct storage *storage,
                         size_t offset) {
    if (!storage || !storage->needed)
        return (struct use){0};
    struct block *block = block_of(scheduler, storage);
    block->use_count++;
    return (struct use){block, offset};
}

static bool draft_with_map(struct scheduler *scheduler, struct draft *draft,
                           const struct node *kernel) {
    struct map_sources sources;
    const struct map *map = compose_map(kernel, &sources, scheduler->context);
    if (!map)
        return false;
    struct use *uses = NEW(scheduler, struct use, map->input_count + 1);
    int *numbers = uses ? NEW(scheduler, int, map->constant_count) : NULL;
    if (!numbers)
        return false;
    *draft = (struct draft){kernel->work, map->input_count,        1,      map->constant_count,
                            uses,         uses + map->input_count, numbers};
    if (draft->work.kind != WORK_REDUCE)
        draft->work.kind = WORK_MAP;
    work_set_map(&draft->work, map);
    for (int index = 0; index < map->input_count; index++)
        *uses++ = use_of(scheduler, sources.arrays[index].storage, sources.arrays[index].offset);
    *uses = use_of(scheduler, sources.output.storage, sources.output.offset);
    for (int index = 0; index < map->constant_count; index++)
        numbers[index] = sources.constants[index];
    return true;
}

static bool draft_without_map(struct scheduler *scheduler, struct draft *draft,
                              const struct node *kernel) {
    struct use *uses = NEW(scheduler, struct use, kernel->input_count + kernel->output_count);
    int *numbers = uses ? NEW(scheduler, int, kernel->input_count) : NULL;
    if (!numbers)
        return false;
    *draft = (struct draft){kernel->work, .inputs = uses, .numbers = numbers};
    for (int index = 0; index < kernel->input_count; index++) {
        const struct value *input = kernel->inputs[index];
        if (input->storage) {
            uses[draft->input_count++] = use_of(scheduler, input->storage, byte_offset(input));
        } else {
            numbers[draft->number_count] = kernel->first_constant + draft->number_count;
            draft->number_count++;
        }
    }
    draft->outputs = uses += draft->input_count;
    draft->output_count = kernel->output_count;
    for (int index = 0; index < kernel->output_count; index++) {
        const struct value *output = kernel->outputs[index];
        uses[index] = use_of(scheduler, output->storage, byte_offset(output));
    }
    /* A sort is much faster if it knows that its values or its indices are not wanted. */
    if (draft->work.kind == WORK_SORT) {
        draft->work.sort.values = uses[0].block != NULL;
        draft->work.sort.indices = uses[1].block != NULL;
    }
    return true;
}

static bool write_drafts(struct scheduler *scheduler, const struct graph *graph) {
    int kernel_count = 0;
    for (const struct node *node = graph->first; node; node = node->next)
        kernel_count += node->kernel == node; /* else it is fused into another, or unused */
    const struct form *form = scheduler->form;
    const int block_count = form->storage_count + kernel_count;
    if (!(scheduler->drafts = NEW(scheduler, struct draft, kernel_count)) ||
        !(scheduler->blocks = NEW(scheduler, struct block, block_count)))
        return false;
    for (int index = 0; index < block_count; index++) {
        const struct storage *storage = index < form->storage_count ? form->storages[index] : NULL;
        scheduler->blocks[index] = (struct block){
            .size = storage ? storage->size : 0,
            .is_intermediate = !storage || storage_slot_kind(storage) == SLOT_WORKSPACE,
            .first = INT_MAX};
    }
    for (const struct node *node = graph->first; node; node = node->next) {
        if (node->kernel != node)
            continue;
        struct draft *draft = &scheduler->drafts[scheduler->draft_count++];
        if (!(kernel_has_map(node) ? draft_with_map : draft_without_map)(scheduler, draft, node))
            return false;
    }
    return true;
}

/* Launches. */

/* Records that the launch in hand uses a block, as its next place. */
static void add_use(struct scheduler *scheduler, struct use use) {
    const int now = scheduler->program->launch_count;
    if (use.block) {
        use.block->first = MIN(use.block->first, now);
        use.block->last = now;
    }
    scheduler->uses[scheduler->program->place_count++] = use;
}

static void add_workspace(struct scheduler *scheduler, const struct launch *launch) {
    const struct backend *backend = scheduler->backend;
    struct block *block =
        &scheduler->blocks[scheduler->form->storage_count + scheduler->program->launch_count];
    block->size = backend->calls->workspace_size(backend, &launch->work);
    add_use(scheduler, (struct use){.block = block->size ? block : NULL});
}

static bool add_launch(struct scheduler *scheduler, const struct draft *draft) {
    const struct backend *backend = scheduler->backend;
    struct program *program = scheduler->program;
    struct launch *launch = &scheduler->launches[program->launch_count];
    *launch = (struct launch){.work = draft->work,
                              .first_place = program->place_count,
                              .input_count = draft->input_count,
                              .output_count = draft->output_count,
                              .first_number = program->number_count};
    for (int index = 0; index < draft->input_count; index++)
        add_use(scheduler, draft->inputs[index]);
    for (int index = 0; index < draft->output_count; index++)
        add_use(scheduler, draft->outputs[index]);
    for (int index = 0; index < draft->number_count; index++)
        scheduler->number_sources[program->number_count++] = draft->numbers[index];
    if (backend->calls->accepts &&
        !backend->calls->accepts(&launch->work, scheduler->context->error))
        return false;
    add_workspace(scheduler, launch);

    launch->seconds = estimate_seconds(&launch->work, &backend->rates);
    launch->worst_seconds = estimate_worst_seconds(&launch->work, &backend->rates);
    program->seconds += launch->seconds;
    program->worst_seconds += launch->worst_seconds;
    program->launch_count++;
    return true;
}

static bool add_launches(struct scheduler *scheduler) {
    const struct draft *drafts = scheduler->drafts, *end = drafts + scheduler->draft_count;
    int place_count = 0, number_count = 0;
    for (const struct draft *draft = drafts; draft < end; draft++) {
        place_count += draft->input_count + draft->output_count + 1;
        number_count += draft->number_count;
    }
    if (!(scheduler->launches = NEW(scheduler, struct launch, scheduler->draft_count)) ||
        !(scheduler->number_sources = NEW(scheduler, int, number_count)) ||
        !(scheduler->uses = NEW(scheduler, struct use, place_count)))
        return false;
    for (const struct draft *draft = drafts; draft < end; draft++)
        if (!add_launch(scheduler, draft))
            return false;
    scheduler->program->launches = scheduler->launches;
    scheduler->program->number_sources = scheduler->number_sources;
    return true;
}

/* Memory. */

/* Gives each block its place: a whole slot, or a part of one for an intermediate value. */
static bool assign_memory(struct scheduler *scheduler) {
    const struct form *form = scheduler->form;
    struct program *program = scheduler->program;
    const int block_count = form->storage_count + program->launch_count;
    struct slot *slots = NEW(scheduler, struct slot, form->storage_count + 1);
    struct region *regions =
        slots ? NEW(scheduler, struct region, program->output_count + 1) : NULL;
    struct block **intermediates = regions ? NEW(scheduler, struct block *, block_count) : NULL;
    if (!intermediates)
        return false;

    int region_count = 0, intermediate_count = 0;
    for (int index = 0; index < block_count; index++) {
        struct block *block = &scheduler->blocks[index];
        if (block->is_intermediate) {
            if (block->first != INT_MAX) /* else it was fused away, and needs no memory */
                intermediates[intermediate_count++] = block;
            continue;
        }
        const enum slot_kind kind = storage_slot_kind(form->storages[index]);
        block->place.slot = program->slot_count++;
        slots[block->place.slot] = (struct slot){kind, block->size};
        if (kind == SLOT_OUTPUT && block->size >= LEAST_LENT_SIZE)
            regions[region_count++] =
                (struct region){block->place.slot, block->size, .taken_at = block->first};
    }
    struct region *workspace = &regions[region_count++];
    *workspace = (struct region){.slot = program->slot_count++, .taken_at = INT_MAX};
    lay_out(intermediates, intermediate_count, regions, region_count);
    slots[workspace->slot] = (struct slot){SLOT_WORKSPACE, workspace->size};

    /* Stored and carried arrays are in the budget already. */
    for (const struct slot *slot = slots; slot < slots + program->slot_count; slot++)
        if (slot->kind != SLOT_STORED && slot->kind != SLOT_CARRIED)
            program->device_size =
                size_add(program->device_size, size_round_up(slot->size, BUFFER_ALIGNMENT));
    program->slots = slots;
    return true;
}

static struct place place_of(struct use use) {
    if (!use.block)
        return (struct place){.slot = NO_SLOT};
    return (struct place){use.block->place.slot, use.block->place.offset + use.offset};
}

static bool resolve_places(struct scheduler *scheduler, const struct named_value *outputs) {
    struct program *program = scheduler->program;
    struct place *places = NEW(scheduler, struct place, program->place_count);
    struct place *output_places =
        places ? NEW(scheduler, struct place, program->output_count) : NULL;
    if (!output_places)
        return false;
    for (int index = 0; index < program->place_count; index++)
        places[index] = place_of(scheduler->uses[index]);
    for (int index = 0; index < program->output_count; index++) {
        const struct value *value = outputs[index].value;
        output_places[index] =
            place_of((struct use){block_of(scheduler, value->storage), byte_offset(value)});
    }
    program->places = places;
    program->output_places = output_places;
    return true;
}

const struct program *schedule(struct graph *graph, const struct form *form,
                               const struct named_value *outputs, int output_count,
                               const struct backend *backend) {
    struct scheduler scheduler = {.context = graph->context, .backend = backend, .form = form};
    scheduler.program = NEW(&scheduler, struct program, 1);
    if (!scheduler.program)
        return NULL;
    scheduler.program->output_count = output_count;
    assign_kernels(graph, form->least_fused, backend->runs_compounds);
    const bool joins = graph->fuses && backend->runs_compounds;
    const bool scheduled = write_drafts(&scheduler, graph) &&
                           (!joins || join_drafts(scheduler.drafts, &scheduler.draft_count,
                                                  form->least_fused, graph->context)) &&
                           add_launches(&scheduler) && assign_memory(&scheduler) &&
                           resolve_places(&scheduler, outputs);
    return scheduled ? scheduler.program : NULL;
}
