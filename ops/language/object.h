/* What a program computes with: Python's numbers, strings and containers, and NumPy's arrays.
 *
 * An object is small and is passed by value. Whatever does not fit in it lives in a cell on the
 * interpreter's heap, which a mark-and-sweep collector frees once nothing refers to it. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "ops/graph/value.h"

/* X(CONSTANT, Python's name for the type) */
#define INLINE_OBJECTS(X)                                                                          \
    X(UNBOUND, "nothing") /* a variable that has no value yet */                                   \
    X(NONE, "NoneType")                                                                            \
    X(ELLIPSIS, "ellipsis")                                                                        \
    X(BOOL, "bool")                                                                                \
    X(INTEGER, "int")                                                                              \
    X(FLOAT, "float")                                                                              \
    X(COMPLEX, "complex")                                                                          \
    X(DTYPE, "dtype")                                                                              \
    X(OP, "ufunc")        /* a row of the registry, or a primitive */                              \
    X(NATIVE, "function") /* a function that is written in C */                                    \
    X(CODE, "code")
#define CELL_OBJECTS(X)                                                                            \
    X(STRING, "str")                                                                               \
    X(TUPLE, "tuple")                                                                              \
    X(LIST, "list")                                                                                \
    X(RANGE, "range")         /* a sequence of start, stop and step */                             \
    X(SLICE, "slice")         /* the same */                                                       \
    X(METHOD, "function")     /* a sequence of a function and its first argument */                \
    X(ITERATOR, "iterator")   /* a sequence of a container and the next position in it */          \
    X(DICT_VIEW, "dict_view") /* a sequence of a dict and an enum dict_part */                     \
    X(DICT, "dict")                                                                                \
    X(SET, "set")          /* a dict whose values are all None */                                  \
    X(NAMESPACE, "module") /* a dict whose keys are read as attributes */                          \
    X(ARRAY, "ndarray")                                                                            \
    X(FUNCTION, "function")                                                                        \
    X(GENERATOR, "generator") /* a frame */

enum object_kind {
#define X(CONSTANT, name) OBJECT_##CONSTANT,
    INLINE_OBJECTS(X) CELL_OBJECTS(X)
#undef X
};

struct object {
    enum object_kind kind;
    const char *name; /* the text that gave it, for messages; may be NULL */
    union {
        wide_integer integer; /* a bool's too */
        struct {
            double real, imag; /* a float has only the first */
        };
        enum dtype dtype;
        const struct op *op;
        const struct native *native;
        const struct code *code;

        struct cell *cell;
        struct string *string;
        struct sequence *sequence;
        struct dict *dict;
        struct ndarray *array;
        struct closure *function;
        struct frame *frame;
    };
};

struct cell {
    struct cell *next;      /* in the heap */
    struct cell *next_gray; /* among those that the collector has reached but not looked into */
    size_t size;
    enum cell_kind {
        CELL_BYTES,
        CELL_STRING,
        CELL_SEQUENCE,
        CELL_DICT,
        CELL_NDARRAY,
        CELL_BUFFER,
        CELL_CONTENTS,
        CELL_FUNCTION,
        CELL_FRAME,
    } kind;
    bool marked;
    /* It is a constant, or the library's. It is never freed and never changed, so that all threads
     * can share it. */
    bool permanent;
    uint16_t number; /* from 1, while a snapshot is being taken (loops/snapshot.h); else 0 */
};

struct bytes {
    struct cell cell;
    _Alignas(max_align_t) char data[];
};

struct string {
    struct cell cell;
    uint64_t hash;
    size_t size;
    int64_t length; /* in characters */
    char text[];    /* UTF-8, and a NUL */
};

struct sequence {
    struct cell cell;
    int64_t count, capacity;
    struct object *items;
    struct bytes *block;     /* has the items of a list that has grown; else they follow here */
    struct sequence *fields; /* a name for each item of a tuple, or NULL */
    struct object first_items[];
};

/* Entries stay in the order that they were added. `slots` is an open-addressed hash table of their
 * positions, plus one. */
struct dict {
    struct cell cell;
    int64_t count, capacity;
    struct dict_entry {
        struct object key, value;
        uint64_t hash;
    } * entries;
    int32_t *slots; /* twice the capacity */
    struct bytes *block;
};

enum dict_part {
    DICT_KEYS,
    DICT_VALUES,
    DICT_ITEMS
};

/* An array has three levels, so that NumPy's in-place writes can be built on a graph whose values
 * never change:
 *
 *     ndarray (a view)  ->  buffer (what views share)  ->  contents (one version of the elements)
 *
 * A write makes new contents and points the buffer at them, so every view of the buffer sees it. A
 * copy is just a new buffer for the same contents. */
struct ndarray {
    struct cell cell;
    struct value view;     /* its `storage` is NULL; ndarray_value gives it the current one */
    struct buffer *buffer; /* NULL for a scalar that is the view's constant */
    bool is_scalar;        /* NumPy's scalars, unlike its 0-d arrays, cannot be written to */
    bool is_read_only;

    /* The view's elements, dense, as they were at that version of the buffer; or NULL. This is how
     * the values of a small part of a large buffer come to the host. */
    struct contents *extract;
    uint64_t extract_version;
};

struct buffer {
    struct cell cell;
    struct contents *contents;
    uint64_t version;

    /* See arrays/memory_order.h. */
    bool order_is_unknown;
    struct bytes *shared_writes; /* a uint64_t that counts the writes to all its possible aliases */
    uint64_t seen_writes;        /* that count, when this buffer was made or last written to */
};

/* A function that has bytecode, with the frame that it was defined in. */
struct closure {
    struct cell cell;
    const struct code *code;
    struct frame *enclosing;
    struct object defaults[];
};

/* One call of a function, or a program's top level. A frame outlives its call if a function that
 * was defined in it, or a generator, still refers to it. */
struct frame {
    struct cell cell;
    const struct code *code;
    const struct instruction *next;
    struct frame *caller;    /* NULL while it is not running */
    struct frame *enclosing; /* where the function was defined */
    struct frame *globals;   /* the top level */
    bool has_finished;
    bool repeats_instruction;  /* once the call that it waits for has returned */
    struct object *top;        /* just past the operand stack's last object */
    struct object variables[]; /* and then the operand stack */
};

static inline bool object_has_cell(struct object object) {
    return object.kind >= OBJECT_STRING;
}

static inline bool object_is_whole(struct object object) {
    return object.kind == OBJECT_BOOL || object.kind == OBJECT_INTEGER;
}

static inline bool object_is_number(struct object object) {
    return object_is_whole(object) || object.kind == OBJECT_FLOAT || object.kind == OBJECT_COMPLEX;
}

static inline bool object_is_list_or_tuple(struct object object) {
    return object.kind == OBJECT_LIST || object.kind == OBJECT_TUPLE;
}

static inline const char *object_type_name(struct object object) {
    static const char *const names[] = {
#define X(CONSTANT, name) (name),
        INLINE_OBJECTS(X) CELL_OBJECTS(X)
#undef X
    };
    return names[object.kind];
}

struct type_phrase {
    char text[24];
};

/* For messages: "an int", "a list", "None". */
static inline struct type_phrase type_phrase(struct object object) {
    if (object.kind == OBJECT_NONE)
        return (struct type_phrase){"None"};
    if (object.kind == OBJECT_COMPLEX)
        return (struct type_phrase){"a complex number"};
    if (object.kind == OBJECT_ARRAY)
        return object.array && object.array->view.shape.rank == 0
                   ? (struct type_phrase){"a scalar"}
                   : (struct type_phrase){"an array"};
    const char *name = object_type_name(object);
    struct type_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s", strchr("aeio", name[0]) ? "an" : "a", name);
    return phrase;
}

static inline const char *object_name(struct object object) {
    return object.name ? object.name : "the value";
}

#define NONE ((struct object){.kind = OBJECT_NONE})

static inline struct object bool_object(bool truth) {
    return (struct object){OBJECT_BOOL, .integer = truth};
}

static inline struct object integer_object(wide_integer integer) {
    return (struct object){OBJECT_INTEGER, .integer = integer};
}

static inline struct object float_object(double real) {
    return (struct object){OBJECT_FLOAT, .real = real};
}

static inline struct object complex_object(double real, double imag) {
    return (struct object){OBJECT_COMPLEX, .real = real, .imag = imag};
}

static inline struct object number_object(struct weak number) {
    if (number.kind == KIND_COMPLEX)
        return complex_object(number.real, number.imag);
    if (number.kind == KIND_FLOAT)
        return float_object(number.real);
    return number.kind == KIND_BOOL ? bool_object(number.integer) : integer_object(number.integer);
}

/* Of a number. */
static inline struct weak object_weak(struct object object) {
    if (object.kind == OBJECT_COMPLEX)
        return weak_complex(object.real, object.imag);
    if (object.kind == OBJECT_FLOAT)
        return weak_real(object.real);
    return object.kind == OBJECT_BOOL ? weak_bool(object.integer) : weak_integer(object.integer);
}

static inline struct span string_span(const struct string *string) {
    return (struct span){string->text, string->size};
}

static inline bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

static inline int64_t text_length(struct span text) {
    int64_t length = 0;
    for (size_t index = 0; index < text.size; index++)
        length += starts_character(text.data[index]);
    return length;
}

/* FNV-1a. */
static inline uint64_t text_hash(struct span text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t index = 0; index < text.size; index++)
        hash = (hash ^ (unsigned char)text.data[index]) * 0x100000001b3;
    return hash;
}
