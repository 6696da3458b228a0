/* A request's list of fields, and each field as an option or an operand. */
#include "proto/request.h"

#include "base/span.h"
#include "proto/complex_text.h"
#include "proto/csv/table.h"
#include "proto/json/field.h"
#include "proto/json/json.h"
#include "proto/safetensors.h"

const struct field *request_find(const struct request *request, const char *name) {
    const struct field *field = request->first;
    while (field && strcmp(field->name, name) != 0)
        field = field->next;
    return field;
}

static bool check_new_name(const struct request *request, struct span name, struct error *error) {
    if (request->count == MAX_FIELDS)
        return fail(error, ERROR_BAD_REQUEST, "a request has at most %d operands and options",
                    MAX_FIELDS);
    if (name.size > MAX_FIELD_NAME)
        return fail(error, ERROR_BAD_REQUEST, "the name '%.*s...' is longer than %d bytes",
                    SPAN_EXCERPT(name), MAX_FIELD_NAME);
    if (name.size > 0 && span_has(name, '\0'))
        return fail(error, ERROR_BAD_REQUEST, "the name '%.*s' holds a NUL byte",
                    SPAN_EXCERPT(name));
    for (const struct field *field = request->first; field; field = field->next)
        if (span_is(name, field->name))
            return fail(error, ERROR_BAD_OPTION, "'%.*s' is given twice", SPAN_EXCERPT(name));
    return true;
}

struct field *request_add_field(struct request *request, struct span name, enum field_kind kind,
                                const struct context *context) {
    if (!check_new_name(request, name, context->error))
        return NULL;
    struct field *field = ARENA_NEW(context->arena, struct field, 1, context->error);
    if (!field || !(field->name = arena_string(context->arena, name, context->error)))
        return NULL;
    field->kind = kind;
    *(request->last ? &request->last->next : &request->first) = field;
    request->last = field;
    request->count++;
    return field;
}

/* HTTP libraries write a list as axis=0&axis=1, axis[]=0&axis[]=1 or axis[0]=0&axis[1]=1. */
static bool check_not_list_item(const struct request *request, struct span name,
                                struct error *error) {
    const char *bracket = span_ends_with(name, "]") ? memchr(name.data, '[', name.size) : NULL;
    if (bracket)
        return fail(error, ERROR_BAD_OPTION,
                    "'%.*s' is not a name: a list is written with commas, as in %.*s=0,1",
                    SPAN_EXCERPT(name), SPAN_EXCERPT(span_between(name.data, bracket)));
    for (const struct field *field = request->first; field; field = field->next)
        if (field->kind == FIELD_TEXT && span_is(name, field->name))
            return fail(error, ERROR_BAD_OPTION,
                        "'%.*s' is given twice; a list is written with commas, as in axis=0,1",
                        SPAN_EXCERPT(name));
    return true;
}

bool request_add_text(struct request *request, struct span name, struct span text,
                      const struct context *context) {
    if (!check_not_list_item(request, name, context->error))
        return false;
    if (text.size > 0 && span_has(text, '\0'))
        return fail(
            context->error, ERROR_BAD_REQUEST,
            "%.*s: text holds a NUL byte; binary data goes in the body, or in a form's file",
            SPAN_EXCERPT(name));
    const char *copy = arena_string(context->arena, text, context->error);
    struct field *field = copy ? request_add_field(request, name, FIELD_TEXT, context) : NULL;
    if (field)
        field->text = (struct span){copy, text.size};
    return field != NULL;
}

bool request_add_tensors(struct request *request, const struct safetensors *contents,
                         const struct context *context) {
    for (size_t i = 0; i < contents->tensor_count; i++) {
        const struct tensor *tensor = &contents->tensors[i];
        struct field *field = request_add_field(
            request, span_of(tensor->name), tensor->region ? FIELD_SHARED : FIELD_ARRAY, context);
        if (!field)
            return false;
        field->array = tensor->array;
        field->region = tensor->region;
        field->offset = tensor->offset;
        field->positional = contents->tensor_count == 1;
    }
    return true;
}

bool field_as_option(const struct field *field, const char **text, const struct context *context) {
    if (field->kind == FIELD_JSON)
        return json_as_option(field->text, text, context) ||
               fail_within(context->error, "%s: ", field->name);
    if (field->kind != FIELD_TEXT)
        return fail(context->error, ERROR_BAD_OPTION,
                    "%s is an option, so it takes text, not a file or a tensor", field->name);
    *text = arena_string(context->arena, field->text, context->error);
    return *text != NULL;
}

/* A word such as nanj is not taken, since it may name a stored array. */
static bool text_as_complex(struct span text, struct operand *operand) {
    struct complex_text parts;
    struct number real = {.kind = NUMBER_REAL}, imag;
    if (!complex_text_split(text, &parts) || (parts.real.size == 0 && is_letter(text.data[0])) ||
        (parts.real.size > 0 && !number_parse(parts.real, &real)) ||
        !number_parse(parts.imag, &imag))
        return false;
    operand->number = real;
    operand->imag = parts.subtracts ? -imag.real : imag.real;
    operand->is_complex = true;
    return true;
}

static bool text_as_operand(struct span text, struct operand *operand,
                            const struct context *context) {
    text = span_trim(text); /* the + of ?b=+2 arrives as a space */
    operand->kind = OPERAND_NUMBER;
    if (number_parse(text, &operand->number) || text_as_complex(text, operand))
        return true;
    if (text.size == 0 || span_has(span_of("[{+-.0123456789"), text.data[0]))
        return fail(context->error, ERROR_BAD_OPERAND,
                    "'%.*s' is neither a number that fits float64 nor the name of a stored array; "
                    "a list goes in a JSON body, without quotes around it, or in a file",
                    SPAN_EXCERPT(text));
    operand->kind = OPERAND_STORED;
    operand->stored = arena_string(context->arena, text, context->error);
    return operand->stored != NULL;
}

bool field_as_operand(const struct field *field, const struct reading *reading,
                      struct operand *operand, const struct context *context) {
    struct span text = field->text;
    *operand = (struct operand){.kind = OPERAND_ARRAY, .array = field->array};
    if (field->kind == FIELD_ARRAY)
        return true;
    if (field->kind == FIELD_SHARED)
        return fail(context->error, ERROR_BAD_OPERAND, "%s: shared memory is not read here",
                    reading->operand);
    if (field->kind == FIELD_TABLE) {
        operand->untyped = reading->dtype == DTYPE_NONE;
        return table_read(text, reading, &operand->array, context) ||
               fail_within(context->error, "%s: ", reading->operand);
    }
    if (field->kind == FIELD_JSON && text.data[0] != '"')
        return json_as_operand(text, reading, operand, context);
    return ((field->kind == FIELD_TEXT || json_string(field->text, &text, context)) &&
            text_as_operand(text, operand, context)) ||
           fail_within(context->error, "%s: ", reading->operand);
}

bool array_name_check(const char *name, struct error *error) {
    struct number number;
    size_t length = 0;
    while (is_letter(name[length]) || name[length] == '_' || (length > 0 && is_digit(name[length])))
        length++;
    if (length == 0 || length > MAX_ARRAY_NAME || name[length] != '\0')
        return fail(error, ERROR_BAD_REQUEST,
                    "'%.40s' is not an array's name, which has 1 to %d letters, digits and "
                    "underscores and does not start with a digit",
                    name, MAX_ARRAY_NAME);
    return !number_parse_word(span_of(name), &number) ||
           fail(error, ERROR_BAD_REQUEST, "'%s' cannot name an array, since it reads as a number",
                name);
}

bool array_reference_check(const char *reference, struct error *error) {
    const size_t length = strcspn(reference, "@");
    if (!reference[length] || length > MAX_ARRAY_NAME)
        return array_name_check(reference, error);
    char name[MAX_ARRAY_NAME + 1] = "";
    memcpy(name, reference, length);
    return array_name_check(name, error);
}
