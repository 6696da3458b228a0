/* Calls of functions that have bytecode. Such a call only begins here: it sets `machine->entered`,
 * and the function's return value becomes the result of the instruction in hand. */
#pragma once

#include "ops/language/runtime/machine.h"

struct call {
    const struct object *arguments; /* those by position, then those by keyword */
    int count;                      /* by position */
    const struct object *keywords;  /* strings */
    int keyword_count;
};

/* A function that is written in C. It takes its arguments by position. */
struct native {
    const char *name;
    bool (*run)(struct machine *machine, const struct object *arguments, struct object *result);
    int argument_count;
};

/* With its variables unbound. `enclosing` is NULL for a program's top level. */
struct frame *frame_new(struct machine *machine, const struct code *code, struct frame *enclosing);

/* If the frame is about to jump back to the start of a `for` loop, that loop's iterator. Else NULL,
 * as it is for a loop over a generator. */
struct sequence *frame_loop_iterator(const struct frame *frame);

/* The position of the parameter that can be given by this keyword, or -1. */
int find_keyword_parameter(const struct code *code, struct span keyword);

/* A generator function's call has its result at once. */
bool function_call(struct machine *machine, const struct closure *function, const struct call *call,
                   struct object *result);

/* Hands the instruction over to one of the library's hooks. */
bool delegate(struct machine *machine, enum hook hook, const struct object *arguments, int count);
#define DELEGATE(machine, HOOK, ...)                                                               \
    delegate(machine, HOOK_##HOOK, (const struct object[]){__VA_ARGS__},                           \
             COUNT_OF(((const struct object[]){__VA_ARGS__})))

/* The same for a whole call: the hook gets the callee, a tuple and a dict. */
bool delegate_call(struct machine *machine, enum hook hook, struct object callee,
                   const struct call *call);

/* Adds to the dict of a call's keywords. One that is there already is an error. */
bool add_keyword(struct machine *machine, struct dict *keywords, struct object keyword,
                 struct object value);
