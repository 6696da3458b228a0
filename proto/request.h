/* A request is a list of named fields, whichever transport and format brought it.
 *
 * Reading takes two steps. Splitting a body into fields needs no knowledge of ops and converts no
 * text. The planner then asks for each field as an option or as an operand, by which time it knows
 * the type to read a list or table as. */
#pragma once

#include "base/array.h"
#include "base/context.h"
#include "proto/format.h"
#include "proto/operand.h"

enum {
    MAX_FIELDS = 128,
    MAX_FIELD_NAME = 160,
    MAX_ARRAY_NAME = 128
};

enum field_kind {
    FIELD_TEXT,   /* from a query string, a form or message metadata */
    FIELD_JSON,   /* one JSON value, still as text */
    FIELD_TABLE,  /* a CSV table, still as text */
    FIELD_ARRAY,  /* binary data, in place in the body */
    FIELD_SHARED, /* an array in shared memory; the daemon finds it, and makes it a FIELD_ARRAY */
};

struct field {
    struct field *next;
    const char *name; /* "" for an array that its format does not name */
    enum field_kind kind;
    /* It is the body's only array. Unless its name is that of an operand, it becomes the first
     * operand that was not given by name. */
    bool positional;
    struct span text;
    struct array array;
    const char *region; /* a FIELD_SHARED's, by its id */
    size_t offset;      /* in that region */
};

/* Starts zeroed. Fields point into the body and the context's arena. */
struct request {
    struct field *first, *last;
    int count;
    enum format body_format;
};

/* These refuse a name that is already there, and more than MAX_FIELDS fields. request_add_text
 * copies the name and the text; request_add_field copies the name. */
struct field *request_add_field(struct request *request, struct span name, enum field_kind kind,
                                const struct context *context);
bool request_add_text(struct request *request, struct span name, struct span text,
                      const struct context *context);

/* Adds a field for each tensor of a message, after safetensors_attach. */
struct safetensors;
bool request_add_tensors(struct request *request, const struct safetensors *contents,
                         const struct context *context);

/* Adds a body's fields; an empty body has none. `content_type` may be NULL. The body must be
 * writable: big-endian data is swapped in place, and bools are normalized to 0 and 1. */
bool request_add_body(struct request *request, const char *content_type, char *body, size_t size,
                      const struct context *context);

/* A JSON body that has `data`, and no members but an array's, such as `shape`, is added as one
 * array. This makes each of its members a field instead. It does nothing for any other body. */
bool request_split_object(struct request *request, const struct context *context);

/* Whether splitting this body and reading its operands takes time in proportion to its size, as it
 * does for text. If not, only headers are read, which is quick enough for a network thread. */
bool request_body_is_slow(const char *content_type, const char *body, size_t size);

const struct field *request_find(const struct request *request, const char *name);

/* A field as an option's text: numbers as written, a list as "0,2", a one-item list as its item.
 * *text is NULL for JSON's null and for {}, which is how R writes it. */
bool field_as_option(const struct field *field, const char **text, const struct context *context);

bool field_as_operand(const struct field *field, const struct reading *reading,
                      struct operand *operand, const struct context *context);

/* Checks a stored array's name. */
bool array_name_check(const char *name, struct error *error);

/* For an array that is to be read, which may also be given as NAME@VERSION. */
bool array_reference_check(const char *reference, struct error *error);
