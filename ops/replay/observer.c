#include "ops/replay/observer.h"

#include "base/span.h"

enum {
    MOST_OBSERVATIONS = 4096
};

int field_position(const struct request *request, const struct field *field) {
    int position = 0;
    for (const struct field *other = request->first; other; other = other->next, position++)
        if (other == field)
            return position;
    return NO_FIELD;
}

/* NULL once it has lost track. */
static struct observation *observe(struct observer *observer, const struct guard *guard,
                                   const void *input) {
    struct error ignored;
    struct observation *observation =
        observer->has_lost_track || observer->count == MOST_OBSERVATIONS
            ? NULL
            : ARENA_NEW(observer->arena, struct observation, 1, &ignored);
    observer->has_lost_track = !observation;
    if (!observation)
        return NULL;
    observation->guard = *guard;
    observation->guard.input = observer->count++;
    observation->input = input;
    *(observer->last ? &observer->last->next : &observer->first) = observation;
    return observer->last = observation;
}

/* The catalog. */

static struct observer *observer_of(struct catalog *catalog) {
    return CONTAINER_OF(catalog, struct observer, catalog);
}

static struct observation *find_lookup(const struct observer *observer, enum guard_kind kind,
                                       const char *name) {
    struct observation *observation = observer->first;
    while (observation &&
           (observation->guard.kind != kind || strcmp(observation->guard.text.data, name) != 0))
        observation = observation->next;
    return observation;
}

/* Returns whether it has made a new guard. */
static bool observe_lookup(struct observer *observer, enum guard_kind kind, const char *name,
                           struct finding found, const void *input) {
    if (observer->has_lost_track)
        return false;
    struct observation *earlier = kind == GUARD_TENSOR ? NULL : find_lookup(observer, kind, name);
    if (earlier) {
        observer->has_lost_track = !findings_equal(&earlier->guard.found, &found);
        if (earlier->asked_with != name)
            earlier->asked_with = NULL;
        return false;
    }
    struct error ignored;
    const char *copy = arena_string(observer->arena, span_of(name), &ignored);
    observer->has_lost_track = !copy;
    const struct guard guard = {kind, NO_FIELD, {copy, strlen(name)}, .found = found};
    struct observation *observation = observe(observer, &guard, input);
    if (observation)
        observation->asked_with = name;
    return observation != NULL;
}

static void *find_array(struct catalog *catalog, const char *name, struct array *array,
                        struct error *error) {
    struct observer *observer = observer_of(catalog);
    void *handle = observer->inner->find(observer->inner, name, array, error);
    observe_lookup(observer, GUARD_ARRAY, name, finding_of_array(handle, array, error), handle);
    return handle;
}

static void *find_tensor(struct catalog *catalog, const struct group *group, size_t index,
                         struct array *array, struct error *error) {
    struct catalog *inner = observer_of(catalog)->inner;
    return inner->find_tensor(inner, group, index, array, error);
}

/* A group shows its tensors' names with no further call, so all of them are observed with it. */
static bool find_group(struct catalog *catalog, const char *name, const struct group **group,
                       struct error *error) {
    struct observer *observer = observer_of(catalog);
    const bool is_found = observer->inner->find_group(observer->inner, name, group, error);
    const bool is_new = observe_lookup(observer, GUARD_GROUP, name,
                                       finding_of_group(is_found, *group, error), NULL);
    for (size_t index = 0; is_new && is_found && *group && index < (*group)->count; index++) {
        struct array array = {0};
        struct error cause;
        const void *handle = find_tensor(catalog, *group, index, &array, &cause);
        observe_lookup(observer, GUARD_TENSOR, (*group)->names[index],
                       finding_of_array(handle, &array, &cause), handle);
    }
    return is_found;
}

static const struct saved_function *find_function(struct catalog *catalog, const char *name,
                                                  struct error *error) {
    struct observer *observer = observer_of(catalog);
    const struct saved_function *function =
        observer->inner->find_function(observer->inner, name, error);
    observe_lookup(observer, GUARD_FUNCTION, name, finding_of_function(function, error), NULL);
    return function;
}

/* Fields. */

void observer_init(struct observer *observer, const struct request *request,
                   struct catalog *catalog, struct arena *arena) {
    *observer =
        (struct observer){.catalog = {find_array, catalog->find_group ? find_group : NULL,
                                      find_tensor, catalog->find_function ? find_function : NULL},
                          .inner = catalog,
                          .request = request,
                          .arena = arena};
    int position = 0;
    /* An empty array has the address of whatever follows it, so that cannot be its input. */
    for (const struct field *field = request->first; field; field = field->next, position++)
        if (field->kind == FIELD_ARRAY)
            observe(observer, &(struct guard){GUARD_BINARY, .field = position},
                    array_bytes(&field->array) ? field->array.data : NULL);
}

static void observe_list(struct observer *observer, const struct request_list *list,
                         enum dtype again, struct finding found, const void *data) {
    const struct guard guard = {again == DTYPE_NONE ? GUARD_LIST : GUARD_REREADING,
                                field_position(observer->request, list->field),
                                .first = list->reading.dtype, .again = again, .found = found};
    observer->has_lost_track |= guard.field == NO_FIELD;
    observe(observer, &guard, data);
}

void observer_add_readings(struct observer *observer, const struct arguments *arguments) {
    /* An earlier stage's rereadings have gone with its arena. */
    for (struct observation *earlier = observer->first; earlier; earlier = earlier->next)
        if (earlier->guard.kind == GUARD_REREADING)
            earlier->input = NULL;
    for (const struct request_list *list = arguments->readings; list != observer->last_reading;
         list = list->next)
        if (list->operand.kind == OPERAND_ARRAY)
            observe_list(observer, list, DTYPE_NONE, finding_of_list(list),
                         list->operand.array.data);
    observer->last_reading = arguments->readings;
    for (const struct rereading *again = arguments->graph->rereadings; again; again = again->next)
        observe_list(observer, again->list, again->dtype, finding_of_rereading(again), again->data);
}

int observer_find_input(const struct observer *observer, const void *input) {
    int found = -1;
    for (const struct observation *at = observer->first; at; at = at->next) {
        if (at->input != input)
            continue;
        if (found >= 0)
            return -1;
        found = at->guard.input;
    }
    return found;
}

/* If a stored array was looked up for this reading and for nothing else, its guard takes the name
 * from the field. */
static void let_name_vary(struct observer *observer, const struct request_list *reading) {
    struct observation *lookup = find_lookup(observer, GUARD_ARRAY, reading->operand.stored);
    if (lookup && lookup->input && lookup->asked_with == reading->operand.stored)
        lookup->guard.field = field_position(observer->request, reading->field);
}

static bool has_guard(const struct observer *observer, int position) {
    for (const struct observation *at = observer->first; at; at = at->next)
        if (at->guard.field == position)
            return true;
    return false;
}

void observer_add_texts(struct observer *observer, const struct arguments *arguments,
                        const struct field *except, bool names_may_vary) {
    for (const struct request_list *list = arguments->readings; list; list = list->next)
        if (names_may_vary && list->operand.kind == OPERAND_STORED)
            let_name_vary(observer, list);
    int position = 0;
    for (const struct field *field = observer->request->first; field;
         field = field->next, position++)
        if (field != except && !has_guard(observer, position))
            observe(observer, &(struct guard){GUARD_TEXT, position, .text = field->text}, NULL);
}
