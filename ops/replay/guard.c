#include "ops/replay/guard.h"

#include "base/span.h"
#include "ops/language/saved/function.h"

static struct array form_of(const struct array *array) {
    return (struct array){array->dtype, array->shape, .column_major = array->column_major};
}

struct finding finding_of_list(const struct request_list *list) {
    return (struct finding){.form = form_of(&list->operand.array),
                            .detail = list->operand.untyped + 2U * (list->rounding != NULL)};
}

struct finding finding_of_rereading(const struct rereading *again) {
    return (struct finding){.detail = again->data != NULL};
}

struct finding finding_of_array(const void *handle, const struct array *array,
                                const struct error *error) {
    return handle ? (struct finding){.form = form_of(array)}
                  : (struct finding){.error = error->code};
}

/* A name may also be found to be an array's, and then there is no group. */
struct finding finding_of_group(bool is_found, const struct group *group,
                                const struct error *error) {
    return is_found ? (struct finding){.detail = group ? 1 + group->count : 0}
                    : (struct finding){.error = error->code};
}

struct finding finding_of_function(const struct saved_function *function,
                                   const struct error *error) {
    return function ? (struct finding){.detail = function->serial}
                    : (struct finding){.error = error->code};
}

bool findings_equal(const struct finding *a, const struct finding *b) {
    return a->error == b->error && a->detail == b->detail && a->form.dtype == b->form.dtype &&
           a->form.column_major == b->form.column_major &&
           shape_equal(&a->form.shape, &b->form.shape);
}

/* Fields. */

static const struct field *field_of(const struct guard *guard, const struct guard_check *check) {
    const struct field *field = check->request->first;
    for (int position = 0; position < guard->field; position++)
        field = field->next;
    return field;
}

/* NULL unless the field reads as an operand of that kind. */
static const struct request_list *read_field(const struct guard *guard, struct guard_check *check,
                                             enum operand_kind kind) {
    const struct field *field = field_of(guard, check);
    struct request_list *list = check->readings;
    while (list && (list->field != field || list->reading.dtype != guard->first))
        list = list->next;
    if (!list) {
        list = ARENA_NEW(check->context->arena, struct request_list, 1, check->context->error);
        if (!list)
            return NULL;
        list->field = field;
        list->reading = (struct reading){field->name, .dtype = guard->first};
        if (!list_read(list, check->context))
            return NULL;
        list->next = check->readings;
        check->readings = list;
    }
    return list->operand.kind == kind ? list : NULL;
}

/* Each of these finds what the guard is about. They return false if there is no such thing. */

static bool find_list(const struct guard *guard, struct guard_check *check, struct finding *found,
                      const void **input) {
    const struct request_list *list = read_field(guard, check, OPERAND_ARRAY);
    if (!list)
        return false;
    *input = list->operand.array.data;
    *found = finding_of_list(list);
    return true;
}

static bool find_rereading(const struct guard *guard, struct guard_check *check,
                           struct finding *found, const void **input) {
    const struct request_list *list = read_field(guard, check, OPERAND_ARRAY);
    if (!list)
        return false;
    struct rereading *again = check->rereadings;
    while (again && (again->list != list || again->dtype != guard->again))
        again = again->next;
    if (!again) {
        if (!(again = list_read_again(list, guard->again, check->context)))
            return false;
        again->next = check->rereadings;
        check->rereadings = again;
    }
    *input = again->data;
    *found = finding_of_rereading(again);
    return true;
}

static bool find_array(const struct guard *guard, struct guard_check *check, struct finding *found,
                       const void **input) {
    struct error *error = check->context->error;
    const char *name = guard->text.data;
    if (guard->field != NO_FIELD) {
        const struct request_list *reading = read_field(guard, check, OPERAND_STORED);
        if (!reading || !array_reference_check(reading->operand.stored, error))
            return false;
        name = reading->operand.stored;
    }
    struct array array = {0};
    *input = check->catalog->find(check->catalog, name, &array, error);
    *found = finding_of_array(*input, &array, error);
    return true;
}

static bool find_group(const struct guard *guard, struct guard_check *check,
                       struct finding *found) {
    struct error *error = check->context->error;
    const bool is_found =
        check->catalog->find_group(check->catalog, guard->text.data, &check->group, error);
    check->next_tensor = 0;
    *found = finding_of_group(is_found, check->group, error);
    return true;
}

static bool find_tensor(const struct guard *guard, struct guard_check *check, struct finding *found,
                        const void **input) {
    struct error *error = check->context->error;
    const size_t index = check->next_tensor++;
    struct array array = {0};
    *input = check->catalog->find_tensor(check->catalog, check->group, index, &array, error);
    *found = finding_of_array(*input, &array, error);
    return strcmp(check->group->names[index], guard->text.data) == 0;
}

static bool find(const struct guard *guard, struct guard_check *check, struct finding *found,
                 const void **input) {
    struct error *error = check->context->error;
    switch (guard->kind) {
    case GUARD_TEXT:
        return span_equal(field_of(guard, check)->text, guard->text);
    case GUARD_BINARY:
        *input = field_of(guard, check)->array.data;
        return true;
    case GUARD_LIST:
        return find_list(guard, check, found, input);
    case GUARD_REREADING:
        return find_rereading(guard, check, found, input);
    case GUARD_ARRAY:
        return find_array(guard, check, found, input);
    case GUARD_GROUP:
        return find_group(guard, check, found);
    case GUARD_TENSOR:
        return find_tensor(guard, check, found, input);
    case GUARD_FUNCTION:
        *found = finding_of_function(
            check->catalog->find_function(check->catalog, guard->text.data, error), error);
        return true;
    }
    __builtin_unreachable();
}

bool guard_holds(const struct guard *guard, struct guard_check *check, const void **input) {
    struct finding found = {0};
    return find(guard, check, &found, input) && findings_equal(&found, &guard->found);
}
