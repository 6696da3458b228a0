/* The functions that copy into the recording return false or NULL to give up, as they do
 * for a lack of room or of memory. The job goes on all the same, so nothing reads their error. */
#include "ops/replay/recorder.h"

#include "base/span.h"
#include "ops/replay/observer.h"
#include "ops/replay/recording_cache.h"

enum {
    MOST_STAGES = 256
};

/* A text that fault causes point into. */
struct source_copy {
    struct source_copy *next;
    const struct source *original;
    struct source copy;
};

struct recorder {
    struct observer observer;
    struct recording_cache *cache;
    struct span key;
    const struct op *op;
    const struct arguments *arguments;
    const struct context *context;

    struct recording *recording; /* NULL until the first stage, and once it has given up */
    struct recorded_stage *last_stage;
    struct source_copy *sources;
    struct error error;
};

struct recorder *recorder_open(struct recording_cache *cache, struct span key, const struct op *op,
                               struct arguments *arguments, const struct context *context) {
    struct recorder *recorder = ARENA_NEW(context->arena, struct recorder, 1, context->error);
    if (!recorder)
        return NULL;
    observer_init(&recorder->observer, arguments->request, arguments->catalog, context->arena);
    recorder->cache = cache;
    recorder->key = key;
    recorder->op = op;
    recorder->arguments = arguments;
    recorder->context = context;
    arguments->catalog = &recorder->observer.catalog;
    return recorder;
}

void recorder_close(struct recorder *recorder) {
    if (recorder->recording)
        recording_release(recorder->recording);
    recorder->recording = NULL;
    recorder->observer.has_lost_track = true;
}

/* Copies. */

#define NEW(recorder, type, count)                                                                 \
    ARENA_NEW(&(recorder)->recording->arena, type, (size_t)(count), &(recorder)->error)

static void *copy_bytes(struct recorder *recorder, const void *data, size_t size) {
    void *copy = arena_bytes(&recorder->recording->arena, size, &recorder->error);
    return copy && size ? memcpy(copy, data, size) : copy;
}

#define COPY(recorder, items, count) copy_bytes(recorder, items, (size_t)(count) * sizeof *(items))

/* These two replace a text by its copy. One that is NULL stays so. */
static bool keep_span(struct recorder *recorder, struct span *text) {
    return !text->data ||
           (text->data = arena_string(&recorder->recording->arena, *text, &recorder->error));
}

static bool keep_string(struct recorder *recorder, const char **text) {
    return !*text ||
           (*text = arena_string(&recorder->recording->arena, span_of(*text), &recorder->error));
}

static const struct source *copy_source(struct recorder *recorder, const struct source *original) {
    struct source_copy *source = recorder->sources;
    while (source && source->original != original)
        source = source->next;
    if (source)
        return &source->copy;
    if (!(source = NEW(recorder, struct source_copy, 1)))
        return NULL;
    *source = (struct source_copy){recorder->sources, original, *original};
    recorder->sources = source;
    return keep_string(recorder, &source->copy.text) &&
                   keep_string(recorder, &source->copy.function)
               ? &source->copy
               : NULL;
}

static bool copy_causes(struct recorder *recorder, const struct fault_cause *causes,
                        const struct fault_cause **link) {
    for (const struct fault_cause *cause = causes; cause; cause = cause->next) {
        struct fault_cause *copy = COPY(recorder, cause, 1);
        if (!copy || !keep_string(recorder, &copy->subject) ||
            (cause->source && !(copy->source = copy_source(recorder, cause->source))))
            return false;
        if (cause->source)
            copy->at = copy->source->text + (cause->at - cause->source->text);
        *link = copy;
        link = &copy->next;
    }
    return true;
}

static bool copy_notes(struct recorder *recorder) {
    const struct notes *notes = recorder->context->notes;
    for (struct notes *kept = &recorder->recording->notes; kept->count < notes->count;
         kept->count++) {
        kept->is_printed[kept->count] = notes->is_printed[kept->count];
        kept->lines[kept->count] = notes->lines[kept->count];
        if (!keep_string(recorder, &kept->lines[kept->count]))
            return false;
    }
    return true;
}

/* Stages. */

/* Data is copied only if it is known to be the program's own. Data of any other source must be an
 * input that a guard finds again. */
static bool record_slot(struct recorder *recorder, const struct plan *plan,
                        const struct stage *traced, int index, struct recorded_slot *slot) {
    const struct slot_binding *binding = &plan->bindings.slots[index];
    const size_t size = plan->program->slots[index].size;
    *slot = (struct recorded_slot){-1, NULL, binding->carried ? binding->carried->number : -1, -1};
    if (binding->kept_in)
        slot->kept_in = binding->kept_in->number = recorder->recording->carried_count++;
    if (binding->sent && (size == 0 || stage_has_literal(traced, binding->sent)))
        return (slot->literal = copy_bytes(recorder, binding->sent, size)) != NULL;
    const void *input = binding->sent ? binding->sent : binding->stored;
    return !input || (slot->input = observer_find_input(&recorder->observer, input)) >= 0;
}

static bool record_stage(struct recorder *recorder, const struct plan *plan,
                         const struct stage *traced) {
    struct recording *recording = recorder->recording;
    const struct program *program = plan->program;
    struct recorded_stage *stage = NEW(recorder, struct recorded_stage, 1);
    if (!stage || ++recording->stage_count > MOST_STAGES)
        return false;
    *(recorder->last_stage ? &recorder->last_stage->next : &recording->stages) = stage;
    recorder->last_stage = stage;
    stage->program = program_cache_id(program);
    stage->note_count = recorder->context->notes->count;
    stage->rounds = plan->rounds;
    if (!(stage->rounds.swaps = COPY(recorder, plan->rounds.swaps, plan->rounds.swap_count)) ||
        !(stage->numbers = COPY(recorder, plan->bindings.numbers, program->number_count)) ||
        !(stage->slots = NEW(recorder, struct recorded_slot, program->slot_count)))
        return false;
    for (int index = 0; index < program->slot_count; index++)
        if (!record_slot(recorder, plan, traced, index, &stage->slots[index]))
            return false;
    return copy_causes(recorder, plan->causes, &stage->causes) && copy_notes(recorder);
}

/* The last stage. */

static bool record_outputs(struct recorder *recorder, const struct plan *plan,
                           const struct stage *stage) {
    struct recording *recording = recorder->recording;
    recording->output_count = plan->output_count;
    if (!(recording->outputs = NEW(recorder, struct output, plan->output_count)))
        return false;
    for (int index = 0; index < plan->output_count; index++) {
        struct output *output = &recording->outputs[index];
        *output = (struct output){stage->outputs[index].name, plan->outputs[index].array,
                                  .stored = plan->outputs[index].stored ? "" : NULL};
        if (!keep_string(recorder, &output->name))
            return false;
    }
    return true;
}

/* Lookups go last. What they ask for may depend on any field, whenever that was read. */
static bool record_guards(struct recorder *recorder, bool lookups) {
    struct recording *recording = recorder->recording;
    for (const struct observation *at = recorder->observer.first; at; at = at->next) {
        if (guard_is_lookup(&at->guard) != lookups)
            continue;
        struct guard *guard = &recording->guards[recording->guard_count++];
        *guard = at->guard;
        if (!keep_span(recorder, &guard->text))
            return false;
    }
    return true;
}

/* Only eval's fields may name other stored arrays in a replay. eval takes every word for an array's
 * name, but a function's parameter may take some, such as None, for something else. */
static void finish(struct recorder *recorder, const struct plan *plan, const struct stage *stage) {
    struct recording *recording = recorder->recording;
    const struct arguments *arguments = recorder->arguments;
    const struct field *store = arguments->options.given.has[OPTION_STORE]
                                    ? request_find(arguments->request, "store")
                                    : NULL;
    const bool is_eval = !recorder->op->saved && !recorder->op->signature;
    recording->key = recorder->key;
    recording->options = plan->options;
    recording->store_field = field_position(arguments->request, store);
    observer_add_texts(&recorder->observer, arguments, store, is_eval);
    if (!recorder->observer.has_lost_track && keep_span(recorder, &recording->key) &&
        record_outputs(recorder, plan, stage) &&
        (recording->guards = NEW(recorder, struct guard, recorder->observer.count)) &&
        record_guards(recorder, false) && record_guards(recorder, true))
        recording_cache_add(recording);
}

/* A program that is provisional will give way to a better one, and that is recorded instead. */
static bool can_be_replayed(const struct plan *plan, const struct graph *graph) {
    return plan->program_is_cached && !plan->is_provisional && !graph->drew_seed &&
           !graph->read_values;
}

void recorder_add_stage(struct recorder *recorder, const struct plan *plan,
                        const struct stage *stage) {
    if (recorder->observer.has_lost_track || !can_be_replayed(plan, stage->graph)) {
        recorder_close(recorder);
        return;
    }
    if (!recorder->recording)
        recorder->recording = recording_new(recorder->cache, &recorder->error);
    observer_add_readings(&recorder->observer, recorder->arguments);
    const bool is_recorded = recorder->recording && record_stage(recorder, plan, stage);
    if (is_recorded && plan->state == PLAN_READY)
        finish(recorder, plan, stage);
    if (!is_recorded || plan->state == PLAN_READY)
        recorder_close(recorder);
}

/* A note that running a stage has made is about that job's data. */
void recorder_follow_stage(struct recorder *recorder) {
    if (recorder->recording && recorder->context->notes->count != recorder->last_stage->note_count)
        recorder_close(recorder);
}
