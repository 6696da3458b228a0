/* A breadth-first walk from the collector's roots. Cells are numbered as they are first reached,
 * and a reference is written as that number, so the bytes do not depend on where the cells lie.
 *
 * Whatever the interpreter reads from a cell must be written here, or a loop that does change would
 * be taken to repeat. */
#include "ops/language/loops/snapshot.h"

#include "ops/language/arrays/elements.h"
#include "ops/language/arrays/memory_order.h"
#include "ops/language/arrays/ndarray.h"

_Static_assert(SNAPSHOT_LARGEST_HEAP / sizeof(struct cell) <= UINT16_MAX, "cells can be numbered");

struct writer {
    struct heap_snapshot *snapshot;
    const struct machine *machine;
    size_t size; /* may pass the capacity, and then the rest is not kept */
};

/* The new bytes take the place of the last snapshot's, and are compared with them on the way. */
static void write_bytes(struct writer *writer, const void *data, size_t size) {
    struct heap_snapshot *snapshot = writer->snapshot;
    const size_t start = writer->size;
    writer->size += size;
    snapshot->equals_last = snapshot->equals_last && writer->size <= snapshot->size &&
                            memcmp(snapshot->bytes + start, data, size) == 0;
    if (writer->size <= snapshot->capacity)
        memcpy(snapshot->bytes + start, data, size);
}

static void write_word(struct writer *writer, int64_t word) {
    write_bytes(writer, &word, sizeof word);
}

/* For what neither changes nor goes away while the job runs. */
static void write_address(struct writer *writer, const void *address) {
    write_word(writer, (intptr_t)address);
}

static void write_reference(struct writer *writer, void *reference) {
    struct heap_snapshot *snapshot = writer->snapshot;
    struct cell *cell = reference;
    if (!cell || cell->permanent) {
        write_address(writer, cell);
        return;
    }
    if (!cell->number) {
        snapshot->cells[snapshot->cell_count++] = cell;
        cell->number = (uint16_t)snapshot->cell_count;
    }
    write_word(writer, -cell->number);
}

static void write_object(struct writer *writer, const struct object *object) {
    write_word(writer, object->kind);
    if (object->kind == OBJECT_UNBOUND)
        return;
    write_address(writer, object->name);
    switch (object->kind) {
    case OBJECT_UNBOUND:
    case OBJECT_NONE:
    case OBJECT_ELLIPSIS:
        break;
    case OBJECT_BOOL:
    case OBJECT_INTEGER:
        write_bytes(writer, &object->integer, sizeof object->integer);
        break;
    case OBJECT_FLOAT:
        write_bytes(writer, &object->real, sizeof object->real);
        break;
    case OBJECT_COMPLEX:
        write_bytes(writer, (const double[]){object->real, object->imag}, sizeof(double[2]));
        break;
    case OBJECT_DTYPE:
        write_word(writer, object->dtype);
        break;
    case OBJECT_OP:
        write_address(writer, object->op);
        break;
    case OBJECT_NATIVE:
        write_address(writer, object->native);
        break;
    case OBJECT_CODE:
        write_address(writer, object->code);
        break;
#define X(CONSTANT, name) case OBJECT_##CONSTANT:
        CELL_OBJECTS(X)
#undef X
        write_reference(writer, object->cell);
        break;
    }
}

static void write_objects(struct writer *writer, const struct object *objects, int64_t count) {
    write_word(writer, count);
    for (int64_t index = 0; index < count; index++)
        write_object(writer, &objects[index]);
}

static void write_dict(struct writer *writer, const struct dict *dict) {
    write_word(writer, dict->count);
    for (int64_t index = 0; index < dict->count; index++) {
        write_object(writer, &dict->entries[index].key);
        write_object(writer, &dict->entries[index].value);
    }
}

static void write_ndarray(struct writer *writer, const struct ndarray *array) {
    const struct value *view = &array->view;
    const int64_t words[] = {view->dtype, view->offset, view->shape.rank, array->is_scalar,
                             array->is_read_only};
    write_bytes(writer, words, sizeof words);
    write_bytes(writer, view->shape.dims, (size_t)view->shape.rank * sizeof(int64_t));
    write_bytes(writer, view->strides, (size_t)view->shape.rank * sizeof(int64_t));
    write_reference(writer, array->buffer);
    if (array->buffer)
        write_reference(writer, ndarray_has_extract(array) ? array->extract : NULL);
    else
        write_bytes(writer, &view->constant, dtype_size(view->dtype));
}

/* Its counts of writes rise with every turn of a loop, but are only ever compared. */
static void write_buffer(struct writer *writer, const struct buffer *buffer) {
    const int64_t words[] = {buffer->version > 0, buffer->order_is_unknown,
                             buffer_has_missed_a_write(buffer)};
    write_bytes(writer, words, sizeof words);
    write_reference(writer, buffer->contents);
    write_reference(writer, buffer->shared_writes);
}

/* As they will be once the stage has run. */
static void write_contents(struct writer *writer, const struct contents *contents) {
    const bool is_carried = contents_will_be_carried(contents) ||
                            (contents_are_pending(contents) && contents->size > 0);
    const int64_t words[] = {contents->dtype,
                             (int64_t)contents->size,
                             is_carried,
                             contents_next_origin(contents),
                             contents->was_fetched,
                             contents->host_block != NULL};
    write_bytes(writer, words, sizeof words);
    write_address(writer, contents->stored);
    write_address(writer, contents->list);
    if (contents->host_block)
        write_bytes(writer, contents->host_block->data, contents->size);
    else if (contents->size > 0)
        write_address(writer, contents->host);
}

static void write_frame(struct writer *writer, const struct frame *frame) {
    const bool is_running = frame == writer->machine->frame;
    write_address(writer, frame->code);
    write_address(writer, frame->next);
    write_word(writer, frame->has_finished);
    write_word(writer, frame->repeats_instruction);
    write_reference(writer, frame->caller);
    write_reference(writer, frame->enclosing);
    write_objects(writer, frame->variables, frame->top - frame->variables - is_running);
}

static void write_cell(struct writer *writer, const struct cell *cell) {
    write_word(writer, cell->kind);
    switch (cell->kind) {
    case CELL_BYTES: /* a count of shared writes, which its buffers have described */
        break;
    case CELL_STRING: {
        const struct string *string = (const struct string *)cell;
        write_word(writer, (int64_t)string->size);
        write_bytes(writer, string->text, string->size);
        break;
    }
    case CELL_SEQUENCE: {
        const struct sequence *sequence = (const struct sequence *)cell;
        write_reference(writer, sequence->fields);
        write_objects(writer, sequence->items, sequence->count);
        break;
    }
    case CELL_DICT:
        write_dict(writer, (const struct dict *)cell);
        break;
    case CELL_NDARRAY:
        write_ndarray(writer, (const struct ndarray *)cell);
        break;
    case CELL_BUFFER:
        write_buffer(writer, (const struct buffer *)cell);
        break;
    case CELL_CONTENTS:
        write_contents(writer, (const struct contents *)cell);
        break;
    case CELL_FUNCTION: {
        const struct closure *function = (const struct closure *)cell;
        write_address(writer, function->code);
        write_reference(writer, function->enclosing);
        write_objects(writer, function->defaults, function->code->default_count);
        break;
    }
    case CELL_FRAME:
        write_frame(writer, (const struct frame *)cell);
        break;
    }
}

/* Returns the size. Notes are only ever added, so their count stands for them. */
static size_t write_machine(struct heap_snapshot *snapshot, const struct machine *machine) {
    struct writer writer = {.snapshot = snapshot, .machine = machine};
    snapshot->cell_count = 0;
    write_word(&writer, machine->job->notes->count);
    write_reference(&writer, machine->frame);
    write_reference(&writer, machine->globals);
    write_reference(&writer, machine->inputs);
    write_reference(&writer, machine->state);
    write_reference(&writer, machine->saved);
    for (int index = 0; index < snapshot->cell_count; index++)
        write_cell(&writer, snapshot->cells[index]);
    for (int index = 0; index < snapshot->cell_count; index++)
        snapshot->cells[index]->number = 0;
    return writer.size;
}

bool snapshot_take(struct heap_snapshot *snapshot, struct machine *machine) {
    const size_t most_cells = machine->heap.cells_size / sizeof(struct cell);
    snapshot->cells =
        arena_bytes(&machine->stage_arena, most_cells * sizeof(struct cell *), machine->error);
    if (!snapshot->cells)
        return false;
    snapshot->equals_last = true;
    const size_t size = write_machine(snapshot, machine);
    snapshot->equals_last &= size == snapshot->size;
    if (size > snapshot->capacity) {
        char *larger = arena_bytes(machine->job->arena, 2 * size, machine->error);
        if (!larger)
            return false;
        snapshot->bytes = larger;
        snapshot->capacity = 2 * size;
        write_machine(snapshot, machine);
    }
    snapshot->size = size;
    return true;
}
