/* A small job costs its launches and one wait. It allocates nothing and queues no copies: kernels
 * read its operands from the stream's staging buffer, which the device maps, and write its results
 * there.
 *
 * A launch costs more than a small job's arithmetic. So elementwise jobs of one kind that are
 * waiting together are joined: their operands are laid end to end, and they share one launch. */
#include "daemon/engine/lanes/small_lane.h"

#include <string.h>

#include "daemon/engine/lanes/executor.h"
#include "daemon/engine/lanes/small_plan.h"
#include "daemon/engine/pipeline.h"
#include "ops/plan/estimate.h"

enum {
    MOST_JOINED = 64
};

_Static_assert(SMALL_MOST_STAGED_BYTES <= RUNNER_STAGING_SIZE / MOST_JOINED,
               "joined jobs fit the staging buffer");

static bool compute(struct runner *runner, const struct execution *execution,
                    const struct fault_cause *causes, double *milliseconds, struct error *error) {
    return runner_settle(runner, execute(runner, execution, error), error) &&
           execution_finish(runner, execution, causes, milliseconds, error);
}

static void copy_bytes(const void *to, const void *from, size_t size) {
    if (size)
        memcpy((void *)to, from, size);
}

static void provide_slots(struct runner *runner, const struct plan *plan, char **memory) {
    char *staging = runner->staging, *workspace = runner->workspace;
    for (int i = 0; i < plan->program->slot_count; i++) {
        const struct slot *slot = &plan->program->slots[i];
        switch (slot->kind) {
        case SLOT_SENT:
            memory[i] = take_piece(&staging, slot->size);
            copy_bytes(memory[i], plan->bindings.slots[i].sent, slot->size);
            break;
        case SLOT_STORED:
            memory[i] = ((struct stored *)plan->bindings.slots[i].stored)->copy->memory;
            break;
        case SLOT_CARRIED:
            memory[i] = plan->bindings.slots[i].carried->memory;
            break;
        case SLOT_OUTPUT:
            memory[i] = take_piece(&staging, slot->size);
            break;
        case SLOT_WORKSPACE:
            memory[i] = take_piece(&workspace, slot->size);
            break;
        }
    }
}

static void run_alone(struct runner *runner, struct job *job) {
    const struct plan *plan = &job->plan;
    char **memory = plan->bindings.memory;
    provide_slots(runner, plan, memory);
    job_end_phase(job, PHASE_UPLOAD);
    const struct execution execution = {plan->program, &plan->bindings, memory,
                                        .repeat = plan->options.repeat,
                                        .program_is_cached = plan->program_is_cached};
    if (!compute(runner, &execution, plan->causes, &job->reply.milliseconds[PHASE_COMPUTE],
                 &job->error))
        return;
    job->phase_started = clock_now();
    for (int i = 0; i < plan->output_count; i++) {
        const struct array *output = &plan->outputs[i].array;
        copy_bytes(output->data, execution_output(&execution, i), array_bytes(output));
    }
    job_end_phase(job, PHASE_DOWNLOAD);
}

/* Joined jobs. */

/* The plan's map, if the plan is just one map from whole sent operands to its result. A job that
 * could be slow runs alone, since those that share a launch all wait for its end. So does one with
 * a generated kernel, which was made for its own strides. */
static const struct map *joinable_map(const struct plan *plan) {
    const struct program *program = plan->program;
    if (program->launch_count != 1 || plan->output_count != 1 || plan->options.repeat ||
        program->launches[0].work.kind != WORK_MAP || program->kernels.count > 0 ||
        program->worst_seconds > SMALL_MOST_SECONDS)
        return NULL;
    const struct map *map = program->launches[0].work.map;
    const struct place *inputs = program->places, *output = inputs + map->input_count;
    if (!map_is_plain(map) || map->shape.rank != 1 ||
        output->slot != program->output_places[0].slot ||
        shape_count(&plan->outputs[0].array.shape) != map->shape.dims[0])
        return NULL;
    for (int i = 0; i < map->input_count; i++)
        if (program->slots[inputs[i].slot].kind != SLOT_SENT || inputs[i].offset != 0 ||
            map->inputs[i].strides[0] != 1)
            return NULL;
    return map;
}

static bool may_join(const struct queue_entry *first, const struct queue_entry *next) {
    const struct plan *a = &queued_job(first)->plan, *b = &queued_job(next)->plan;
    const struct map *map_a = joinable_map(a), *map_b = map_a ? joinable_map(b) : NULL;
    return map_b && memcmp(map_a->steps, map_b->steps, sizeof(struct map_step)) == 0 &&
           memcmp(a->bindings.numbers, b->bindings.numbers,
                  (size_t)map_a->constant_count * sizeof(union element)) == 0;
}

static size_t element_count(const struct job *job) {
    return (size_t)job->plan.program->launches[0].work.map->shape.dims[0];
}

/* The first job's program, stretched over the elements of all the jobs. Each of its inputs has a
 * slot, and its output has the next. */
struct joined {
    struct program program;
    struct launch launch;
    struct map map;
    struct place places[STEP_MAX_ARGUMENTS + 2];
    char *memory[STEP_MAX_ARGUMENTS + 1];
};

static void make_joined_program(struct joined *joined, const struct program *first, size_t total,
                                const struct rates *rates) {
    joined->map = *first->launches[0].work.map;
    joined->map.shape.dims[0] = (int64_t)total;
    const int input_count = joined->map.input_count;
    for (int i = 0; i <= input_count; i++)
        joined->places[i] = (struct place){.slot = i};
    joined->places[input_count + 1] = (struct place){.slot = NO_SLOT}; /* a map has no workspace */

    joined->launch = first->launches[0];
    joined->launch.work.map = &joined->map;
    joined->launch.worst_seconds = estimate_worst_seconds(&joined->launch.work, rates);
    joined->program = (struct program){.launches = &joined->launch,
                                       .number_count = first->number_count,
                                       .launch_count = 1,
                                       .places = joined->places,
                                       .place_count = input_count + 2};
}

static void stage_joined_input(char *to, struct job **jobs, int count, int input,
                               size_t element_size) {
    for (int i = 0; i < count; i++) {
        const struct plan *plan = &jobs[i]->plan;
        to = mempcpy(to, plan->bindings.slots[plan->program->places[input].slot].sent,
                     element_count(jobs[i]) * element_size);
    }
}

/* Each job reports the shared launch's times. False leaves the jobs as they were. */
static bool run_joined(struct runner *runner, struct job **jobs, int count) {
    const double started = clock_now();
    const struct plan *first = &jobs[0]->plan;
    size_t total = 0;
    for (int i = 0; i < count; i++)
        total += element_count(jobs[i]);
    struct joined joined;
    make_joined_program(&joined, first->program, total, &runner->stream->backend->rates);

    char *staging = runner->staging;
    for (int input = 0; input < joined.map.input_count; input++) {
        const size_t element_size = dtype_size(joined.map.inputs[input].dtype);
        joined.memory[input] = take_piece(&staging, total * element_size);
        stage_joined_input(joined.memory[input], jobs, count, input, element_size);
    }
    const size_t result_size = dtype_size(joined.map.steps[0].result_dtype);
    const char *result = joined.memory[joined.map.input_count] =
        take_piece(&staging, total * result_size);

    const struct execution execution = {&joined.program, &first->bindings, .memory = joined.memory};
    struct error error;
    double milliseconds = 0;
    const double uploaded = clock_now();
    if (!compute(runner, &execution, first->causes, &milliseconds, &error))
        return false;
    for (int i = 0; i < count; i++) {
        struct job *job = jobs[i];
        job->reply.milliseconds[PHASE_UPLOAD] = (uploaded - started) * 1e3;
        job->reply.milliseconds[PHASE_COMPUTE] = milliseconds;
        job->phase_started = clock_now();
        copy_bytes(job->plan.outputs[0].array.data, result, element_count(job) * result_size);
        result += element_count(job) * result_size;
        job_end_phase(job, PHASE_DOWNLOAD);
    }
    return true;
}

static void run_jobs(struct runner *runner, struct queue_entry **entries, int count) {
    struct job *jobs[MOST_JOINED];
    bool all_wanted = true;
    for (int i = 0; i < count; i++) {
        jobs[i] = queued_job(entries[i]);
        all_wanted &= job_begin_run(jobs[i], runner);
    }
    /* If a shared launch fails, running each job alone finds whose data was at fault. */
    const bool joined = count > 1 && all_wanted && run_joined(runner, jobs, count);
    for (int i = 0; i < count; i++) {
        if (!joined && job_is_wanted(jobs[i]))
            run_alone(runner, jobs[i]);
        job_end_run(jobs[i]);
    }
}

static void *serve(void *argument) {
    struct runner *runner = argument;
    struct queue *queue = &runner->engine->queues[LANE_SMALL];
    struct queue_entry *entries[MOST_JOINED];
    for (int count; (count = queue_take(queue, entries, MOST_JOINED, may_join));) {
        run_jobs(runner, entries, count);
        atomic_store_explicit(&runner->due, 0, memory_order_relaxed);
    }
    return NULL;
}

bool small_lane_start(struct runner *runner, struct error *error) {
    return runner_keep_workspace(runner, SMALL_WORKSPACE_SIZE, error) &&
           thread_start(&runner->thread, "small-lane", serve, runner, error);
}
