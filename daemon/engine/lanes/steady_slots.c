#include "daemon/engine/lanes/steady_slots.h"

#include "daemon/engine/lanes/small_plan.h"

/* A copy costs less than a launch, but is wasted if the program never comes again. */
enum {
    LEAST_LAUNCHES_PER_COPY = 4
};

void steady_slots_init(struct steady_slots *steady, const struct runner *runner,
                       const struct execution *execution) {
    *steady = (struct steady_slots){.runner = runner, .execution = execution};
    if (execution_suits_capture(runner, execution))
        steady->next = runner->workspace;
}

static size_t free_size(const struct steady_slots *steady) {
    return steady->next ? STEADY_WORKSPACE_SIZE - (size_t)(steady->next - steady->runner->workspace)
                        : 0;
}

char *steady_slots_take(struct steady_slots *steady, size_t size) {
    return staged_size(size) <= free_size(steady) ? take_piece(&steady->next, size) : NULL;
}

bool steady_slots_hold(const struct steady_slots *steady, const char *memory) {
    return steady->next &&
           (uintptr_t)memory - (uintptr_t)steady->runner->workspace < STEADY_WORKSPACE_SIZE;
}

/* A stored array stays where it is from one job to the next. */
static bool needs_stand_in(const struct steady_slots *steady, int slot) {
    const char *memory = steady->execution->memory[slot];
    return memory && steady->execution->program->slots[slot].kind != SLOT_STORED &&
           !steady_slots_hold(steady, memory);
}

static bool starts_with_data(const struct slot *slot) {
    return slot->kind == SLOT_SENT || slot->kind == SLOT_CARRIED;
}

/* All the slots that need one get one, or none does: a single slot that moves defeats a capture,
 * and a swap must not exchange a stand-in with an original. */
static bool stand_ins_pay(const struct steady_slots *steady) {
    const struct program *program = steady->execution->program;
    int count = 0, copies = 0;
    size_t size = 0;
    for (int index = 0; index < program->slot_count; index++) {
        if (!needs_stand_in(steady, index))
            continue;
        count++;
        copies += starts_with_data(&program->slots[index]) ? 2 : 1;
        size = size_add(size, staged_size(program->slots[index].size));
    }
    const double launches = (double)MAX(steady->execution->rounds.count, 1) * program->launch_count;
    return count <= MOST_STAND_INS && size <= free_size(steady) &&
           launches >= LEAST_LAUNCHES_PER_COPY * copies;
}

bool stand_ins_enter(struct steady_slots *steady, struct error *error) {
    if (!steady->next || !stand_ins_pay(steady))
        return true;
    const struct runner *runner = steady->runner;
    const struct program *program = steady->execution->program;
    char **memory = steady->execution->memory;
    for (int index = 0; index < program->slot_count; index++) {
        if (!needs_stand_in(steady, index))
            continue;
        const struct slot *slot = &program->slots[index];
        char *original = memory[index];
        steady->stand_ins[steady->stand_in_count++] = (struct stand_in){index, original};
        memory[index] = take_piece(&steady->next, slot->size);
        if (starts_with_data(slot) &&
            !runner->calls->copy(runner->stream, memory[index], original, slot->size, error))
            return false;
    }
    return true;
}

bool stand_ins_leave(struct steady_slots *steady, bool ok, struct error *error) {
    const struct runner *runner = steady->runner;
    char **memory = steady->execution->memory;
    for (int index = 0; index < steady->stand_in_count; index++) {
        const struct stand_in stand_in = steady->stand_ins[index];
        ok =
            ok && runner->calls->copy(runner->stream, stand_in.original, memory[stand_in.slot],
                                      steady->execution->program->slots[stand_in.slot].size, error);
        memory[stand_in.slot] = stand_in.original;
    }
    return ok;
}
