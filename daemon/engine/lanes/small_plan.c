#include "daemon/engine/lanes/small_plan.h"

/* Nothing stops a small job once it runs, so it must be brief whatever its values are. */
#define MOST_WORST_SECONDS 3e-3

static bool is_brief(const struct plan *plan) {
    const double passes = (double)(plan->options.repeat + 1);
    return plan->program->seconds * passes <= SMALL_MOST_SECONDS &&
           plan->program->worst_seconds * passes <= MOST_WORST_SECONDS;
}

/* The lane queues no copies, so it cannot send a stored array back or keep an output. */
static bool needs_a_copy(const struct plan *plan) {
    const struct program *program = plan->program;
    for (int i = 0; i < plan->output_count; i++)
        if (plan->outputs[i].stored ||
            program->slots[program->output_places[i].slot].kind == SLOT_STORED)
            return true;
    return false;
}

static bool fits(const struct program *program) {
    size_t staged = 0, workspace = 0;
    for (int i = 0; i < program->slot_count; i++) {
        const struct slot *slot = &program->slots[i];
        switch (slot->kind) {
        case SLOT_SENT:
        case SLOT_OUTPUT:
            staged = size_add(staged, staged_size(slot->size));
            break;
        case SLOT_WORKSPACE:
            workspace = slot->size;
            break;
        case SLOT_STORED:
            break;
        case SLOT_CARRIED:
            return false;
        }
    }
    return staged <= SMALL_MOST_STAGED_BYTES && workspace < SMALL_WORKSPACE_SIZE;
}

static bool waits_for_its_kernel(const struct launch *launch) {
    return work_is_compiled_on_use(&launch->work) &&
           !(launch->kernel && kernel_handle(launch->kernel));
}

static bool may_block(const struct program *program) {
    for (int i = 0; i < program->launch_count; i++)
        if (waits_for_its_kernel(&program->launches[i]) ||
            work_may_block(&program->launches[i].work))
            return true;
    return false;
}

bool plan_is_small(const struct plan *plan) {
    return is_brief(plan) && !needs_a_copy(plan) && fits(plan->program) &&
           !may_block(plan->program);
}
