#include "ops/plan/bind.h"

#include "ops/graph/lists.h"
#include "ops/plan/choose.h"
#include "ops/plan/fusion/gathers.h"
#include "ops/plan/reuse.h"

static bool note_ignored_precision(const struct program *program, const struct backend *backend,
                                   const struct context *context) {
    for (int index = 0; index < program->launch_count; index++) {
        const struct work *work = &program->launches[index].work;
        if (work->kind != WORK_MATMUL || work->matmul.precision == PRECISION_FULL)
            continue;
        const char *reason = backend->calls->why_precision_is_ignored(backend, &work->matmul);
        if (reason &&
            !context_note(context, "precision=%s changed nothing: %s",
                          option_table[OPTION_PRECISION].choices[work->matmul.precision], reason))
            return false;
    }
    return true;
}

static bool bind_data(struct plan *plan, const struct form *form, const struct context *context) {
    const struct program *program = plan->program;
    struct bindings *bindings = &plan->bindings;
    struct arena *arena = context->arena;
    struct error *error = context->error;
    if (!(bindings->slots = ARENA_NEW(arena, struct slot_binding, program->slot_count, error)) ||
        !(bindings->numbers = ARENA_NEW(arena, union element, program->number_count, error)) ||
        !(bindings->memory = ARENA_NEW(arena, char *, program->slot_count, error)) ||
        !(bindings->addresses = ARENA_NEW(arena, void *, program->place_count, error)))
        return false;
    struct slot_binding *slot = bindings->slots;
    for (int index = 0; index < form->storage_count; index++) {
        const struct storage *storage = form->storages[index];
        if (storage_slot_kind(storage) != SLOT_WORKSPACE)
            *slot++ = (struct slot_binding){storage->sent, storage->stored, storage->carried,
                                            storage->kept_in};
    }
    for (int index = 0; index < program->number_count; index++)
        bindings->numbers[index] = form->constants[program->number_sources[index]];
    return true;
}

static const struct fault_cause *collect_fault_causes(struct graph *graph) {
    const struct fault_cause *causes = NULL;
    for (struct node *node = graph->last; node; node = node->previous) {
        if (node->needed && node->cause.kind != CAUSE_NONE) {
            node->cause.next = causes;
            causes = &node->cause;
        }
    }
    return causes;
}

static bool check_lists(const struct form *form, struct error *error) {
    for (int index = 0; index < form->storage_count; index++)
        if (!list_check_rounding(form->storages[index]->list, error))
            return false;
    return true;
}

bool bind_graph(struct plan *plan, struct graph *graph, const struct named_value *outputs) {
    const struct context *context = graph->context;
    graph_mark_needed(graph, outputs, plan->output_count);
    if (!narrow_gathers(graph, outputs, plan->output_count))
        return false;
    reuse_memory(graph, plan->options.repeat == 0);
    plan->causes = collect_fault_causes(graph);
    struct form form;
    return form_of_graph(&form, graph, outputs, plan->output_count) &&
           choose_program(plan, graph, &form, outputs) && bind_data(plan, &form, context) &&
           note_ignored_precision(plan->program, plan->planner->backend, context) &&
           check_lists(&form, context->error);
}
