/* A plan is a job with everything known before it runs: a program, which jobs of the same form
 * share, and this job's bindings for it. One op and a whole `expr` are planned and run alike. An
 * `expr` may take several stages, and then the plan is that of the stage in hand. */
#pragma once

#include "ops/plan/catalog.h"
#include "ops/plan/faults.h"
#include "ops/plan/program_cache.h"
#include "ops/plan/rounds.h"
#include "ops/registry/registry.h"
#include "proto/reply.h"
#include "proto/request.h"

/* The options that every job takes. */
struct job_options {
    enum format format; /* FORMAT_NONE if not given */
    double ttl;         /* seconds; 0 stores durably */
    double timeout;     /* seconds; 0 for none */
    int64_t repeat;     /* 0 computes once, with no warm-up */
};

struct plan {
    enum {
        PLAN_READY,  /* its outputs are the job's results */
        PLAN_STAGE,  /* run it, and then call plan_continue */
        PLAN_PAUSED, /* there is nothing to run yet: call plan_continue, on a thread that has the
                        time */
    } state;
    bool is_rehearsal; /* check it against the limits but do not run it, and call plan_continue */
    struct job_options options;
    const struct program *program;
    bool program_is_cached; /* else it is in the job's arena */
    bool is_provisional;    /* a later job of this form may get a more fused program */
    struct bindings bindings;
    struct rounds rounds; /* only a stage with no `repeat` has any */

    /* Outputs have no data yet. One that is to be stored fills a whole slot, which is not a stored
     * array's and which no other stored output shares. A stage's outputs are downloaded only if
     * they have `data` already. */
    struct output *outputs;
    int output_count;

    double matmul_flops;              /* for the matmul op, whose reply has `gflops`; else 0 */
    const struct fault_cause *causes; /* the bad data that its kernels may meet */
    size_t carried_size;              /* the device memory that earlier stages have left */

    const struct planner *planner;
    struct arguments *arguments;
    struct interpreter *interpreter; /* NULL for a single op, and in a replay */
    struct recorder *recorder;       /* beside the interpreter, if the request may be recorded */
    struct replay *replay;           /* in its place, if the request has been recorded */
};

/* What plans are made for. */
struct planner {
    const struct backend *backend;
    struct program_cache *cache;        /* may be NULL */
    struct recording_cache *recordings; /* may be NULL; needs `cache` */

    /* The rest are for a backend that has a compiler. */
    struct kernel_cache *kernels;
    bool waits_for_fusion; /* of large arrays, even if the unfused program would end sooner */
    /* Whether a job that takes this much device memory and time would be let run. */
    bool (*fits)(const struct planner *planner, size_t size, double seconds);
};

/* What a job lends to its plan. All three must last as long as the plan does. */
struct job_services {
    const struct planner *planner;
    struct catalog *catalog;
    struct carrier *carrier;
};

/* The plan lives in the context's arena, and points to the request and the context. Release it
 * afterwards, whether or not this succeeds. With no `parallel` in the context, the caller is taken
 * to be a network loop, and a program pauses soon. */
bool plan_request(struct plan *plan, const struct op *op, const struct request *request,
                  const struct job_services *services, const struct context *context);

/* In place of that, for a program or a function: true if the request can replay a recording, and so
 * need not be compiled or traced. Then call plan_continue, which is brief. If not, the plan is left
 * with nothing to release. */
bool plan_replay(struct plan *plan, const struct op *op, const struct request *request,
                 const struct job_services *services, const struct context *context);

bool plan_continue(struct plan *plan);

/* Lets go of the program and of what stages have carried. Does nothing to a zeroed plan, and may be
 * called again. */
void plan_release(struct plan *plan);
