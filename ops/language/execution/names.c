#include "ops/language/execution/names.h"

#include <string.h>

#include "base/span.h"
#include "ops/language/arrays/ndarray.h"
#include "ops/language/execution/advice.h"
#include "ops/language/execution/call.h"
#include "ops/language/execution/groups.h"
#include "ops/language/runtime/containers.h"
#include "ops/language/runtime/dict.h"
#include "ops/language/saved/function.h"
#include "ops/plan/arguments.h"

const struct object *find_bare_name(const struct library *library, struct span name) {
    const struct dict *const modules[] = {library->builtins, library->numpy, library->special};
    const struct object *found = NULL;
    for (size_t index = 0; !found && index < COUNT_OF(modules); index++)
        found = dict_lookup_text(modules[index], name);
    return found;
}

/* NULL in the request's own program and in the library. */
static const char *running_saved_function(const struct machine *machine) {
    return machine->frame->code->source->function;
}

/* Missing names. */

static void offer_keys(struct spelling *spelling, const struct dict *module) {
    for (int64_t index = 0; index < module->count; index++)
        if (module->entries[index].key.string->text[0] != '_')
            spelling_offer(spelling, module->entries[index].key.string->text);
}

struct hint member_hint(const struct dict *module, const char *name) {
    struct spelling spelling = {.typed = name};
    if (module)
        offer_keys(&spelling, module);
    return function_hint(&spelling);
}

bool refuse_missing_name(struct machine *machine, const struct dict *module, const char *name) {
    const struct library *library = machine->library;
    if (!module) {
        struct spelling spelling = {.typed = name};
        offer_keys(&spelling, library->numpy);
        offer_keys(&spelling, library->builtins);
        offer_keys(&spelling, library->special);
        return machine_fail(machine, ERROR_UNKNOWN_OP, "arrayd has no function %s%s", name,
                            function_hint(&spelling).text);
    }
    const struct object *title = dict_lookup_text(module, span_of("__name__"));
    const bool has_title = title && title->kind == OBJECT_STRING;
    const char *advice = has_title ? advice_for_member(title->string->text, name) : "";
    return machine_fail(machine, ERROR_UNKNOWN_OP, "arrayd has no %s%s%s%s",
                        has_title ? title->string->text : "function ", has_title ? "." : "", name,
                        *advice ? advice : member_hint(module, name).text);
}

static bool refuse_unknown_array(struct machine *machine, const char *name) {
    if (running_saved_function(machine))
        return machine_fail(machine, ERROR_UNKNOWN_ARRAY,
                            "'%s' is not a variable, a stored array or a function", name);
    struct word_list names = {0};
    for (const struct argument *operand = machine->arguments->operands; operand;
         operand = operand->next)
        word_list_add(&names, operand->name);
    return machine_fail(machine, ERROR_UNKNOWN_ARRAY,
                        "'%s' is not a variable, a stored array or an operand (the request has %s)",
                        name, names.text[0] ? names.text : "none");
}

/* Saved functions. */

/* Sets *saved, to NULL if there is none. A sender that may not use the store has none. */
static bool find_saved_function(struct catalog *catalog, const struct string *name,
                                const struct saved_function **saved, struct error *error) {
    struct error cause;
    *saved = NULL;
    if (!catalog->find_function || (*saved = catalog->find_function(catalog, name->text, &cause)) ||
        cause.code == ERROR_UNKNOWN_OP || cause.code == ERROR_FORBIDDEN)
        return true;
    *error = cause;
    return false;
}

static bool load_saved_function(struct machine *machine, const struct saved_function *saved,
                                struct object *result) {
    const struct object *kept =
        machine->saved ? dict_lookup_text(machine->saved, span_of(saved->op.name)) : NULL;
    if (!kept)
        return function_call(machine, saved->top_level, &(struct call){result, .count = 0}, result);
    *result = *kept;
    return true;
}

bool keep_saved_function(struct machine *machine, const struct source *source,
                         struct object function) {
    struct object kept;
    if (!machine->saved) {
        if (!dict_new(machine, OBJECT_DICT, &kept))
            return false;
        machine->saved = kept.dict;
    }
    return dict_set_text(machine, machine->saved, source->function, function);
}

/* Loading. */

bool means_not_stored(enum error_code code) {
    return code == ERROR_UNKNOWN_ARRAY || code == ERROR_FORBIDDEN;
}

/* These have always been numbers, whatever is stored under their names. */
static bool is_constant(const struct string *name) {
    return strcmp(name->text, "nan") == 0 || strcmp(name->text, "inf") == 0;
}

/* What is read from the request must outlast the stage, so it goes into the job's arena. */
const struct value *read_argument(struct machine *machine, struct argument *operand,
                                  const char *name, enum role role) {
    int note = machine->job->notes->count;
    machine->graph.context = machine->job;
    const struct value *value = operand ? arguments_read(machine->arguments, operand, role)
                                        : arguments_read_stored(machine->arguments, name);
    machine->graph.context = &machine->stage_context;
    while (note < machine->job->notes->count)
        machine->note_is_operands[note++] = true;
    return value;
}

static bool read_data(struct machine *machine, struct argument *operand, const char *name,
                      enum role role, struct object *result) {
    const struct value *value = read_argument(machine, operand, name, role);
    return value ? object_of_argument(machine, value, result)
                 : read_as_group(machine, operand, name, result);
}

/* Call this with the error of not finding a stored array. It stands if the sender may have none. */
static bool resolve_as_saved(struct machine *machine, const struct string *name,
                             struct object *result) {
    const struct saved_function *saved;
    if (machine->error->code != ERROR_UNKNOWN_ARRAY ||
        !find_saved_function(machine->arguments->catalog, name, &saved, machine->error))
        return false;
    if (!saved)
        return refuse_unknown_array(machine, name->text);
    machine->error->code = ERROR_NONE;
    return load_saved_function(machine, saved, result);
}

static bool resolve(struct machine *machine, const struct string *name, enum role role,
                    struct object *result) {
    const char *within = running_saved_function(machine);
    if (within && strcmp(name->text, "__name__") == 0) /* a saved text is never "__main__" */
        return string_of(machine, within, result);
    struct argument *operand = within ? NULL : arguments_find(machine->arguments, name->text);
    const struct object *ours =
        operand ? NULL : find_bare_name(machine->library, string_span(name));
    if (!ours || !is_constant(name)) {
        if (read_data(machine, operand, name->text, role, result))
            return true;
        if (operand || !means_not_stored(machine->error->code))
            return false;
        if (!ours)
            return resolve_as_saved(machine, name, result);
        machine->error->code = ERROR_NONE;
    }
    *result = *ours;
    return true;
}

/* The request's `dtype` does not convert indices and conditions, so an operand may be read twice.
 * Once the program has written to it, only the array that it wrote to has its values. */
static struct object *input_for(struct machine *machine, int index, enum role role) {
    struct object *as_data = &machine->inputs->items[READINGS_PER_GLOBAL * index];
    const bool was_written = as_data->kind == OBJECT_ARRAY && as_data->array->buffer &&
                             as_data->array->buffer->version > 0;
    const bool converts = machine->arguments->options.given.has[OPTION_DTYPE];
    return role == ROLE_DATA || !converts || was_written ? as_data : as_data + 1;
}

static bool load_builtin(struct machine *machine, const struct string *name,
                         struct object *result) {
    const struct object *builtin = dict_lookup(machine->library->builtins, name);
    if (builtin)
        *result = *builtin;
    return builtin || machine_fail(machine, ERROR_INTERNAL, "the library has no '%s'", name->text);
}

bool load_global(struct machine *machine, int index, enum role role, struct object *result) {
    struct frame *globals = machine->frame->globals;
    const struct string *name = globals->code->variables[index].name;
    *result = globals->variables[index];
    if (result->kind != OBJECT_UNBOUND)
        return true;
    if (code_is_library(globals->code))
        return load_builtin(machine, name, result);
    /* A saved function has no operands, so each name has one reading, which its global can keep. */
    struct object *input = running_saved_function(machine) ? &globals->variables[index]
                                                           : input_for(machine, index, role);
    if (input->kind == OBJECT_UNBOUND && !resolve(machine, name, role, input))
        return false;
    *result = *input;
    return true;
}

/* An endpoint such as solve can be called by its bare name, though as a value that name is free. */
static bool find_our_callee(const struct library *library, const struct string *name,
                            struct object *result) {
    const struct object *ours = find_bare_name(library, string_span(name));
    const struct op *op = ours && object_is_callable(*ours) ? NULL : op_lookup(name->text);
    if (op && op->signature)
        *result = (struct object){OBJECT_FUNCTION, .function = op->signature->function};
    else if (ours)
        *result = *ours;
    return ours || (op && op->signature);
}

bool load_callee(struct machine *machine, int index, struct object *result) {
    const struct frame *globals = machine->frame->globals;
    const struct string *name = globals->code->variables[index].name;
    *result = globals->variables[index];
    if (object_is_callable(*result) || find_our_callee(machine->library, name, result))
        return true;
    const struct saved_function *saved = NULL;
    if (!code_is_library(globals->code) &&
        !find_saved_function(machine->arguments->catalog, name, &saved, machine->error))
        return false;
    if (saved)
        return load_saved_function(machine, saved, result);
    return result->kind != OBJECT_UNBOUND || refuse_missing_name(machine, NULL, name->text);
}

/* Imports. */

bool import_module(struct machine *machine, const struct string *name, struct object *result) {
    static const char *const public_modules[] = {
        "numpy", "numpy.linalg", "numpy.fft",     "numpy.random",
        "math",  "scipy",        "scipy.special", "numpy.lib.stride_tricks"};
    bool is_allowed = code_is_library(machine->frame->code);
    for (size_t index = 0; index < COUNT_OF(public_modules); index++)
        is_allowed |= strcmp(name->text, public_modules[index]) == 0;
    /* No two modules have the same last name. "." is the package of them all. */
    const char *dot = strrchr(name->text, '.');
    const struct object *module =
        dict_lookup_text(machine->library->modules, span_of(dot ? dot + 1 : name->text));
    if (!is_allowed || !module)
        return machine_fail(machine, ERROR_BAD_EXPRESSION,
                            "arrayd cannot import %.60s: it has numpy, math and scipy.special%s",
                            name->text, advice_for_import(name->text));
    *result = *module;
    return true;
}

bool import_all(struct machine *machine, const struct dict *module) {
    struct frame *globals = machine->frame->globals;
    for (int index = 0; index < globals->code->variable_count; index++) {
        const struct object *found = dict_lookup(module, globals->code->variables[index].name);
        if (found && globals->code->variables[index].name->text[0] != '_')
            globals->variables[index] = *found;
    }
    return machine_charge(machine, globals->code->variable_count);
}

/* Operands. */

static const struct variable *find_variable(const struct code *code, const char *name) {
    for (int index = 0; index < code->variable_count; index++)
        if (strcmp(code->variables[index].name->text, name) == 0)
            return &code->variables[index];
    return NULL;
}

static bool lacks_operand(const struct arguments *arguments, const struct variable *variable) {
    return variable && variable->is_input && !arguments_find(arguments, variable->name->text);
}

static bool is_unknown(struct arguments *arguments, const struct library *library,
                       const struct string *name) {
    const struct object *ours = find_bare_name(library, string_span(name));
    if (ours &&
        (ours->kind != OBJECT_FLOAT || is_constant(name))) /* e or pi may well be an array */
        return false;
    struct array array;
    struct error error;
    const struct saved_function *saved;
    return !arguments->catalog->find(arguments->catalog, name->text, &array, &error) &&
           means_not_stored(error.code) &&
           find_saved_function(arguments->catalog, name, &saved, &error) && !saved;
}

/* It keeps its own name if the program has that. Else it is the first of a, b and c that is wanted,
 * as for any op, or failing those the first name that would be unknown. */
static bool place_positional(struct arguments *arguments, const struct library *library,
                             const struct code *code) {
    const char *own_name = arguments->positional->name;
    const struct variable *own = find_variable(code, own_name);
    if (lacks_operand(arguments, own))
        return arguments_name_positional(arguments, own_name);
    for (int index = 0; index < OP_MAX_OPERANDS; index++) {
        const char *name = operand_names[index];
        if (lacks_operand(arguments, find_variable(code, name)))
            return arguments_name_positional(arguments, name);
        if (!arguments_find(arguments, name))
            break;
    }
    for (int index = 0; index < code->variable_count; index++) {
        const struct variable *variable = &code->variables[index];
        if (lacks_operand(arguments, variable) && is_unknown(arguments, library, variable->name))
            return arguments_name_positional(arguments, variable->name->text);
    }
    /* A function may read the name before the program assigns it, as in x = f(). */
    if (own && own->may_be_read_unassigned && !arguments_find(arguments, own_name))
        return arguments_name_positional(arguments, own_name);
    return fail(arguments->graph->context->error, ERROR_BAD_OPERAND,
                "the body's array is never used: expr has no name left for it");
}

/* The field may have been meant as an option. */
static bool refuse_unused(const char *name, struct error *error) {
    struct spelling spelling = {.typed = name};
    const struct option_set options = op_request_options(op_lookup("eval"));
    EACH_OPTION (id, &options)
        spelling_offer(&spelling, option_table[id].name);
    const struct hint hint = keyword_hint(&spelling);
    return fail(error, hint.text[0] ? ERROR_BAD_OPTION : ERROR_BAD_OPERAND,
                "'%.40s' is never used in expr, and is not an option%s", name, hint.text);
}

bool names_bind_operands(struct arguments *arguments, const struct library *library,
                         const struct code *code) {
    if ((arguments->positional && !place_positional(arguments, library, code)) ||
        !arguments_check_tables(arguments))
        return false;
    for (const struct argument *operand = arguments->operands; operand; operand = operand->next) {
        const struct variable *variable = find_variable(code, operand->name);
        if (!variable || !variable->may_be_read_unassigned)
            return refuse_unused(operand->name, arguments->graph->context->error);
    }
    return true;
}
