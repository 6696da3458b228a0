/* An array's elements outlast the graph of any one stage, so the interpreter keeps them in a
 * `struct contents` (arrays/ndarray.h). While a stage uses them, they also have a `storage` in its
 * graph. Contents are pending if this stage has yet to compute them.
 *
 * Ending a stage tells the planner, through those storages, what to compute, what to copy to the
 * host, and whose memory to keep. The lane that runs the stage puts that memory in each
 * `contents->carried`. Afterwards, the contents are updated to say where their elements now are. */
#include "ops/language/stage.h"

#include <stdio.h>
#include <string.h>

#include "base/span.h"
#include "ops/language/arrays/ndarray.h"
#include "ops/language/runtime/collector.h"
#include "ops/language/runtime/containers.h"
#include "ops/language/runtime/liveness.h"

enum {
    /* A program that asks for one scalar often asks for others next, as in float(low), float(high).
     * So this many more are fetched with it, which spares a stage for each. */
    MOST_EXTRA_FETCHES = 16,
    SCALAR_SIZE = sizeof(union element),
    MANY_OBJECTS = 8192 /* so that a collection takes longer than a small stage */
};

/* An array that was uploaded is carried too, if it is this large. A smaller one is simply uploaded
 * again by each stage that uses it. */
#define LEAST_CARRIED_OPERAND (4 * KIB)

void stage_begin(struct machine *machine) {
    machine->graph = (struct graph){.context = &machine->stage_context, .fuses = true};
    machine->kept_notes = machine->job->notes->count;
    machine->wanted = NULL;
    machine->literals_size = 0;
}

static bool add_output(struct machine *machine, struct stage *stage, struct contents *contents,
                       bool is_fetched) {
    const struct value *value = contents_value(machine, contents);
    if (!value || (is_fetched && !(contents->host_block = bytes_new(machine, contents->size))))
        return false;
    stage->outputs[stage->output_count] = (struct named_value){"a variable", value};
    stage->destinations[stage->output_count++] = is_fetched ? contents->host_block->data : NULL;
    /* A scalar that the host has need not be carried, since kernels can take it as a constant. */
    const bool is_host_scalar = is_fetched && contents->size <= SCALAR_SIZE;
    if (contents_are_pending(contents) && !is_host_scalar)
        contents->storage->kept_in = &contents->carried;
    return true;
}

static bool add_outputs(struct machine *machine, struct stage *stage) {
    int extra_fetches = machine->wanted ? MOST_EXTRA_FETCHES : 0;
    LIST_EACH (link, &machine->traced) {
        struct contents *contents = CONTAINER_OF(link, struct contents, traced);
        struct storage *storage = contents->storage;
        const bool must_compute =
            contents->is_live && contents_are_pending(contents) && contents->size > 0;
        bool is_fetched = contents == machine->wanted; /* the program is waiting for these values */
        if (!is_fetched && must_compute && contents->size <= SCALAR_SIZE && extra_fetches > 0) {
            is_fetched = true;
            extra_fetches--;
        }
        if ((is_fetched || must_compute) && !add_output(machine, stage, contents, is_fetched))
            return false;
        /* This has no effect if no kernel reads it, since it is then never uploaded. */
        if (contents->is_live && storage->sent && contents->size >= LEAST_CARRIED_OPERAND)
            storage->kept_in = &contents->carried;
        /* The stage may overwrite a carried array that the program can no longer reach. */
        storage->is_disposable = !contents->is_live && contents->carried.size;
    }
    return true;
}

static bool make_room_for_outputs(struct machine *machine, struct stage *stage, size_t count) {
    *stage = (struct stage){.graph = &machine->graph};
    return (stage->outputs =
                ARENA_NEW(&machine->stage_arena, struct named_value, count, machine->error)) &&
           (stage->destinations = ARENA_NEW(&machine->stage_arena, void *, count, machine->error));
}

static bool carries_only_scalars(const struct machine *machine) {
    LIST_EACH (link, &machine->traced) {
        const struct contents *contents = CONTAINER_OF(link, struct contents, traced);
        if (contents->size > SCALAR_SIZE &&
            (contents_are_pending(contents) || contents->storage->sent))
            return false;
    }
    return true;
}

/* A collection finds what the program can still reach, but it visits every object. With one for
 * each stage, a loop that builds a long list of scalars would take quadratic time. Scalars cost
 * little to keep, so there they all count as live, until a collection is due anyway. */
static void find_live_contents(struct machine *machine) {
    if (machine->heap.live_count < MANY_OBJECTS || !carries_only_scalars(machine)) {
        collect_garbage(machine);
        return;
    }
    LIST_EACH (link, &machine->traced)
        CONTAINER_OF(link, struct contents, traced)->is_live = true;
}

bool stage_end(struct machine *machine, struct stage *stage) {
    clear_dead_arrays(machine);
    find_live_contents(machine);
    size_t count = 0;
    LIST_EACH (link, &machine->traced)
        count++;
    return make_room_for_outputs(machine, stage, count) && add_outputs(machine, stage);
}

/* Outputs are called "result", or by their tuple's names, or else by their positions. */
static const char *output_name(struct machine *machine, struct object result, int index) {
    if (result.kind != OBJECT_TUPLE)
        return "result";
    if (result.sequence->fields)
        return result.sequence->fields->items[index].string->text;
    char digits[16];
    snprintf(digits, sizeof digits, "%d", index);
    return arena_string(&machine->stage_arena, span_of(digits), machine->error);
}

/* The library turns a dict into a tuple with the dict's keys as names, so a name may be any string.
 * Names go into HTTP headers and into files. */
static bool check_output_name(struct machine *machine, const struct stage *stage,
                              const char *name) {
    const size_t length = strlen(name);
    bool is_plain = length > 0 && length <= PROGRAM_MAX_WORD;
    for (size_t index = 0; index < length; index++)
        is_plain &= is_letter(name[index]) || is_digit(name[index]) || strchr("_.-", name[index]);
    if (!is_plain)
        return machine_fail(
            machine, ERROR_BAD_EXPRESSION,
            "an output's name has up to %d ASCII letters, digits and _.-, unlike '%.40s'",
            PROGRAM_MAX_WORD, name);
    if (strcmp(name, "__metadata__") == 0)
        return machine_fail(machine, ERROR_BAD_EXPRESSION, "safetensors reserves the name %s",
                            name);
    for (int other = 0; other < stage->output_count; other++)
        if (strcmp(name, stage->outputs[other].name) == 0)
            return machine_fail(machine, ERROR_BAD_EXPRESSION, "the output %s is repeated", name);
    return true;
}

static bool add_results(struct machine *machine, struct stage *stage) {
    const struct object result = machine->result;
    const int64_t count = result.kind == OBJECT_TUPLE ? result.sequence->count : 1;
    if (count > PROGRAM_MAX_OUTPUTS)
        return machine_fail(machine, ERROR_BAD_EXPRESSION,
                            "a program may have at most %d outputs; np.stack joins them in one",
                            PROGRAM_MAX_OUTPUTS);
    if (!make_room_for_outputs(machine, stage, (size_t)count))
        return false;
    for (int index = 0; index < count; index++, stage->output_count++) {
        const char *name = output_name(machine, result, index);
        if (!name || !check_output_name(machine, stage, name) ||
            !object_as_operand(machine,
                               result.kind == OBJECT_TUPLE ? result.sequence->items[index] : result,
                               &stage->outputs[index]))
            return false;
        stage->outputs[index].name = name;
    }
    return true;
}

bool stage_end_last(struct machine *machine, struct stage *stage) {
    /* This frees the carried arrays that the last stage does not use. */
    if (machine->carried_size > 0)
        collect_garbage(machine);
    if (add_results(machine, stage))
        return true;
    source_locate(machine->globals->code->source, machine->globals->next->at, machine->error);
    return false;
}

/* The notes for the client that a stage makes are in its arena. This moves the new ones to the
 * job's. */
static bool keep_notes(struct machine *machine) {
    struct notes *notes = machine->job->notes;
    for (; machine->kept_notes < notes->count; machine->kept_notes++) {
        const char **line = &notes->lines[machine->kept_notes];
        if (!(*line = arena_string(machine->job->arena, span_of(*line), machine->error))) {
            notes->count = machine->kept_notes;
            return false;
        }
    }
    return true;
}

bool stage_has_literal(const struct stage *stage, const void *data) {
    const struct machine *machine = CONTAINER_OF(stage->graph, struct machine, graph);
    LIST_EACH (link, &machine->traced) {
        const struct contents *contents = CONTAINER_OF(link, struct contents, traced);
        if (contents->host == data && contents_are_literal(contents))
            return true;
    }
    return false;
}

static void record_place(struct machine *machine, struct contents *contents) {
    const struct storage *storage = contents->storage;
    contents->origin = contents_next_origin(contents);
    if (contents_are_pending(contents) && contents->size == 0)
        contents->host = ""; /* not NULL, so that it is no longer pending */
    if (contents->host_block && !contents->host) {
        contents->host = contents->host_block->data;
        contents->was_fetched = true;
    }
    if (!contents->carried.size && contents_will_be_carried(contents)) {
        contents->carried.size = size_round_up(contents->size, BUFFER_ALIGNMENT);
        machine->carried_size += contents->carried.size;
    }
    /* If the stage updated it in place, the lane has moved its memory to the contents that replaced
     * it. */
    if (storage->is_disposable && !contents->carried.memory) {
        machine->carried_size -= contents->carried.size;
        contents->carried.size = 0;
    }
    contents->storage = NULL;
}

bool stage_follow(struct machine *machine) {
    while (!list_is_empty(&machine->traced))
        record_place(machine, CONTAINER_OF(list_pop(&machine->traced), struct contents, traced));
    if (!keep_notes(machine))
        return false;
    arena_clear(&machine->stage_arena);
    stage_begin(machine);
    return true;
}
