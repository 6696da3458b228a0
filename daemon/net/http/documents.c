#include "daemon/net/http/documents.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/engine/job_store.h"
#include "daemon/net/server_state.h"
#include "ops/registry/describe.h"
#include "proto/document.h"

#define UNHEALTHY_AFTER_SECONDS 30

bool send_constant(struct exchange *exchange, const char *json) {
    return exchange_send_text(exchange, format_media_type(FORMAT_JSON), strdup(json));
}

bool send_printed(struct exchange *exchange, const char *media_type, text_printer *print,
                  const void *subject) {
    return exchange_send_text(exchange, media_type, text_printed(print, subject));
}

static bool add_size(cJSON *object, const char *name, size_t value) {
    return document_add(object, name, document_size(value));
}

bool check_health(struct exchange *exchange) {
    const struct engine *engine = exchange->loop->engine;
    struct error *error = &exchange->job.error;
    const double stalled = engine_stalled_seconds(engine);
    if (!halt_allows_work(&engine->halt, error))
        return false;
    if (exchange->loop->drain_started)
        return fail(error, ERROR_BUSY, "arrayd is stopping");
    if (stalled > UNHEALTHY_AFTER_SECONDS)
        return fail(error, ERROR_BUSY, "a stream has made no progress for %.0f s", stalled);
    return true;
}

bool send_health(struct exchange *exchange, const char *rest) {
    (void)rest;
    return check_health(exchange) && send_constant(exchange, "{\"status\":\"ok\"}\n");
}

static void print_metrics(FILE *file, const void *subject) {
    const struct server *server = subject;
    const struct metrics *parts[MAX_LOOPS];
    struct scrape scrape = {
        .parts = parts, .part_count = server->loop_count, .engine = server->engine};
    for (int i = 0; i < server->loop_count; i++) {
        parts[i] = &server->loops[i].metrics;
        scrape.connections += (size_t)server->loops[i].connection_count;
    }
    metrics_print(file, &scrape);
}

bool send_metrics(struct exchange *exchange, const char *rest) {
    (void)rest;
    return send_printed(exchange, "text/plain; version=0.0.4; charset=utf-8", print_metrics,
                        exchange->loop->server);
}

static bool add_usage(cJSON *memory, const char *place, struct memory_usage usage) {
    cJSON *object = cJSON_AddObjectToObject(memory, place);
    return add_size(object, "limit", usage.limit) && add_size(object, "used", usage.used) &&
           add_size(object, "cached", usage.cached);
}

static bool add_memory(cJSON *info, struct engine *engine) {
    cJSON *memory = cJSON_AddObjectToObject(info, "memory");
    return add_usage(memory, "host", engine_host_memory(engine)) &&
           add_usage(memory, "shared", engine_shared_memory(engine)) &&
           add_usage(memory, "device", engine_device_memory(engine));
}

static bool add_limits(cJSON *info, const struct engine *engine) {
    const struct config *config = engine->config;
    cJSON *limits = cJSON_AddObjectToObject(info, "limits");
    return add_size(limits, "max_body", config->max_body) &&
           add_size(limits, "host_memory", config->host_memory) &&
           add_size(limits, "max_shared", config->max_shared) &&
           add_size(limits, "gpu_memory", engine->residency.limit) &&
           add_size(limits, "max_queue", (size_t)config->max_queue) &&
           cJSON_AddNumberToObject(limits, "max_job_seconds", config->max_job_seconds) &&
           add_size(limits, "max_stored", engine->store.owner_limit) &&
           add_size(limits, "max_rank", MAX_RANK);
}

static bool add_by_lane(cJSON *info, const char *name, int small, int large) {
    cJSON *object = cJSON_AddObjectToObject(info, name);
    return add_size(object, "small", (size_t)small) && add_size(object, "large", (size_t)large);
}

/* The name is null for a client that may not use the store. */
static bool add_token_name(cJSON *info, struct job *job) {
    struct error refusal;
    return (job_learn_owner(job, &refusal)
                ? cJSON_AddStringToObject(info, "token_name", job->owner->name)
                : cJSON_AddNullToObject(info, "token_name")) != NULL;
}

bool send_info(struct exchange *exchange, const char *rest) {
    (void)rest;
    struct engine *engine = exchange->loop->engine;
    const double uptime = exchange->loop->now - exchange->loop->server->started;
    cJSON *info = cJSON_CreateObject();
    const bool whole = cJSON_AddStringToObject(info, "version", ARRAYD_VERSION) &&
                       cJSON_AddStringToObject(info, "device", engine->backend->device) &&
                       cJSON_AddStringToObject(info, "device_name", engine->backend->model) &&
                       add_token_name(info, &exchange->job) &&
                       add_size(info, "uptime_seconds", (size_t)uptime) &&
                       add_by_lane(info, "streams", engine->lane_streams[LANE_SMALL],
                                   engine->lane_streams[LANE_LARGE]) &&
                       add_by_lane(info, "queued", engine->queues[LANE_SMALL].depth,
                                   engine->queues[LANE_LARGE].depth) &&
                       add_limits(info, engine) && add_memory(info, engine);
    return exchange_send_json(exchange, document_if_whole(info, whole));
}

/* The document takes milliseconds to build and never changes, so it is built once and kept. */
bool send_ops(struct exchange *exchange, const char *rest) {
    (void)rest;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static const char *text;
    HOLD(&mutex);
    if (!text) {
        cJSON *document = ops_describe();
        text = cJSON_PrintUnformatted(document);
        cJSON_Delete(document);
    }
    return exchange_send_text(exchange, format_media_type(FORMAT_JSON), text ? strdup(text) : NULL);
}

static bool describe_preflight(struct exchange *exchange, struct MHD_Response *response) {
    (void)exchange;
    static const char *const headers[][2] = {
        {"Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE"},
        {"Access-Control-Allow-Headers",
         "Authorization, Content-Type, If-Match, If-None-Match, X-Request-Id, *"},
        {"Access-Control-Allow-Private-Network", "true"},
        {"Access-Control-Max-Age", "3600"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (MHD_add_response_header(response, headers[i][0], headers[i][1]) != MHD_YES)
            return false;
    return true;
}

bool send_preflight(struct exchange *exchange) {
    exchange->describe = describe_preflight;
    return exchange_send_text(exchange, "text/plain", strdup(""));
}
