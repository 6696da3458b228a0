#include "ops/language/runtime/frames.h"

#include "base/span.h"
#include "ops/language/runtime/containers.h"
#include "ops/language/runtime/dict.h"
#include "ops/registry/options.h"
#include "ops/registry/spelling.h"

struct frame *frame_new(struct machine *machine, const struct code *code, struct frame *enclosing) {
    const size_t count = (size_t)code->variable_count + (size_t)code->stack_size;
    struct frame *frame =
        machine_new(machine, CELL_FRAME, sizeof *frame + count * sizeof(struct object));
    if (!frame)
        return NULL;
    frame->code = code;
    frame->next = code->instructions;
    frame->enclosing = enclosing;
    frame->globals = enclosing ? enclosing->globals : frame;
    frame->top = frame->variables + code->variable_count;
    return frame;
}

struct sequence *frame_loop_iterator(const struct frame *frame) {
    const bool is_looping = frame->next->opcode == DO_LOOP &&
                            frame->code->instructions[frame->next->argument].opcode == DO_NEXT;
    return is_looping && frame->top[-1].kind == OBJECT_ITERATOR ? frame->top[-1].sequence : NULL;
}

static const char *parameter_name(const struct code *code, int index) {
    return code->variables[index].name->text;
}

static bool takes_keyword(const struct parameter *parameter) {
    return parameter->kind == PARAMETER_EITHER || parameter->kind == PARAMETER_KEYWORD_ONLY;
}

int find_keyword_parameter(const struct code *code, struct span keyword) {
    for (int index = 0; index < code->parameter_count; index++)
        if (takes_keyword(&code->parameters[index]) &&
            span_equal(string_span(code->variables[index].name), keyword))
            return index;
    return -1;
}

static bool bind_positions(struct machine *machine, struct frame *frame, const struct call *call) {
    const struct code *code = frame->code;
    int bound = 0;
    for (int index = 0; index < code->parameter_count; index++) {
        const enum parameter_kind kind = code->parameters[index].kind;
        struct object *variable = &frame->variables[index];
        if (kind == PARAMETER_REST) {
            if (!sequence_new(machine, OBJECT_TUPLE, call->arguments + bound, call->count - bound,
                              variable))
                return false;
            bound = call->count;
        } else if (kind == PARAMETER_KEYWORD_REST) {
            if (!dict_new(machine, OBJECT_DICT, variable))
                return false;
        } else if (kind != PARAMETER_KEYWORD_ONLY && bound < call->count) {
            *variable = call->arguments[bound++];
        }
    }
    return bound == call->count ||
           machine_fail(machine, ERROR_BAD_EXPRESSION,
                        "%s takes at most %d argument%s by position, not %d", code->name, bound,
                        bound == 1 ? "" : "s", call->count);
}

static bool refuse_keyword(struct machine *machine, const struct code *code, const char *keyword) {
    struct word_list names = {0};
    struct spelling spelling = {.typed = keyword};
    for (int index = 0; index < code->parameter_count; index++) {
        if (takes_keyword(&code->parameters[index])) {
            word_list_add(&names, parameter_name(code, index));
            spelling_offer(&spelling, parameter_name(code, index));
        }
    }
    return machine_fail(machine, ERROR_BAD_OPTION, "%s has no keyword '%.40s'%s%s (it takes %s)",
                        code->name, keyword, code_is_library(code) ? " in arrayd" : "",
                        keyword_hint(&spelling).text, names.text[0] ? names.text : "none");
}

bool add_keyword(struct machine *machine, struct dict *keywords, struct object keyword,
                 struct object value) {
    if (keyword.kind != OBJECT_STRING)
        return type_error(machine, "the keys of a dict after ** must be strings");
    const int64_t earlier = keywords->count;
    return dict_set(machine, keywords, keyword, value) &&
           (keywords->count > earlier ||
            machine_fail(machine, ERROR_BAD_EXPRESSION, "the keyword '%.40s' is repeated",
                         keyword.string->text));
}

static bool bind_keyword(struct machine *machine, struct frame *frame, struct object keyword,
                         struct object value) {
    const struct code *code = frame->code;
    const int index = find_keyword_parameter(code, string_span(keyword.string));
    const int last = code->parameter_count - 1;
    if (index < 0 && last >= 0 && code->parameters[last].kind == PARAMETER_KEYWORD_REST)
        return add_keyword(machine, frame->variables[last].dict, keyword, value);
    if (index < 0)
        return refuse_keyword(machine, code, keyword.string->text);
    if (frame->variables[index].kind != OBJECT_UNBOUND)
        return machine_fail(machine, ERROR_BAD_EXPRESSION, "%s's argument '%s' is repeated",
                            code->name, parameter_name(code, index));
    frame->variables[index] = value;
    return true;
}

static bool bind_defaults(struct machine *machine, struct frame *frame,
                          const struct closure *function) {
    const struct code *code = frame->code;
    for (int index = 0; index < code->parameter_count; index++) {
        const int default_index = code->parameters[index].default_index;
        if (frame->variables[index].kind != OBJECT_UNBOUND)
            continue;
        if (default_index < 0)
            return machine_fail(machine, ERROR_BAD_EXPRESSION, "%s needs the argument '%s'",
                                code->name, parameter_name(code, index));
        frame->variables[index] = function->defaults[default_index];
    }
    return true;
}

bool function_call(struct machine *machine, const struct closure *function, const struct call *call,
                   struct object *result) {
    const int64_t searches = (int64_t)call->keyword_count * function->code->parameter_count;
    struct frame *frame = machine_charge(machine, searches / 8)
                              ? frame_new(machine, function->code, function->enclosing)
                              : NULL;
    if (!frame || !bind_positions(machine, frame, call))
        return false;
    for (int index = 0; index < call->keyword_count; index++)
        if (!bind_keyword(machine, frame, call->keywords[index],
                          call->arguments[call->count + index]))
            return false;
    if (!bind_defaults(machine, frame, function))
        return false;
    if (function->code->is_generator)
        *result = (struct object){OBJECT_GENERATOR, .frame = frame};
    else
        machine->entered = frame;
    return true;
}

bool delegate(struct machine *machine, enum hook hook, const struct object *arguments, int count) {
    const struct object function = machine->library->hooks[hook];
    if (function.kind != OBJECT_FUNCTION)
        return machine_fail(machine, ERROR_INTERNAL,
                            "the library's top level cannot use its hooks");
    struct object unused;
    return function_call(machine, function.function, &(struct call){arguments, .count = count},
                         &unused);
}

bool delegate_call(struct machine *machine, enum hook hook, struct object callee,
                   const struct call *call) {
    struct object parts[3] = {callee};
    if (!sequence_new(machine, OBJECT_TUPLE, call->arguments, call->count, &parts[1]) ||
        !dict_new(machine, OBJECT_DICT, &parts[2]))
        return false;
    for (int index = 0; index < call->keyword_count; index++)
        if (!add_keyword(machine, parts[2].dict, call->keywords[index],
                         call->arguments[call->count + index]))
            return false;
    return delegate(machine, hook, parts, COUNT_OF(parts));
}
