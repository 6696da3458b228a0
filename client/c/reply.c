/* Reads what the daemon answered into the caller's reply or error. */
#include "client/c/reply.h"

#include <stdlib.h>

#include "base/common.h"
#include "base/number.h"
#include "base/span.h"
#include "client/c/layout.h"
#include "proto/json/json.h"
#include "proto/reply.h"
#include "proto/safetensors.h"

bool answer_reserve(struct answer *answer, size_t size, struct error *error) {
    if (size >= answer->capacity) {
        const size_t capacity = MAX(size_add(size, 1), size_multiply(answer->capacity, 2));
        char *body = capacity <= PTRDIFF_MAX ? realloc(answer->body, capacity) : NULL;
        if (!body)
            return fail(error, ERROR_BUSY, "out of memory for %s", size_text(size).text);
        answer->body = body;
        answer->capacity = capacity;
    }
    answer->reply.body = answer->body;
    answer->body[size] = '\0';
    return true;
}

bool answer_read_timings(struct exchange *exchange, const char *text) {
    struct arrayd_reply *reply = &exchange->answer->reply;
    struct arrayd_timing *timings =
        ARENA_NEW(exchange->reply.arena, struct arrayd_timing, PHASE_COUNT, &exchange->error);
    if (!timings)
        return false;
    reply->timings = timings;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        const char *at = strstr(text, phase_name(phase));
        struct number number;
        if (at && (at = strpbrk(at, "0123456789")) &&
            number_parse((struct span){at, strspn(at, "0123456789.")}, &number))
            timings[reply->timing_count++] = (struct arrayd_timing){phase_name(phase), number.real};
    }
    return true;
}

static const char *metadata(const struct safetensors *contents, const char *key) {
    const char *value = safetensors_metadata(contents, key);
    return value ? value : "";
}

static bool copy_string(struct span value, const char **copy, const struct context *context) {
    struct span text;
    return json_string(value, &text, context) &&
           (*copy = arena_string(context->arena, text, context->error));
}

/* Returns false, with no error set, if the object is valid but has no such member. */
static bool find_member(const char *object, struct span key, struct span *value,
                        const struct context *context) {
    if (*object != '{')
        return false;
    struct json_items members = json_items(span_of(object));
    while (json_next(&members, context))
        if (members.key.size == key.size && memcmp(members.key.data, key.data, key.size) == 0) {
            *value = members.value;
            return true;
        }
    return false;
}

/* Joins a JSON list of notes with "; ", as the Arrayd-Notes header does. The result is never longer
 * than the list, whose quotes and commas it drops. */
static bool read_notes(const char *list, const char **notes, const struct context *context) {
    if (*list != '[')
        return true;
    char *joined = arena_records(context->arena, strlen(list), 1, context->error), *end = joined;
    struct json_items items = json_items(span_of(list));
    for (struct span note; joined && json_next(&items, context);) {
        if (!json_string(items.value, &note, context))
            return false;
        end = mempcpy(stpcpy(end, end == joined ? "" : "; "), note.data, note.size);
    }
    *notes = joined;
    return joined && !items.failed;
}

static bool describe_stored(struct arrayd_output *output, const char *dtype, struct span shape,
                            const struct context *context) {
    output->array.dtype = dtype;
    return (shape.size > 0 || fail(context->error, ERROR_MALFORMED, "an output has no shape")) &&
           json_sizes(shape, output->array.shape, MAX_RANK, &output->array.rank, context);
}

/* `entry` is a member of the metadata's `dtype`, which lists every output, stored or not. */
static bool read_one_of_several(const struct safetensors *contents, const struct json_items *entry,
                                struct arrayd_output *output, const struct context *context) {
    if (!(output->name = arena_string(context->arena, entry->key, context->error)))
        return false;
    for (size_t i = 0; i < contents->tensor_count; i++)
        if (span_is(entry->key, contents->tensors[i].name)) {
            output->array = layout_export(&contents->tensors[i].array);
            return true;
        }
    const char *dtype;
    struct span shape = {0};
    find_member(metadata(contents, "shape"), entry->key, &shape, context);
    output->stored = output->name;
    return copy_string(entry->value, &dtype, context) &&
           describe_stored(output, dtype, shape, context);
}

static bool read_tensors(const struct safetensors *contents, struct arrayd_reply *reply,
                         const struct context *context) {
    struct arrayd_output *outputs =
        ARENA_NEW(context->arena, struct arrayd_output, contents->tensor_count, context->error);
    if (!(reply->outputs = outputs))
        return false;
    for (const struct tensor *tensor = contents->tensors;
         reply->output_count < contents->tensor_count; tensor++)
        outputs[reply->output_count++] =
            (struct arrayd_output){tensor->name, .array = layout_export(&tensor->array)};
    return true;
}

static bool read_outputs(const struct safetensors *contents, struct arrayd_reply *reply,
                         const struct context *context) {
    const char *stored = metadata(contents, "stored"), *dtype = metadata(contents, "dtype");
    if (!*stored)
        return read_tensors(contents, reply, context);
    reply->tensor_count = strtoull(metadata(contents, "tensor_count"), NULL, 10);
    if (reply->tensor_count > 0)
        return true;
    const size_t most = span_count(span_of(dtype), ',') + 1;
    struct arrayd_output *outputs =
        ARENA_NEW(context->arena, struct arrayd_output, most, context->error);
    if (!(reply->outputs = outputs))
        return false;
    if (*dtype == '{') {
        struct json_items entries = json_items(span_of(dtype));
        while (json_next(&entries, context))
            if (!read_one_of_several(contents, &entries, &outputs[reply->output_count++], context))
                return false;
        return !entries.failed;
    }
    outputs[reply->output_count++] = (struct arrayd_output){"result", .stored = stored};
    return describe_stored(outputs, dtype, span_of(metadata(contents, "shape")), context);
}

/* `text` is an append's `start`: a number, or an object of them. Other jobs have none. */
static bool read_starts(const char *text, struct arrayd_reply *reply,
                        const struct context *context) {
    if (!*text)
        return true;
    int64_t *starts = ARENA_NEW(context->arena, int64_t, reply->output_count, context->error);
    for (size_t i = 0; starts && i < reply->output_count; i++) {
        struct span value = span_of(text);
        int count;
        find_member(text, span_of(reply->outputs[i].name), &value, context);
        if (!json_sizes(value, &starts[i], 1, &count, context))
            return false;
    }
    return (reply->starts = starts) != NULL;
}

static enum outcome refuse(struct exchange *exchange, int status, const char *code,
                           const char *message) {
    exchange->status = status;
    exchange->code = code;
    return fail_attempt(exchange, OUTCOME_REFUSED, "%s", message);
}

/* A stored group may have any metadata, but over HTTP it comes with its data. */
bool answer_is_in_region(const struct exchange *exchange, const struct safetensors *head) {
    return exchange->reply_region && safetensors_metadata(head, IN_REGION_KEY) &&
           exchange->answer->reply.body_size < head->size;
}

/* Makes the whole body, of `size` bytes, from the head that came and the data in the region. It
 * stays in the region, unless it would tie up a much larger one. NULL on failure. */
static char *join_head_to_data(struct exchange *exchange, size_t size) {
    struct answer *answer = exchange->answer;
    struct region *region = exchange->reply_region;
    const size_t head_size = answer->reply.body_size, data_size = size - head_size;
    if (data_size > region->size - REPLY_HEAD_ROOM) {
        error_set(&exchange->error, ERROR_MALFORMED, "it is larger than its region");
        return NULL;
    }
    char *data = region->memory + REPLY_HEAD_ROOM, *body;
    if (head_size <= REPLY_HEAD_ROOM && region_suits(region, REPLY_HEAD_ROOM + data_size + 1)) {
        body = memcpy(data - head_size, answer->body, head_size);
        body[size] = '\0';
        region->references++;
        answer->region = region;
    } else if (answer_reserve(answer, size, &exchange->error)) {
        body = answer->body;
        memcpy(body + head_size, data, data_size);
    } else {
        return NULL;
    }
    answer->reply.body = body;
    answer->reply.body_size = size;
    return body;
}

static bool read_contents(struct exchange *exchange, struct safetensors *contents) {
    const struct arrayd_reply *reply = &exchange->answer->reply;
    if (!safetensors_read_head((struct span){reply->body, reply->body_size}, contents,
                               &exchange->reply))
        return false;
    char *body = answer_is_in_region(exchange, contents)
                     ? join_head_to_data(exchange, contents->size)
                     : exchange->answer->body;
    return body && safetensors_attach(contents, body, reply->body_size, &exchange->error);
}

static bool read_job(struct exchange *exchange, const struct safetensors *contents) {
    struct arrayd_reply *reply = &exchange->answer->reply;
    const struct context *context = &exchange->reply;
    /* A group's metadata is its uploader's, and says nothing about this call. */
    if (exchange->call->gets == GETS_STORED && contents->tensor_count > 1)
        return read_tensors(contents, reply, context);
    for (size_t i = 0; i < contents->tensor_count; i++)
        exchange->output_size += array_bytes(&contents->tensors[i].array);
    reply->device = metadata(contents, "device");
    reply->columns = metadata(contents, "columns");
    return read_outputs(contents, reply, context) &&
           read_starts(metadata(contents, "start"), reply, context) &&
           read_notes(metadata(contents, "notes"), &reply->notes, context) &&
           answer_read_timings(exchange, metadata(contents, "timings"));
}

enum outcome answer_read_file(struct exchange *exchange) {
    struct safetensors contents;
    return read_contents(exchange, &contents) && read_job(exchange, &contents) ? OUTCOME_ANSWERED
                                                                               : OUTCOME_GARBLED;
}

enum outcome answer_read_message(struct exchange *exchange) {
    struct arrayd_reply *reply = &exchange->answer->reply;
    struct safetensors contents;
    if (!read_contents(exchange, &contents))
        return OUTCOME_GARBLED;
    if (*metadata(&contents, "error"))
        return refuse(exchange, (int)strtol(metadata(&contents, "status"), NULL, 10),
                      metadata(&contents, "code"), metadata(&contents, "error"));
    if (exchange->call->gets != GETS_TEXT)
        return read_job(exchange, &contents) ? OUTCOME_ANSWERED : OUTCOME_GARBLED;
    reply->body = metadata(&contents, "text");
    reply->body_size = strlen(reply->body);
    return OUTCOME_ANSWERED;
}

static bool read_member(struct exchange *exchange, const char *key, const char **text) {
    struct span value;
    return find_member(exchange->answer->reply.body, span_of(key), &value, &exchange->reply) &&
           copy_string(value, text, &exchange->reply);
}

enum outcome answer_read_refusal(struct exchange *exchange, int status) {
    const char *code, *message;
    if (read_member(exchange, "code", &code) && read_member(exchange, "error", &message) &&
        *message)
        return refuse(exchange, status, code, message);
    char text[64]; /* for a proxy's own page */
    snprintf(text, sizeof text, "HTTP status %d, with no reason given", status);
    return refuse(exchange, status, "http_error", text);
}
