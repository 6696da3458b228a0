/* One attempt at a call over HTTP, through libcurl. The fields go as a form, each array as a
 * safetensors file, or in the query string if there is no form to hold them. A group goes as one
 * safetensors file. */
#include "client/c/http.h"

#include "base/common.h"
#include "base/span.h"
#include "client/c/reply.h"
#include "proto/format.h"
#include "proto/safetensors.h"
#include "proto/writer.h"

#define TRANSFER_BUFFER (512L * 1024)

/* Hands libcurl a message piece by piece, so that arrays and files are not first copied whole. */
struct source {
    struct message message;
    size_t position;
};

static size_t source_read(char *buffer, size_t size, size_t count, void *argument) {
    struct source *source = argument;
    size_t skip = source->position, copied = 0;
    for (size_t i = 0; i < source->message.piece_count; i++) {
        const struct span piece = source->message.pieces[i];
        const struct span rest = span_after(piece, MIN(skip, piece.size));
        const size_t step = MIN(rest.size, size * count - copied);
        memcpy(buffer + copied, rest.data, step);
        copied += step;
        skip -= piece.size - rest.size;
    }
    source->position += copied;
    return copied;
}

static int source_seek(void *argument, curl_off_t offset, int origin) {
    ((struct source *)argument)->position = (size_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static struct source *source_of(const struct part *part, const struct context *context) {
    struct source *source = ARENA_NEW(context->arena, struct source, 1, context->error);
    if (!source)
        return NULL;
    if (part->field.array) {
        struct tensor tensor = part_as_tensor(part, "array");
        const struct safetensors contents = {&tensor, .tensor_count = 1};
        return safetensors_write(&contents, &source->message, context) ? source : NULL;
    }
    struct writer writer = {.context = context};
    writer_borrow(&writer, (struct span){part->field.file, part->field.file_size});
    return writer_finish(&writer, &source->message) ? source : NULL;
}

/* The request. Here libcurl can fail only for lack of memory. */

#define SET(curl, OPTION, value) (curl_easy_setopt(curl, CURLOPT_##OPTION, value) == CURLE_OK)

static bool add_part(curl_mime *form, const struct part *part, const struct context *context) {
    curl_mimepart *added = curl_mime_addpart(form);
    if (!added || curl_mime_name(added, part->field.name) != CURLE_OK)
        return false;
    if (part->field.text)
        return curl_mime_data(added, part->field.text, CURL_ZERO_TERMINATED) == CURLE_OK;
    struct source *source = source_of(part, context);
    return source && curl_mime_filename(added, "array") == CURLE_OK &&
           curl_mime_data_cb(added, (curl_off_t)source->message.size, source_read, source_seek,
                             NULL, source) == CURLE_OK;
}

static bool add_parts(curl_mime *form, const struct exchange *exchange, bool texts) {
    for (size_t i = 0; i < exchange->part_count; i++) {
        const struct part *part = &exchange->parts[i];
        if (!part->in_query && (part->field.text != NULL) == texts &&
            !add_part(form, part, &exchange->request))
            return false;
    }
    return true;
}

static bool set_group(CURL *curl, const struct exchange *exchange) {
    const struct context *context = &exchange->request;
    struct source *source = ARENA_NEW(context->arena, struct source, 1, context->error);
    struct safetensors contents = {
        .tensors = ARENA_NEW(context->arena, struct tensor, exchange->part_count, context->error)};
    if (!source || !contents.tensors)
        return false;
    for (size_t i = 0; i < exchange->part_count; i++) {
        const struct part *part = &exchange->parts[i];
        if (part->field.array)
            contents.tensors[contents.tensor_count++] = part_as_tensor(part, part->field.name);
    }
    return safetensors_write(&contents, &source->message, context) && SET(curl, POST, 1L) &&
           SET(curl, POSTFIELDSIZE_LARGE, (curl_off_t)source->message.size) &&
           SET(curl, READFUNCTION, source_read) && SET(curl, READDATA, source);
}

static bool has_form(const struct exchange *exchange) {
    for (size_t i = 0; i < exchange->part_count; i++)
        if (!exchange->parts[i].in_query)
            return !exchange->whole_body;
    return false;
}

static bool set_body(CURL *curl, const struct exchange *exchange, curl_mime *form) {
    if (exchange->call->sends == SENDS_GROUP)
        return set_group(curl, exchange);
    /* Text goes first, so that a proxy finds `store` without reading past the arrays. */
    if (has_form(exchange))
        return add_parts(form, exchange, true) && add_parts(form, exchange, false) &&
               SET(curl, MIMEPOST, form);
    if (!exchange->whole_body)
        return exchange->call->gets != GETS_OUTPUTS || SET(curl, POSTFIELDS, "");
    const struct arrayd_field *body = &exchange->whole_body->field;
    return SET(curl, POSTFIELDSIZE_LARGE, (curl_off_t)body->file_size) &&
           SET(curl, POSTFIELDS, body->file);
}

static void write_escaped(struct writer *writer, const char *before, const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    writer_text(writer, before);
    writer_text(writer, escaped ? escaped : "");
    writer->failed |= !escaped;
    curl_free(escaped);
}

static bool set_url(const struct arrayd *client, const struct exchange *exchange) {
    struct writer writer = {.context = &exchange->request};
    struct span base = span_of(client->unix_path ? "http://localhost" : client->settings.url), url;
    base.size -= span_end(base)[-1] == '/';
    writer_copy(&writer, base);
    write_escaped(&writer, exchange->call->path, exchange->name);
    const char *separator = "?";
    for (size_t i = 0; i < exchange->part_count; i++) {
        const struct arrayd_field *field = &exchange->parts[i].field;
        if (!exchange->parts[i].in_query)
            continue;
        write_escaped(&writer, separator, field->name);
        write_escaped(&writer, "=", field->text);
        separator = "&";
    }
    writer_copy(&writer, (struct span){"", 1});
    return writer_take(&writer, &url) && SET(client->curl, URL, url.data);
}

static size_t receive(char *data, size_t size, size_t count, void *argument) {
    struct exchange *exchange = argument;
    struct answer *answer = exchange->answer;
    if (!answer_reserve(answer, answer->reply.body_size + size * count, &exchange->error))
        return 0;
    memcpy(answer->body + answer->reply.body_size, data, size * count);
    answer->reply.body_size += size * count;
    return size * count;
}

static int note_progress(void *argument, curl_off_t to_receive, curl_off_t received,
                         curl_off_t to_send, curl_off_t sent) {
    const struct arrayd_settings *settings = argument;
    if (to_receive > 0)
        settings->progress(settings->progress_argument, false, received, to_receive);
    else if (to_send > 0)
        settings->progress(settings->progress_argument, true, sent, to_send);
    return 0;
}

static bool set_connection(struct arrayd *client, const struct exchange *exchange) {
    CURL *curl = client->curl;
    const struct arrayd_settings *settings = &client->settings;
    /* libcurl resends a request by itself if a reused connection dies. A change to the store must
     * not be repeated, so it gets a fresh connection. */
    return SET(curl, FRESH_CONNECT, (long)exchange->changes) && SET(curl, MAXCONNECTS, 1L) &&
           SET(curl, UNIX_SOCKET_PATH, client->unix_path) && SET(curl, PROXY, "") &&
           SET(curl, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(curl, NOSIGNAL, 1L) &&
           SET(curl, CONNECTTIMEOUT, (long)CONNECT_SECONDS) && SET(curl, TCP_KEEPALIVE, 1L) &&
           SET(curl, BUFFERSIZE, TRANSFER_BUFFER) &&
           SET(curl, UPLOAD_BUFFERSIZE, TRANSFER_BUFFER) &&
           (!settings->ca_file ||
            (SET(curl, CAINFO, settings->ca_file) && SET(curl, CAPATH, NULL))) &&
           (!settings->token ||
            (SET(curl, HTTPAUTH, CURLAUTH_BEARER) && SET(curl, XOAUTH2_BEARER, settings->token))) &&
           SET(curl, NOPROGRESS, (long)!settings->progress) &&
           SET(curl, XFERINFOFUNCTION, note_progress) && SET(curl, XFERINFODATA, settings);
}

static bool set_headers(CURL *curl, const struct exchange *exchange) {
    static char accept_line[] = "Accept: application/x-safetensors";
    static struct curl_slist accept = {accept_line, NULL};
    if (!exchange->reply_region)
        return SET(curl, HTTPHEADER, &accept);
    const struct context *context = &exchange->request;
    const size_t size = sizeof REPLY_REGION_HEADER ": " + sizeof exchange->reply_place;
    struct curl_slist *first = ARENA_NEW(context->arena, struct curl_slist, 1, context->error);
    if (!first || !(first->data = arena_bytes(context->arena, size, context->error)))
        return false;
    snprintf(first->data, size, REPLY_REGION_HEADER ": %s", exchange->reply_place);
    first->next = &accept;
    return SET(curl, HTTPHEADER, first);
}

static bool set_request(struct arrayd *client, struct exchange *exchange, curl_mime *form) {
    CURL *curl = client->curl;
    return set_url(client, exchange) && set_body(curl, exchange, form) &&
           SET(curl, CUSTOMREQUEST, exchange->call->method) && set_headers(curl, exchange) &&
           SET(curl, WRITEFUNCTION, receive) && SET(curl, WRITEDATA, exchange);
}

/* The reply. */

static const char *header(CURL *curl, const char *name, const struct context *context) {
    struct curl_header *found;
    const bool is_there = curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return arena_string(context->arena, span_of(is_there ? found->value : ""), context->error);
}

static enum outcome read_reply(CURL *curl, struct exchange *exchange) {
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    exchange->retry_after = (double)MAX(retry_after, 0);
    if (status == 502)
        return fail_attempt(exchange, OUTCOME_BROKEN, "a proxy lost its own (HTTP status 502)");
    if (status != 200)
        return answer_read_refusal(exchange, (int)status);
    if (exchange->call->gets == GETS_NOTHING || exchange->call->gets == GETS_TEXT)
        return OUTCOME_ANSWERED;

    const struct context *context = &exchange->reply;
    struct arrayd_reply *reply = &exchange->answer->reply;
    const char *type = header(curl, "Content-Type", context);
    const enum format format = format_from_accept(type);
    if (format == FORMAT_NONE || format == FORMAT_SAFETENSORS)
        return answer_read_file(exchange);
    const char *timing = header(curl, "Server-Timing", context);
    reply->device = header(curl, "Arrayd-Device", context);
    reply->notes = header(curl, "Arrayd-Notes", context);
    return timing && reply->device && reply->notes && answer_read_timings(exchange, timing)
               ? OUTCOME_ANSWERED
               : OUTCOME_GARBLED;
}

static enum outcome transfer(struct arrayd *client, struct exchange *exchange, char *reason) {
    const CURLcode code = curl_easy_perform(client->curl);
    long sent = 0;
    curl_easy_getinfo(client->curl, CURLINFO_REQUEST_SIZE, &sent);
    client->has_connected |= sent > 0;
    if (code == CURLE_OK)
        return read_reply(client->curl, exchange);
    if (code == CURLE_WRITE_ERROR && exchange->error.code)
        return OUTCOME_GARBLED;
    error_set(&exchange->error, ERROR_BAD_REQUEST, "%s",
              *reason ? reason : curl_easy_strerror(code));
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return OUTCOME_UNTRUSTED;
    case CURLE_URL_MALFORMAT:
        return OUTCOME_INVALID;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return OUTCOME_GARBLED;
    case CURLE_SEND_ERROR:
        return OUTCOME_BROKEN;
    default:
        return sent > 0 ? OUTCOME_BROKEN : OUTCOME_UNREACHABLE;
    }
}

enum outcome http_attempt(struct arrayd *client, struct exchange *exchange) {
    char reason[CURL_ERROR_SIZE] = "";
    enum outcome outcome = OUTCOME_INVALID;
    curl_mime *form = curl_mime_init(client->curl);
    if (form && set_connection(client, exchange) && set_request(client, exchange, form) &&
        SET(client->curl, ERRORBUFFER, reason))
        outcome = transfer(client, exchange, reason);
    else if (!exchange->error.code)
        error_set(&exchange->error, ERROR_BUSY, "out of memory for the request");
    curl_easy_reset(client->curl); /* which keeps the connection */
    curl_mime_free(form);
    return outcome;
}
