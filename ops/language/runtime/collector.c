/* Mark and sweep. A cell that has been reached waits on the gray list until its own references have
 * been followed, so deeply nested lists need no recursion.
 *
 * What is reachable also decides what a stage must compute and keep. So a variable that the code
 * will never read again is cleared here, though Python would keep it to the end. */
#include "ops/language/runtime/collector.h"

#include "ops/language/arrays/ndarray.h"

static void reach(struct cell **gray, void *reference) {
    struct cell *cell = reference;
    if (!cell || cell->permanent || cell->marked)
        return;
    cell->marked = true;
    cell->next_gray = *gray;
    *gray = cell;
}

static void reach_objects(struct cell **gray, const struct object *objects, int64_t count) {
    for (int64_t index = 0; index < count; index++)
        if (object_has_cell(objects[index]))
            reach(gray, objects[index].cell);
}

static bool will_be_read(const struct frame *frame, int variable) {
    return frame->code->variables[variable].last_read >= frame->next - frame->code->instructions;
}

static void look_into_frame(struct cell **gray, struct frame *frame) {
    for (int index = 0; index < frame->code->variable_count; index++)
        if (!will_be_read(frame, index))
            frame->variables[index].kind = OBJECT_UNBOUND;
    reach_objects(gray, frame->variables, frame->top - frame->variables);
    reach(gray, frame->caller);
    reach(gray, frame->enclosing);
}

static void look_into_dict(struct cell **gray, const struct dict *dict) {
    reach(gray, dict->block);
    for (int64_t index = 0; index < dict->count; index++) {
        reach_objects(gray, &dict->entries[index].key, 1);
        reach_objects(gray, &dict->entries[index].value, 1);
    }
}

static void look_into(struct cell **gray, struct cell *cell) {
    switch (cell->kind) {
    case CELL_BYTES:
    case CELL_STRING:
        break;
    case CELL_SEQUENCE: {
        const struct sequence *sequence = (struct sequence *)cell;
        reach(gray, sequence->block);
        reach(gray, sequence->fields);
        reach_objects(gray, sequence->items, sequence->count);
        break;
    }
    case CELL_DICT:
        look_into_dict(gray, (struct dict *)cell);
        break;
    case CELL_NDARRAY:
        reach(gray, ((struct ndarray *)cell)->buffer);
        reach(gray, ((struct ndarray *)cell)->extract);
        break;
    case CELL_BUFFER:
        reach(gray, ((struct buffer *)cell)->contents);
        reach(gray, ((struct buffer *)cell)->shared_writes);
        break;
    case CELL_CONTENTS:
        reach(gray, ((struct contents *)cell)->host_block);
        break;
    case CELL_FUNCTION: {
        const struct closure *function = (struct closure *)cell;
        reach(gray, function->enclosing);
        reach_objects(gray, function->defaults, function->code->default_count);
        break;
    }
    case CELL_FRAME:
        look_into_frame(gray, (struct frame *)cell);
        break;
    }
}

static void look_into_all(struct cell **gray) {
    while (*gray) {
        struct cell *cell = *gray;
        *gray = cell->next_gray;
        look_into(gray, cell);
    }
}

static void release_carried(struct machine *machine, struct contents *contents) {
    machine->carried_size -= contents->carried.size;
    if (contents->carried.memory)
        machine->carrier->release(machine->carrier, contents->carried.memory, contents->size);
    contents->carried = (struct carried){0};
}

static void finalize(void *argument, struct cell *cell) {
    if (cell->kind != CELL_CONTENTS)
        return;
    struct machine *machine = argument;
    struct contents *contents = (struct contents *)cell;
    list_remove(&contents->traced);
    if (contents->storage)
        contents->storage->owner = NULL;
    release_carried(machine, contents);
}

static void forget_unread_inputs(struct machine *machine) {
    for (int index = 0; index < machine->inputs->count; index++)
        if (!will_be_read(machine->globals, index / READINGS_PER_GLOBAL))
            machine->inputs->items[index].kind = OBJECT_UNBOUND;
}

void collect_garbage(struct machine *machine) {
    struct cell *gray = NULL;
    forget_unread_inputs(machine);
    reach(&gray, machine->frame);
    reach(&gray, machine->globals);
    reach(&gray, machine->inputs);
    reach(&gray, machine->state);
    reach(&gray, machine->saved);
    reach(&gray, machine->watched);
    reach(&gray, machine->wanted);
    reach_objects(&gray, &machine->result, 1);
    look_into_all(&gray);

    /* The stage has yet to run, and may read contents that the program itself has dropped. */
    LIST_EACH (link, &machine->traced) {
        struct contents *contents = CONTAINER_OF(link, struct contents, traced);
        contents->is_live = contents->cell.marked;
        if (!contents_are_pending(contents))
            reach(&gray, contents);
    }
    look_into_all(&gray);
    const int64_t cell_count = heap_sweep(&machine->heap, finalize, machine);
    /* One cell may be a long list, whose items have all been looked at. */
    machine->steps +=
        (cell_count + (int64_t)(machine->heap.cells_size / sizeof(struct object))) / 4;
}

void collect_everything(struct machine *machine) {
    heap_sweep(&machine->heap, finalize, machine);
}

void release_all_carried(struct machine *machine) {
    for (struct cell *cell = machine->heap.cells; cell; cell = cell->next)
        if (cell->kind == CELL_CONTENTS)
            release_carried(machine, (struct contents *)cell);
}
