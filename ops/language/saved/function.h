/* A saved function: a text that has `def NAME(...)`, compiled once. Nothing in it changes
 * afterwards, so any number of jobs may run it at the same time.
 *
 * To a job the text is what a module is to Python. Its top level runs when the job first needs the
 * function, and its globals are its own. */
#pragma once

#include "base/arena.h"
#include "ops/language/code.h"
#include "ops/registry/op.h"

struct saved_function {
    struct op op;    /* for plan_request: a call, with the request's fields as the arguments */
    uint64_t serial; /* unlike its address, this is never another function's */
    struct source source;
    struct closure *top_level;     /* runs the text, and returns the function */
    const struct code *definition; /* of the `def`, for its parameters and its docstring */
    const struct code *call;       /* the program of a request for `op` */
};

/* The globals of `call`, which are numbered in the order that its text reads them. */
enum {
    CALL_TOP_LEVEL,
    CALL_ARGUMENTS,
    CALL_KEYWORDS
};

/* Checks that a name is well formed, and so can also be a file's name. */
bool saved_function_check_name(const char *name, struct error *error);

/* The function is in the arena, and points to the name and the text. */
const struct saved_function *saved_function_compile(const char *name, const char *text,
                                                    struct arena *arena, struct error *error);

/* Fails if the function has the name of one of ours, or a parameter has a job option's. This is
 * only for new functions: one that is saved already must outlive a release that adds its name. */
bool saved_function_check_clashes(const struct saved_function *function, struct error *error);

static inline const char *saved_parameter_name(const struct saved_function *function, int index) {
    return function->definition->variables[index].name->text;
}
