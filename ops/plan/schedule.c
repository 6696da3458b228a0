/* Scheduling has three steps. Fusion groups the nodes into kernels. Each kernel then becomes a
 * launch, which shows when each storage is first and last used. With that, the intermediate values
 * are laid out in memory, and every launch is told its places.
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
#include "ops/plan/fuse.h"
#include "ops/plan/layout.h"

/* Until it is first written, an output's memory can hold intermediate values. Smaller outputs do
 * not lend theirs. Little would be saved, and the small lane puts its outputs in host memory, which
 * kernels reach slowly. */
#define LEAST_LENT_SIZE MIB

/* One input, output or workspace of a launch. It becomes a place once its block has been laid out.
 */
struct use {
    const struct block
        *block; /* NULL for a kernel's output that nothing reads, or an empty workspace */
    size_t offset;
};

struct scheduler {
    const struct context *context;
    const struct backend *backend;
    const struct form *form;
    struct program *program;
    struct launch *launches;
    int *number_sources;
    struct use *uses;
    struct block
        *blocks; /* one for each of the form's storages, then one for each launch's workspace */
};

#define NEW(scheduler, type, count)                                                                \
    ARENA_NEW((scheduler)->context->arena, type, (size_t)(count), (scheduler)->context->error)

/* Records that the launch in hand uses a block, as its next place. */
static void add_use(struct scheduler *scheduler, struct block *block, size_t offset) {
    const int now = scheduler->program->launch_count;
    if (block) {
        block->first = MIN(block->first, now);
        block->last = now;
    }
    scheduler->uses[scheduler->program->place_count++] = (struct use){block, offset};
}

static size_t byte_offset(const struct value *value) {
    return (size_t)value->offset * dtype_size(value->dtype);
}

/* The versions of an array that is updated in place all live in one block (reuse.h). */
static struct block *block_of(const struct scheduler *scheduler, const struct storage *storage) {
    return &scheduler->blocks[(storage->home ? storage->home : storage)->number];
}

static void add_array(struct scheduler *scheduler, const struct value *value) {
    add_use(scheduler, value->storage->needed ? block_of(scheduler, value->storage) : NULL,
            byte_offset(value));
}

static void add_number(struct scheduler *scheduler, int constant_index) {
    scheduler->number_sources[scheduler->program->number_count++] = constant_index;
}

static bool add_map_inputs(struct scheduler *scheduler, struct launch *launch,
                           const struct node *kernel) {
    struct map *map = NEW(scheduler, struct map, 1);
    if (!map)
        return false;
    struct map_sources sources;
    compose_map(kernel, map, &sources);
    work_set_map(&launch->work, map);
    for (int index = 0; index < map->input_count; index++)
        add_array(scheduler, sources.inputs[index]);
    for (int index = 0; index < map->constant_count; index++)
        add_number(scheduler, sources.constants[index]);
    return true;
}

static bool add_inputs(struct scheduler *scheduler, struct launch *launch,
                       const struct node *kernel) {
    if (kernel->first_step) /* it has elementwise steps, which make up a map */
        return add_map_inputs(scheduler, launch, kernel);
    int constant = kernel->first_constant;
    for (int index = 0; index < kernel->input_count; index++) {
        if (kernel->inputs[index]->storage)
            add_array(scheduler, kernel->inputs[index]);
        else
            add_number(scheduler, constant++);
    }
    return true;
}

static void add_workspace(struct scheduler *scheduler, const struct launch *launch) {
    const struct backend *backend = scheduler->backend;
    struct block *block =
        &scheduler->blocks[scheduler->form->storage_count + scheduler->program->launch_count];
    block->size = backend->calls->workspace_size(backend, &launch->work);
    add_use(scheduler, block->size ? block : NULL, 0);
}

static bool add_launch(struct scheduler *scheduler, const struct node *kernel) {
    const struct backend *backend = scheduler->backend;
    struct program *program = scheduler->program;
    struct launch *launch = &scheduler->launches[program->launch_count];
    *launch = (struct launch){.work = kernel->work,
                              .first_place = program->place_count,
                              .output_count = kernel->output_count,
                              .first_number = program->number_count};
    if (!add_inputs(scheduler, launch, kernel))
        return false;
    launch->input_count = program->place_count - launch->first_place;
    for (int index = 0; index < kernel->output_count; index++)
        add_array(scheduler, kernel->outputs[index]);
    /* A sort is much faster if it knows that its values or its indices are not wanted. */
    if (launch->work.kind == WORK_SORT) {
        launch->work.sort.values = kernel->outputs[0]->storage->needed;
        launch->work.sort.indices = kernel->outputs[1]->storage->needed;
    }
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

static bool add_launches(struct scheduler *scheduler, const struct graph *graph) {
    int kernel_count = 0, most_places = 0;
    for (const struct node *node = graph->first; node; node = node->next) {
        kernel_count += node->kernel == node; /* else it is fused into another, or unused */
        most_places += node->needed ? node->input_count + node->output_count + 1 : 0;
    }
    const struct form *form = scheduler->form;
    const int block_count = form->storage_count + kernel_count;
    if (!(scheduler->launches = NEW(scheduler, struct launch, kernel_count)) ||
        !(scheduler->number_sources = NEW(scheduler, int, form->constant_count)) ||
        !(scheduler->uses = NEW(scheduler, struct use, most_places)) ||
        !(scheduler->blocks = NEW(scheduler, struct block, block_count)))
        return false;
    for (int index = 0; index < block_count; index++) {
        scheduler->blocks[index].size =
            index < form->storage_count ? form->storages[index]->size : 0;
        scheduler->blocks[index].first = INT_MAX;
    }
    for (const struct node *node = graph->first; node; node = node->next)
        if (node->kernel == node && !add_launch(scheduler, node))
            return false;
    scheduler->program->launches = scheduler->launches;
    scheduler->program->number_sources = scheduler->number_sources;
    return true;
}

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
        const enum slot_kind kind =
            index < form->storage_count ? storage_slot_kind(form->storages[index]) : SLOT_WORKSPACE;
        if (kind == SLOT_WORKSPACE) {
            if (block->first != INT_MAX) /* else it was fused away, and needs no memory */
                intermediates[intermediate_count++] = block;
            continue;
        }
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
    assign_kernels(graph, FUSION_MIN_ELEMENTS);
    const bool scheduled = add_launches(&scheduler, graph) && assign_memory(&scheduler) &&
                           resolve_places(&scheduler, outputs);
    return scheduled ? scheduler.program : NULL;
}
