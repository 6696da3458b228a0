/* The state of one running program, which every part of the interpreter works on.
 *
 * Those parts share one convention. A function returns false or NULL when the instruction in hand
 * cannot finish. Then either the error is set, or `wanted` says whose values it must wait for. In
 * the second case the instruction is run again from its start, so it must change nothing that the
 * program can see until it has all the values that it needs.
 *
 * Garbage is collected only between instructions, so C code need not tell the collector what it
 * holds. */
#pragma once

#include "base/list.h"
#include "ops/graph/graph.h"
#include "ops/language/code.h"
#include "ops/language/limits.h"
#include "ops/language/runtime/heap.h"
#include "ops/plan/carried.h"

enum {
    OBJECT_KIND_COUNT = OBJECT_GENERATOR + 1,
    READINGS_PER_GLOBAL = 2 /* in `inputs`: one with the request's `dtype`, and one without */
};

/* What ops/library/ defines. It is loaded once, and shared by all jobs. */
struct library {
    struct dict *modules; /* namespaces, by the names that the library's own files import */
    struct dict *builtins, *numpy, *special;
    struct dict *methods[OBJECT_KIND_COUNT]; /* NULL for a kind that has none */
    struct object hooks[HOOK_COUNT];
    const struct op *operators[OPERATOR_COUNT];
};

struct machine {
    const struct library *library;
    struct arguments *arguments; /* the request's; NULL while the library loads */
    const struct context *job;   /* its arena lasts as long as the job */
    struct error *error;
    struct heap heap;

    struct frame *globals, *frame;
    struct frame *entered; /* a call that the instruction in hand has begun, or NULL */
    int call_depth;
    struct sequence *inputs;  /* what each global that the program has not assigned stands for */
    struct dict *state;       /* the library's own, such as the seed of np.random */
    struct dict *saved;       /* the saved functions whose texts have been run; NULL if none */
    struct sequence *watched; /* the iterator of a loop that may repeat (loops/repeat.h), or NULL */
    struct object result;
    bool is_dry_run; /* its arrays are stand-ins, so only its last stage may run */

    int64_t steps;
    int64_t step_ceiling; /* not even in the middle of an instruction may `steps` pass it */

    /* The stage that is being traced. Its arena is cleared once it has run. */
    struct arena stage_arena;
    struct context stage_context;
    struct graph graph;
    struct list traced;   /* the contents that have a storage in this graph */
    size_t literals_size; /* of those that it must upload from the heap */
    struct contents *wanted;
    bool note_is_operands[MAX_NOTE_LINES]; /* it came of reading an operand, which happens only once
                                            */
    int kept_notes;                        /* how many of the notes are in the job's arena */

    struct carrier *carrier;
    size_t carried_size;
};

#define machine_fail(machine, ...) fail((machine)->error, __VA_ARGS__)

/* For a mistake that Python would call a TypeError. */
#define type_error(machine, ...) machine_fail(machine, ERROR_TYPE_MISMATCH, __VA_ARGS__)

/* Counts work that takes time in proportion to the size of something. */
static inline bool machine_charge(struct machine *machine, int64_t steps) {
    machine->steps += steps;
    return machine->steps <= machine->step_ceiling ||
           machine_fail(machine, ERROR_TOO_LARGE,
                        "this goes through too many items of lists or strings at once; use arrays");
}

static inline void *machine_new(struct machine *machine, enum cell_kind kind, size_t size) {
    const size_t items = (size < PROGRAM_MAX_MEMORY ? size : 0) / sizeof(struct object);
    return machine_charge(machine, (int64_t)items)
               ? heap_new_cell(&machine->heap, kind, size, machine->error)
               : NULL;
}
