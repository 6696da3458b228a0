/* Splits a request's body into fields, whatever its format. */
#include "proto/request.h"

#include "base/common.h"
#include "base/span.h"
#include "proto/form.h"
#include "proto/json/field.h"
#include "proto/json/json.h"
#include "proto/npy.h"
#include "proto/safetensors.h"

enum {
    QUICK_FORM_TEXT = 16384 /* the most text in a form that request_body_is_slow accepts */
};

static bool add_positional(struct request *request, const char *name, enum field_kind kind,
                           struct span text, const struct context *context) {
    struct field *field = request_add_field(request, span_of(name), kind, context);
    if (!field)
        return false;
    field->positional = true;
    field->text = text;
    return true;
}

/* Whether an object is one array's, {"data": ..., "shape": ...}, and not operands and options. */
static bool describes_one_array(struct span object, const struct context *context) {
    bool has_data = false;
    struct json_items members = json_items(object);
    while (json_next(&members, context)) {
        if (!json_is_operand_key(members.key))
            return false;
        has_data |= span_is(members.key, "data");
    }
    return has_data && !members.failed;
}

static bool add_json_members(struct request *request, struct span object,
                             const struct context *context) {
    bool may_be_array = true;
    struct json_items members = json_items(object);
    while (json_next(&members, context)) {
        if (span_is(members.key, "0"))
            return fail(context->error, ERROR_BAD_OPERAND,
                        "the body looks like a JavaScript typed array: send Array.from(it)");
        if (may_be_array && json_is_operand_key(members.key) &&
            describes_one_array(object, context))
            return add_positional(request, "data", FIELD_JSON, object, context);
        may_be_array = false;
        struct field *field = request_add_field(request, members.key, FIELD_JSON, context);
        if (!field)
            return false;
        field->text = members.value;
    }
    return !members.failed;
}

bool request_split_object(struct request *request, const struct context *context) {
    struct field *data = request->last;
    if (request->body_format != FORMAT_JSON || !data || !data->positional ||
        !span_starts_with(data->text, "{"))
        return true;
    struct json_items members = json_items(data->text);
    while (json_next(&members, context)) {
        struct field *field = data->positional && span_is(members.key, "data")
                                  ? data
                                  : request_add_field(request, members.key, FIELD_JSON, context);
        if (!field)
            return false;
        field->positional = false;
        field->text = members.value;
    }
    return !members.failed;
}

static bool add_json(struct request *request, struct span text, const struct context *context) {
    struct span list;
    text = span_trim(span_without_bom(text));
    if (span_starts_with(text, "{"))
        return add_json_members(request, text, context);
    if (!span_starts_with(text, "["))
        return fail(context->error, ERROR_MALFORMED,
                    "JSON must be an object of operands and options, or one list, not '%.*s'",
                    SPAN_EXCERPT(text));
    return json_only_value(text, &list, context->error) &&
           add_positional(request, "", FIELD_JSON, list, context);
}

/* Any format but a form. */
static bool add_content(struct request *request, enum format format, char *content, size_t size,
                        const struct context *context) {
    const struct span text = {content, size};
    struct safetensors contents;
    switch (format) {
    case FORMAT_JSON:
        return add_json(request, text, context);
    case FORMAT_SAFETENSORS:
        return safetensors_read_request_head(text, &contents, context) &&
               safetensors_attach(&contents, content, size, context->error) &&
               request_add_tensors(request, &contents, context);
    case FORMAT_NPY:
        return add_positional(request, "", FIELD_ARRAY, span_of(""), context) &&
               npy_read(content, size, &request->last->array, context->error);
    case FORMAT_CSV:
        return add_positional(request, "", FIELD_TABLE, text, context);
    case FORMAT_NONE:
    case FORMAT_FORM:
        break;
    }
    return fail(context->error, ERROR_MALFORMED, "a form inside a form is not read");
}

/* The size of a .npy or safetensors file according to its header, or SIZE_MAX if it is neither.
 * `start` may run past the end of the file. */
static size_t declared_size(struct span start, struct arena *arena) {
    struct error unused;
    struct npy_head head;
    struct safetensors contents;
    const struct context context = {.arena = arena, .error = &unused};
    if (span_starts_with(start, NPY_MAGIC) && npy_read_head(start, &head, &unused))
        return head.data_offset + array_bytes(&head.array);
    return safetensors_read_request_head(start, &contents, &context) ? contents.size : SIZE_MAX;
}

static bool is_file(const struct part *part) {
    struct span type = part->content_type;
    type = span_cut(&type, ';');
    return part->has_filename || (type.size > 0 && !span_is_any_case(type, "text/plain"));
}

/* Reads a form's file as if it were a body, which must hold one array. */
static bool read_file(const struct part *part, char *content, struct request *file,
                      const struct context *context) {
    enum format format;
    if (span_starts_with(part->content_type, "multipart/"))
        return fail(context->error, ERROR_MALFORMED,
                    "a form inside a form is not read; curl -F makes one of text that starts with "
                    "'(', so use --form-string");
    if (part->content.size == 0)
        return fail(context->error, ERROR_BAD_OPERAND, "the file is empty");
    if (!format_detect(part->content_type, part->content, &format, context->error) ||
        !add_content(file, format, content, part->content.size, context))
        return false;
    return file->count == 1 ||
           fail(context->error, ERROR_BAD_OPERAND,
                "a form's file must hold one array, but this has %d entries: send it as the body",
                file->count);
}

static bool add_file(struct request *request, const struct part *part, char *content,
                     const struct context *context) {
    struct request file = {0};
    if (!read_file(part, content, &file, context))
        return fail_within(context->error, "%.*s: ", SPAN_EXCERPT(part->name));
    struct field *field = request_add_field(request, part->name, file.first->kind, context);
    if (!field)
        return false;
    field->text = file.first->text;
    field->array = file.first->array;
    field->region = file.first->region;
    field->offset = file.first->offset;
    return true;
}

static bool add_form(struct request *request, struct span content_type, char *body, size_t size,
                     const struct context *context) {
    struct form form;
    struct field *last_file = NULL;
    int file_count = 0;
    if (!form_open(&form, content_type, (struct span){body, size}, context->error))
        return false;
    for (struct part part; !form_is_finished(&form);) {
        if (!form_start_part(&form, &part, context->error))
            return false;
        const bool file = is_file(&part);
        if (!(file &&
              form_end_part_at(&form, &part, declared_size(part.content, context->arena))) &&
            !form_end_part_within(&form, &part, SIZE_MAX))
            return fail(context->error, ERROR_MALFORMED,
                        "the form is cut short: no boundary follows '%.*s'",
                        SPAN_EXCERPT(part.name));
        if (!(file ? add_file(request, &part, body + (part.content.data - body), context)
                   : request_add_text(request, part.name, part.content, context)))
            return false;
        file_count += file;
        last_file = file ? request->last : last_file;
    }
    if (file_count == 1)
        last_file->positional = true;
    return true;
}

/* curl -d strips a file's line ends, which would join 1, 2 and 3 into 123. */
static bool check_table_has_line_end(struct span text, struct error *error) {
    if (span_has(text, '\n') || span_has(text, '\r'))
        return true;
    if (span_has(text, '='))
        return fail(error, ERROR_MALFORMED,
                    "the body '%.*s' is neither JSON nor a table: name=value goes in the query "
                    "string, or in a form (curl -F); send a file with --data-binary",
                    SPAN_EXCERPT(text));
    return fail(error, ERROR_MALFORMED,
                "the body '%.*s' is not JSON, and as a table it has no line end: curl -d strips "
                "them, so send a file with --data-binary @file",
                SPAN_EXCERPT(text));
}

bool request_add_body(struct request *request, const char *content_type, char *body, size_t size,
                      const struct context *context) {
    const struct span type = span_of(content_type ? content_type : ""), text = {body, size};
    if (size == 0)
        return true;
    if (!format_detect(type, text, &request->body_format, context->error))
        return false;
    if (request->body_format == FORMAT_FORM)
        return add_form(request, type, body, size, context);
    if (request->body_format == FORMAT_CSV && !check_table_has_line_end(text, context->error))
        return false;
    return add_content(request, request->body_format, body, size, context);
}

static bool binary_is_slow(struct span content) {
    return span_starts_with(content, NPY_MAGIC) ? npy_is_slow(content)
                                                : safetensors_is_slow(content);
}

/* A broken form also counts as slow, since finding its fault may mean searching all of it. */
static bool form_is_slow(struct span content_type, struct span body, struct arena *arena) {
    struct form form;
    struct part part;
    struct error unused;
    size_t text_left = QUICK_FORM_TEXT;
    if (!form_open(&form, content_type, body, &unused))
        return false;
    for (int count = 0; count <= MAX_FIELDS && !form_is_finished(&form); count++) {
        if (!form_start_part(&form, &part, &unused) || binary_is_slow(part.content))
            return true;
        if (is_file(&part) && form_end_part_at(&form, &part, declared_size(part.content, arena)))
            continue;
        if (!form_end_part_within(&form, &part, text_left))
            return true;
        text_left -= part.content.size;
    }
    return false;
}

bool request_body_is_slow(const char *content_type, const char *body, size_t size) {
    const struct span type = span_of(content_type ? content_type : ""), text = {body, size};
    enum format format;
    struct error unused;
    /* The first KiB tells text from binary data. The limit avoids a long search through white
     * space. */
    if (size == 0 || !format_detect(type, (struct span){body, MIN(size, KIB)}, &format, &unused))
        return false;
    if (format != FORMAT_FORM)
        return format == FORMAT_JSON || format == FORMAT_CSV || binary_is_slow(text);
    struct arena arena = {.allocator = &heap_allocator};
    const bool slow = form_is_slow(type, text, &arena);
    arena_clear(&arena);
    return slow;
}
