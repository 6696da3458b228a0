/* A client's settings, checking a call, and when to try it again. */
#include "client/c/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/un.h>

#include "base/common.h"
#include "base/span.h"
#include "client/c/binary.h"
#include "client/c/http.h"
#include "client/c/layout.h"
#include "client/c/report.h"
#include "client/c/sharing.h"
#include "proto/json/json.h"
#include "proto/request.h"

#define DEFAULT_URL "http://localhost:8742"
#define DEFAULT_RETRY_SECONDS "30"
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 2.0

/* Settings. */

static const char *variable(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static bool keep_setting(struct arrayd *client, const char **setting, const char *fallback,
                         struct error *error) {
    const char *text = *setting ? *setting : fallback;
    return !text || (*setting = arena_string(&client->arena, span_of(text), error));
}

static bool read_url(struct arrayd *client, struct error *error) {
    const struct span url = span_of(client->settings.url);
    client->is_binary = span_starts_with(url, "binary");
    if (span_starts_with(url, "unix:") || span_starts_with(url, "binary+unix:")) {
        client->unix_path = strchr(url.data, ':') + 1;
        return strlen(client->unix_path) < sizeof(struct sockaddr_un){0}.sun_path ||
               fail(error, ERROR_BAD_REQUEST, "%s is too long for a Unix socket", url.data);
    }
    return span_starts_with(url, "http://") || span_starts_with(url, "https://") ||
           span_starts_with(url, "binary://") ||
           fail(error, ERROR_BAD_REQUEST,
                "'%.200s' does not start with http://, https://, unix:, binary:// or binary+unix:",
                url.data);
}

static bool read_retry_seconds(double *seconds, struct error *error) {
    const char *text = variable("ARRAYD_RETRY_SECONDS", DEFAULT_RETRY_SECONDS);
    struct number number;
    if (!number_parse(span_of(text), &number) || !(number.real >= 0))
        return fail(error, ERROR_BAD_REQUEST, "ARRAYD_RETRY_SECONDS is '%.40s', not 0 or more",
                    text);
    *seconds = number.real;
    return true;
}

static bool configure(struct arrayd *client, struct error *error) {
    struct arrayd_settings *settings = &client->settings;
    if (!keep_setting(client, &settings->url, variable("ARRAYD_URL", DEFAULT_URL), error) ||
        !keep_setting(client, &settings->token, variable("ARRAYD_TOKEN", NULL), error) ||
        !keep_setting(client, &settings->ca_file, variable("ARRAYD_CA_FILE", NULL), error) ||
        !read_url(client, error) ||
        (settings->retry_seconds == 0 && !read_retry_seconds(&settings->retry_seconds, error)))
        return false;
    if (settings->token && strpbrk(settings->token, "\r\n"))
        return fail(error, ERROR_BAD_REQUEST, "the token must be one line");
    return client->is_binary || (client->curl = curl_easy_init()) ||
           fail(error, ERROR_BUSY, "cannot start libcurl");
}

struct arrayd *arrayd_open(const struct arrayd_settings *settings, struct arrayd_error *error) {
    struct error reason = {ERROR_BUSY, "out of memory for a client"};
    struct arrayd *client = malloc(sizeof *client);
    if (client) {
        *client = (struct arrayd){.arena.allocator = &heap_allocator, .socket = -1};
        if (settings)
            client->settings = *settings;
        if (configure(client, &reason))
            return client;
    }
    arrayd_close(client);
    report_failure(error, OUTCOME_INVALID, &reason);
    return NULL;
}

void arrayd_close(struct arrayd *client) {
    if (!client)
        return;
    binary_disconnect(client);
    sharing_drop_regions(client);
    curl_easy_cleanup(client->curl);
    arena_clear(&client->arena);
    free(client);
}

/* One call. */

/* Whether a JSON body has the option `store`. One that cannot be parsed is assumed to, so that it
 * is not sent twice. */
static bool body_stores(const struct arrayd_field *body, const struct context *context) {
    const struct span text =
        span_trim(span_without_bom((struct span){body->file, body->file_size}));
    if (!span_starts_with(text, "{"))
        return false;
    struct json_items members = json_items(text);
    while (json_next(&members, context))
        if (span_is(members.key, "store"))
            return true;
    return members.failed;
}

static bool add_part(struct exchange *exchange, const struct arrayd_field *field) {
    struct part *part = &exchange->parts[exchange->part_count++];
    struct error *error = &exchange->error;
    part->field = *field;
    if (!!field->text + !!field->array + !!field->file != 1)
        return fail(error, ERROR_BAD_REQUEST, "it needs exactly one of text, array and file");
    if (!field->name && !field->file)
        return fail(error, ERROR_BAD_REQUEST, "it needs a name");
    if (!field->name)
        exchange->whole_body = part;
    exchange->changes |=
        field->name ? strcmp(field->name, "store") == 0 : body_stores(field, &exchange->request);
    return !field->array || layout_import(field->array, &part->array, &exchange->request);
}

static bool check_part(struct exchange *exchange, struct part *part, size_t index) {
    const struct arrayd_field *field = &part->field;
    const struct call *call = exchange->call;
    struct error *error = &exchange->error;
    const bool is_option = call->sends == SENDS_OPTIONS || index >= exchange->field_count;
    if (is_option && !field->text)
        return fail(error, ERROR_BAD_REQUEST, "it must be an option, which is text");
    if (call->sends == SENDS_GROUP && field->file)
        return fail(error, ERROR_BAD_REQUEST, "a group is made of arrays, and this is a file");
    const bool is_data = !field->text || (call->sends == SENDS_ROWS && !is_option);
    if (exchange->whole_body && is_data && part != exchange->whole_body)
        return fail(error, ERROR_BAD_REQUEST, "a file with no name must be the only array or file");
    part->in_query = !is_data && (call->sends != SENDS_FIELDS || exchange->whole_body);
    return true;
}

static bool fail_in_field(const struct part *part, struct error *error) {
    return fail_within(error, "%.40s: ", part->field.name ? part->field.name : "a field");
}

static bool prepare(struct exchange *exchange) {
    const struct call *call = exchange->call;
    struct error *error = &exchange->error;
    const size_t count = size_add(exchange->field_count, exchange->option_count);
    exchange->changes = call->changes;
    if ((call->check_name && !call->check_name(exchange->name, error)) ||
        !(exchange->parts = ARENA_NEW(exchange->request.arena, struct part, count, error)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t first_option = exchange->field_count;
        if (!add_part(exchange, i < first_option ? &exchange->fields[i]
                                                 : &exchange->options[i - first_option]))
            return fail_in_field(&exchange->parts[i], error);
    }
    size_t array_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!check_part(exchange, &exchange->parts[i], i))
            return fail_in_field(&exchange->parts[i], error);
        array_count += exchange->parts[i].field.array != NULL;
    }
    return call->sends != SENDS_GROUP || array_count >= 2 ||
           fail(error, ERROR_BAD_REQUEST, "a group has two arrays or more");
}

static bool may_retry(const struct arrayd *client, const struct exchange *exchange,
                      enum outcome outcome) {
    return (outcome == OUTCOME_REFUSED && exchange->status == 503) ||
           (outcome == OUTCOME_UNREACHABLE && client->has_connected) ||
           (outcome == OUTCOME_BROKEN && !exchange->changes);
}

/* Between half and all of `seconds`, so that clients that were refused together do not all retry
 * together. */
static double jittered(double seconds) {
    return seconds * (0.5 + (double)((uint64_t)(clock_now() * 1e6) % 1000) / 2000);
}

static void sleep_for(double seconds) {
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static enum outcome send_and_receive(struct arrayd *client, struct exchange *exchange) {
    struct answer *answer = exchange->answer;
    arena_clear(&answer->arena);
    region_unref(answer->region);
    answer->region = NULL;
    answer->reply = (struct arrayd_reply){.device = "", .notes = "", .body = "", .columns = ""};
    exchange->retry_after = 0;
    exchange->output_size = 0;
    exchange->error.code = ERROR_NONE;
    return client->is_binary ? binary_attempt(client, exchange) : http_attempt(client, exchange);
}

static enum outcome attempt(struct arrayd *client, struct exchange *exchange) {
    sharing_begin(client, exchange);
    const enum outcome outcome = send_and_receive(client, exchange);
    sharing_end(client, exchange, outcome);
    /* Then a region has only just expired, and nothing was done. */
    if (outcome == OUTCOME_REFUSED && strcmp(exchange->code, error_name(ERROR_UNKNOWN_REGION)) == 0)
        return send_and_receive(client, exchange);
    return outcome;
}

static enum outcome attempt_with_retries(struct arrayd *client, struct exchange *exchange) {
    enum outcome outcome = attempt(client, exchange);
    const double deadline = clock_now() + client->settings.retry_seconds;
    double backoff = FIRST_PAUSE;
    while (may_retry(client, exchange, outcome)) {
        const double pause = exchange->retry_after + jittered(backoff);
        if (!(clock_now() + pause <= deadline))
            break;
        sleep_for(pause);
        backoff = MIN(2 * backoff, LONGEST_PAUSE);
        outcome = attempt(client, exchange);
    }
    return outcome;
}

static void explain(const struct arrayd *client, struct exchange *exchange, enum outcome outcome,
                    struct arrayd_error *out) {
    const char *url = client->settings.url;
    struct error *error = &exchange->error;
    if (outcome == OUTCOME_UNREACHABLE || outcome == OUTCOME_UNTRUSTED)
        error_prefix(error, "cannot reach arrayd at %.200s: ", url);
    else if (outcome == OUTCOME_BROKEN)
        error_prefix(error, "lost the connection to %.200s%s: ", url,
                     exchange->changes ? ", and the change may or may not have been made" : "");
    else if (outcome == OUTCOME_GARBLED)
        error_prefix(error, "cannot read the reply of %.200s: ", url);
    if (outcome == OUTCOME_REFUSED)
        report_refusal(out, exchange);
    else
        report_failure(out, outcome, error);
}

struct arrayd_reply *exchange_perform(struct arrayd *client, struct exchange *exchange,
                                      struct arrayd_error *error) {
    struct answer *answer = calloc(1, sizeof *answer);
    if (!answer) {
        report_failure(error, OUTCOME_INVALID,
                       &(struct error){ERROR_BUSY, "out of memory for a reply"});
        return NULL;
    }
    struct arena arena = answer->arena = (struct arena){.allocator = &heap_allocator};
    exchange->answer = answer;
    exchange->request = (struct context){.arena = &arena, .error = &exchange->error};
    exchange->reply = (struct context){.arena = &answer->arena, .error = &exchange->error};
    const enum outcome outcome =
        prepare(exchange) ? attempt_with_retries(client, exchange) : OUTCOME_INVALID;
    arena_clear(&arena);
    exchange->request.arena = NULL;
    if (outcome == OUTCOME_ANSWERED)
        return &answer->reply;
    explain(client, exchange, outcome, error);
    arrayd_reply_free(&answer->reply);
    return NULL;
}

void arrayd_reply_free(struct arrayd_reply *reply) {
    if (!reply)
        return;
    struct answer *answer = CONTAINER_OF(reply, struct answer, reply);
    arena_clear(&answer->arena);
    region_unref(answer->region);
    free(answer->body);
    free(answer);
}
