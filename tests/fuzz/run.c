#include "tests/fuzz/run.h"

#include <stdlib.h>

#include "cpu/backend.h"
#include "ops/language/execution/execute.h"
#include "ops/language/library.h"
#include "ops/language/loops/repeat.h"
#include "ops/replay/recording_cache.h"

/* A run is given up beyond these. The last two are for all its stages together. */
#define LARGEST_STAGE (64 * KIB)
#define MOST_SECONDS 1e-3
#define MOST_STEPS 30000

#define STEPS_PER_COLLECTION 13

static const struct stored {
    const char *name;
    enum dtype dtype;
    struct shape shape;
} stored[] = {
    {"m", DTYPE_FLOAT32, {2, {3, 4}}},
    {"n", DTYPE_FLOAT64, {2, {4, 4}}},
    {"t", DTYPE_INT16, {3, {2, 3, 4}}},
    {"v", DTYPE_FLOAT16, {1, {4}}},
    {"w", DTYPE_BFLOAT16, {2, {3, 1}}},
    {"i", DTYPE_INT64, {1, {3}}},
    {"u", DTYPE_UINT64, {1, {4}}},
    {"p", DTYPE_BOOL, {2, {3, 4}}},
    {"s", DTYPE_UINT8, {0}},
    {"e", DTYPE_INT32, {2, {0, 4}}},
    {"h", DTYPE_INT8, {2, {1 << 28, 1 << 28}}},
};

static void *find_stored(struct catalog *self, const char *name, struct array *array,
                         struct error *error) {
    (void)self;
    for (const struct stored *entry = stored; entry < stored + COUNT_OF(stored); entry++) {
        if (strcmp(name, entry->name) == 0) {
            *array = (struct array){entry->dtype, entry->shape};
            return (void *)entry;
        }
    }
    error_set(error, ERROR_UNKNOWN_ARRAY, "there is no '%s'", name);
    return NULL;
}

/* Small numbers, which also serve as indices. */
static void fill_stored(const struct stored *entry, char *memory) {
    const size_t size = dtype_size(entry->dtype);
    for (int64_t i = 0; i < shape_count(&entry->shape); i++, memory += size) {
        const uint64_t value = (uint64_t)(i * 5 + 2) % (entry->dtype == DTYPE_BOOL ? 2 : 3);
        union element element;
        number_to_element(&(struct number){NUMBER_INTEGER, false, value, (double)value},
                          entry->dtype, &element);
        memcpy(memory, &element, size);
    }
}

struct run {
    bool optimises;
    int stage_length;
    char stale; /* what fresh memory holds */

    struct plan plan;
    struct carrier carrier;
    size_t carried_size;
    double seconds;
    bool was_given_up;
    bool met_bad_data;
};

static struct stream *stream;
static struct run *current;

/* The linker sends the planner's calls here. */
void __real_assign_kernels(struct graph *graph, int64_t least_elements, bool fuses_wide_gathers);
void __wrap_assign_kernels(struct graph *graph, int64_t least_elements, bool fuses_wide_gathers);
void __real_reuse_memory(struct graph *graph, bool may_consume_carried);
void __wrap_reuse_memory(struct graph *graph, bool may_consume_carried);
void __real_clear_dead_arrays(struct machine *machine);
void __wrap_clear_dead_arrays(struct machine *machine);
bool __real_loop_repeat_stage(struct loop_watch *watch, struct machine *machine, struct plan *plan);
bool __wrap_loop_repeat_stage(struct loop_watch *watch, struct machine *machine, struct plan *plan);
enum stop __real_machine_execute(struct machine *machine, int64_t until);
enum stop __wrap_machine_execute(struct machine *machine, int64_t until);
ssize_t __wrap_getrandom(void *buffer, size_t size, unsigned flags);

void __wrap_assign_kernels(struct graph *graph, int64_t least_elements, bool fuses_wide_gathers) {
    graph->fuses &= current->optimises;
    (void)fuses_wide_gathers; /* always, to try what a GPU is given */
    __real_assign_kernels(graph, least_elements, true);
}

void __wrap_reuse_memory(struct graph *graph, bool may_consume_carried) {
    if (current->optimises)
        __real_reuse_memory(graph, may_consume_carried);
}

void __wrap_clear_dead_arrays(struct machine *machine) {
    if (current->optimises)
        __real_clear_dead_arrays(machine);
}

bool __wrap_loop_repeat_stage(struct loop_watch *watch, struct machine *machine,
                              struct plan *plan) {
    return !current->optimises || __real_loop_repeat_stage(watch, machine, plan);
}

/* Stages of an even length end only where a loop jumps back, so that they may repeat. */
static bool stage_is_over(const struct machine *machine) {
    return machine->graph.node_count >= current->stage_length &&
           (current->stage_length % 2 || machine->frame->next->opcode == DO_LOOP ||
            machine->graph.node_count > GRAPH_MAX_NODES / 8);
}

static enum stop execute_in_short_stages(struct machine *machine) {
    enum stop stop = STOP_OUT_OF_STEPS;
    for (int turn = 0; stop == STOP_OUT_OF_STEPS && machine->steps < MOST_STEPS; turn++) {
        if (stage_is_over(machine))
            return STOP_GRAPH_IS_LONG;
        if (turn % STEPS_PER_COLLECTION == 0)
            machine->heap.collect_at = 0;
        stop = __real_machine_execute(machine, machine->steps + 1);
    }
    return stop;
}

enum stop __wrap_machine_execute(struct machine *machine, int64_t until) {
    if (!current) /* the library is loading */
        return __real_machine_execute(machine, until);
    machine->step_ceiling = MOST_STEPS;
    const enum stop stop = current->stage_length ? execute_in_short_stages(machine)
                                                 : __real_machine_execute(machine, MOST_STEPS);
    current->was_given_up |= machine->steps >= MOST_STEPS;
    return stop;
}

ssize_t __wrap_getrandom(void *buffer, size_t size, unsigned flags) {
    (void)flags;
    memset(buffer, 7, size);
    return (ssize_t)size;
}

/* One stage. */

static void release_carried(struct carrier *carrier, void *memory, size_t size) {
    CONTAINER_OF(carrier, struct run, carrier)->carried_size -=
        size_round_up(size, BUFFER_ALIGNMENT);
    free(memory);
}

static char *provide_slot(const struct run *run, int index) {
    const struct slot *slot = &run->plan.program->slots[index];
    const struct slot_binding *binding = &run->plan.bindings.slots[index];
    if (slot->kind == SLOT_CARRIED) {
        CHECK(binding->carried->memory);
        return binding->carried->memory;
    }
    void *memory;
    CHECK(posix_memalign(&memory, BUFFER_ALIGNMENT, slot->size) == 0);
    memset(memory, run->stale, slot->size);
    if (slot->kind == SLOT_SENT)
        memcpy(memory, binding->sent, slot->size);
    else if (slot->kind == SLOT_STORED)
        fill_stored(binding->stored, memory);
    return memory;
}

static void keep_or_free_slot(struct run *run, int index) {
    const struct slot_binding *binding = &run->plan.bindings.slots[index];
    char *memory = run->plan.bindings.memory[index];
    if (!binding->kept_in) {
        if (!binding->carried)
            free(memory);
        return;
    }
    binding->kept_in->memory = memory;
    if (binding->carried)
        binding->carried->memory = NULL;
    else
        run->carried_size += size_round_up(run->plan.program->slots[index].size, BUFFER_ALIGNMENT);
}

static void run_launch(const struct plan *plan, const struct launch *launch, unsigned *fault,
                       struct error *error) {
    const struct program *program = plan->program;
    void **addresses = plan->bindings.addresses + launch->first_place;
    for (int i = 0; i <= launch->input_count + launch->output_count; i++) {
        const struct place place = program->places[launch->first_place + i];
        if (place.slot == NO_SLOT)
            continue;
        const enum slot_kind kind = program->slots[place.slot].kind;
        CHECK(i < launch->input_count || (kind != SLOT_SENT && kind != SLOT_STORED));
        addresses[i] = plan->bindings.memory[place.slot] + place.offset;
    }
    void **outputs = addresses + launch->input_count;
    const struct buffers buffers = {.inputs = (const void **)addresses,
                                    .outputs = outputs,
                                    .workspace = outputs[launch->output_count],
                                    .numbers = plan->bindings.numbers + launch->first_number,
                                    .fault = fault};
    CHECK(stream->backend->calls->launch(stream, &launch->work, &buffers, error));
}

static void download_outputs(const struct plan *plan, const struct context *context) {
    for (int i = 0; i < plan->output_count; i++) {
        struct array *array = &plan->outputs[i].array;
        const struct place place = plan->program->output_places[i];
        const size_t size = array_bytes(array);
        if (plan->state == PLAN_READY)
            array->data = new_bytes(size, context);
        if (array->data && size)
            memcpy((void *)array->data, plan->bindings.memory[place.slot] + place.offset, size);
    }
}

static void swap_slots(const struct plan *plan, struct swap swap) {
    char **memory = plan->bindings.memory;
    const int slots[] = {swap.slot, swap.other_slot};
    char *const swapped[] = {memory[swap.other_slot], memory[swap.slot]};
    CHECK(plan->program->slots[swap.slot].size == plan->program->slots[swap.other_slot].size);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        const struct slot_binding *binding = &plan->bindings.slots[slots[i]];
        CHECK(binding->carried || (binding->kept_in && !binding->sent));
        memory[slots[i]] = swapped[i];
        if (binding->carried)
            binding->carried->memory = swapped[i];
    }
}

static bool run_stage(struct run *run, const struct context *context) {
    const struct plan *plan = &run->plan;
    const struct program *program = plan->program;
    CHECK(plan->carried_size == run->carried_size);
    unsigned fault = FAULT_NONE;
    for (int i = 0; i < program->slot_count; i++)
        plan->bindings.memory[i] = provide_slot(run, i);
    for (int64_t left = plan->options.repeat ? 2 : MAX(plan->rounds.count, 1); left > 0; left--) {
        for (int i = 0; i < program->launch_count; i++)
            run_launch(plan, &program->launches[i], &fault, context->error);
        for (int i = 0; left > 1 && i < plan->rounds.swap_count; i++)
            swap_slots(plan, plan->rounds.swaps[i]);
    }
    download_outputs(plan, context);
    for (int i = 0; i < program->slot_count; i++)
        keep_or_free_slot(run, i);
    if (fault != FAULT_NONE)
        explain_fault(plan->causes, fault, context->error);
    run->met_bad_data = fault != FAULT_NONE;
    return !run->met_bad_data;
}

/* What must hold of a plan of any size. Returns whether it is small enough to run. */
static bool check_plan(struct run *run) {
    const struct plan *plan = &run->plan;
    const struct program *program = plan->program;
    CHECK(program->seconds >= 0);
    run->seconds += program->seconds * (double)MAX(plan->rounds.count, 1);
    bool small = program->device_size <= LARGEST_STAGE && run->seconds <= MOST_SECONDS;
    for (int i = 0; i < program->slot_count; i++)
        small &= program->slots[i].size <= LARGEST_STAGE;
    for (int i = 0; i < plan->output_count; i++) {
        const struct slot *slot = &program->slots[program->output_places[i].slot];
        const size_t size = array_bytes(&plan->outputs[i].array);
        CHECK(program->output_places[i].offset + size <= slot->size);
        if (plan->outputs[i].stored)
            CHECK(slot->kind != SLOT_STORED && slot->kind != SLOT_CARRIED && slot->size == size);
    }
    return small;
}

/* A whole request. */

/* True if the plan's outputs have the results. False if it was refused or given up. */
static bool run_request(struct run *run, const struct op *op, const struct request *request,
                        const struct planner *planner, const struct context *context) {
    static struct catalog catalog = {find_stored};
    const struct job_services services = {planner, &catalog, &run->carrier};
    struct plan *plan = &run->plan;
    run->carrier.release = release_carried;
    current = run;
    bool ok = plan_request(plan, op, request, &services, context);
    for (; ok; ok = plan_continue(plan)) {
        run->was_given_up |= plan->state != PLAN_PAUSED && !check_plan(run);
        if (run->was_given_up)
            break;
        if (plan->state == PLAN_PAUSED || plan->is_rehearsal)
            continue;
        ok = run_stage(run, context);
        if (!ok || plan->state == PLAN_READY)
            break;
    }
    return accepted(ok, context) && !run->was_given_up;
}

static void end_run(struct run *run) {
    plan_release(&run->plan);
    CHECK(run->carried_size == 0);
}

static const struct planner *cached_planner(struct error *error) {
    static struct planner planner;
    if (planner.backend)
        return &planner;
    struct backend *backend = cpu_backend_open(error);
    CHECK(backend && library_load(error));
    planner = (struct planner){.backend = backend,
                               .cache = program_cache_open(MIB, error),
                               .recordings = recording_cache_open(MIB, error)};
    stream = backend->calls->open_stream(backend, STREAM_ORDINARY, BUFFER_ALIGNMENT, error);
    CHECK(planner.cache && planner.recordings && stream);
    return &planner;
}

static void check_same_outputs(const struct plan *a, const struct plan *b) {
    CHECK(a->output_count == b->output_count);
    for (int i = 0; i < a->output_count; i++)
        CHECK(strcmp(a->outputs[i].name, b->outputs[i].name) == 0 &&
              same_array(&a->outputs[i].array, &b->outputs[i].array));
}

/* Runs the request again, with the planner that has recorded it if it could. */
static void check_replay_agrees(const struct run *recorded, const struct op *op,
                                const struct request *request, const struct context *context) {
    struct context fresh = *context;
    fresh.notes = &(struct notes){0};
    struct run again = {.optimises = true, .stage_length = recorded->stage_length, .stale = 0x33};
    CHECK(run_request(&again, op, request, recorded->plan.planner, &fresh));
    check_same_outputs(&again.plan, &recorded->plan);
    CHECK(fresh.notes->count == context->notes->count);
    for (int i = 0; i < fresh.notes->count; i++)
        CHECK(strcmp(fresh.notes->lines[i], context->notes->lines[i]) == 0);
    end_run(&again);
}

/* Short stages compute values that a long one would find unused, and so may meet more bad data. */
void check_runs_agree(const struct op *op, const struct request *request, int stage_length,
                      const struct context *context) {
    const struct planner *cached = cached_planner(context->error);
    const struct planner uncached = {.backend = cached->backend};
    struct run first = {.optimises = true, .stage_length = stage_length, .stale = 0x11};
    struct run second = {.stale = 0x22};
    struct context fresh = *context;
    fresh.notes = &(struct notes){0};
    const bool second_ran = run_request(&second, op, request, &uncached, context);
    if (second_ran || (!stage_length && !second.was_given_up)) {
        const bool first_ran = run_request(&first, op, request, cached, &fresh);
        CHECK(first_ran == second_ran || first.was_given_up ||
              (stage_length && first.met_bad_data));
        if (first_ran) {
            check_same_outputs(&first.plan, &second.plan);
            check_replay_agrees(&first, op, request, &fresh);
        }
    }
    end_run(&first);
    end_run(&second);
}
