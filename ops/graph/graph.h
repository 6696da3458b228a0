/* A graph is a job as the rules build it: nodes in order, each reading values and filling fresh
 * storage. Scheduling later drops what is never used, fuses what it can and makes the plan.
 *
 * Everything lives in the context's arena. A function that returns a value returns NULL, with the
 * error set, if it fails or if it is given NULL for one, so calls nest and need one check. */
#pragma once

#include "base/context.h"
#include "ops/fault.h"
#include "ops/graph/value.h"
#include "ops/work.h"

enum {
    GRAPH_MAX_NODES = 8192, /* a stage ends long before, unless one call adds thousands */
    GATHER_OPERANDS = 4,    /* its array, its indices and its two numbers */
    NOT_NUMBERED = -1
};

/* Whether the step that computes an array may join the kernel that reads it. */
enum fusion_rule {
    FUSE_IN_EXPRESSIONS,
    FUSE_ALWAYS, /* also in a single op, because the array would be too large */
    FUSE_NEVER,
    FUSE_UPDATE, /* it is a copy and a splice, which are best made one kernel (ops/plan/reuse.h) */
};

enum {
    FUSION_MAX_READERS = 4
};

/* What ops/plan/fusion/fuse.c has found out about an array. */
struct fusion_marks {
    bool is_inlined;   /* the kernels that read it compute it, and it has no memory */
    bool is_assembled; /* its last splice's kernel does the work of all its writers */
    bool needs_memory; /* some reader cannot compute it */
    int reader_count;
    struct node *readers[FUSION_MAX_READERS]; /* kernels */
};

/* Where an array's values came from, as far as ops/graph/lists.h cares. A table counts as a list.
 */
enum origin {
    ORIGIN_OTHER,
    ORIGIN_UNTYPED_LIST,       /* given no type, and read as float64 */
    ORIGIN_BOOL_LIST,          /* given no type, and all true or false */
    ORIGIN_FLOAT_LIST,         /* given a float type */
    ORIGIN_CONVERTED_INTEGERS, /* sent as integers, and made floats by the option `dtype` */
};

/* The memory of one array: sent with the request, stored, left by an earlier stage, or else
 * computed. */
struct storage {
    size_t size;
    const void *sent; /* rules never read it: a recording of the graph is replayed on other data */
    void *stored;
    struct carried *carried;
    struct node *writer;           /* the last, if several each fill a part */
    const struct product *product; /* if it holds a large one: see ops/rules/recompute.h */

    enum origin origin;        /* passed on by whatever only moves elements */
    struct request_list *list; /* if it was read from a list's text as a float type */
    struct readings *readings; /* the same values as other types; NULL until one is wanted */

    /* For the interpreter, which sets the last two when a stage ends. */
    void *owner;
    struct carried *kept_in; /* where to leave it for later stages; else NULL */
    bool is_disposable;      /* it is carried, and no later stage needs it */

    /* For ops/plan/reuse.h. */
    const struct node *first_reader, *last_reader;
    struct storage *successor; /* the version that overwrites it */
    bool has_predecessor;
    int overwritten_at;   /* a node's position, or 0 */
    struct storage *home; /* the version whose memory it shares; NULL if it has its own */

    /* For scheduling. */
    enum fusion_rule fusion;
    bool needed, is_output;
    int number; /* in the graph's form, or NOT_NUMBERED */
    struct fusion_marks marks;
};

static inline enum origin value_origin(const struct value *value) {
    return value->storage ? value->storage->origin : ORIGIN_OTHER;
}

/* Bad data that a node may meet, and what to tell the client if it does. */
struct fault_cause {
    enum {
        CAUSE_NONE,
        CAUSE_CONVERSION,     /* a value of the subject does not fit `dtype` */
        CAUSE_INDEX_FRACTION, /* an index is no int64 */
        CAUSE_INDEX_RANGE,    /* an index is past `length` */
        CAUSE_BIN_RANGE,      /* a value to count is negative, or not below `length` */
        CAUSE_EDGE_ORDER,     /* a histogram's edges fall */
        CAUSE_MASK_COUNT,
        CAUSE_NEGATIVE_POWER,
        CAUSE_ROUNDED_INTEGER, /* float64 would round a value of the subject */
        CAUSE_SINGULAR,
        CAUSE_INDEFINITE,
        CAUSE_DIVERGED,
    } kind;
    enum dtype dtype;
    const char *subject;
    int64_t length;
    const struct fault_cause *next; /* in the plan */

    /* Where a program asked for the node. The interpreter sets these; a single op has none. */
    const struct source *source;
    const char *at;
};

/* One kernel, or one step of a map. */
struct node {
    struct node *previous, *next;
    struct work work;     /* a map's record is made in scheduling */
    struct map_step step; /* for a map: its function and types */
    int input_count, output_count;
    const struct value **inputs; /* a map's are not broadcast yet */
    const struct value **outputs;
    struct fault_cause cause;

    /* For scheduling. */
    bool needed;
    int position;        /* among the needed nodes, from 1 */
    int first_constant;  /* among the constants of the graph's form */
    struct node *kernel; /* itself if it is launched; NULL if it is fused or unused */
    bool may_be_tiled;
    bool is_worth_compiling;      /* even if nothing is fused into it */
    struct node *previous_writer; /* of its first output's storage */

    const struct value *values[]; /* the inputs, then the outputs */
};

/* Set `context` and zero the rest. */
struct graph {
    const struct context *context;
    struct node *first, *last;
    int node_count, storage_count;
    bool fuses; /* storage with the rule FUSE_IN_EXPRESSIONS */
    bool noted_widening;
    double matmul_flops;
    int block_count; /* of the large products of mixed types */

    /* What else, besides types and shapes, has decided its nodes. A graph that depends on such
     * things cannot simply be run again in place of tracing. */
    bool drew_seed;
    bool read_values;             /* of an array that was sent, stored or computed */
    struct rereading *rereadings; /* see ops/graph/lists.h */
};

/* For `return refuse(...)` where a value is due. */
#define refuse(graph, ...) (error_set((graph)->context->error, __VA_ARGS__), NULL)

/* A copy of a value, which the caller may change into another view before it is used. */
struct value *graph_view(struct graph *graph, const struct value *value);

const struct value *graph_number(struct graph *graph, struct weak number);

/* Fails if the type cannot hold the number; `name` is for that message. */
const struct value *graph_constant(struct graph *graph, const char *name, struct weak number,
                                   enum dtype dtype);

/* A dense array in storage of its own, which nothing fills yet. Checks the shape. */
struct value *graph_array(struct graph *graph, enum dtype dtype, const struct shape *shape);

/* Adds the node that fills `output` and returns that. The inputs of any work but a matmul must be
 * dense. Those that are constants reach the kernel as its numbers, in order, and the rest as its
 * inputs. An empty output needs no node, and gets none. */
const struct value *graph_run(struct graph *graph, const struct work *work, int input_count,
                              const struct value *const *inputs, const struct value *output);

/* The same for work with several outputs, which are all empty if the first is. */
bool graph_run_several(struct graph *graph, const struct work *work, int input_count,
                       const struct value *const *inputs, int output_count,
                       const struct value *const *outputs);

/* Both operands must be dense. */
const struct value *graph_gather(struct graph *graph, struct gather gather,
                                 const struct value *array, const struct value *indices,
                                 const struct value *output);

/* One elementwise step. The inputs have the types that the function takes. */
const struct value *graph_map(struct graph *graph, enum function function, int input_count,
                              const struct value *const *inputs, enum dtype result_dtype,
                              const struct shape *shape);

/* Shorthands for a step whose result has the shape of its first operand, to which the others must
 * broadcast. The result of graph_binary has the operands' type, or is bool for a comparison. */
const struct value *graph_binary(struct graph *graph, enum function function,
                                 const struct value *left, const struct value *right);
const struct value *graph_where(struct graph *graph, const struct value *condition,
                                const struct value *then, const struct value *otherwise);

/* Records why the node that has just made `value` may report a fault, and returns `value`. */
const struct value *graph_may_fault(const struct value *value, struct fault_cause cause);

/* Gives `moved` the origin of its elements. Each node that fills it must only copy, gather, splice
 * or sort its first input, so that ops/graph/lists.c can repeat the node for another type. */
const struct value *graph_pass_origin(const struct value *moved, enum origin origin);

const struct value *graph_fill(struct graph *graph, const struct value *constant,
                               const struct shape *shape);

/* These need a value with a type. The last two copy only if they must. */
const struct value *graph_copy(struct graph *graph, const struct value *value);
const struct value *graph_dense(struct graph *graph, const struct value *value);
const struct value *graph_reshape(struct graph *graph, const struct value *value,
                                  const struct shape *shape);

const struct value *graph_permute(struct graph *graph, const struct value *value, const int *order);

/* A random seed of 53 bits, so that a client whose numbers are all doubles can send it back. This
 * is the only chance that tracing may use. */
bool graph_draw_seed(struct graph *graph, uint64_t *seed);

/* Marks the nodes and the storages that these outputs depend on. The rest are never computed. */
void graph_mark_needed(struct graph *graph, const struct named_value *outputs, int count);
