#include "ops/replay/replay.h"

#include "ops/plan/outputs.h"
#include "ops/replay/recording_cache.h"

struct carried_array {
    struct carried carried;
    size_t size;
    int last_stage; /* that uses it */
};

struct replay {
    struct recording *recording;
    struct carrier *carrier;
    const struct context *context;

    const void **inputs;
    struct output *outputs;
    const struct program **programs; /* of each stage; NULL once the plan has taken it over */
    struct carried_array *arrays;
    struct bindings bindings; /* with room for any of the stages */

    const struct recorded_stage *stage; /* the next */
    int stage_index, note_count;
};

#define NEW(context, type, count)                                                                  \
    ARENA_NEW((context)->arena, type, (size_t)(count), (context)->error)

/* Choosing a recording. */

static bool guards_hold(const struct recording *recording, struct guard_check *check,
                        const void **inputs) {
    for (int index = 0; index < recording->guard_count; index++) {
        const struct guard *guard = &recording->guards[index];
        if (!guard_holds(guard, check, &inputs[guard->input]))
            return false;
    }
    return true;
}

/* The reply outlasts the replay, so the names are copied. */
static struct output *copy_outputs(const struct recording *recording,
                                   const struct context *context) {
    struct output *outputs = NEW(context, struct output, recording->output_count);
    for (int index = 0; outputs && index < recording->output_count; index++) {
        const struct output *recorded = &recording->outputs[index];
        outputs[index].array = recorded->array;
        outputs[index].name = arena_string(context->arena, span_of(recorded->name), context->error);
        if (!outputs[index].name)
            return NULL;
    }
    return outputs;
}

/* The request must store the outputs that the recorded one did, under whatever names. */
static bool name_stored(const struct recording *recording, const struct request *request,
                        struct output *outputs, const struct context *context) {
    if (recording->store_field == NO_FIELD)
        return true;
    const char *store;
    struct plan plan = {.outputs = outputs, .output_count = recording->output_count};
    if (!field_as_option(request_find(request, "store"), &store, context) || !store ||
        !choose_stored(&plan, store, context))
        return false;
    for (int index = 0; index < recording->output_count; index++)
        if (!outputs[index].stored != !recording->outputs[index].stored)
            return false;
    return true;
}

static struct recording *choose(struct replay *replay, struct recording *const *candidates,
                                int count, struct guard_check *check) {
    const struct context *context = check->context;
    int most_inputs = 0;
    for (int index = 0; index < count; index++)
        most_inputs = MAX(most_inputs, candidates[index]->guard_count);
    if (!(replay->inputs = NEW(context, const void *, most_inputs)))
        return NULL;
    for (int index = 0; index < count; index++) {
        struct recording *recording = candidates[index];
        if (guards_hold(recording, check, replay->inputs) &&
            (replay->outputs = copy_outputs(recording, context)) &&
            name_stored(recording, check->request, replay->outputs, context))
            return recording;
    }
    return NULL;
}

/* Preparing. */

/* All are taken now, since there is no going back to tracing once a stage has run. */
static bool recall_programs(struct replay *replay, struct program_cache *cache) {
    const struct program **program = replay->programs;
    for (const struct recorded_stage *stage = replay->recording->stages; stage;
         stage = stage->next) {
        if (!(*program++ = program_cache_recall(cache, stage->program))) {
            recording_cache_remove(replay->recording);
            return false;
        }
    }
    return true;
}

static void find_last_uses(struct replay *replay) {
    int index = 0;
    for (const struct recorded_stage *stage = replay->recording->stages; stage;
         stage = stage->next, index++) {
        const struct program *program = replay->programs[index];
        for (int slot = 0; slot < program->slot_count; slot++) {
            const struct recorded_slot *recorded = &stage->slots[slot];
            if (recorded->carried >= 0)
                replay->arrays[recorded->carried].last_stage = index;
            if (recorded->kept_in >= 0)
                replay->arrays[recorded->kept_in] =
                    (struct carried_array){.size = program->slots[slot].size, .last_stage = index};
        }
    }
}

static bool make_room_for_bindings(struct replay *replay, const struct context *context) {
    int slots = 0, places = 0;
    for (int index = 0; index < replay->recording->stage_count; index++) {
        slots = MAX(slots, replay->programs[index]->slot_count);
        places = MAX(places, replay->programs[index]->place_count);
    }
    return (replay->bindings.slots = NEW(context, struct slot_binding, slots)) &&
           (replay->bindings.memory = NEW(context, char *, slots)) &&
           (replay->bindings.addresses = NEW(context, void *, places));
}

static bool prepare(struct replay *replay, struct program_cache *cache,
                    const struct context *context) {
    const struct recording *recording = replay->recording;
    if (!(replay->programs = NEW(context, const struct program *, recording->stage_count)) ||
        !(replay->arrays = NEW(context, struct carried_array, recording->carried_count)) ||
        !recall_programs(replay, cache) || !make_room_for_bindings(replay, context))
        return false;
    find_last_uses(replay);
    replay->stage = recording->stages;
    return true;
}

struct replay *replay_open(struct plan *plan, struct span key, const struct request *request,
                           const struct job_services *services, const struct context *context) {
    struct recording *candidates[MOST_RECORDINGS_OF_KEY];
    const int count = recording_cache_find(services->planner->recordings, key, candidates);
    if (count == 0)
        return NULL;
    struct error ignored;
    struct context attempt = *context;
    attempt.error = &ignored;
    struct guard_check check = {request, services->catalog, .context = &attempt};
    struct replay *replay = NEW(&attempt, struct replay, 1);
    struct recording *chosen = replay ? choose(replay, candidates, count, &check) : NULL;
    for (int index = 0; index < count; index++)
        if (candidates[index] != chosen)
            recording_release(candidates[index]);
    if (!chosen)
        return NULL;
    replay->recording = chosen;
    replay->carrier = services->carrier;
    replay->context = context;
    if (!prepare(replay, services->planner->cache, &attempt)) {
        replay_close(replay);
        return NULL;
    }
    recording_cache_use(chosen);
    plan->options = chosen->options;
    return replay;
}

/* Stages. */

/* Frees the arrays that no stage from `first_stage` on uses. Returns the size of the rest. */
static size_t release_arrays(struct replay *replay, int first_stage) {
    size_t kept_size = 0;
    for (int index = 0; replay->arrays && index < replay->recording->carried_count; index++) {
        struct carried_array *array = &replay->arrays[index];
        if (array->carried.memory && array->last_stage < first_stage) {
            replay->carrier->release(replay->carrier, array->carried.memory, array->size);
            array->carried.memory = NULL;
        }
        array->carried.size =
            array->carried.memory ? size_round_up(array->size, BUFFER_ALIGNMENT) : 0;
        kept_size += array->carried.size;
    }
    return kept_size;
}

static struct slot_binding bind_slot(const struct replay *replay, enum slot_kind kind,
                                     const struct recorded_slot *slot) {
    const void *input = slot->input >= 0 ? replay->inputs[slot->input] : slot->literal;
    return (struct slot_binding){
        .sent = kind == SLOT_SENT ? input : NULL,
        .stored = kind == SLOT_STORED ? (void *)input : NULL,
        .carried = slot->carried >= 0 ? &replay->arrays[slot->carried].carried : NULL,
        .kept_in = slot->kept_in >= 0 ? &replay->arrays[slot->kept_in].carried : NULL};
}

static bool add_notes(struct replay *replay, int count) {
    const struct notes *notes = &replay->recording->notes;
    for (; replay->note_count < count; replay->note_count++) {
        const char *line = notes->lines[replay->note_count];
        if (!(notes->is_printed[replay->note_count] ? context_print(replay->context, line)
                                                    : context_note(replay->context, "%s", line)))
            return false;
    }
    return true;
}

bool replay_continue(struct replay *replay, struct plan *plan) {
    const struct recorded_stage *stage = replay->stage;
    const struct program *program = replay->programs[replay->stage_index];
    plan->carried_size = release_arrays(replay, replay->stage_index);
    replay->programs[replay->stage_index++] = NULL;
    replay->stage = stage->next;

    plan->state = stage->next ? PLAN_STAGE : PLAN_READY;
    plan->program = program;
    plan->program_is_cached = true;
    plan->rounds = stage->rounds;
    plan->causes = stage->causes;
    plan->outputs = replay->outputs;
    plan->output_count = stage->next ? 0 : replay->recording->output_count;
    plan->bindings = replay->bindings;
    plan->bindings.numbers = stage->numbers;
    for (int slot = 0; slot < program->slot_count; slot++) {
        plan->bindings.slots[slot] =
            bind_slot(replay, program->slots[slot].kind, &stage->slots[slot]);
        plan->bindings.memory[slot] = NULL;
    }
    return add_notes(replay, stage->note_count);
}

void replay_close(struct replay *replay) {
    const int stage_count = replay->recording->stage_count;
    release_arrays(replay, stage_count);
    for (int index = 0; replay->programs && index < stage_count; index++)
        if (replay->programs[index])
            program_cache_release(replay->programs[index]);
    recording_release(replay->recording);
}
