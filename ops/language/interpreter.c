/* A long program is cut into stages even if it needs no values. So that it is still checked whole
 * before it runs, it is first rehearsed: traced and planned to its end, or to where it first needs
 * a value, with nothing run. It then starts again. */
#include "ops/language/interpreter.h"

#include <string.h>

#include "ops/language/endpoint.h"
#include "ops/language/execution/execute.h"
#include "ops/language/execution/names.h"
#include "ops/language/library.h"
#include "ops/language/loops/repeat.h"
#include "ops/language/runtime/collector.h"
#include "ops/language/runtime/containers.h"
#include "ops/language/runtime/dict.h"
#include "ops/language/runtime/frames.h"
#include "ops/language/saved/request.h"

enum {
    BRIEF_STEPS = 10000,
    TURN_STEPS = 200000,             /* a few milliseconds */
    MOST_INSTRUCTION_STEPS = 1 << 25 /* what one instruction may add to a turn */
};

struct interpreter {
    struct machine machine;
    struct source source;
    const struct code *code;
    const struct op *op;
    enum {
        UNSTARTED, /* or to be started again */
        TRACING,
        AWAITING_STAGE
    } state;
    enum {
        FIRST_STAGE,
        REHEARSING,
        RUNNING
    } pass;
    int first_note;
    struct loop_watch loop;
};

static bool reads_name(const void *code_argument, const char *name) {
    const struct code *code = code_argument;
    for (int index = 0; index < code->variable_count; index++)
        if (code->variables[index].is_input && strcmp(code->variables[index].name->text, name) == 0)
            return true;
    return false;
}

/* The program comes first, since it decides whether a field is an option or an operand. Without
 * one, the fields are read only for the error. */
static bool read_program(struct interpreter *interpreter, struct arguments *arguments,
                         const struct op *op, const struct context *context) {
    const struct field *field = request_find(arguments->request, option_table[OPTION_EXPR].name);
    struct source *source = &interpreter->source;
    if (field && !field->positional && !field_as_option(field, &source->text, context))
        return false;
    if (field && source->text) {
        source->form_field = field->kind == FIELD_TEXT;
        interpreter->code = compile(source, library_argument_role, context->arena, context->error);
        if (!interpreter->code)
            return false;
        arguments->program = (struct name_reader){reads_name, interpreter->code};
    }
    return arguments_read_fields(arguments, op) &&
           names_bind_operands(arguments, library_get(), interpreter->code);
}

static bool read_request(struct interpreter *interpreter, struct arguments *arguments,
                         const struct op *op, const struct context *context) {
    if (op->signature) {
        interpreter->code = endpoint_code();
        return arguments_read_fields(arguments, op) &&
               endpoint_bind_operands(arguments, op->signature);
    }
    if (op->saved) {
        interpreter->code = op->saved->call;
        return arguments_read_fields(arguments, op) && saved_request_bind(arguments, op->saved);
    }
    return read_program(interpreter, arguments, op, context);
}

struct interpreter *interpreter_open(struct arguments *arguments, const struct op *op,
                                     struct carrier *carrier, const struct context *context) {
    struct interpreter *interpreter =
        ARENA_NEW(context->arena, struct interpreter, 1, context->error);
    if (!interpreter)
        return NULL;
    struct machine *machine = &interpreter->machine;
    machine->library = library_get();
    machine->arguments = arguments;
    machine->job = machine->graph.context = context;
    machine->error = context->error;
    machine->carrier = carrier;
    heap_init(&machine->heap, context->arena);
    list_init(&machine->traced);
    machine->stage_arena.allocator = &machine->heap.allocator;
    machine->stage_context = (struct context){
        .arena = &machine->stage_arena, .notes = context->notes, .error = context->error};
    arguments->graph = &machine->graph;
    interpreter->op = op;
    if (!read_request(interpreter, arguments, op, context))
        return NULL;
    interpreter->first_note = context->notes->count;
    return interpreter;
}

/* Those that the program made will be made again. */
static void drop_notes(struct interpreter *interpreter) {
    struct machine *machine = &interpreter->machine;
    struct notes *notes = machine->job->notes;
    for (int index = interpreter->first_note; index < notes->count; index++)
        if (machine->note_is_operands[index])
            notes->lines[interpreter->first_note++] = notes->lines[index];
    notes->count = interpreter->first_note;
    notes->printed_count = 0;
    memset(notes->is_printed, false, sizeof notes->is_printed);
    memset(machine->note_is_operands, false, sizeof machine->note_is_operands);
}

/* The program of a function's endpoint finds the function and its arguments in its globals. */
static bool set_globals(struct machine *machine, const struct op *op) {
    if (op->signature)
        return endpoint_set_globals(machine, op->signature);
    return !op->saved || saved_request_set_globals(machine, op->saved);
}

static bool start(struct interpreter *interpreter) {
    struct machine *machine = &interpreter->machine;
    collect_everything(machine);
    arena_clear(&machine->stage_arena);
    arguments_forget_conversions(machine->arguments);
    drop_notes(interpreter);
    machine->steps = machine->call_depth = 0;
    machine->entered = NULL;
    machine->saved = NULL;
    machine->watched = NULL;
    machine->result = NONE;
    machine->is_dry_run = false;
    stage_begin(machine);

    const struct code *code = interpreter->code;
    struct object inputs, state;
    if (!sequence_new(machine, OBJECT_TUPLE, NULL, READINGS_PER_GLOBAL * code->variable_count,
                      &inputs) ||
        !dict_new(machine, OBJECT_DICT, &state))
        return false;
    machine->inputs = inputs.sequence;
    machine->state = state.dict;
    return (machine->globals = machine->frame = frame_new(machine, code, NULL)) &&
           set_globals(machine, interpreter->op);
}

static enum progress start_again(struct interpreter *interpreter) {
    interpreter->state = UNSTARTED;
    return PROGRESS_PAUSED;
}

static enum progress end_stage(struct interpreter *interpreter, enum stop stop,
                               struct stage *stage) {
    if (interpreter->machine.is_dry_run && stop != STOP_FINISHED) { /* it can go no further */
        interpreter->machine.result = bool_object(false);
        stop = STOP_FINISHED;
    }
    if (interpreter->pass == FIRST_STAGE)
        interpreter->pass = stop == STOP_GRAPH_IS_LONG ? REHEARSING : RUNNING;
    const bool is_rehearsal = interpreter->pass == REHEARSING;
    if (stop != STOP_GRAPH_IS_LONG)
        interpreter->pass = RUNNING;
    if (is_rehearsal && stop == STOP_WANTS_VALUES)
        return start_again(interpreter);

    const bool is_last = stop == STOP_FINISHED;
    interpreter->machine.step_ceiling = INT64_MAX;
    interpreter->state = is_last ? UNSTARTED : AWAITING_STAGE;
    if (!(is_last ? stage_end_last : stage_end)(&interpreter->machine, stage))
        return PROGRESS_FAILED;
    if (is_rehearsal)
        return is_last ? PROGRESS_LAST_REHEARSAL : PROGRESS_REHEARSAL;
    return is_last ? PROGRESS_LAST_STAGE : PROGRESS_STAGE;
}

enum progress interpreter_continue(struct interpreter *interpreter, bool brief,
                                   struct stage *stage) {
    struct machine *machine = &interpreter->machine;
    machine->stage_context.parallel = machine->job->parallel;
    machine->step_ceiling = INT64_MAX;
    if ((interpreter->state == UNSTARTED && !start(interpreter)) ||
        (interpreter->state == AWAITING_STAGE && !stage_follow(machine)))
        return PROGRESS_FAILED;
    interpreter->state = TRACING;

    const int64_t until = machine->steps + (brief ? BRIEF_STEPS : TURN_STEPS);
    machine->step_ceiling = until + (brief ? BRIEF_STEPS : MOST_INSTRUCTION_STEPS);
    const enum stop stop = machine_execute(machine, MIN(until, PROGRAM_MAX_STEPS));
    if (stop == STOP_FAILED && brief && machine->steps > machine->step_ceiling) {
        machine->error->code = ERROR_NONE; /* it was too long only for a brief turn */
        return start_again(interpreter);
    }
    if (stop == STOP_OUT_OF_STEPS && machine->steps > PROGRAM_MAX_STEPS) {
        error_set(machine->error, ERROR_TOO_LARGE,
                  "a program may take at most %lld steps; let arrays do the work of inner loops",
                  PROGRAM_MAX_STEPS);
        return PROGRESS_FAILED;
    }
    if (stop == STOP_FAILED)
        return PROGRESS_FAILED;
    return stop == STOP_OUT_OF_STEPS ? PROGRESS_PAUSED : end_stage(interpreter, stop, stage);
}

bool interpreter_repeat_stage(struct interpreter *interpreter, struct plan *plan) {
    return loop_repeat_stage(&interpreter->loop, &interpreter->machine, plan);
}

size_t interpreter_carried_size(const struct interpreter *interpreter) {
    return interpreter->machine.carried_size;
}

/* The cells stay as they are, since the last stage's outputs may have their names in them. */
void interpreter_close(struct interpreter *interpreter) {
    release_all_carried(&interpreter->machine);
}
