/* Chooses a reply's format and encodes it. */
#include "proto/reply.h"

#include <math.h>

#include "base/common.h"
#include "proto/array_text.h"
#include "proto/npy.h"
#include "proto/region.h"
#include "proto/safetensors.h"

enum {
    MILLISECONDS_TEXT = 20, /* the longest that print_milliseconds writes */
};

const char *phase_name(enum phase phase) {
    static const char *const names[] = {
#define X(CONSTANT, name) #name,
        PHASES(X)
#undef X
    };
    return names[phase];
}

static int stored_count(const struct reply *reply) {
    int count = 0;
    for (int i = 0; i < reply->output_count; i++)
        count += reply->outputs[i].stored != NULL;
    return count;
}

/* What there is in the outputs that a format cannot hold, for a message, or NULL if nothing. */
static const char *format_cannot_hold(const struct reply *reply, enum format format) {
    if (format != FORMAT_NPY && format != FORMAT_CSV)
        return NULL;
    if (stored_count(reply) == reply->output_count)
        return "a reply with no data, as when the result is stored";
    if (reply->output_count > 1)
        return "several outputs";
    const struct array *array = &reply->outputs[0].array;
    if (format == FORMAT_NPY)
        return npy_has_dtype(array->dtype) ? NULL : dtype_name(array->dtype);
    if (dtype_is_complex(array->dtype))
        return dtype_name(array->dtype);
    return array->shape.rank > 2 ? "more than two dimensions" : NULL;
}

static bool check_for_inference(const struct reply *reply, struct error *error) {
    for (int i = 0; i < reply->output_count; i++) {
        const struct output *output = &reply->outputs[i];
        if (!output->stored && dtype_is_complex(output->array.dtype))
            return fail(error, ERROR_NOT_ACCEPTABLE,
                        "the inference protocol cannot hold %s, the type of '%.40s': return its "
                        "real and imag parts from eval, or use /v1",
                        dtype_name(output->array.dtype), output->name);
    }
    return true;
}

bool reply_choose_format(const struct reply *reply, enum format asked, enum format body,
                         enum format *format, struct error *error) {
    if (reply->is_inference && !check_for_inference(reply, error))
        return false;
    if (asked == FORMAT_NONE) {
        const bool binary = body == FORMAT_SAFETENSORS || body == FORMAT_NPY;
        const bool has_data = stored_count(reply) < reply->output_count;
        *format = binary && has_data && !format_cannot_hold(reply, body) ? body : FORMAT_JSON;
        return true;
    }
    *format = asked;
    const char *reason = format_cannot_hold(reply, asked);
    return !reason ||
           fail(error, ERROR_NOT_ACCEPTABLE, "%s cannot hold %s: ask for json or safetensors",
                format_name(asked), reason);
}

size_t reply_text_bound(const struct reply *reply, enum format format) {
    if (format != FORMAT_JSON && format != FORMAT_CSV)
        return 0;
    const enum notation notation = format == FORMAT_JSON ? NOTATION_JSON : NOTATION_TABLE;
    size_t bound = 0;
    for (int i = 0; i < reply->output_count; i++)
        if (!reply->outputs[i].stored)
            bound = size_add(bound, array_text_bound(&reply->outputs[i].array, notation));
    return bound;
}

/* To a tenth of a microsecond. */
static char *print_milliseconds(char *out, double milliseconds) {
    const uint64_t ticks = milliseconds > 0 ? (uint64_t)(MIN(milliseconds, 1e14) * 1e4 + 0.5) : 0;
    unsigned fraction = (unsigned)(ticks % 10000);
    out = decimal_write_integer(out, ticks / 10000);
    out[0] = '.';
    for (int place = 4; place > 0; place--, fraction /= 10)
        out[place] = (char)('0' + fraction % 10);
    return out + 5;
}

struct server_timing reply_server_timing(const struct reply *reply) {
    struct server_timing timing;
    char *out = timing.text;
#define X(CONSTANT, name)                                                                          \
    out = print_milliseconds(stpcpy(out, #name ";dur="), reply->milliseconds[PHASE_##CONSTANT]);   \
    out = stpcpy(out, ", ");
    PHASES(X)
#undef X
    out[-2] = '\0';
    return timing;
}

void reply_write_timings(struct writer *writer, const struct reply *reply) {
    char *out =
        writer_reserve(writer, PHASE_COUNT * (sizeof "\"download_ms\":," + MILLISECONDS_TEXT));
    if (!out)
        return;
#define X(CONSTANT, name)                                                                          \
    out = print_milliseconds(stpcpy(out, "\"" #name "_ms\":"),                                     \
                             reply->milliseconds[PHASE_##CONSTANT]);                               \
    *out++ = ',';
    PHASES(X)
#undef X
    writer_commit(writer, out - 1);
}

static void write_timings(struct writer *writer, const struct reply *reply) {
    writer_text(writer, "{");
    reply_write_timings(writer, reply);
    writer_text(writer, "}");
}

static void write_notes(struct writer *writer, const struct notes *notes) {
    for (int i = 0; i < notes->count; i++) {
        writer_text(writer, i == 0 ? "[" : ",");
        writer_string(writer, notes->lines[i]);
    }
    writer_text(writer, "]");
}

static void write_columns(struct writer *writer, const struct notes *notes) {
    for (const struct column_names *names = notes->columns; names; names = names->next) {
        writer_text(writer, names == notes->columns ? "{" : ",");
        writer_string(writer, names->operand);
        writer_text(writer, ":");
        writer_borrow(writer, names->list);
    }
    writer_text(writer, "}");
}

/* Readers of safetensors limit the size of its header, so a very wide table's names stay out. */
static bool columns_fit_metadata(const struct notes *notes) {
    size_t size = 0;
    for (const struct column_names *names = notes->columns; names; names = names->next)
        size += strlen(names->operand) + names->list.size;
    return size <= 4 * KIB;
}

/* The entries of a reply, in order. They are members in JSON, and metadata in safetensors. */
enum entry {
    ENTRY_RESULT,
    ENTRY_STORED,
    ENTRY_DTYPE,
    ENTRY_SHAPE,
    ENTRY_START,
    ENTRY_VERSION,
    ENTRY_DEVICE,
    ENTRY_STREAM,
    ENTRY_TIMINGS,
    ENTRY_NOTES,
    ENTRY_COLUMNS,
    ENTRY_GFLOPS,
    ENTRY_COUNT
};

static const char *const entry_names[ENTRY_COUNT] = {"result",  "stored",  "dtype",   "shape",
                                                     "start",   "version", "device",  "stream",
                                                     "timings", "notes",   "columns", "gflops"};

static bool has_entry(const struct reply *reply, enum entry entry) {
    switch (entry) {
    case ENTRY_RESULT:
        return stored_count(reply) < reply->output_count;
    case ENTRY_STORED:
        return stored_count(reply) > 0;
    case ENTRY_DTYPE:
    case ENTRY_SHAPE:
        return reply->output_count > 0;
    case ENTRY_START:
        return reply->output_count > 0 && reply->outputs[0].appended;
    case ENTRY_VERSION:
        for (int i = 0; i < reply->output_count; i++)
            if (reply->outputs[i].version)
                return true;
        return false;
    case ENTRY_DEVICE:
        return reply->device != NULL;
    case ENTRY_NOTES:
        return reply->notes && reply->notes->count > 0;
    case ENTRY_COLUMNS:
        return reply->notes && reply->notes->columns;
    case ENTRY_GFLOPS:
        return reply->gflops > 0 && isfinite(reply->gflops);
    case ENTRY_STREAM:
    case ENTRY_TIMINGS:
        return true;
    case ENTRY_COUNT:
        break;
    }
    return false;
}

static void write_output_entry(struct writer *writer, const struct output *output,
                               enum entry entry) {
    if (entry == ENTRY_RESULT)
        array_text_write(writer, &output->array, NOTATION_JSON);
    else if (entry == ENTRY_STORED)
        writer_string(writer, output->stored);
    else if (entry == ENTRY_VERSION)
        writer_string(writer, output->version);
    else if (entry == ENTRY_START)
        writer_integer(writer, (uint64_t)output->start);
    else if (entry == ENTRY_DTYPE)
        writer_string(writer, dtype_name(output->array.dtype));
    else
        writer_shape(writer, &output->array.shape);
}

static void write_keyed_by_output(struct writer *writer, const struct reply *reply,
                                  enum entry entry) {
    const char *before = "{";
    for (int i = 0; i < reply->output_count; i++) {
        const struct output *output = &reply->outputs[i];
        if (entry == (output->stored ? ENTRY_RESULT : ENTRY_STORED) ||
            (entry == ENTRY_VERSION && !output->version))
            continue;
        writer_text(writer, before);
        writer_string(writer, output->name);
        writer_text(writer, ":");
        write_output_entry(writer, output, entry);
        before = ",";
    }
    writer_text(writer, "}");
}

static void write_entry(struct writer *writer, const struct reply *reply, enum entry entry) {
    const struct array gflops = {.dtype = DTYPE_FLOAT64, .data = &reply->gflops};
    if (entry == ENTRY_DEVICE)
        writer_string(writer, reply->device);
    else if (entry == ENTRY_STREAM)
        writer_integer(writer, (uint64_t)MAX(reply->stream, 0));
    else if (entry == ENTRY_TIMINGS)
        write_timings(writer, reply);
    else if (entry == ENTRY_NOTES)
        write_notes(writer, reply->notes);
    else if (entry == ENTRY_COLUMNS)
        write_columns(writer, reply->notes);
    else if (entry == ENTRY_GFLOPS)
        array_text_write(writer, &gflops, NOTATION_JSON);
    else if (reply->output_count == 1)
        write_output_entry(writer, reply->outputs, entry);
    else
        write_keyed_by_output(writer, reply, entry);
}

void reply_stop_clock(struct reply *reply, double encode_started) {
    const double now = clock_now();
    reply->milliseconds[PHASE_ENCODE] = (now - encode_started) * 1e3;
    reply->milliseconds[PHASE_TOTAL] = (now - reply->started) * 1e3;
}

static bool encode_json(struct reply *reply, struct message *message,
                        const struct context *context) {
    const double started = clock_now();
    struct writer writer = {.context = context};
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
        if (!has_entry(reply, entry))
            continue;
        if (entry == ENTRY_TIMINGS)
            reply_stop_clock(reply, started);
        writer_text(&writer, writer_size(&writer) == 0 ? "{\"" : ",\"");
        writer_text(&writer, entry_names[entry]);
        writer_text(&writer, "\":");
        write_entry(&writer, reply, entry);
    }
    writer_text(&writer, "}\n");
    return writer_finish(&writer, message);
}

/* Metadata is all strings, so an entry that is not one is given as its JSON text. */
static const char *entry_as_metadata(const struct reply *reply, enum entry entry,
                                     struct writer *writer) {
    if (entry == ENTRY_DEVICE)
        return reply->device;
    if (entry == ENTRY_STORED && reply->output_count == 1)
        return reply->outputs[0].stored;
    if (entry == ENTRY_VERSION && reply->output_count == 1)
        return reply->outputs[0].version;
    if (entry == ENTRY_DTYPE && reply->output_count == 1)
        return dtype_name(reply->outputs[0].array.dtype);
    struct span text;
    write_entry(writer, reply, entry);
    writer_copy(writer, (struct span){"", 1});
    return writer_take(writer, &text) ? text.data : NULL;
}

static bool write_head_only(const struct safetensors *contents, struct message *message,
                            const struct context *context) {
    struct span *head = ARENA_NEW(context->arena, struct span, 1, context->error);
    if (!head || !safetensors_write_head(contents, head, context))
        return false;
    *message = (struct message){head, 1, head->size};
    return true;
}

static bool encode_safetensors(struct reply *reply, struct message *message,
                               const struct context *context) {
    const double started = clock_now();
    struct metadata metadata[ENTRY_COUNT + 2] = {{"id", reply->id}};
    struct safetensors contents = {.metadata = metadata, .metadata_count = reply->id != NULL};
    contents.tensors =
        ARENA_NEW(context->arena, struct tensor, (size_t)reply->output_count, context->error);
    if (!contents.tensors)
        return false;
    for (int i = 0; i < reply->output_count; i++)
        if (!reply->outputs[i].stored)
            contents.tensors[contents.tensor_count++] =
                (struct tensor){.name = reply->outputs[i].name, .array = reply->outputs[i].array};
    reply_stop_clock(reply, started);
    struct writer writer = {.context = context};
    const enum entry first = has_entry(reply, ENTRY_STORED) ? ENTRY_STORED : ENTRY_VERSION;
    for (enum entry entry = first; entry < ENTRY_COUNT; entry++)
        if (has_entry(reply, entry) &&
            (entry != ENTRY_COLUMNS || columns_fit_metadata(reply->notes)))
            metadata[contents.metadata_count++] =
                (struct metadata){entry_names[entry], entry_as_metadata(reply, entry, &writer)};
    if (writer.failed)
        return false;
    if (!reply->is_in_region)
        return safetensors_write(&contents, message, context);
    metadata[contents.metadata_count++] = (struct metadata){IN_REGION_KEY, "true"};
    return write_head_only(&contents, message, context);
}

static bool encode_npy_or_csv(struct reply *reply, enum format format, struct message *message,
                              const struct context *context) {
    const double started = clock_now();
    struct writer writer = {.context = context};
    if (format == FORMAT_NPY)
        npy_write(&writer, &reply->outputs[0].array);
    else
        array_text_write(&writer, &reply->outputs[0].array, NOTATION_TABLE);
    reply_stop_clock(reply, started);
    return writer_finish(&writer, message);
}

bool reply_encode(struct reply *reply, enum format format, struct message *message,
                  const struct context *context) {
    const bool encoded = format == FORMAT_JSON ? encode_json(reply, message, context)
                         : format == FORMAT_SAFETENSORS
                             ? encode_safetensors(reply, message, context)
                             : encode_npy_or_csv(reply, format, message, context);
    return encoded && message_join_if_small(message, context);
}

struct error_json error_json(const struct error *error) {
    struct error_json json;
    /* The message has no control characters, so escaping at most doubles it. */
    char *out = json_escape(stpcpy(json.text, "{\"error\":\""), error->message);
    out = stpcpy(stpcpy(out, "\",\"code\":\""), error_name(error->code));
    json.size = (size_t)(stpcpy(out, "\"}\n") - json.text);
    return json;
}
