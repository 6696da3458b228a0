/* Reads a request's fields, and makes a graph of it: by the op's rule, or for each stage of a
 * program by the interpreter. The graph then gets its outputs, its program and its bindings. */
#include "ops/plan/plan.h"

#include "ops/language/interpreter.h"
#include "ops/plan/bind.h"
#include "ops/plan/choose.h"
#include "ops/plan/outputs.h"
#include "ops/replay/key.h"
#include "ops/replay/recorder.h"
#include "ops/replay/replay.h"
#include "ops/rules/rules.h"

static bool place_positional(struct arguments *arguments, const struct op *op) {
    for (int index = 0; arguments->positional && index < op_operand_count(op); index++)
        if (!arguments_find(arguments, operand_names[index]))
            return arguments_name_positional(arguments, operand_names[index]);
    return !arguments->positional ||
           fail(arguments->graph->context->error, ERROR_BAD_OPERAND,
                "the body holds an array, but %s has no operand left for it", op->name);
}

/* Bare numbers stay weak beside an array. With none, `dtype` is their type. */
static bool convert_numbers(struct arguments *arguments, const struct op *op,
                            struct named_value *operands, int count) {
    const enum dtype dtype = arguments->options.of[OPTION_DTYPE].dtype;
    if (dtype == DTYPE_NONE)
        return true;
    for (int index = 0; index < count; index++)
        if (op->operands[index] == ROLE_DATA && !value_is_weak(operands[index].value))
            return true;
    arguments->used_dtype = true;
    for (int index = 0; index < count; index++) {
        if (op->operands[index] == ROLE_DATA)
            operands[index].value = graph_convert(arguments->graph, operands[index], dtype);
        if (!operands[index].value)
            return false;
    }
    return true;
}

static bool read_operands(struct arguments *arguments, const struct op *op,
                          struct named_value *operands, int *count) {
    const int most = op_operand_count(op);
    for (*count = 0; *count < most; (*count)++) {
        const char *name = operand_names[*count];
        struct argument *source = arguments_find(arguments, name);
        if (!source && op->variadic && *count == most - 1)
            break;
        if (!source)
            return fail(arguments->graph->context->error, ERROR_BAD_OPERAND,
                        "%s needs the operand '%s'", op->name, name);
        operands[*count] =
            (struct named_value){name, arguments_read(arguments, source, op->operands[*count])};
        if (!operands[*count].value)
            return false;
    }
    return convert_numbers(arguments, op, operands, *count);
}

static bool call_op(struct arguments *arguments, const struct op *op, struct named_value **results,
                    int *count) {
    const struct context *context = arguments->graph->context;
    struct named_value operands[OP_MAX_OPERANDS];
    struct op_call call = {op, operands, .options = &arguments->options};
    if (!place_positional(arguments, op) || !arguments_check_tables(arguments) ||
        !read_operands(arguments, op, operands, &call.operand_count))
        return false;
    if (!op_invoke(arguments->graph, &call))
        return false;
    *count = op_output_count(op);
    *results = ARENA_NEW(context->arena, struct named_value, *count, context->error);
    for (int index = 0; *results && index < *count; index++)
        (*results)[index] = (struct named_value){op_output_name(op, index), call.outputs[index]};
    return *results != NULL;
}

static bool note_unused_dtype(const struct arguments *arguments) {
    return !arguments->options.given.has[OPTION_DTYPE] || arguments->used_dtype ||
           context_note(arguments->graph->context,
                        "dtype changed nothing: it converts only arrays sent with the request, "
                        "and astype converts any other");
}

static struct job_options job_options_of(const struct options *options) {
    return (struct job_options){options->of[OPTION_FORMAT].format, options->of[OPTION_TTL].seconds,
                                options->of[OPTION_TIMEOUT].seconds,
                                (int64_t)options->of[OPTION_REPEAT].integer};
}

static bool plan_results(struct plan *plan, struct arguments *arguments,
                         struct named_value *results, int count) {
    plan->state = PLAN_READY;
    return note_unused_dtype(arguments) && settle_outputs(plan, arguments, results, count) &&
           bind_graph(plan, arguments->graph, results);
}

/* A single op is fused only where its rule says so: one cast is not worth a compile. */
static bool plan_op(struct plan *plan, const struct op *op, struct arguments *arguments) {
    if (!arguments_read_fields(arguments, op))
        return false;
    plan->options = job_options_of(&arguments->options);
    struct named_value *results;
    int count;
    if (!call_op(arguments, op, &results, &count))
        return false;
    if (op->family == FAMILY_MATMUL)
        plan->matmul_flops = arguments->graph->matmul_flops;
    return plan_results(plan, arguments, results, count);
}

/* Programs. */

static bool plan_stage(struct plan *plan, const struct stage *stage) {
    const struct context *context = stage->graph->context;
    plan->state = PLAN_STAGE;
    plan->output_count = stage->output_count;
    plan->outputs = ARENA_NEW(context->arena, struct output, stage->output_count, context->error);
    for (int index = 0; plan->outputs && index < stage->output_count; index++) {
        const struct value *value = stage->outputs[index].value;
        plan->outputs[index].array =
            (struct array){value->dtype, value->shape, .data = stage->destinations[index]};
    }
    return plan->outputs && bind_graph(plan, stage->graph, stage->outputs) &&
           interpreter_repeat_stage(plan->interpreter, plan);
}

static bool record(struct plan *plan, const struct stage *stage) {
    if (plan->recorder && !plan->is_rehearsal)
        recorder_add_stage(plan->recorder, plan, stage);
    return true;
}

static bool take_turn(struct plan *plan, bool brief) {
    plan->rounds = (struct rounds){0};
    struct stage stage;
    const enum progress progress = interpreter_continue(plan->interpreter, brief, &stage);
    plan->carried_size = interpreter_carried_size(plan->interpreter);
    plan->is_rehearsal = progress == PROGRESS_REHEARSAL || progress == PROGRESS_LAST_REHEARSAL;
    switch (progress) {
    case PROGRESS_FAILED:
        return false;
    case PROGRESS_PAUSED:
        plan->state = PLAN_PAUSED;
        return true;
    case PROGRESS_STAGE:
    case PROGRESS_REHEARSAL:
        return plan_stage(plan, &stage) && record(plan, &stage);
    case PROGRESS_LAST_STAGE:
    case PROGRESS_LAST_REHEARSAL:
        return plan_results(plan, plan->arguments, stage.outputs, stage.output_count) &&
               record(plan, &stage);
    }
    __builtin_unreachable();
}

bool plan_continue(struct plan *plan) {
    release_program(plan);
    if (plan->replay)
        return replay_continue(plan->replay, plan);
    if (plan->recorder && plan->state == PLAN_STAGE)
        recorder_follow_stage(plan->recorder);
    return take_turn(plan, false);
}

/* `key` is left empty if the request is not to be recorded. */
static bool open_replay(struct plan *plan, struct span *key, const struct op *op,
                        const struct request *request, const struct job_services *services,
                        const struct context *context) {
    *key = services->planner->recordings ? request_key(op, request, context) : (struct span){0};
    plan->replay = key->size ? replay_open(plan, *key, request, services, context) : NULL;
    return plan->replay != NULL;
}

bool plan_replay(struct plan *plan, const struct op *op, const struct request *request,
                 const struct job_services *services, const struct context *context) {
    struct span key;
    *plan = (struct plan){.planner = services->planner};
    return open_replay(plan, &key, op, request, services, context);
}

static bool plan_program(struct plan *plan, const struct op *op, const struct request *request,
                         const struct job_services *services, const struct context *context) {
    struct span key;
    if (open_replay(plan, &key, op, request, services, context))
        return plan_continue(plan);
    plan->arguments = ARENA_NEW(context->arena, struct arguments, 1, context->error);
    if (!plan->arguments)
        return false;
    plan->arguments->request = request;
    plan->arguments->catalog = services->catalog;
    if (key.size && !(plan->recorder = recorder_open(plan->planner->recordings, key, op,
                                                     plan->arguments, context)))
        return false;
    plan->interpreter = interpreter_open(plan->arguments, op, services->carrier, context);
    plan->options = job_options_of(&plan->arguments->options);
    return plan->interpreter && take_turn(plan, context->parallel == NULL);
}

static bool is_for_function_only(const struct signature *signature, const struct field *field) {
    const struct signature_parameter *parameter = signature_find(signature, field->name);
    return parameter && (!parameter->is_op_option || parameter->needs_function);
}

/* An op keeps its direct path unless the request needs the function that extends it: by giving a
 * parameter that the op lacks, or only the operands that the function requires, as in where(a). */
static bool needs_function(const struct op *op, const struct signature *signature,
                           const struct request *request) {
    const struct field *positional = NULL;
    int operand_count = 0;
    for (const struct field *field = request->first; field; field = field->next) {
        if (op_names_operand(op, field->name))
            operand_count++;
        else if (field->positional)
            positional = field;
        else if (is_for_function_only(signature, field))
            return true;
    }
    /* A body's lone array is the first missing operand, whatever it is called. */
    if (positional && operand_count == op_operand_count(op))
        return is_for_function_only(signature, positional);
    operand_count += positional != NULL;
    return !op->variadic && operand_count < op_operand_count(op) &&
           operand_count == signature->required_operand_count;
}

bool plan_request(struct plan *plan, const struct op *op, const struct request *request,
                  const struct job_services *services, const struct context *context) {
    *plan = (struct plan){.planner = services->planner};
    const struct signature *signature = op_signature(op);
    if (signature && (op->family == FAMILY_LIBRARY || needs_function(op, signature, request)))
        return plan_program(plan, &signature->op, request, services, context);
    if (op->family == FAMILY_EXPRESSION)
        return plan_program(plan, op, request, services, context);
    struct graph graph = {.context = context};
    struct arguments arguments = {
        .request = request, .graph = &graph, .catalog = services->catalog};
    return plan_op(plan, op, &arguments);
}

void plan_release(struct plan *plan) {
    release_program(plan);
    if (plan->interpreter)
        interpreter_close(plan->interpreter);
    if (plan->recorder)
        recorder_close(plan->recorder);
    if (plan->replay)
        replay_close(plan->replay);
    plan->interpreter = NULL;
    plan->recorder = NULL;
    plan->replay = NULL;
}
