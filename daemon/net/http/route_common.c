#include "daemon/net/http/route_common.h"

#include <string.h>
#include <strings.h>

#include "daemon/engine/job_store.h"
#include "proto/region.h"

const struct transport job_transport = {job_decode_body, job_encode_reply, exchange_deliver};

/* A bare key, as in ?descending, means true. */
static enum MHD_Result add_query_field(void *argument, enum MHD_ValueKind kind, const char *key,
                                       const char *value) {
    (void)kind;
    struct job *job = argument;
    if (!*key && !value)
        return MHD_YES;
    return request_add_text(&job->request, span_of(key), span_of(value ? value : "true"),
                            &job->context)
               ? MHD_YES
               : MHD_NO;
}

struct header_list {
    const char *name;
    char *text; /* NULL while the lines are only measured */
    size_t size;
};

/* Called for each header line. If it has the list's name, appends its value and a comma. */
static enum MHD_Result join_header(void *argument, enum MHD_ValueKind kind, const char *name,
                                   const char *value) {
    (void)kind;
    struct header_list *list = argument;
    if (strcasecmp(name, list->name) != 0)
        return MHD_YES;
    const size_t length = strlen(value);
    if (list->text) {
        char *end = stpcpy(list->text + list->size, value);
        *end = ',';
    }
    list->size += length + 1;
    return MHD_YES;
}

/* A header whose value is a list may come in several lines. *text is NULL if there is none. */
static bool read_list(struct exchange *exchange, const char *name, const char **text) {
    struct header_list list = {.name = name};
    MHD_get_connection_values(exchange->handle, MHD_HEADER_KIND, join_header, &list);
    *text = NULL;
    if (list.size == 0)
        return true;
    if (!(list.text = arena_bytes(&exchange->job.arena, list.size, &exchange->job.error)))
        return false;
    list.size = 0;
    MHD_get_connection_values(exchange->handle, MHD_HEADER_KIND, join_header, &list);
    list.text[list.size - 1] = '\0';
    *text = list.text;
    return true;
}

bool route_job(struct exchange *exchange, const struct op *op, const struct transport *transport) {
    struct job *job = &exchange->job;
    const char *accept = exchange_header(exchange, "Accept");
    const char *encoding = exchange_header(exchange, "Content-Encoding");
    job->op = op;
    job->content_type = exchange_header(exchange, "Content-Type");
    job->accept = accept ? format_from_accept(accept) : FORMAT_NONE;
    job->accepts_safetensors = accept && format_is_accepted(accept, FORMAT_SAFETENSORS);
    job->hold_id = exchange_header(exchange, "Arrayd-Hold");
    job->regions.reply_place = exchange_header(exchange, REPLY_REGION_HEADER);
    exchange->transport = transport;
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return fail(&job->error, ERROR_UNSUPPORTED_FORMAT,
                    "the body is compressed (Content-Encoding: %.40s): send it uncompressed",
                    encoding);
    MHD_get_connection_values(exchange->handle, MHD_GET_ARGUMENT_KIND, add_query_field, job);
    return !job->error.code && read_list(exchange, "If-Match", &job->conditions.if_match) &&
           read_list(exchange, "If-None-Match", &job->conditions.if_none_match) &&
           job_announce_change(job);
}

bool route_refuse_method(struct exchange *exchange) {
    return fail(&exchange->job.error, ERROR_BAD_METHOD, "%.100s takes %s, not %.16s",
                exchange->path, methods_text(exchange->allowed_methods).text, exchange->method);
}

bool route_allow(struct exchange *exchange, enum method method) {
    exchange->allowed_methods = method;
    return exchange_method(exchange) == method || route_refuse_method(exchange);
}

bool route_read_seconds(struct exchange *exchange, const char *key, double *seconds) {
    const char *text = MHD_lookup_connection_value(exchange->handle, MHD_GET_ARGUMENT_KIND, key);
    struct number number = {.real = *seconds};
    if (text && !(number_parse(span_of(text), &number) && number.real > 0))
        return fail(&exchange->job.error, ERROR_BAD_OPTION,
                    "%s must be a number above 0, not '%.40s'", key, text);
    *seconds = number.real;
    return true;
}
