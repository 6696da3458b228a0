/* A job's state, from its request's first byte to its reply's last, whichever transport brought it.
 * pipeline.h moves it from step to step. One thread owns a job at a time, and hands it on through a
 * queue, so the job has no lock. */
#pragma once

#include "daemon/common/sender.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/function_request.h"
#include "daemon/engine/group_transfer.h"
#include "daemon/engine/memory/body.h"
#include "daemon/engine/memory/job_regions.h"
#include "daemon/store/commit.h"

struct job;

/* How a job enters and leaves. */
struct transport {
    bool (*decode)(struct job *job);  /* adds the body's fields to the request; may set the op */
    bool (*encode)(struct job *job);  /* makes the message from the reply */
    void (*deliver)(struct job *job); /* hands the job back to its sender; called on any thread */
};

struct job {
    struct task task; /* for handing it to a worker or a network loop */
    struct queue_entry queued;
    struct engine *engine;
    const struct transport *transport;
    struct sender *sender; /* NULL for the daemon's own jobs */
    struct owner *owner;
    bool owner_is_known; /* until then the job is counted as the default owner's */
    struct account account;
    struct arena arena;
    struct notes notes;
    struct context context;
    atomic_bool cancelled; /* the one member that the sender may touch while the job is away */

    /* Set by the sender or the transport's decode. */
    const struct op *op;
    const char *deletes; /* in place of an op: the name of a stored array */
    const char *hold_id; /* puts a hold on what the job stores, or ends one on what it deletes */
    struct conditions conditions;
    bool revalidates; /* a fetch whose client has a copy, and wants the data only if it is new */
    const char *content_type;
    enum format accept;
    bool accepts_safetensors; /* even if it prefers another format */
    struct body body;
    struct job_regions regions;
    struct request request;
    struct function_request function;
    struct group_transfer group;
    struct {
        bool is_wanted;      /* the op is then op_put */
        const char *name;    /* NULL if the body's fields name the arrays */
        struct request rows; /* the body's fields, apart from the options in `request` */
    } append;

    struct catalog catalog;
    struct snapshot snapshot;
    struct use *found; /* the job has a reference to each */
    struct use *uses;  /* what the stage in hand reads */
    struct use *use_room;
    int use_capacity;
    bool holds_arrays; /* it keeps its `uses` on the device */
    struct commit commit;
    int adopted; /* how many of the commit's fresh arrays the job keeps on the device */
    bool committed;
    bool not_modified; /* the copy that the client has is current, so nothing was run */
    struct dispatch_state dispatch;
    struct plan plan;
    struct carrier carrier;
    double used_seconds;      /* of --max-job-seconds, by a program's turns and stages so far */
    double rehearsed_seconds; /* estimated, for the stages that have been rehearsed */
    size_t reply_size;        /* host memory, at most */
    double deadline, phase_started;

    struct reply reply;
    enum format format;
    struct message message;
    struct error error;
};

static inline struct job *queued_job(const struct queue_entry *entry) {
    return CONTAINER_OF(entry, struct job, queued);
}

/* In all that follows, false or NULL means that the job's error is set. */

void job_set_owner(struct job *job, struct owner *owner);

/* For a daemon with no tokens, which asks the sender who it is only if the job uses the store. */
void job_defer_owner(struct job *job);

bool job_expect_body(struct job *job, size_t size);
char *job_body_room(struct job *job, size_t more); /* then add what was written to body.size */

/* How much of a refused job's body is worth reading, so that its sender gets to see the error. */
size_t job_discard_limit(const struct job *job);

/* The usual decode and encode of a transport. The second is for a safetensors message whose head
 * has been read, and whose metadata the transport has dealt with. */
bool job_decode_body(struct job *job);
bool job_decode_message(struct job *job, const struct safetensors *message);
bool job_encode_reply(struct job *job);

/* After decoding. Finding an operand in shared memory may mean copying it, which is too slow for a
 * network loop. */
bool job_has_shared_operands(const struct job *job);
bool job_find_regions(struct job *job);

/* Whether its op is a PUT, a GET or `copy`, which does both on the binary socket. */
bool job_only_copies(const struct job *job);

/* The version of the one array or group that the reply is about, or NULL. */
const char *job_version(const struct job *job);

/* Fails once the job has failed, timed out or lost its client, or the engine has halted. */
bool job_is_wanted(struct job *job);

/* `queue` is a lane, DISK_QUEUE or PROGRAM_QUEUE. On success the job is no longer the caller's. */
bool job_enqueue(struct job *job, int queue);

bool job_begin_run(struct job *job, struct runner *runner);
bool job_allocate_outputs(struct job *job);

/* Adds the time since the last phase ended to this one. A job of several stages goes through most
 * phases once for each. */
void job_end_phase(struct job *job, enum phase phase);
