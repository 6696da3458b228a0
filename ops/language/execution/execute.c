#include "ops/language/execution/execute.h"

#include <inttypes.h>
#include <string.h>

#include "ops/language/arrays/elements.h"
#include "ops/language/execution/attributes.h"
#include "ops/language/execution/call.h"
#include "ops/language/execution/items.h"
#include "ops/language/execution/names.h"
#include "ops/language/execution/operate.h"
#include "ops/language/runtime/collector.h"
#include "ops/language/runtime/containers.h"
#include "ops/language/runtime/dict.h"
#include "ops/language/runtime/range.h"

/* A stage ends once its graph is this long. In a loop it ends sooner, where the loop starts again,
 * so that the loop's stages have one form and share a program. */
enum {
    MOST_NODES = 2048,
    MOST_NODES_IN_LOOP = 512,
    /* A short loop, such as one over a model's layers, has too few stages to share a program. And
     * when it is inside a long loop, stages should end where the long one starts again. */
    MOST_NODES_IN_SHORT_LOOP = 1536,
    SHORT_LOOP_LENGTH = 32
};

/* Views and literals take host memory until their stage ends, and add no nodes. So a stage also
 * ends once it has grown by this much: the first in the library's loops, the second in the
 * client's. */
#define MOST_GROWTH (32 * MIB)
#define MOST_GROWTH_IN_LOOP (4 * MIB)

/* Each handler leaves the frame as it was if it fails. Otherwise it moves the frame on. */

static bool go_on(struct frame *frame, int popped) {
    frame->top -= popped;
    frame->next++;
    return true;
}

static bool jump(struct frame *frame, int popped, int target) {
    frame->top -= popped;
    frame->next = frame->code->instructions + target;
    return true;
}

static void push_result(struct frame *frame, const struct instruction *maker,
                        struct object result) {
    if (maker->name)
        result.name = maker->name;
    *frame->top++ = result;
}

static bool enter(struct machine *machine, struct frame *callee) {
    if (machine->call_depth == PROGRAM_MAX_CALL_DEPTH)
        return machine_fail(machine, ERROR_BAD_EXPRESSION,
                            "calls may be nested at most %d deep; use a loop",
                            PROGRAM_MAX_CALL_DEPTH);
    machine->call_depth++;
    callee->caller = machine->frame;
    machine->frame = callee;
    return true;
}

/* Returns the caller, which is the running frame again. */
static struct frame *leave(struct machine *machine) {
    struct frame *callee = machine->frame;
    machine->call_depth--;
    machine->frame = callee->caller;
    callee->caller = NULL;
    return machine->frame;
}

/* Replaces the instruction's operands by its result, or by that of the call that it has begun. */
static bool give(struct machine *machine, int operand_count, struct object result) {
    struct frame *frame = machine->frame, *callee = machine->entered;
    machine->entered = NULL;
    if (callee && !enter(machine, callee))
        return false;
    go_on(frame, operand_count);
    if (!callee)
        push_result(frame, frame->next - 1, result);
    return true;
}

/* Variables. */

static struct frame *enclosing_frame(struct frame *frame, int depth) {
    while (depth-- > 0)
        frame = frame->enclosing;
    return frame;
}

static bool load_local(struct machine *machine, const struct instruction *instruction) {
    const struct frame *owner = enclosing_frame(machine->frame, instruction->detail);
    const struct object value = owner->variables[instruction->argument];
    if (value.kind == OBJECT_UNBOUND)
        return machine_fail(machine, ERROR_BAD_EXPRESSION,
                            "%s assigns '%s', so that is a local, and it has no value yet",
                            owner->code->name,
                            owner->code->variables[instruction->argument].name->text);
    return give(machine, 0, value);
}

static bool store(struct machine *machine, struct frame *owner, int index) {
    if (!check_changeable(machine, &owner->cell))
        return false;
    owner->variables[index] = machine->frame->top[-1];
    return go_on(machine->frame, 1);
}

/* The stack. */

static bool duplicate(struct frame *frame, int count) {
    memcpy(frame->top, frame->top - count, (size_t)count * sizeof *frame->top);
    return go_on(frame, -count);
}

static bool sink(struct frame *frame, int depth) {
    const struct object sunk = frame->top[-1];
    struct object *place = frame->top - 1 - depth;
    memmove(place + 1, place, (size_t)depth * sizeof *place);
    *place = sunk;
    return go_on(frame, 0);
}

/* Containers. */

static bool build(struct machine *machine, enum object_kind kind, int count) {
    struct object result;
    return sequence_new(machine, kind, machine->frame->top - count, count, &result) &&
           give(machine, count, result);
}

static bool extend(struct machine *machine, struct object container, struct object source) {
    if (container.kind == OBJECT_LIST)
        return list_extend(machine, container.sequence, source);
    if (source.kind != OBJECT_DICT)
        return type_error(machine, "** takes a dict, and %s is %s", object_name(source),
                          type_phrase(source).text);
    for (int64_t index = 0; index < source.dict->count; index++)
        if (!dict_set(machine, container.dict, source.dict->entries[index].key,
                      source.dict->entries[index].value))
            return false;
    return true;
}

static bool add_keywords(struct machine *machine, struct dict *keywords, const struct dict *more) {
    for (int64_t index = 0; index < more->count; index++)
        if (!add_keyword(machine, keywords, more->entries[index].key, more->entries[index].value))
            return false;
    return true;
}

/* The items of an array each take a step of the graph, which only a loop can spread over stages. */
static bool to_sequence(struct machine *machine, struct object iterable) {
    const bool needs_loop = iterable.kind == OBJECT_GENERATOR || iterable.kind == OBJECT_ITERATOR ||
                            iterable.kind == OBJECT_ARRAY;
    return (!needs_loop || DELEGATE(machine, EXHAUST, iterable)) && give(machine, 1, iterable);
}

static bool to_array(struct machine *machine, struct object object, bool keeps_none) {
    const bool stays = object.kind == OBJECT_ARRAY || (keeps_none && object.kind == OBJECT_NONE);
    return (stays || DELEGATE(machine, ASARRAY, object)) && give(machine, 1, object);
}

static bool unpack(struct machine *machine, int count, int starred) {
    struct frame *frame = machine->frame;
    const struct object source = frame->top[-1];
    struct object items;
    if (!sequence_new(machine, OBJECT_LIST, NULL, 0, &items) ||
        !list_extend(machine, items.sequence, source))
        return false;
    const int64_t length = items.sequence->count, in_star = length - (count - 1);
    if (starred < 0 ? length != count : in_star < 0)
        return machine_fail(machine, ERROR_BAD_EXPRESSION,
                            "there are %d names, but %s gives %" PRId64, count, object_name(source),
                            length);
    struct object rest;
    if (starred >= 0 &&
        !(sequence_new(machine, OBJECT_LIST, items.sequence->items + starred, in_star, &rest) &&
          list_splice(machine, items.sequence, starred, in_star, &rest, 1)))
        return false;
    go_on(frame, 1);
    for (int index = count - 1; index >= 0; index--)
        *frame->top++ = items.sequence->items[index];
    return true;
}

/* Loops. */

static bool jump_if(struct machine *machine, bool wanted, int target) {
    struct frame *frame = machine->frame;
    bool truth;
    if (!object_truth(machine, frame->top[-1], &truth))
        return false;
    return truth == wanted ? jump(frame, 1, target) : go_on(frame, 1);
}

static bool iterate(struct machine *machine, struct object iterable) {
    if (iterable.kind == OBJECT_GENERATOR || iterable.kind == OBJECT_ITERATOR)
        return go_on(machine->frame, 0);
    int64_t length;
    struct object iterator;
    return object_length(machine, iterable, &length) &&
           sequence_new(machine, OBJECT_ITERATOR, (struct object[]){iterable, integer_object(0)}, 2,
                        &iterator) &&
           give(machine, 1, iterator);
}

static bool resume(struct machine *machine, struct frame *generator, int end) {
    if (generator->has_finished)
        return jump(machine->frame, 1, end);
    if (generator->caller)
        return machine_fail(machine, ERROR_BAD_EXPRESSION,
                            "a generator cannot take items from itself");
    machine->entered = generator;
    return give(machine, 0, NONE);
}

/* A list may grow or shrink meanwhile, so the length is read each time. */
static bool next_item(struct machine *machine, struct object iterator, int end) {
    if (iterator.kind == OBJECT_GENERATOR)
        return resume(machine, iterator.frame, end);
    const struct object container = iterator.sequence->items[0];
    wide_integer *position = &iterator.sequence->items[1].integer;
    int64_t length;
    if (!object_length(machine, container, &length))
        return false;
    if (*position >= length)
        return jump(machine->frame, 1, end);
    struct object item;
    if (!object_item(machine, container, (int64_t)*position, &item))
        return false;
    (*position)++;
    return give(machine, 0, item);
}

/* Functions. */

static bool define(struct machine *machine, const struct code *code) {
    const size_t defaults_size = (size_t)code->default_count * sizeof(struct object);
    struct closure *function =
        machine_new(machine, CELL_FUNCTION, sizeof *function + defaults_size);
    if (!function)
        return false;
    function->code = code;
    function->enclosing = machine->frame;
    memcpy(function->defaults, machine->frame->top - code->default_count, defaults_size);
    return give(machine, code->default_count,
                (struct object){OBJECT_FUNCTION, .function = function});
}

static bool make_call(struct machine *machine, const struct instruction *instruction) {
    const struct frame *frame = machine->frame;
    const int count = instruction->argument;
    struct call call = {frame->top - count, .count = count};
    if (instruction->detail >= 0) {
        const struct sequence *keywords = frame->code->constants[instruction->detail].sequence;
        call.keywords = keywords->items;
        call.keyword_count = (int)keywords->count;
        call.count -= call.keyword_count;
    }
    struct object result = NONE;
    return call_object(machine, call.arguments[-1], &call, &result) &&
           give(machine, count + 1, result);
}

static bool is_output(struct object object) {
    return object.kind == OBJECT_ARRAY || object_is_number(object);
}

static bool is_result(struct object object) {
    if (object.kind != OBJECT_TUPLE)
        return is_output(object);
    for (int64_t index = 0; index < object.sequence->count; index++)
        if (!is_output(object.sequence->items[index]))
            return false;
    return object.sequence->count > 0;
}

/* The library makes any other result into arrays, and then this instruction runs again. */
static bool finish(struct machine *machine, struct object result) {
    struct frame *frame = machine->frame;
    if (code_is_library(frame->code) || is_result(result)) {
        machine->result = result;
        frame->has_finished = true;
        return true;
    }
    if (!DELEGATE(machine, FINISH, result) || !give(machine, 1, NONE))
        return false;
    frame->repeats_instruction = true;
    return true;
}

static bool return_value(struct machine *machine, struct object value) {
    struct frame *callee = machine->frame;
    if (!callee->caller)
        return finish(machine, value);
    if (callee == callee->globals && !keep_saved_function(machine, callee->code->source, value))
        return false;
    callee->has_finished = true;
    callee->top = callee->variables + callee->code->variable_count;
    struct frame *caller = leave(machine);
    const struct instruction *call = caller->next - 1;
    if (callee->code->is_generator)
        return jump(caller, 1, call->argument); /* out of the loop that asked it for an item */
    push_result(caller, call, value);
    if (caller->repeats_instruction)
        caller->next--;
    return true;
}

static bool yield_value(struct machine *machine, struct object value) {
    go_on(machine->frame, 1);
    struct frame *caller = leave(machine);
    *caller->top++ = value;
    return true;
}

/* An exception is a tuple of an error's code and its message. */
static bool raise_error(struct machine *machine, struct object exception) {
    static const enum error_code codes[] = {
        ERROR_BAD_VALUE,      ERROR_BAD_INDEX,     ERROR_BAD_OPTION, ERROR_BAD_EXPRESSION,
        ERROR_SHAPE_MISMATCH, ERROR_TYPE_MISMATCH, ERROR_UNKNOWN_OP};
    const struct object *parts = exception.kind == OBJECT_TUPLE && exception.sequence->count == 2
                                     ? exception.sequence->items
                                     : NULL;
    for (size_t index = 0; parts && index < COUNT_OF(codes); index++)
        if (parts[0].kind == OBJECT_STRING && parts[1].kind == OBJECT_STRING &&
            strcmp(parts[0].string->text, error_name(codes[index])) == 0)
            return machine_fail(machine, codes[index], "%s", parts[1].string->text);
    return machine_fail(machine, ERROR_BAD_VALUE, "the program raised %s", object_name(exception));
}

static bool step(struct machine *machine) {
    struct frame *frame = machine->frame;
    const struct instruction *instruction = frame->next;
    const struct object *constants = frame->code->constants;
    struct object *top = frame->top, result = NONE;
    const int n = instruction->argument;
    bool truth;
    switch (instruction->opcode) {
    case DO_CONSTANT:
        return give(machine, 0, constants[n]);
    case DO_POP:
        return go_on(frame, 1);
    case DO_DUPLICATE:
        return duplicate(frame, n);
    case DO_SINK:
        return sink(frame, n);
    case DO_LOAD_LOCAL:
        return load_local(machine, instruction);
    case DO_STORE_LOCAL:
        return store(machine, enclosing_frame(frame, instruction->detail), n);
    case DO_LOAD_GLOBAL:
        return load_global(machine, n, instruction->detail, &result) && give(machine, 0, result);
    case DO_LOAD_CALLEE:
        return load_callee(machine, n, &result) && give(machine, 0, result);
    case DO_STORE_GLOBAL:
        return store(machine, frame->globals, n);
    case DO_LOAD_HOOK:
        return give(machine, 0, machine->library->hooks[n]);
    case DO_IMPORT:
        return import_module(machine, constants[n].string, &result) && give(machine, 0, result);
    case DO_IMPORT_ALL:
        return import_all(machine, top[-1].dict) && go_on(frame, 1);

    case DO_ATTRIBUTE:
        return attribute(machine, top[-1], constants[n].string, &result) &&
               give(machine, 1, result);
    case DO_SUBSCRIPT:
        return subscript(machine, top[-2], top[-1], &result) && give(machine, 2, result);
    case DO_STORE_SUBSCRIPT:
        return store_subscript(machine, top[-2], top[-1], top[-3]) && give(machine, 3, NONE);
    case DO_UNARY:
        return operate_unary(machine, n, top[-1], &result) && give(machine, 1, result);
    case DO_BINARY:
        return operate_binary(machine, n, top[-2], top[-1], &result) && give(machine, 2, result);
    case DO_IN_PLACE:
        return operate_in_place(machine, n, top[-2], top[-1], &result) && give(machine, 2, result);
    case DO_NOT:
        return object_truth(machine, top[-1], &truth) && give(machine, 1, bool_object(!truth));

    case DO_TUPLE:
        return build(machine, OBJECT_TUPLE, n);
    case DO_NAME_FIELDS:
        top[-1].sequence->fields = constants[n].sequence;
        return go_on(frame, 0);
    case DO_LIST:
        return build(machine, OBJECT_LIST, n);
    case DO_SLICE:
        return build(machine, OBJECT_SLICE, 3);
    case DO_DICT:
        return dict_new(machine, OBJECT_DICT, &result) && give(machine, 0, result);
    case DO_APPEND:
        return list_push(machine, top[-2 - n].sequence, top[-1]) && go_on(frame, 1);
    case DO_INSERT:
        return dict_set(machine, top[-3 - n].dict, top[-2], top[-1]) && go_on(frame, 2);
    case DO_ADD_KEYWORDS:
        return add_keywords(machine, top[-2].dict, top[-1].dict) && go_on(frame, 1);
    case DO_EXTEND:
        return extend(machine, top[-2], top[-1]) && go_on(frame, 1);
    case DO_TO_TUPLE:
        return give(machine, 1, (struct object){OBJECT_TUPLE, .sequence = top[-1].sequence});
    case DO_TO_SEQUENCE:
        return to_sequence(machine, top[-1]);
    case DO_TO_ARRAY:
        return to_array(machine, top[-1], n);
    case DO_UNPACK:
        return unpack(machine, n, instruction->detail);

    case DO_JUMP:
    case DO_LOOP:
        return jump(frame, 0, n);
    case DO_JUMP_IF_FALSE:
        return jump_if(machine, false, n);
    case DO_JUMP_IF_TRUE:
        return jump_if(machine, true, n);
    case DO_ITERATE:
        return iterate(machine, top[-1]);
    case DO_NEXT:
        return next_item(machine, top[-1], n);

    case DO_FUNCTION:
        return define(machine, constants[n].code);
    case DO_CALL:
        return make_call(machine, instruction);
    case DO_CALL_SPREAD:
        return call_spread(machine, top[-3], top[-2].sequence, top[-1].dict, &result) &&
               give(machine, 3, result);
    case DO_RETURN:
        return return_value(machine, top[-1]);
    case DO_YIELD:
        return yield_value(machine, top[-1]);
    case DO_RAISE:
        return raise_error(machine, top[-1]);
    }
    __builtin_unreachable();
}

/* Where an error of the instruction in hand is reported. For one inside the library, that is where
 * the client's own text called it. */
static const char *place_in_text(const struct frame *frame, const struct instruction *instruction,
                                 const struct source **source) {
    while (code_is_library(frame->code) && frame->caller) {
        frame = frame->caller;
        instruction = frame->next - 1;
    }
    *source = frame->code->source;
    return instruction->at;
}

static void locate_error(struct machine *machine) {
    const struct source *source;
    const char *at = place_in_text(machine->frame, machine->frame->next, &source);
    source_locate(source, at, machine->error);
}

/* A kernel meets bad data only when the stage runs, so its node must remember where it came from.
 */
static bool step_and_locate_nodes(struct machine *machine) {
    const struct node *earlier = machine->graph.last;
    const struct frame *frame = machine->frame;
    const struct instruction *instruction = frame->next;
    const bool stepped = step(machine);
    for (struct node *node = machine->graph.last; node != earlier; node = node->previous)
        if (node->cause.kind != CAUSE_NONE)
            node->cause.at = place_in_text(frame, instruction, &node->cause.source);
    return stepped;
}

/* For a frame that is about to jump back to the start of a loop. */
static bool is_in_short_loop(const struct frame *frame) {
    const struct sequence *iterator = frame_loop_iterator(frame);
    if (!iterator)
        return false;
    const struct object items = iterator->items[0];
    if (items.kind == OBJECT_RANGE)
        return range_of(items).count <= SHORT_LOOP_LENGTH;
    return object_is_list_or_tuple(items) && items.sequence->count <= SHORT_LOOP_LENGTH;
}

static bool graph_is_long(const struct machine *machine) {
    const struct frame *frame = machine->frame;
    const int nodes = machine->graph.node_count;
    const size_t growth = machine->heap.lent_size + machine->literals_size;
    if (nodes < MOST_NODES_IN_LOOP && growth <= MOST_GROWTH_IN_LOOP)
        return false;
    const bool is_looping = frame->next->opcode == DO_LOOP;
    if (is_looping && !code_is_library(frame->code))
        return nodes >= MOST_NODES_IN_SHORT_LOOP || growth > MOST_GROWTH_IN_LOOP ||
               !is_in_short_loop(frame);
    const bool may_be_recursing = frame->caller && !code_is_library(frame->code);
    return nodes > MOST_NODES || (may_be_recursing && growth > MOST_GROWTH_IN_LOOP) ||
           (is_looping && growth > MOST_GROWTH);
}

enum stop machine_execute(struct machine *machine, int64_t until) {
    while (!machine->globals->has_finished) {
        if (machine->steps++ >= until)
            return STOP_OUT_OF_STEPS;
        if (graph_is_long(machine))
            return STOP_GRAPH_IS_LONG;
        if (machine->heap.cells_size > machine->heap.collect_at)
            collect_garbage(machine);
        if (step_and_locate_nodes(machine))
            continue;
        if (machine->wanted)
            return STOP_WANTS_VALUES;
        locate_error(machine);
        return STOP_FAILED;
    }
    return STOP_FINISHED;
}
