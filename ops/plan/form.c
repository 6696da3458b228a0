/* Writes out the nodes that are needed, then the outputs. Whatever the scheduler reads from a graph
 * must be written here, or two graphs that need different programs would be given the same one. */
#include "ops/plan/form.h"

#include <string.h>

#include "base/common.h"

/* A record's padding may hold anything. That cannot make different records equal, but it can make
 * equal ones differ, and then their program is made again. */
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING(record) __builtin_clear_padding(record)
#else
#define CLEAR_PADDING(record) ((void)(record))
#endif

struct form_writer {
    struct form *form;
    char *end;
};

static void write_bytes(struct form_writer *writer, const void *data, size_t size) {
    writer->end = mempcpy(writer->end, data, size);
}

/* A map has no record until it is scheduled. Its node's step stands for it. */
static void write_work(struct form_writer *writer, struct node *node) {
    struct work *work = &node->work;
    write_bytes(writer, &work->kind, sizeof work->kind);
    switch (work->kind) {
    case WORK_MAP:
        write_bytes(writer, &node->step, sizeof node->step);
        break;
    case WORK_COMPOUND: /* only scheduling makes these */
        break;
#define X(CONSTANT, name)                                                                          \
    case WORK_##CONSTANT:                                                                          \
        CLEAR_PADDING(&work->name);                                                                \
        write_bytes(writer, &work->name, sizeof work->name);                                       \
        break;
        WORK_RECORDS(X)
#undef X
    }
}

enum {
    STORAGE_WORDS = 7,
    VALUE_WORDS = 4 /* not counting two for each axis */
};

/* A storage is described where it first appears, and later only numbered. */
static void write_storage(struct form_writer *writer, struct storage *storage) {
    storage->number = writer->form->storage_count++;
    writer->form->storages[storage->number] = storage;
    struct storage *home = storage->home;
    const bool home_is_new = home && home->number == NOT_NUMBERED;
    const int home_number = home_is_new ? writer->form->storage_count
                            : home      ? home->number
                                        : NOT_NUMBERED;
    const int64_t words[STORAGE_WORDS] = {
        (int64_t)storage->size, storage_slot_kind(storage), storage->needed, storage->is_output,
        storage->fusion,        storage->overwritten_at,    home_number};
    write_bytes(writer, words, sizeof words);
    if (home_is_new)
        write_storage(writer, home);
}

static void write_value(struct form_writer *writer, const struct value *value) {
    struct form *form = writer->form;
    struct storage *storage = value->storage;
    const bool is_new = storage && storage->number == NOT_NUMBERED;
    const int number = is_new ? form->storage_count : storage ? storage->number : NOT_NUMBERED;
    const int64_t words[VALUE_WORDS] = {number, value->dtype, value->offset, value->shape.rank};
    write_bytes(writer, words, sizeof words);
    write_bytes(writer, value->shape.dims, (size_t)value->shape.rank * sizeof(int64_t));
    write_bytes(writer, value->strides, (size_t)value->shape.rank * sizeof(int64_t));
    if (is_new)
        write_storage(writer, storage);
    if (!storage)
        form->constants[form->constant_count++] = value->constant;
}

static void write_node(struct form_writer *writer, struct node *node) {
    const int counts[] = {node->position, node->input_count, node->output_count};
    write_bytes(writer, counts, sizeof counts);
    write_work(writer, node);
    node->first_constant = writer->form->constant_count;
    for (int index = 0; index < node->input_count; index++)
        write_value(writer, node->inputs[index]);
    for (int index = 0; index < node->output_count; index++)
        write_value(writer, node->outputs[index]);
}

static size_t most_value_size(const struct value *value) {
    return (size_t)(2 * STORAGE_WORDS + VALUE_WORDS + 2 * value->shape.rank) * sizeof(int64_t);
}

static size_t most_node_size(const struct node *node) {
    size_t size = 3 * sizeof(int) + sizeof node->work + sizeof node->step;
    for (int index = 0; index < node->input_count; index++)
        size += most_value_size(node->inputs[index]);
    for (int index = 0; index < node->output_count; index++)
        size += most_value_size(node->outputs[index]);
    return size;
}

bool form_of_graph(struct form *form, struct graph *graph, const struct named_value *outputs,
                   int output_count) {
    int header[] = {graph->fuses, output_count, 0};
    int *const node_count = &header[2];
    size_t most_size = sizeof header, most_constants = 0;
    for (const struct node *node = graph->first; node; node = node->next) {
        if (!node->needed)
            continue;
        (*node_count)++;
        most_size += most_node_size(node);
        most_constants += (size_t)node->input_count;
    }
    for (int index = 0; index < output_count; index++)
        most_size += most_value_size(outputs[index].value);

    struct arena *arena = graph->context->arena;
    struct error *error = graph->context->error;
    *form = (struct form){0};
    char *bytes = arena_bytes(arena, most_size, error);
    if (!bytes ||
        !(form->storages = ARENA_NEW(arena, struct storage *, graph->storage_count, error)) ||
        !(form->constants = ARENA_NEW(arena, union element, most_constants, error)))
        return false;

    struct form_writer writer = {form, bytes};
    write_bytes(&writer, header, sizeof header);
    for (struct node *node = graph->first; node; node = node->next)
        if (node->needed)
            write_node(&writer, node);
    for (int index = 0; index < output_count; index++)
        write_value(&writer, outputs[index].value);
    form->bytes = (struct span){bytes, (size_t)(writer.end - bytes)};
    return true;
}
