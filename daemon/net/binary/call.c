#include "daemon/net/binary/call.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/span.h"
#include "daemon/engine/job_functions.h"
#include "daemon/engine/job_store.h"
#include "daemon/net/record.h"
#include "daemon/net/server_state.h"
#include "proto/region.h"

/* Before the name of a saved function that is called, as in its URL. */
#define FUNCTION_PREFIX "functions/"

struct call *call_new(struct connection *base, struct binary_connection *connection,
                      const struct credential *credential) {
    struct loop *loop = base->loop;
    struct call *call = calloc(1, sizeof *call);
    if (!call)
        return NULL;
    /* The token is in the header, so the owner of a connection's first bytes is not yet known. */
    job_init(&call->job, loop->engine, &base->peer.sender,
             credential->owner ? credential->owner : &loop->server->unauthenticated);
    call->job.accept = FORMAT_SAFETENSORS;
    call->connection = connection;
    call->name = "";
    call->error_arena.allocator = &heap_allocator;
    list_init(&call->link);
    return call;
}

void call_free(struct call *call) {
    list_remove(&call->link);
    job_free(&call->job);
    arena_clear(&call->error_arena);
    free(call);
}

bool call_read_head(struct call *call) {
    struct job *job = &call->job;
    if (!safetensors_read_request_head((struct span){job->body.data, job->body.size},
                                       &call->contents, &job->context))
        return false;
    job->reply.id = safetensors_metadata(&call->contents, "id");
    return true;
}

/* Looked up for every message, so that a token removed by a reload stops working at once. */
static struct owner *find_owner(struct call *call, struct server *server,
                                struct credential *credential) {
    struct error *error = &call->job.error;
    if (!server->engine->config->token_file)
        return server->engine->default_owner;
    const char *token = safetensors_metadata(&call->contents, "token");
    if (token) {
        if (!token_digest(span_of(token), &credential->digest, error))
            return NULL;
        credential->given = true;
    }
    if (credential->given)
        return tokens_find(&server->tokens, &credential->digest, error);
    error_set(error, ERROR_UNAUTHORIZED, "the first message needs `token` in its metadata");
    return NULL;
}

static enum function_action find_action(const char *name) {
    for (enum function_action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
        if (strcmp(name, function_action_name(action)) == 0)
            return action;
    return ACTION_NONE;
}

static bool read_action(struct call *call, enum function_action action) {
    struct job *job = &call->job;
    const char *name = safetensors_metadata(&call->contents, "name");
    const char *text = safetensors_metadata(&call->contents, "text");
    if (action != ACTION_LIST && !name)
        return fail(&job->error, ERROR_BAD_REQUEST, "%s needs `name`", call->name);
    if (action == ACTION_PUT && !text)
        return fail(&job->error, ERROR_BAD_REQUEST, "%s needs `text`", call->name);
    if (action == ACTION_PUT)
        job->function.text = span_of(text);
    return job_begin_function(job, action, action == ACTION_LIST ? NULL : name);
}

static bool read_call(struct call *call) {
    struct job *job = &call->job;
    const char *name = safetensors_metadata(&call->contents, "call");
    if (!name)
        return fail(&job->error, ERROR_BAD_REQUEST,
                    "the metadata needs `call`: an op, eval or delete");
    call->name = name;
    if (span_starts_with(span_of(name), FUNCTION_PREFIX))
        return job_begin_function(job, ACTION_NONE, name + strlen(FUNCTION_PREFIX));
    if (find_action(name) != ACTION_NONE)
        return read_action(call, find_action(name));
    if (strcmp(name, "append_rows") == 0) {
        job->op = op_put;
        job->append.is_wanted = true;
        job->append.name = safetensors_metadata(&call->contents, "name");
        return true;
    }
    /* NumPy has a delete too, and that one is told apart by its operands. */
    const bool has_operands =
        call->contents.tensor_count > 0 || safetensors_metadata(&call->contents, "a");
    if (strcmp(name, "delete") != 0 ||
        (has_operands && !safetensors_metadata(&call->contents, "name"))) {
        job->op = op_find(name, &job->error);
        return job->op != NULL;
    }
    job->deletes = safetensors_metadata(&call->contents, "name");
    return job->deletes || fail(&job->error, ERROR_BAD_REQUEST, "a delete needs `name`");
}

/* Whether the key is part of the protocol, and so is not an operand or option of the job. */
static bool is_protocol_key(const struct job *job, const char *key) {
    static const char *const keys[] = {"call",          "id", "token", "if-match", "if-none-match",
                                       REPLY_REGION_KEY};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    const enum function_action action = job->function.action;
    if (strcmp(key, "name") == 0)
        return job->deletes || job->append.is_wanted ||
               (action != ACTION_NONE && action != ACTION_LIST);
    return action == ACTION_PUT && strcmp(key, "text") == 0;
}

static bool read_entry(struct call *call, const struct metadata *entry) {
    struct job *job = &call->job;
    if (strcmp(entry->key, "format") == 0 && strcmp(entry->value, "safetensors") != 0)
        return fail(&job->error, ERROR_NOT_ACCEPTABLE,
                    "format is '%.40s', but the binary socket replies only in safetensors",
                    entry->value);
    if (!is_protocol_key(job, entry->key))
        return request_add_text(&job->request, span_of(entry->key), span_of(entry->value),
                                &job->context);
    /* If looking the key up finds a different entry, there are two with this key. */
    const bool repeated = safetensors_metadata(&call->contents, entry->key) != entry->value;
    return !repeated || fail(&job->error, ERROR_BAD_REQUEST, "%s: given twice", entry->key);
}

bool call_interpret(struct call *call, struct server *server, struct credential *credential) {
    struct job *job = &call->job;
    if (!(credential->owner = find_owner(call, server, credential)))
        return false;
    if (server->engine->config->token_file)
        job_set_owner(job, credential->owner);
    else
        job_defer_owner(job);
    if (!read_call(call))
        return false;
    for (size_t i = 0; i < call->contents.metadata_count; i++)
        if (!read_entry(call, &call->contents.metadata[i]))
            return false;
    job->conditions = (struct conditions){safetensors_metadata(&call->contents, "if-match"),
                                          safetensors_metadata(&call->contents, "if-none-match")};
    job->regions.reply_place = safetensors_metadata(&call->contents, REPLY_REGION_KEY);
    call->changes_store = job->deletes || job->append.is_wanted ||
                          request_find(&job->request, "store") ||
                          function_action_changes(job->function.action);
    return job_announce_change(job);
}

bool call_decode(struct job *job) {
    return job_decode_message(job, &CONTAINER_OF(job, struct call, job)->contents);
}

enum {
    MOST_REPLY_ENTRIES = 4 /* an error's three, and the id */
};

/* Writes a reply that has no tensors: these entries, and the request's id if it had one. */
static bool write_metadata(struct job *job, const struct metadata *entries, size_t count,
                           const struct context *context) {
    struct metadata all[MOST_REPLY_ENTRIES];
    assert(count < MOST_REPLY_ENTRIES);
    memcpy(all, entries, count * sizeof *entries);
    if (job->reply.id)
        all[count++] = (struct metadata){"id", job->reply.id};
    const struct safetensors contents = {.metadata = all, .metadata_count = count};
    return safetensors_write(&contents, &job->message, context);
}

static bool write_entry(struct job *job, const char *key, const char *value) {
    return write_metadata(job, &(struct metadata){key, value}, 1, &job->context);
}

/* The listing may be too long for a header, so it is a tensor. */
static bool write_listing(struct job *job, const char *json) {
    struct tensor tensor = {
        .name = "json", .array = {DTYPE_UINT8, {1, {(int64_t)strlen(json)}}, .data = (void *)json}};
    struct metadata id = {"id", job->reply.id};
    const struct safetensors contents = {&tensor, 1, &id, .metadata_count = id.value != NULL};
    return safetensors_write(&contents, &job->message, &job->context);
}

bool call_encode(struct job *job) {
    const struct function_request *function = &job->function;
    if (function->action == ACTION_PUT)
        return write_entry(job, "function", function->answer);
    if (function->action == ACTION_GET)
        return write_entry(job, "text", function->answer);
    if (function->action == ACTION_DELETE)
        return write_entry(job, "deleted", function->name);
    if (function->action == ACTION_LIST)
        return write_listing(job, function->answer);
    return job->deletes ? write_entry(job, "deleted", job->deletes) : job_encode_reply(job);
}

static bool encode_error(struct call *call) {
    struct job *job = &call->job;
    job_conclude_failure(job);
    char status[8];
    snprintf(status, sizeof status, "%u", error_status(job->error.code));
    const struct metadata entries[] = {
        {"error", job->error.message}, {"code", error_name(job->error.code)}, {"status", status}};
    struct error unreportable;
    return write_metadata(job, entries, COUNT_OF(entries),
                          &(struct context){.arena = &call->error_arena, .error = &unreportable});
}

bool call_conclude(struct call *call, struct loop *loop) {
    struct job *job = &call->job;
    const bool encoded = job_conclude(job) || encode_error(call);
    char id[MAX_REQUEST_ID + 1] = "";
    if (job->error.code || loop->engine->config->log_jobs)
        choose_request_id(loop, job->reply.id, id);
    record_request(loop, job, id, "binary", call->name);
    return encoded;
}
