#include "ops/replay/key.h"

#include "base/common.h"
#include "ops/language/saved/function.h"

/* Beyond this, reading the text takes longer than tracing, and guards might read it twice. */
#define MOST_TEXT (256 * KIB)

enum {
    FIELD_WORDS = 5 + MAX_RANK
};

static char *write_word(char *end, uint64_t word) {
    return mempcpy(end, &word, sizeof word);
}

static bool is_program(const struct field *field) {
    return field->kind != FIELD_ARRAY && strcmp(field->name, option_table[OPTION_EXPR].name) == 0;
}

static char *write_field(char *end, const struct field *field) {
    end = stpcpy(end, field->name) + 1;
    end = write_word(write_word(end, field->kind), field->positional);
    if (field->kind == FIELD_ARRAY) {
        const struct array *array = &field->array;
        end = write_word(write_word(end, array->dtype), array->column_major);
        end = write_word(end, (uint64_t)array->shape.rank);
        return mempcpy(end, array->shape.dims, (size_t)array->shape.rank * sizeof(int64_t));
    }
    if (is_program(field))
        return mempcpy(write_word(end, field->text.size), field->text.data, field->text.size);
    /* A parameter may read a JSON list in one way, and an object in another. */
    const char first = field->kind == FIELD_JSON ? field->text.data[0] : '\0';
    return write_word(end, first == '[' || first == '{' ? (uint64_t)first : 0);
}

/* A table's reading has options and notes of its own, which no guard covers. Notes that are there
 * already would change which of the program's are kept. */
struct span request_key(const struct op *op, const struct request *request,
                        const struct context *context) {
    const struct span none = {0};
    size_t text_size = 0, most_size = 2 * sizeof(uint64_t);
    for (const struct field *field = request->first; field; field = field->next) {
        if (field->kind == FIELD_TABLE)
            return none;
        text_size += field->kind == FIELD_ARRAY ? 0 : field->text.size;
        most_size += strlen(field->name) + 1 + FIELD_WORDS * sizeof(uint64_t);
        most_size += is_program(field) ? field->text.size : 0;
    }
    if (text_size > MOST_TEXT || context->notes->count > 0)
        return none;
    struct error ignored;
    char *start = arena_bytes(context->arena, most_size, &ignored);
    if (!start)
        return none;
    char *end = write_word(write_word(start, (uintptr_t)op), op->saved ? op->saved->serial : 0);
    for (const struct field *field = request->first; field; field = field->next)
        end = write_field(end, field);
    return (struct span){start, (size_t)(end - start)};
}
