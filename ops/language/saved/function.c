#include "ops/language/saved/function.h"

#include <stdatomic.h>

#include "base/span.h"
#include "ops/language/compiler/compiler.h"
#include "ops/language/execution/names.h"
#include "ops/language/library.h"
#include "ops/registry/registry.h"

bool saved_function_check_name(const char *name, struct error *error) {
    size_t length = 0;
    while (is_letter(name[length]) || is_digit(name[length]) || name[length] == '_')
        length++;
    return (is_letter(name[0]) && length <= PROGRAM_MAX_WORD && !name[length]) ||
           fail(error, ERROR_BAD_REQUEST,
                "'%.40s' is not a function's name, which has 1 to %d letters, digits and "
                "underscores and starts with a letter",
                name, PROGRAM_MAX_WORD);
}

/* The code of the `def` that is the last to assign the name at the top level, or NULL if something
 * else is. */
static const struct code *find_definition(const struct code *top_level, const char *name) {
    const struct code *found = NULL;
    /* A top level has one return, at its end. */
    for (const struct instruction *at = top_level->instructions; at->opcode != DO_RETURN; at++) {
        if (at->opcode != DO_STORE_GLOBAL ||
            strcmp(top_level->variables[at->argument].name->text, name) != 0)
            continue;
        const struct instruction *maker = at - 1;
        found = maker->opcode == DO_FUNCTION ? top_level->constants[maker->argument].code : NULL;
    }
    return found && strcmp(found->name, name) == 0 ? found : NULL;
}

static bool compile_text(struct saved_function *function, struct arena *arena,
                         struct error *error) {
    const char *name = function->source.function;
    const struct code *code = compile(&function->source, library_argument_role, arena, error);
    if (!code || !(function->top_level = ARENA_NEW(arena, struct closure, 1, error)))
        return false;
    function->top_level->cell = (struct cell){.kind = CELL_FUNCTION, .permanent = true};
    function->top_level->code = code;
    function->definition = find_definition(code, name);
    return function->definition ||
           fail(error, ERROR_BAD_EXPRESSION,
                "the text must have `def %s(...)` at its top level, and not assign %s after that",
                name, name);
}

/* The result takes the function's name, so that messages about it use that. The other names here
 * start with an underscore, as no function's does. */
static bool compile_call(struct saved_function *function, struct arena *arena,
                         struct error *error) {
    const char *name = function->source.function;
    char text[2 * PROGRAM_MAX_WORD + 64];
    snprintf(text, sizeof text, "%s = _top_level()(*_arguments, **_keywords); %s", name, name);
    struct source *source = ARENA_NEW(arena, struct source, 1, error);
    if (!source || !(source->text = arena_string(arena, span_of(text), error)))
        return false;
    source->is_hidden = true;
    return (function->call = compile(source, library_argument_role, arena, error)) != NULL;
}

const struct saved_function *saved_function_compile(const char *name, const char *text,
                                                    struct arena *arena, struct error *error) {
    static atomic_uint_least64_t last_serial;
    struct saved_function *function = ARENA_NEW(arena, struct saved_function, 1, error);
    if (!function)
        return NULL;
    function->op =
        (struct op){name, FAMILY_EXPRESSION, .index = op_index(op_function), .saved = function};
    function->serial = ++last_serial;
    function->source = (struct source){text, .function = name};
    return compile_text(function, arena, error) && compile_call(function, arena, error) ? function
                                                                                        : NULL;
}

bool saved_function_check_clashes(const struct saved_function *function, struct error *error) {
    const char *name = function->op.name;
    if (op_lookup(name) || find_bare_name(library_get(), span_of(name)))
        return fail(
            error, ERROR_BAD_REQUEST,
            "arrayd has its own '%s', which programs would get instead: choose another name", name);
    const struct option_set options = op_request_options(&function->op);
    for (int index = 0; index < function->definition->parameter_count; index++) {
        const char *parameter = saved_parameter_name(function, index);
        if (option_find(&options, parameter) != OPTION_END)
            return fail(error, ERROR_BAD_REQUEST,
                        "'%s' is an option of every job, so a request could not pass it to %s: "
                        "give the parameter another name",
                        parameter, name);
    }
    return true;
}
