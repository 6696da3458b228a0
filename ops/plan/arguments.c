/* Fields become options and operands. Whatever is neither is an error. */
#include "ops/plan/arguments.h"

#include <string.h>

#include "ops/graph/lists.h"
#include "ops/graph/promote.h"
#include "ops/registry/spelling.h"

static struct argument *find_source(struct argument *list, const char *name) {
    while (list && strcmp(list->name, name) != 0)
        list = list->next;
    return list;
}

static struct argument *add_source(struct argument **list, const char *name,
                                   const struct field *field, const struct context *context) {
    while (*list)
        list = &(*list)->next;
    *list = ARENA_NEW(context->arena, struct argument, 1, context->error);
    if (*list)
        **list = (struct argument){.name = name, .field = field};
    return *list;
}

struct argument *arguments_find(const struct arguments *arguments, const char *name) {
    return find_source(arguments->operands, name);
}

bool arguments_name_positional(struct arguments *arguments, const char *name) {
    const struct field *field = arguments->positional;
    arguments->positional = NULL;
    return add_source(&arguments->operands, name, field, arguments->graph->context) != NULL;
}

/* For a field such as "a.header", the option and the operand's name; else OPTION_END. */
static enum option_id table_option(const struct field *field, struct span *operand) {
    const char *dot = field->positional ? NULL : strrchr(field->name, '.');
    if (!dot)
        return OPTION_END;
    *operand = (struct span){field->name, (size_t)(dot - field->name)};
    return option_find(&table_options, dot + 1);
}

static bool read_option(struct options *options, enum option_id id, const struct field *field,
                        const struct context *context) {
    const char *text;
    return field_as_option(field, &text, context) &&
           (!text || options_set_text(options, id, text, context));
}

/* Lists a function's parameters before the options of every job. */
static bool refuse_keyword(const struct op *op, const struct signature *signature, const char *name,
                           struct error *error) {
    struct spelling spelling = {.typed = name};
    struct word_list all = {0};
    EACH_PARAMETER (parameter, signature) {
        if (parameter->answers_to_name && !parameter->is_operand) {
            spelling_offer(&spelling, parameter->name);
            word_list_add(&all, parameter->name);
        }
    }
    const struct option_set options = op_request_options(&signature->op);
    EACH_OPTION (id, &options) {
        spelling_offer(&spelling, option_table[id].name);
        word_list_add(&all, option_table[id].name);
    }
    return fail(error, ERROR_BAD_OPTION, "%s has no option '%.40s'%s (it takes %s)", op->name, name,
                keyword_hint(&spelling).text, all.text);
}

static bool is_like_operand(const char *name) {
    return strlen(name) == 1 && strchr("abcABCxyz", name[0]);
}

static bool refuse_field(const struct op *op, const struct option_set *options,
                         const struct field *field, struct error *error) {
    const bool is_array = field->kind == FIELD_ARRAY || field->kind == FIELD_TABLE;
    const struct signature *signature = op->signature ? op->signature : op_signature(op);
    if (!is_array && !is_like_operand(field->name))
        return signature ? refuse_keyword(op, signature, field->name, error)
                         : option_refuse(op->name, options, field->name, error);
    struct word_list names = {0};
    for (int index = 0; index < op_operand_count(op); index++)
        word_list_add(&names, operand_names[index]);
    if (signature)
        EACH_PARAMETER (parameter, signature)
            if (parameter_is_option(parameter) && parameter->type == ACCEPTS_ARRAY)
                word_list_add(&names, parameter->name);
    return fail(error, ERROR_BAD_OPERAND, "%s has no operand '%.40s' (it takes %s)", op->name,
                field->name, names.text[0] ? names.text : "none");
}

static bool is_for_function(const struct signature *signature, const char *name) {
    return signature_find(signature, name) ||
           (signature->takes_any_keyword && !is_like_operand(name));
}

/* A program that was written before an option existed may have an operand of that name. */
static bool yields_to_program(const struct arguments *arguments, enum option_id id) {
    const struct name_reader *reader = &arguments->program;
    return option_table[id].yields_to_operand && reader->reads &&
           reader->reads(reader->program, option_table[id].name);
}

static bool read_field(struct arguments *arguments, const struct op *op,
                       const struct field *field) {
    const struct context *context = arguments->graph->context;
    if (op_names_operand(op, field->name))
        return add_source(&arguments->operands, field->name, field, context) != NULL;
    if (field->positional) {
        arguments->positional = field;
        return true;
    }
    const struct option_set options = op_request_options(op);
    const enum option_id id = option_find(&options, field->name);
    if (id != OPTION_END && !yields_to_program(arguments, id))
        return read_option(&arguments->options, id, field, context);
    struct span operand;
    if (table_option(field, &operand) != OPTION_END)
        return true;
    if (op->family == FAMILY_EXPRESSION ||
        (op->signature && is_for_function(op->signature, field->name)))
        return add_source(&arguments->operands, field->name, field, context) != NULL;
    /* A body to be stored may call its one array anything. */
    if (op == op_put && field->kind != FIELD_TEXT && !arguments->positional &&
        !request_find(arguments->request, operand_names[0])) {
        arguments->positional = field;
        return true;
    }
    return refuse_field(op, &options, field, context->error);
}

bool arguments_read_fields(struct arguments *arguments, const struct op *op) {
    const struct context *context = arguments->graph->context;
    for (const struct field *field = arguments->request->first; field; field = field->next)
        if (!read_field(arguments, op, field))
            return false;
    if (arguments->options.given.has[OPTION_TTL] && !arguments->options.given.has[OPTION_STORE])
        return fail(context->error, ERROR_BAD_OPTION, "ttl applies only with the option 'store'");
    return op_complete_options(op, &arguments->options, context);
}

/* With no name, whether any operand is a table. */
static bool is_table(const struct arguments *arguments, const struct span *name) {
    for (const struct argument *operand = arguments->operands; operand; operand = operand->next)
        if (operand->field->kind == FIELD_TABLE && (!name || span_is(*name, operand->name)))
            return true;
    return false;
}

bool arguments_check_tables(const struct arguments *arguments) {
    struct error *error = arguments->graph->context->error;
    EACH_OPTION (id, &arguments->options.given)
        if (table_options.has[id] && !is_table(arguments, NULL))
            return fail(error, ERROR_BAD_OPTION, "%s applies to CSV tables, and no operand is one",
                        option_table[id].name);
    for (const struct field *field = arguments->request->first; field; field = field->next) {
        struct span name;
        if (table_option(field, &name) != OPTION_END && !is_table(arguments, &name))
            return fail(error, ERROR_BAD_OPTION,
                        "%.60s applies to a CSV table, and there is none called '%.*s'",
                        field->name, SPAN_EXCERPT(name));
    }
    return true;
}

/* An operand's own options, such as a.header, override the request's. */
static bool read_table_options(const struct arguments *arguments, struct reading *reading) {
    struct options options = arguments->options;
    for (const struct field *field = arguments->request->first; field; field = field->next) {
        struct span name;
        const enum option_id id = table_option(field, &name);
        if (id != OPTION_END && span_is(name, reading->operand) &&
            !read_option(&options, id, field, arguments->graph->context))
            return false;
    }
    if (options.given.has[OPTION_HEADER])
        reading->header = options.of[OPTION_HEADER].flag ? HEADER_PRESENT : HEADER_ABSENT;
    if (options.given.has[OPTION_SKIPTOTALS])
        reading->totals = options.of[OPTION_SKIPTOTALS].flag ? TOTALS_SKIP : TOTALS_READ;
    reading->columns = options.of[OPTION_COLUMNS].text;
    reading->na_values = options.of[OPTION_NA_VALUES].text;
    reading->skiprows = (size_t)options.of[OPTION_SKIPROWS].integer;
    reading->skipfooter = (size_t)options.of[OPTION_SKIPFOOTER].integer;
    return true;
}

static struct value *add_array(struct graph *graph, const struct array *array) {
    struct value *value = graph_array(graph, array->dtype, &array->shape);
    if (value && array->column_major)
        value_set_dense_strides(value, true);
    return value;
}

const struct value *arguments_read_stored(struct arguments *arguments, const char *name) {
    const struct context *context = arguments->graph->context;
    /* Even a name that has been read before goes to the catalog, so that a recorder sees each use.
     */
    struct array array = {0};
    void *handle = arguments->catalog->find(arguments->catalog, name, &array, context->error);
    if (!handle)
        return NULL;
    struct argument *source = find_source(arguments->stored, name);
    if (source)
        return source->plain;
    struct value *value = add_array(arguments->graph, &array);
    source = value ? add_source(&arguments->stored, name, NULL, context) : NULL;
    if (!source)
        return NULL;
    value->storage->stored = handle;
    source->plain = value;
    return value;
}

static enum origin origin_of(const struct field *field, const struct operand *operand) {
    const enum dtype dtype = operand->array.dtype;
    if (operand->untyped)
        return dtype == DTYPE_BOOL ? ORIGIN_BOOL_LIST : ORIGIN_UNTYPED_LIST;
    return field->kind != FIELD_ARRAY && dtype_kind(dtype) == KIND_FLOAT ? ORIGIN_FLOAT_LIST
                                                                         : ORIGIN_OTHER;
}

/* What was read from text is kept: a list may be read again, and a recorder guards them all. */
static bool keep_reading(struct arguments *arguments, const struct request_list *list) {
    const struct context *context = arguments->graph->context;
    struct request_list *kept = ARENA_NEW(context->arena, struct request_list, 1, context->error);
    if (!kept)
        return false;
    *kept = *list;
    kept->next = arguments->readings;
    arguments->readings = kept;
    return true;
}

static const struct value *read_operand(struct arguments *arguments, const struct argument *source,
                                        enum dtype dtype) {
    struct graph *graph = arguments->graph;
    struct request_list list = {.field = source->field,
                                .reading = {.operand = source->name,
                                            .dtype = dtype,
                                            .keeps_integers = arguments->keeps_integers}};
    const struct operand *operand = &list.operand;
    if ((source->field->kind == FIELD_TABLE && !read_table_options(arguments, &list.reading)) ||
        !list_read(&list, graph->context))
        return NULL;
    if (operand->kind == OPERAND_NUMBER)
        return graph_number(graph, operand->is_complex
                                       ? weak_complex(operand->number.real, operand->imag)
                                       : weak_from_number(&operand->number));
    if (source->field->kind != FIELD_ARRAY && !keep_reading(arguments, &list))
        return NULL;
    if (operand->kind == OPERAND_STORED) {
        const struct value *stored = array_reference_check(operand->stored, graph->context->error)
                                         ? arguments_read_stored(arguments, operand->stored)
                                         : NULL;
        if (!stored)
            error_prefix(graph->context->error, "%s: ", source->name);
        return stored;
    }
    const struct value *value = add_array(graph, &operand->array);
    if (!value)
        return NULL;
    value->storage->sent = operand->array.data;
    value->storage->origin = origin_of(source->field, operand);
    if (value_is_list(value))
        value->storage->list = arguments->readings;
    if (dtype == DTYPE_NONE)
        return value;
    arguments->used_dtype = true;
    const struct value *converted =
        graph_convert(graph, (struct named_value){source->name, value}, dtype);
    if (converted && dtype_is_integer(value->dtype) && dtype_is_inexact(dtype))
        converted->storage->origin = ORIGIN_CONVERTED_INTEGERS;
    return converted;
}

const struct value *arguments_read(struct arguments *arguments, struct argument *operand,
                                   enum role role) {
    const enum dtype dtype =
        role == ROLE_DATA ? arguments->options.of[OPTION_DTYPE].dtype : DTYPE_NONE;
    const struct value **value = dtype == DTYPE_NONE ? &operand->plain : &operand->converted;
    if (!*value)
        *value = read_operand(arguments, operand, dtype);
    return *value;
}

void arguments_forget_conversions(struct arguments *arguments) {
    for (struct argument *operand = arguments->operands; operand; operand = operand->next) {
        const struct storage *storage = operand->converted ? operand->converted->storage : NULL;
        if (storage && !storage->sent && !storage->stored)
            operand->converted = NULL;
    }
}
