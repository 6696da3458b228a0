/* A large job comes with all its memory reserved. The lane allocates the job's slots, brings its
 * operands to the device and runs its program. It then downloads the outputs, or keeps those that
 * are to be stored. */
#include "daemon/engine/lanes/large_lane.h"

#include <math.h>
#include <string.h>

#include "daemon/engine/lanes/array_transfer.h"
#include "daemon/engine/lanes/dispatch.h"
#include "daemon/engine/lanes/executor.h"
#include "daemon/engine/lanes/saver.h"
#include "daemon/engine/lanes/steady_slots.h"
#include "daemon/engine/pipeline.h"

/* A copy to unpinned memory spins in the driver until the kernels before it are done. Behind more
 * work than this, the runner sleeps first. */
#define MOST_SECONDS_BEFORE_DOWNLOAD 0.005

_Static_assert(HOST_BLOCK_LEAST <= RUNNER_STAGING_SIZE, "a small reply fits the staging buffer");

struct run {
    struct runner *runner;
    struct engine *engine;
    struct job *job;
    const struct plan *plan;
    const struct program *program;
    struct error *error;
    char **memory;   /* of each slot, or NULL */
    size_t reserved; /* device memory */
    double stop_at;
    struct execution execution;
    struct steady_slots steady;
};

/* The commit's array that the slot will become, or NULL. */
static struct stored *stored_from_slot(const struct run *run, int slot) {
    const struct change *change = run->job->commit.changes;
    for (int i = 0; i < run->plan->output_count; i++) {
        if (!run->plan->outputs[i].stored)
            continue;
        if (run->program->output_places[i].slot == slot)
            return change->fresh;
        change++;
    }
    return NULL;
}

static bool is_kept(const struct run *run, int slot) {
    if (run->plan->state == PLAN_STAGE)
        return run->plan->bindings.slots[slot].kept_in != NULL;
    return stored_from_slot(run, slot) != NULL;
}

static char *allocate(struct run *run, int slot) {
    char *steady =
        is_kept(run, slot) ? NULL : steady_slots_take(&run->steady, run->program->slots[slot].size);
    if (steady)
        return steady;
    struct residency *residency = &run->engine->residency;
    struct stored *fresh = run->job->commit.appends ? NULL : stored_from_slot(run, slot);
    const size_t spare = fresh ? residency_reserve_spare(residency, fresh) : 0;
    run->reserved += spare;
    return allocate_or_evict(run->runner, residency, run->program->slots[slot].size + spare,
                             run->error);
}

static bool provide_slot(struct run *run, int index) {
    const struct slot *slot = &run->program->slots[index];
    const struct slot_binding binding = run->plan->bindings.slots[index];
    char **memory = &run->memory[index];
    if (slot->size == 0)
        return true;
    switch (slot->kind) {
    case SLOT_SENT:
        host_pool_pin(&run->engine->host.pool, binding.sent);
        return (*memory = allocate(run, index)) &&
               run->runner->calls->upload(run->runner->stream, *memory, binding.sent, slot->size,
                                          run->error);
    case SLOT_STORED:
        if (!array_load(run->runner, binding.stored, run->error))
            return false;
        *memory = ((struct stored *)binding.stored)->copy->memory;
        return true;
    case SLOT_CARRIED:
        *memory = binding.carried->memory;
        return true;
    case SLOT_OUTPUT:
    case SLOT_WORKSPACE:
        return (*memory = allocate(run, index)) != NULL;
    }
    __builtin_unreachable();
}

static bool upload(struct run *run) {
    bool ok = runner_mark(run->runner, MARK_START, run->error);
    for (int i = 0; ok && i < run->program->slot_count; i++)
        ok = provide_slot(run, i);
    return ok && runner_mark(run->runner, MARK_UPLOADED, run->error);
}

/* An estimate cannot know the data, and some values take hundreds of times as long as others. */
static bool is_within_time_limit(const struct run *run) {
    return clock_now() < run->stop_at ||
           fail(run->error, ERROR_TOO_LARGE,
                "the job is slower than estimated, and has passed the limit of %g seconds: raise "
                "--max-job-seconds",
                run->engine->config->max_job_seconds);
}

/* A CPU's kernels call this as they run, which also shows the watchdog that they are alive. */
static bool may_go_on(void *argument, struct error *error) {
    struct run *run = argument;
    runner_report_progress(run->runner);
    if (job_is_wanted(run->job) && is_within_time_limit(run))
        return true;
    *error = *run->error;
    return false;
}

static int sharers_of(const struct engine *engine) {
    /* A GPU's streams share its time. On the CPU each has a thread of its own. */
    return engine->backend->memory_kind == MEMORY_HOST ? 1 : engine->lane_streams[LANE_LARGE];
}

static bool compute(struct run *run) {
    const double seconds_left = run->engine->config->max_job_seconds - run->job->used_seconds;
    run->stop_at = clock_now() + seconds_left * sharers_of(run->engine);
    bool queued = stand_ins_enter(&run->steady, run->error) &&
                  execute(run->runner, &run->execution, run->error);
    queued = stand_ins_leave(&run->steady, queued, run->error);
    /* Swaps may have given the carried arrays other memory, which is now theirs to free. */
    for (int i = 0; i < run->program->slot_count; i++)
        if (run->program->slots[i].kind == SLOT_CARRIED && run->memory[i])
            run->plan->bindings.slots[i].carried->memory = run->memory[i];
    return queued;
}

static size_t download_size(const struct output *output) {
    return output->array.data ? array_bytes(&output->array) : 0;
}

/* A small reply's memory is not pinned, and each copy to it would be a wait of its own. */
static bool comes_through_staging(const struct run *run) {
    size_t size = 0;
    for (int i = 0; i < run->plan->output_count; i++)
        size += download_size(&run->plan->outputs[i]);
    return size <= HOST_BLOCK_LEAST;
}

static bool download_output(struct run *run, int index, char *to) {
    const size_t size = download_size(&run->plan->outputs[index]);
    if (size == 0)
        return true;
    host_pool_pin(&run->engine->host.pool, to);
    return run->runner->calls->download(run->runner->stream, to,
                                        execution_output(&run->execution, index), size, run->error);
}

static bool download(struct run *run) {
    const bool is_staged = comes_through_staging(run);
    bool ok = is_staged || run->runner->queued_seconds < MOST_SECONDS_BEFORE_DOWNLOAD ||
              runner_wait(run->runner, run->error);
    size_t offset = 0;
    for (int i = 0; ok && i < run->plan->output_count; i++) {
        const struct output *output = &run->plan->outputs[i];
        ok = download_output(
            run, i, is_staged ? run->runner->staging + offset : (char *)output->array.data);
        offset += download_size(output);
    }
    return ok && runner_mark(run->runner, MARK_DOWNLOADED, run->error);
}

static void copy_from_staging(const struct run *run) {
    const char *next = run->runner->staging;
    for (int i = 0; i < run->plan->output_count; i++) {
        const struct output *output = &run->plan->outputs[i];
        const size_t size = download_size(output);
        if (size)
            memcpy((void *)output->array.data, next, size);
        next += size;
    }
}

static bool add_times(struct run *run, double compute) {
    const struct runner *runner = run->runner;
    double upload, download;
    if (!runner->calls->elapsed(runner->stream, MARK_START, MARK_UPLOADED, &upload, run->error) ||
        !runner->calls->elapsed(runner->stream, MARK_COMPUTED, MARK_DOWNLOADED, &download,
                                run->error))
        return false;
    double *milliseconds = run->job->reply.milliseconds;
    milliseconds[PHASE_UPLOAD] += upload;
    milliseconds[PHASE_COMPUTE] += compute;
    milliseconds[PHASE_DOWNLOAD] += download;
    return true;
}

/* Each stored output's memory becomes its array's, with no copy. */
static bool keep_outputs(struct run *run) {
    struct job *job = run->job;
    for (int i = 0; i < run->plan->output_count; i++) {
        if (!run->plan->outputs[i].stored)
            continue;
        char **memory = &run->memory[run->program->output_places[i].slot];
        if (!residency_adopt(&run->engine->residency, job->commit.changes[job->adopted].fresh,
                             *memory, &run->reserved, run->error))
            return false;
        *memory = NULL;
        job->adopted++;
    }
    return true;
}

/* Leaves a slot's memory, and its part of the reservation, to the job's later stages. */
static void carry_slot(struct run *run, int index) {
    const struct slot_binding *binding = &run->plan->bindings.slots[index];
    binding->kept_in->memory = run->memory[index];
    run->memory[index] = NULL;
    if (binding->carried) /* it was updated in place, and is now another array */
        binding->carried->memory = NULL;
    else
        run->reserved -= size_round_up(run->program->slots[index].size, BUFFER_ALIGNMENT);
}

/* No product that is large enough to be split takes the small lane. */
static bool note_refused_split(const struct run *run) {
    return !*run->runner->split_refused ||
           context_note(&run->job->context,
                        "precision=split fell back to a slower kernel: an operand has NaN or "
                        "infinity, or values too far apart in size for pairs of float16");
}

/* After the stream has finished. */
static bool take_results(struct run *run) {
    double milliseconds;
    if (!execution_finish(run->runner, &run->execution, run->plan->causes, &milliseconds,
                          run->error) ||
        !job_is_wanted(run->job) || !note_refused_split(run) || !add_times(run, milliseconds))
        return false;
    if (comes_through_staging(run))
        copy_from_staging(run);
    for (int i = 0; i < run->program->slot_count; i++)
        if (run->plan->bindings.slots[i].kept_in)
            carry_slot(run, i);
    return keep_outputs(run);
}

/* `stream` may be NULL once no queued work uses the slot. */
static void release_slot(struct run *run, int slot, struct stream *stream) {
    const enum slot_kind kind = run->program->slots[slot].kind;
    if (run->memory[slot] && kind != SLOT_STORED && kind != SLOT_CARRIED &&
        !steady_slots_hold(&run->steady, run->memory[slot]))
        run->runner->calls->release(run->engine->backend, stream, run->memory[slot]);
    run->memory[slot] = NULL;
}

static bool set_priority(const struct run *run) {
    const struct runner *runner = run->runner;
    return !runner->calls->hurry ||
           runner->calls->hurry(runner->stream, run->job->dispatch.hurried, run->error);
}

/* This counts as time in the queue, so --max-job-seconds does not limit it. */
static bool await_kernels(struct run *run) {
    run->stop_at = INFINITY;
    return kernels_await(run->program->kernels, run->execution.interrupt, run->error);
}

static void run_job(struct run *run) {
    struct runner *runner = run->runner;
    struct job *job = run->job;
    const struct plan *plan = run->plan;
    run->memory = plan->bindings.memory;
    run->execution = (struct execution){.program = run->program,
                                        .bindings = &plan->bindings,
                                        .memory = run->memory,
                                        .repeat = plan->options.repeat,
                                        .rounds = plan->rounds,
                                        .program_is_cached = plan->program_is_cached,
                                        .interrupt = {may_go_on, run}};
    steady_slots_init(&run->steady, runner, &run->execution);
    const bool queued = await_kernels(run) && job_begin_run(job, runner) &&
                        job_allocate_outputs(job) && set_priority(run) && upload(run) &&
                        compute(run) && download(run);
    /* CUDA's pool may count memory as taken until a wait has seen it freed. */
    for (int i = 0; i < run->program->slot_count; i++)
        if (!is_kept(run, i))
            release_slot(run, i, runner->stream);
    if (runner_settle(runner, queued, run->error) && !take_results(run))
        runner_settle(runner, false, run->error);
    for (int i = 0; i < run->program->slot_count; i++)
        release_slot(run, i, NULL);
    residency_release(&run->engine->residency, NULL, run->reserved);
    job->used_seconds += (clock_now() - job->phase_started) / sharers_of(run->engine);
}

/* A job that fetches a group has no kernels. It is in this lane for its reply's memory, and for a
 * thread that may wait for the disk. */
static void fetch_group(struct runner *runner, struct job *job) {
    if (job_begin_run(job, runner))
        group_read(runner, job->group.fetched, &job->group.contents, &job->context);
    job_end_phase(job, PHASE_DOWNLOAD);
}

static void *serve(void *argument) {
    struct runner *runner = argument;
    struct engine *engine = runner->engine;
    for (struct job *job; (job = dispatch_take(engine));) {
        if (!job->error.code && job->group.fetched)
            fetch_group(runner, job);
        else if (!job->error.code)
            run_job(&(struct run){.runner = runner,
                                  .engine = engine,
                                  .job = job,
                                  .plan = &job->plan,
                                  .program = job->plan.program,
                                  .error = &job->error,
                                  .reserved = job->plan.program->device_size});
        engine->last_large_job = clock_now();
        runner->due = 0;
        dispatch_leave_stream(job);
        saver_commit_if_quick(job);
        job_end_run(job);
    }
    return NULL;
}

bool large_lane_start(struct runner *runner, struct error *error) {
    runner->has_spare_core = runner->engine->config->may_spin;
    return (!runner->calls->replay ||
            runner_keep_workspace(runner, STEADY_WORKSPACE_SIZE, error)) &&
           thread_start(&runner->thread, "large-lane", serve, runner, error);
}
