#include "daemon/engine/job.h"

#include <math.h>
#include <string.h>

void job_set_owner(struct job *job, struct owner *owner) {
    job->owner = owner;
    job->owner_is_known = true;
    account_set_owner(&job->account, owner);
}

void job_defer_owner(struct job *job) {
    job_set_owner(job, job->engine->default_owner);
    job->owner_is_known = false;
}

/* A sender that was told "busy" will come back, so it is worth more than a mistaken one. */
size_t job_discard_limit(const struct job *job) {
    const size_t usual = 256 * MIB;
    return job->error.code == ERROR_BUSY ? MAX(job->engine->config->max_body, usual) : usual;
}

bool job_expect_body(struct job *job, size_t size) {
    return body_promise(&job->body, size, job->engine->config->max_body, &job->account,
                        &job->error);
}

char *job_body_room(struct job *job, size_t more) {
    return body_make_room(&job->body, more, job->engine->config->max_body, &job->account,
                          &job->error);
}

bool job_only_copies(const struct job *job) {
    return job->op == op_put || job->op == op_get ||
           (job->op && strcmp(op_name(job->op), "copy") == 0);
}

static bool may_store_group(const struct job *job) {
    return job_only_copies(job) && !job->append.is_wanted && request_find(&job->request, "store");
}

static struct request *body_fields(struct job *job) {
    return job->append.is_wanted ? &job->append.rows : &job->request;
}

/* A group's data is read twice, for its checksum and for its file, so it must not change. */
static bool check_group_is_in_body(const struct safetensors *contents, struct error *error) {
    for (size_t i = 0; i < contents->tensor_count; i++)
        if (contents->tensors[i].region)
            return fail(error, ERROR_BAD_OPERAND,
                        "%.40s: a group's tensors go in the message, and not in shared memory",
                        contents->tensors[i].name);
    return true;
}

static bool add_tensors(struct job *job, struct safetensors *contents) {
    if (!safetensors_attach(contents, job->body.data, job->body.size, &job->error))
        return false;
    if (contents->tensor_count < 2 || !may_store_group(job))
        return request_add_tensors(body_fields(job), contents, &job->context);
    job->group = (struct group_transfer){.kind = GROUP_STORE, .contents = *contents};
    return check_group_is_in_body(contents, &job->error);
}

/* The metadata may have a token in it, which must not be stored with a group. */
bool job_decode_message(struct job *job, const struct safetensors *message) {
    struct safetensors contents = *message;
    contents.metadata_count = 0;
    return add_tensors(job, &contents);
}

bool job_decode_body(struct job *job) {
    const struct span body = {job->body.data, job->body.size};
    enum format *format = &job->request.body_format;
    if (body.size > 0 && may_store_group(job) &&
        !format_detect(span_of(job->content_type ? job->content_type : ""), body, format,
                       &job->error))
        return false;
    if (*format != FORMAT_SAFETENSORS)
        return request_add_body(body_fields(job), job->content_type, job->body.data, body.size,
                                &job->context);
    struct safetensors contents;
    return safetensors_read_request_head(body, &contents, &job->context) &&
           add_tensors(job, &contents);
}

bool job_has_shared_operands(const struct job *job) {
    return shared_field_count(&job->request) > 0 || shared_field_count(&job->append.rows) > 0;
}

bool job_find_regions(struct job *job) {
    if (!job->regions.reply_place && !job_has_shared_operands(job))
        return true;
    struct regions *regions = &job->engine->regions;
    const struct owner *owner =
        job->owner_is_known ? job->owner : job->sender->identify(job->sender, &job->error);
    struct request *fields = body_fields(job);
    job->regions.sent_size = shared_field_size(fields);
    return owner &&
           body_check_size(size_add(job->body.size, job->regions.sent_size),
                           job->engine->config->max_body, &job->error) &&
           job_regions_find(&job->regions, regions, owner, fields, &job->context);
}

bool job_encode_reply(struct job *job) {
    if (job->group.kind != GROUP_NONE)
        return group_transfer_encode(&job->group, &job->reply, job->format, &job->message,
                                     &job->context);
    return reply_encode(&job->reply, job->format, &job->message, &job->context);
}

const char *job_version(const struct job *job) {
    if (job->group.kind != GROUP_NONE)
        return job->group.version;
    return job->reply.output_count == 1 ? job->reply.outputs->version : NULL;
}

void job_end_phase(struct job *job, enum phase phase) {
    const double now = clock_now();
    job->reply.milliseconds[phase] += (now - job->phase_started) * 1e3;
    job->phase_started = now;
}

bool job_is_wanted(struct job *job) {
    if (job->error.code || !halt_allows_work(&job->engine->halt, &job->error))
        return false;
    if (job->cancelled)
        return fail(&job->error, ERROR_CANCELLED, "the client hung up");
    if (job->deadline < INFINITY && clock_now() > job->deadline)
        return fail(&job->error, ERROR_TIMEOUT, "the job did not finish within its timeout of %g s",
                    job->plan.options.timeout);
    return true;
}

bool job_enqueue(struct job *job, int queue) {
    job->queued.holds_memory = queue == LANE_LARGE && job->plan.carried_size > 0;
    return queue_push(&job->engine->queues[queue], &job->queued, job->owner, &job->error);
}

bool job_begin_run(struct job *job, struct runner *runner) {
    job_end_phase(job, PHASE_QUEUE);
    job->reply.stream = runner->index;
    runner_report_progress(runner);
    return job_is_wanted(job);
}

bool job_allocate_outputs(struct job *job) {
    if (job->format == FORMAT_SAFETENSORS && job_regions_place_outputs(&job->regions, &job->reply))
        return true;
    for (int i = 0; i < job->reply.output_count; i++) {
        struct array *array = &job->reply.outputs[i].array;
        if (!job->reply.outputs[i].stored &&
            !(array->data = arena_bytes(&job->arena, array_bytes(array), &job->error)))
            return false;
    }
    return true;
}
