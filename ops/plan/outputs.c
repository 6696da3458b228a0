#include "ops/plan/outputs.h"

#include <string.h>

#include "ops/graph/promote.h"

static struct output *find_output(const struct plan *plan, struct span name, struct error *error) {
    struct word_list names = {0};
    for (struct output *output = plan->outputs; output < plan->outputs + plan->output_count;
         output++) {
        if (span_is(name, output->name))
            return output;
        word_list_add(&names, output->name);
    }
    error_set(error, ERROR_BAD_OPTION,
              "with several outputs it lists those to keep, and '%.*s' is none of %s",
              SPAN_EXCERPT(name), names.text);
    return NULL;
}

/* `entry` is OUTPUT or OUTPUT:NAME, and may be changed. */
static bool store_output(struct plan *plan, char *entry, struct error *error) {
    const char *own_name = strsep(&entry, ":");
    struct output *output = find_output(plan, span_of(own_name), error);
    if (!output)
        return false;
    if (output->stored)
        return fail(error, ERROR_BAD_OPTION, "'%s' is listed twice", output->name);
    output->stored = entry ? entry : own_name;
    return array_name_check(output->stored, error);
}

/* A reply knows a stored output by the name that it is stored under. */
static bool rename_stored(struct plan *plan, struct error *error) {
    for (int index = 0; index < plan->output_count; index++) {
        struct output *output = &plan->outputs[index];
        if (output->stored)
            output->name = output->stored;
        for (int earlier = 0; earlier < index; earlier++)
            if (strcmp(plan->outputs[earlier].name, output->name) == 0)
                return fail(error, ERROR_BAD_OPTION, "two outputs would be named '%s'",
                            output->name);
    }
    return true;
}

bool choose_stored(struct plan *plan, const char *store, const struct context *context) {
    if (plan->output_count == 1) {
        plan->outputs->stored = store;
        return array_name_check(store, context->error);
    }
    char *entries = arena_string(context->arena, span_of(store), context->error);
    if (!entries)
        return false;
    while (entries) {
        char *entry = strsep(&entries, ",");
        if (!store_output(plan, entry + strspn(entry, " "), context->error))
            return false;
    }
    return rename_stored(plan, context->error);
}

/* The store takes over an output's memory, so that must be all its own. */
static bool can_be_stored(const struct plan *plan, const struct named_value *results, int index) {
    const struct value *value = results[index].value;
    for (int other = 0; other < index; other++)
        if (plan->outputs[other].stored && results[other].value->storage == value->storage)
            return false;
    return !value->storage->stored && !value->storage->carried &&
           value_bytes(value) == value->storage->size;
}

bool settle_outputs(struct plan *plan, struct arguments *arguments, struct named_value *results,
                    int count) {
    struct graph *graph = arguments->graph;
    plan->output_count = count;
    const struct context *context = graph->context;
    plan->outputs = ARENA_NEW(context->arena, struct output, plan->output_count, context->error);
    if (!plan->outputs)
        return false;
    for (int index = 0; index < plan->output_count; index++)
        plan->outputs[index].name = results[index].name;
    const char *store = arguments->options.of[OPTION_STORE].text;
    if (store && !choose_stored(plan, store, context))
        return fail_within(context->error, "store: ");

    for (int index = 0; index < plan->output_count; index++) {
        struct output *output = &plan->outputs[index];
        const struct value **value = &results[index].value;
        *value = graph_dense(graph, graph_typed(graph, results[index]));
        /* Copying an empty view takes no kernel, and lets go of what it was cut from. */
        if (*value &&
            (value_is_empty(*value) || (output->stored && !can_be_stored(plan, results, index))))
            *value = graph_copy(graph, *value);
        if (!*value)
            return false;
        output->array.dtype = (*value)->dtype;
        output->array.shape = (*value)->shape;
    }
    return true;
}
