#include "daemon/engine/pipeline.h"

#include <math.h>

#include "daemon/engine/admission.h"
#include "daemon/engine/job_functions.h"
#include "daemon/engine/job_store.h"
#include "daemon/engine/lanes/dispatch.h"
#include "daemon/engine/store_plan.h"

/* What a network loop may decode, plan or encode itself: a few hundred microseconds' worth. */
#define LOOP_EXPRESSION_SIZE 256
#define LOOP_TEXT_SIZE (32 * KIB)
#define LOOP_BINARY_SIZE (512 * KIB)

static struct job *as_job(struct task *task) {
    return CONTAINER_OF(task, struct job, task);
}

static void release_carried(struct carrier *carrier, void *memory, size_t size) {
    struct engine *engine = CONTAINER_OF(carrier, struct job, carrier)->engine;
    engine->backend->calls->release(engine->backend, NULL, memory);
    residency_release(&engine->residency, NULL, size_round_up(size, BUFFER_ALIGNMENT));
}

void job_init(struct job *job, struct engine *engine, struct sender *sender, struct owner *owner) {
    const double now = clock_now();
    *job = (struct job){
        .engine = engine,
        .sender = sender,
        .owner = owner,
        .owner_is_known = true,
        .arena.allocator = &job->account.allocator,
        .context = {.arena = &job->arena, .notes = &job->notes, .error = &job->error},
        .catalog = {job_find_stored, job_find_group, job_find_tensor, job_find_function},
        .carrier.release = release_carried,
        .commit = {.store = &engine->store, .origin.began = now},
        .deadline = INFINITY,
        .phase_started = now,
        .reply = {.device = engine->backend->device, .notes = &job->notes, .started = now},
    };
    if (sender)
        job->commit.origin.connection = sender->times;
    account_open(&job->account, &engine->host, owner);
}

void job_free(struct job *job) {
    job_let_go_of_store(job); /* for one that was refused before it was submitted */
    plan_release(&job->plan);
    table_release(job->function.table); /* only now, since the reply may point into their code */
    job->function.table = NULL;
    job_regions_release(&job->regions);
    arena_clear(&job->arena);
    body_free(&job->body, &job->account);
    account_close(&job->account);
}

static struct job *take_on_worker(struct task *task) {
    struct job *job = as_job(task);
    job->context.parallel = &job->engine->cpu_workers.parallel;
    return job;
}

static void encode(struct task *task) {
    struct job *job = take_on_worker(task);
    if (job->committed || job_is_wanted(job)) /* what is stored must be acknowledged */
        job->transport->encode(job);
    job->transport->deliver(job);
}

void job_finish(struct job *job) {
    job_let_go_of_store(job);
    plan_release(&job->plan);
    dispatch_forget(job);
    if (!job->error.code && job->op && reply_text_bound(&job->reply, job->format) > LOOP_TEXT_SIZE)
        workers_post(&job->engine->cpu_workers, &job->task, encode);
    else
        job->transport->deliver(job);
}

/* For a job that has run to its end, or has failed. */
static void end_job(struct job *job) {
    if (job->plan.matmul_flops && job->reply.milliseconds[PHASE_COMPUTE] > 0)
        job->reply.gflops = job->plan.matmul_flops / job->reply.milliseconds[PHASE_COMPUTE] * 1e-6;
    const bool changes_store = job->commit.count && !job->committed && !job->error.code;
    if (!changes_store || !job_enqueue(job, DISK_QUEUE))
        job_finish(job);
}

/* A program that needs more than one turn may go on for long, so it must not keep the memory that
 * is set aside for small jobs. A network loop's brief turn does not count. */
static bool wait_for_turn(struct job *job) {
    job_end_phase(job, PHASE_DECODE);
    return (!job->context.parallel || account_leave_small_share(&job->account, &job->error)) &&
           job_enqueue(job, PROGRAM_QUEUE);
}

/* Puts the job in the queue that its plan calls for. False if it has failed, or need not run. */
static bool follow_plan(struct job *job) {
    const struct plan *plan = &job->plan;
    job->reply.outputs = plan->outputs;
    job->reply.output_count = plan->state == PLAN_READY ? plan->output_count : 0;
    if (plan->state == PLAN_PAUSED)
        return wait_for_turn(job);
    if (plan->is_rehearsal)
        return admit_rehearsal(job) && wait_for_turn(job);
    if (plan->state == PLAN_STAGE)
        return admit(job);
    /* Until its last stage, a program could have named more stored arrays. */
    store_close_snapshot(&job->engine->store, job->owner, &job->snapshot);
    return job_check_fetch(job) && !job->not_modified && admit(job);
}

static void release_arrays(struct job *job) {
    if (job->holds_arrays && job->uses)
        residency_release(&job->engine->residency, job->uses, 0);
    job->holds_arrays = false;
}

static bool continue_plan(struct job *job) {
    job->context.parallel = &job->engine->cpu_workers.parallel;
    job->reply.output_count = 0;
    if (!job_is_wanted(job) || !check_time_used(job) || !plan_continue(&job->plan))
        return false;
    job->used_seconds += clock_now() - job->phase_started;
    dispatch_follow_turn(job);
    return true;
}

void job_take_turn(struct job *job) {
    if (continue_plan(job) && follow_plan(job))
        return;
    release_arrays(job);
    end_job(job);
}

/* The turn after a stage is often brief, so the lane takes it and wakes no other thread. */
void job_end_run(struct job *job) {
    release_arrays(job);
    if (job->plan.state == PLAN_STAGE && !job->error.code) {
        job->phase_started = clock_now();
        job_take_turn(job);
    } else {
        end_job(job);
    }
}

static struct job_services services_of(struct job *job) {
    return (struct job_services){&job->engine->planner, &job->catalog, &job->carrier};
}

static bool plan_op(struct job *job) {
    if (job->plan.replay)
        return plan_continue(&job->plan);
    const struct job_services services = services_of(job);
    const struct op *op = job_op_to_plan(job);
    return op && plan_request(&job->plan, op, &job->request, &services, &job->context);
}

static bool start_plan(struct job *job) {
    if (!job_find_regions(job) || !job_check_for_group(job) ||
        !(job_needs_store_plan(job) ? job_plan_for_store(job) : plan_op(job)))
        return false;
    if (job->plan.options.timeout)
        job->deadline = job->phase_started + job->plan.options.timeout;
    return true;
}

static void plan_and_admit(struct job *job) {
    if (job->deletes)
        job_prepare_delete(job);
    if (job->deletes || !start_plan(job) || !follow_plan(job))
        job_end_run(job);
}

static void plan_on_worker(struct task *task) {
    plan_and_admit(take_on_worker(task));
}

/* Opens the replay, if the job is an eval that has been recorded. */
static bool find_replay(struct job *job) {
    const struct job_services services = services_of(job);
    return job->op && job->op->family == FAMILY_EXPRESSION && job->op != op_function &&
           plan_replay(&job->plan, job->op, &job->request, &services, &job->context);
}

/* False if planning would hold up a network loop. It would if the job may have to read an array's
 * header from disk again, has operands in shared memory, or has a long program to compile. A long
 * program that has been recorded needs no compiling, and its replay is opened here. */
static bool prepare_to_plan_on_loop(struct job *job) {
    if (job->engine->store.unread_count > 0 || job_has_shared_operands(job))
        return false;
    const struct field *expression = request_find(&job->request, "expr");
    return !expression || expression->text.size <= LOOP_EXPRESSION_SIZE || find_replay(job);
}

static void prepare(struct job *job) {
    const bool on_loop = !job->context.parallel;
    if (!job_is_wanted(job) || !job->transport->decode(job))
        job_end_run(job);
    else if (on_loop && !prepare_to_plan_on_loop(job))
        workers_post(&job->engine->cpu_workers, &job->task, plan_on_worker);
    else
        plan_and_admit(job);
}

static void prepare_on_worker(struct task *task) {
    prepare(take_on_worker(task));
}

static void act_on_function(struct task *task) {
    struct job *job = as_job(task);
    if (job_is_wanted(job) && job->transport->decode(job))
        job_act_on_function(job);
    job->reply.milliseconds[PHASE_TOTAL] = (clock_now() - job->reply.started) * 1e3;
    job_finish(job);
}

void job_submit(struct job *job, const struct transport *transport) {
    const struct body *body = &job->body;
    job->transport = transport;
    job_end_phase(job, PHASE_RECEIVE);
    if (function_action_changes(job->function.action))
        workers_post(&job->engine->functions.writer, &job->task, act_on_function);
    else if (job->function.action != ACTION_NONE)
        workers_post(&job->engine->cpu_workers, &job->task, act_on_function);
    else if (body->size > LOOP_BINARY_SIZE ||
             (body->size > LOOP_TEXT_SIZE &&
              request_body_is_slow(job->content_type, body->data, body->size)))
        workers_post(&job->engine->cpu_workers, &job->task, prepare_on_worker);
    else
        prepare(job);
}

bool job_conclude(struct job *job) {
    job->context.parallel = NULL;
    return !job->error.code && (job->message.pieces || job->transport->encode(job));
}

/* A 503 would promise that nothing was done, and the client would send the change again. */
void job_conclude_failure(struct job *job) {
    if (job->committed) {
        job->error.code = ERROR_INTERNAL;
        error_prefix(&job->error, "the change to the store was made, but its reply was not: ");
    }
    job->reply.milliseconds[PHASE_TOTAL] = (clock_now() - job->reply.started) * 1e3;
}
