#include "daemon/engine/admission.h"

#include "daemon/engine/job_store.h"
#include "daemon/engine/lanes/dispatch.h"
#include "daemon/engine/lanes/small_plan.h"

/* Covers an arena's block headers and a reply's own header, metadata and notes. */
#define REPLY_OVERHEAD (32 * KIB)

/* Larger text is printed by the CPU workers, and is memory to be reserved. */
#define SMALL_REPLY_SIZE (192 * KIB)

/* The part of --host-memory that the brackets of an array with no elements may take. */
enum {
    EMPTY_TEXT_DIVISOR = 1024
};

static double estimated_seconds(const struct plan *plan) {
    return plan->program->seconds * ((double)plan->options.repeat + 1) *
           (double)MAX(plan->rounds.count, 1);
}

static bool check_time(struct job *job, double seconds) {
    const double limit = job->engine->config->max_job_seconds;
    if (seconds > limit)
        return fail(&job->error, ERROR_TOO_LARGE,
                    "the job would compute for %s %.3g seconds, and the limit is %g: raise "
                    "--max-job-seconds",
                    job->plan.state == PLAN_STAGE ? "over" : "about", seconds, limit);
    return true;
}

bool check_time_used(struct job *job) {
    const double limit = job->engine->config->max_job_seconds;
    return job->used_seconds <= limit ||
           fail(&job->error, ERROR_TOO_LARGE,
                "the program has passed the limit of %g seconds: raise --max-job-seconds", limit);
}

static size_t block_footprint(size_t size) {
    return host_pool_footprint(size_add(size, 64));
}

/* Gigabytes of "[]," may well fit in memory, but nobody means to ask for them. */
static bool check_empty_output(struct job *job, struct output *output) {
    const size_t limit = job->engine->host.total / EMPTY_TEXT_DIVISOR;
    const size_t text =
        reply_text_bound(&(struct reply){.outputs = output, .output_count = 1}, job->format);
    if (text > limit)
        return fail(&job->error, ERROR_TOO_LARGE,
                    "%s is %s, which holds nothing but takes %s as %s, and the limit for that is "
                    "%s: ask for format=safetensors, or raise --host-memory",
                    output->name, shape_text(&output->array.shape).text, size_text(text).text,
                    format_name(job->format), size_text(limit).text);
    return true;
}

static const char *smaller_reply_advice(const struct job *job, size_t text_size) {
    if (job->group.fetched)
        return "read its tensors one at a time in programs";
    return text_size ? "ask for format=safetensors" : "keep the result with store=NAME";
}

static bool check_reply(struct job *job) {
    const size_t text = reply_text_bound(&job->reply, job->format);
    job->reply_size = size_add(block_footprint(text), REPLY_OVERHEAD);
    for (int i = 0; i < job->reply.output_count; i++) {
        struct output *output = &job->reply.outputs[i];
        const size_t size = array_bytes(&output->array);
        if (size == 0 && !check_empty_output(job, output))
            return false;
        if (!output->stored)
            job->reply_size = size_add(job->reply_size, block_footprint(size));
    }
    if (job->group.fetched)
        job->reply_size = size_add(job->reply_size, block_footprint(job->group.size));
    const size_t limit = job->engine->host.limits[SHARE_REPLIES];
    if (job->reply_size > limit)
        return fail(&job->error, ERROR_TOO_LARGE,
                    "the reply as %s may need %s, and the limit is %s: raise --host-memory, or %s",
                    format_name(job->format), size_text(job->reply_size).text,
                    size_text(limit).text, smaller_reply_advice(job, text));
    return true;
}

static enum lane choose_lane(struct job *job) {
    struct engine *engine = job->engine;
    const bool has_stages = job->plan.state == PLAN_STAGE || job->dispatch.in_large_lane;
    if (!engine->lane_streams[LANE_SMALL] || has_stages || job->reply_size > SMALL_REPLY_SIZE ||
        job->group.kind != GROUP_NONE || !plan_is_small(&job->plan))
        return LANE_LARGE;
    job->holds_arrays = job->uses && residency_hold_if_present(&engine->residency, job->uses);
    return !job->uses || job->holds_arrays ? LANE_SMALL : LANE_LARGE;
}

/* Only the last stage has a reply. */
static bool check_memory(struct job *job) {
    const struct plan *plan = &job->plan;
    const bool has_reply = plan->state == PLAN_READY;
    job->reply_size = 0;
    return (!has_reply ||
            reply_choose_format(&job->reply,
                                plan->options.format ? plan->options.format : job->accept,
                                job->request.body_format, &job->format, &job->error)) &&
           job_list_uses(job) &&
           residency_admit(&job->engine->residency, job->uses,
                           size_add(plan->program->device_size, plan->carried_size), &job->error) &&
           (!has_reply || check_reply(job));
}

bool admit_rehearsal(struct job *job) {
    job->rehearsed_seconds += estimated_seconds(&job->plan);
    return check_memory(job) && check_time(job, job->rehearsed_seconds);
}

bool admit(struct job *job) {
    if (!check_memory(job) || !check_time(job, job->used_seconds + estimated_seconds(&job->plan)) ||
        (job->plan.state == PLAN_READY && !job_prepare_changes(job)))
        return false;
    const enum lane lane = choose_lane(job);
    if (!(lane == LANE_SMALL ? job_allocate_outputs(job)
                             : account_leave_small_share(&job->account, &job->error)))
        return false;
    if (lane == LANE_LARGE)
        dispatch_prepare(job);
    job_end_phase(job, PHASE_DECODE);
    return job_enqueue(job, lane);
}
