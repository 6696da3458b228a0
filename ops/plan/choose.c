/* A fused program is faster, but its kernels must be compiled first. Fusion changes no bits, so a
 * job can run a less fused program meanwhile. A form has up to three programs, which differ in the
 * least number of elements that they fuse:
 *
 *     FUSION_ALL             from the form's second job on, since compiling for small arrays pays
 *                            only if they come again
 *     FUSION_MIN_ELEMENTS    for its first job, and always if the backend has no compiler
 *     FUSION_OFF             while the kernels of those two are not loaded
 *
 * A job runs whichever would end soonest, and has the kernels of the better ones compiled. */
#include "ops/plan/choose.h"

#include <math.h>

#include "ops/jit/attach.h"
#include "ops/plan/fusion/fuse.h"
#include "ops/plan/schedule.h"

struct chooser {
    const struct planner *planner;
    struct plan *plan;
    struct graph *graph;
    const struct form *form;
    const struct named_value *outputs;
};

struct candidate {
    const struct program *program;
    bool is_cached; /* else it is in the graph's arena */
};

static void release(struct candidate candidate) {
    if (candidate.is_cached)
        program_cache_release(candidate.program);
    else if (candidate.program)
        kernels_release(candidate.program->kernels);
}

void release_program(struct plan *plan) {
    release((struct candidate){plan->program, plan->program_is_cached});
    plan->program = NULL;
    plan->program_is_cached = false;
}

static bool make(const struct chooser *chooser, int64_t least_fused, struct candidate *made) {
    const struct planner *planner = chooser->planner;
    const struct context *context = chooser->graph->context;
    struct form form = *chooser->form;
    form.least_fused = least_fused;
    const struct program *scheduled = schedule(chooser->graph, &form, chooser->outputs,
                                               chooser->plan->output_count, planner->backend);
    struct program *program =
        scheduled ? ARENA_NEW(context->arena, struct program, 1, context->error) : NULL;
    if (!program)
        return false;
    *program = *scheduled;
    program->least_fused = least_fused;
    const struct program *cached = NULL;
    if ((planner->kernels && !attach_kernels(program, planner->kernels, context)) ||
        (planner->cache &&
         !program_cache_add(planner->cache, form.bytes, program, &cached, context->error))) {
        kernels_release(program->kernels);
        return false;
    }
    *made = (struct candidate){cached ? cached : program, cached != NULL};
    return true;
}

static bool find(const struct chooser *chooser, int64_t least_fused, struct candidate *found,
                 bool *form_is_known) {
    struct program_cache *cache = chooser->planner->cache;
    *form_is_known = false;
    found->program =
        cache ? program_cache_find(cache, chooser->form->bytes, least_fused, form_is_known) : NULL;
    found->is_cached = found->program != NULL;
    return found->is_cached;
}

static bool fits(const struct plan *plan, const struct program *program) {
    size_t size = size_add(program->device_size, plan->carried_size);
    for (int index = 0; index < program->slot_count; index++)
        if (program->slots[index].kind == SLOT_STORED)
            size = size_add(size, program->slots[index].size);
    return plan->planner->fits(plan->planner, size, program->seconds);
}

/* How long the job would wait before it could start this program. A fused one can fail to fit too,
 * since a kernel needs all its inputs at once. */
static double delay_of(const struct plan *plan, const struct program *program) {
    if (!fits(plan, program))
        return INFINITY;
    return plan->is_rehearsal ? 0 : kernels_wait_seconds(program->kernels);
}

/* Whether the job would end sooner with the first program than with the second. */
static bool ends_sooner(const struct plan *plan, const struct program *first,
                        const struct program *second) {
    const double slowdown = first->seconds - second->seconds;
    return delay_of(plan, first) + slowdown < delay_of(plan, second);
}

static void adopt(struct plan *plan, struct candidate candidate) {
    release_program(plan);
    plan->program = candidate.program;
    plan->program_is_cached = candidate.is_cached;
}

static void compile_in_background(const struct plan *plan) {
    kernels_request(plan->program->kernels, plan->program->seconds);
}

/* Gives the plan a less fused program, if that would end sooner. It may have kernels of its own to
 * wait for, such as a rare function's. */
static bool fall_back(const struct chooser *chooser, int64_t least_fused) {
    struct plan *plan = chooser->plan;
    if (least_fused <= plan->program->least_fused || delay_of(plan, plan->program) == 0)
        return true;
    struct candidate other;
    bool form_is_known;
    if (!find(chooser, least_fused, &other, &form_is_known) && !make(chooser, least_fused, &other))
        return false;
    if (ends_sooner(plan, other.program, plan->program)) {
        compile_in_background(plan);
        adopt(plan, other);
    } else {
        release(other);
    }
    return true;
}

/* If the job must wait after all, its lane compiles the kernels, at full priority. */
static bool avoid_waiting(const struct chooser *chooser) {
    const struct plan *plan = chooser->plan;
    const int64_t best = plan->program->least_fused;
    if (!fall_back(chooser, FUSION_MIN_ELEMENTS) ||
        (!chooser->planner->waits_for_fusion && !fall_back(chooser, FUSION_OFF)))
        return false;
    if (plan->is_rehearsal)
        compile_in_background(plan);
    else if (plan->program->least_fused != best)
        kernel_cache_count_fallback(chooser->planner->kernels);
    return true;
}

bool choose_program(struct plan *plan, struct graph *graph, const struct form *form,
                    const struct named_value *outputs) {
    const struct planner *planner = plan->planner;
    const struct chooser chooser = {planner, plan, graph, form, outputs};
    const int64_t final = planner->kernels && graph->fuses ? FUSION_ALL : FUSION_MIN_ELEMENTS;
    const bool is_timed = plan->options.repeat > 0; /* then it waits for the final program */
    struct candidate best;
    bool form_is_known;
    if (!find(&chooser, final, &best, &form_is_known) &&
        !make(&chooser, form_is_known || is_timed ? final : FUSION_MIN_ELEMENTS, &best))
        return false;
    adopt(plan, best);
    if (plan->program->kernels.count > 0 && !is_timed && !avoid_waiting(&chooser))
        return false;
    plan->is_provisional = plan->program->least_fused != final;
    return true;
}
