#include "ops/language/loops/repeat.h"

#include <stdatomic.h>

#include "ops/language/arrays/ndarray.h"
#include "ops/language/runtime/frames.h"
#include "ops/language/runtime/liveness.h"
#include "ops/language/runtime/range.h"

/* Other jobs get their turn on a stream between stages, so a stage repeats for about this long. */
#define MOST_SECONDS 0.05

static atomic_ullong skipped_iterations;

unsigned long long loop_skipped_count(void) {
    return skipped_iterations;
}

/* Clears the variable of the loop that the frame is about to jump back in. False if it may be read.
 */
static bool clear_loop_variable(struct frame *frame) {
    const struct instruction *instructions = frame->code->instructions;
    const int start = frame->next->argument;
    const struct instruction *store = &instructions[start + 1];
    const bool is_own = store->opcode == DO_STORE_LOCAL
                            ? store->detail == 0
                            : store->opcode == DO_STORE_GLOBAL && frame == frame->globals;
    if (!is_own || variable_may_be_read(frame, store->argument, start) ||
        variable_may_be_read(frame, store->argument, start + 2))
        return false;
    frame->variables[store->argument].kind = OBJECT_UNBOUND;
    return true;
}

/* The iterator of the loop that the stage has ended in, if that loop could repeat; else NULL. */
static struct sequence *find_loop(struct machine *machine) {
    struct sequence *iterator = frame_loop_iterator(machine->frame);
    return iterator && iterator->items[0].kind == OBJECT_RANGE &&
                   machine->heap.cells_size <= SNAPSHOT_LARGEST_HEAP &&
                   clear_loop_variable(machine->frame)
               ? iterator
               : NULL;
}

/* Only the last fault is reported. Later rounds run on bad data, and must not be able to replace
 * the first round's fault by another. */
static bool has_one_kind_of_fault(const struct fault_cause *causes) {
    for (const struct fault_cause *cause = causes; cause; cause = cause->next)
        if (cause->kind != causes->kind)
            return false;
    return true;
}

static struct contents *numbered_contents(const struct heap_snapshot *snapshot, int number) {
    struct cell *cell = snapshot->cells[number - 1];
    return cell->kind == CELL_CONTENTS ? (struct contents *)cell : NULL;
}

/* Whether each array on the device is either computed by the stage, or plays the part that it did
 * before. Two that have only changed places, as by a, b = b, a, would not do so in later rounds. */
static bool arrays_are_new_or_unmoved(const struct heap_snapshot *snapshot) {
    for (int number = 1; number <= snapshot->cell_count; number++) {
        const struct contents *contents = numbered_contents(snapshot, number);
        if (contents && !contents_are_pending(contents) && contents_will_be_carried(contents) &&
            contents->last_number != number)
            return false;
    }
    return true;
}

static int64_t count_rounds(const struct loop_watch *watch, const struct machine *machine,
                            const struct plan *plan) {
    const int64_t position = (int64_t)machine->watched->items[1].integer;
    const int64_t left = range_of(machine->watched->items[0]).count - position;
    if (position == watch->position)
        return 1;
    const int64_t count =
        1 + MIN(left / (position - watch->position),
                (PROGRAM_MAX_STEPS - machine->steps) / (machine->steps - watch->steps));
    const double seconds = plan->program->seconds;
    return plan->is_rehearsal || (double)count * seconds <= MOST_SECONDS
               ? count
               : (int64_t)(MOST_SECONDS / seconds);
}

/* The slot in which a round leaves what the next must find in slot `input`. That is `input` itself
 * for an array that does not change, or that is updated in place. */
static int find_source(const struct heap_snapshot *snapshot, const struct plan *plan, int input) {
    const struct slot_binding *slots = plan->bindings.slots;
    if (!slots[input].carried)
        return input;
    const struct contents *old = CONTAINER_OF(slots[input].carried, struct contents, carried);
    const struct contents *next = numbered_contents(snapshot, old->last_number);
    for (int slot = 0; slot < plan->program->slot_count; slot++)
        if (slots[slot].kept_in == &next->carried)
            return slot;
    return input;
}

/* Moves each input's source to it, by one swap at most. */
static bool make_swaps(const struct heap_snapshot *snapshot, struct machine *machine,
                       struct plan *plan) {
    const int slot_count = plan->program->slot_count;
    struct swap *swaps = ARENA_NEW(&machine->stage_arena, struct swap, slot_count, machine->error);
    if (!swaps)
        return false;
    int count = 0;
    for (int input = 0; input < slot_count; input++) {
        int source = find_source(snapshot, plan, input);
        for (const struct swap *swap = swaps; swap < swaps + count; swap++)
            if (source == swap->slot) /* an earlier swap has moved it */
                source = swap->other_slot;
        if (source != input)
            swaps[count++] = (struct swap){input, source};
    }
    plan->rounds.swaps = swaps;
    plan->rounds.swap_count = count;
    return true;
}

static bool add_rounds(const struct loop_watch *watch, struct machine *machine, struct plan *plan) {
    const int64_t count = count_rounds(watch, machine, plan);
    if (count < 2)
        return true;
    wide_integer *position = &machine->watched->items[1].integer;
    const int64_t skipped = (count - 1) * ((int64_t)*position - watch->position);
    *position += skipped;
    skipped_iterations += plan->is_rehearsal ? 0 : (unsigned long long)skipped;
    machine->steps += (count - 1) * (machine->steps - watch->steps);
    plan->rounds.count = count;
    return make_swaps(&watch->snapshot, machine, plan);
}

bool loop_repeat_stage(struct loop_watch *watch, struct machine *machine, struct plan *plan) {
    const struct sequence *last_watched = machine->watched;
    /* The option `repeat` times a stage by running it on the same operands each time. */
    machine->watched = plan->options.repeat ? NULL : find_loop(machine);
    if (!machine->watched)
        return true;
    struct heap_snapshot *snapshot = &watch->snapshot;
    if (!snapshot_take(snapshot, machine))
        return false;
    const bool repeats = machine->watched == last_watched && snapshot->equals_last &&
                         !machine->graph.drew_seed && arrays_are_new_or_unmoved(snapshot) &&
                         has_one_kind_of_fault(plan->causes);
    if (repeats && !add_rounds(watch, machine, plan))
        return false;
    watch->position = (int64_t)machine->watched->items[1].integer;
    watch->steps = machine->steps;
    for (int number = 1; number <= snapshot->cell_count; number++) {
        struct contents *contents = numbered_contents(snapshot, number);
        if (contents)
            contents->last_number = number;
    }
    return true;
}
