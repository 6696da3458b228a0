/* A program is the part of a plan that follows from a job's form alone: its types, shapes, strides
 * and steps. It says which kernels to launch, in what order, and where each reads and writes.
 *
 * It holds no addresses and none of the job's numbers; those are the job's bindings. So jobs of one
 * form share a program, which never changes once it is made. */
#pragma once

#include "ops/backend.h"
#include "ops/jit/kernel_cache.h"
#include "ops/plan/carried.h"

/* One block of device memory that a program needs. The lane that runs the job provides it. */
struct slot {
    enum slot_kind {
        SLOT_SENT,      /* an operand that came with the request */
        SLOT_STORED,    /* a stored array */
        SLOT_CARRIED,   /* an array that an earlier stage of the job left */
        SLOT_OUTPUT,    /* a result that the program computes */
        SLOT_WORKSPACE, /* intermediate values and the kernels' workspaces; always the last slot */
    } kind;
    size_t size; /* may be 0, and then no kernel touches it */
};

enum {
    NO_SLOT = -1
};

struct place {
    int slot; /* NO_SLOT for an output that nothing uses */
    size_t offset;
};

/* One piece of work for the backend. Its places in the program are its inputs, its outputs and its
 * workspace, in that order. */
struct launch {
    struct work work;
    int first_place, input_count, output_count;
    int first_number;
    struct jit_kernel *kernel; /* one of the program's, or NULL if the work needs none */
    double seconds;            /* estimated, for ordinary values */
    double worst_seconds;      /* and for the slowest */
};

struct program {
    const struct slot *slots;
    const struct launch *launches;
    const struct place *places;
    const struct place *output_places; /* each output is dense and row-major at its place */
    const int *number_sources;         /* which of the graph's constants each number is */
    int slot_count, launch_count, place_count, output_count, number_count;

    int64_t least_fused;       /* as in the form that it was made from */
    struct kernel_set kernels; /* the generated ones, which must be loaded before it runs */

    size_t device_size; /* of all slots but the stored and the carried; saturates */
    double seconds;     /* the launches' estimates, added up */
    double worst_seconds;
};

/* What one job gives to a program. */
struct bindings {
    struct slot_binding {
        const void *sent;        /* the operand's data, in host memory */
        void *stored;            /* the catalog's handle */
        struct carried *carried; /* where an earlier stage left it */
        struct carried *kept_in; /* where to leave its memory for later stages; else NULL */
    } * slots;
    union element *numbers;

    /* Room for the lane to fill in, when the job runs. */
    char **memory;    /* of each slot */
    void **addresses; /* of each place */
};

/* A launch's share of the bindings, once their addresses are filled in. */
static inline struct buffers launch_buffers(const struct program *program,
                                            const struct launch *launch,
                                            const struct bindings *bindings) {
    const bool is_last = launch == &program->launches[program->launch_count - 1];
    const int numbers_end = is_last ? program->number_count : launch[1].first_number;
    void *const *inputs = bindings->addresses + launch->first_place;
    void *const *outputs = inputs + launch->input_count;
    return (struct buffers){.inputs = (const void *const *)inputs,
                            .outputs = outputs,
                            .workspace = outputs[launch->output_count],
                            .numbers = bindings->numbers + launch->first_number,
                            .kernel = launch->kernel,
                            .input_count = launch->input_count,
                            .output_count = launch->output_count,
                            .number_count = numbers_end - launch->first_number};
}
