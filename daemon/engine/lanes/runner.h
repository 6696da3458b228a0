/* A stream, the thread that drives it, and what the watchdog knows of its progress. */
#pragma once

#include "daemon/engine/halt.h"
#include "daemon/engine/lanes/captures.h"

#define RUNNER_STAGING_SIZE (4 * MIB)

struct runner {
    struct engine *engine; /* for the thread to take its jobs from */
    struct halt *halt;
    const struct backend_calls *calls;
    struct stream *stream;
    struct thread thread;
    int index;
    bool has_spare_core; /* so it polls for longer work before it would sleep */

    unsigned *fault;         /* where kernels report bad data */
    unsigned *split_refused; /* and values that precision=split cannot take */
    char *staging;           /* RUNNER_STAGING_SIZE bytes of host memory that the device maps */
    char *workspace;         /* device memory that it keeps, or NULL */
    struct captures captures;

    double queued_seconds;          /* estimated, since the last wait */
    double queued_worst_seconds;    /* the same, for the slowest values */
    _Atomic double allowance;       /* the time in which the step in hand should be long done */
    _Atomic double due;             /* when that is up; 0 while idle */
    _Atomic double long_wait_ended; /* when the device last finished long work for this stream */
};

/* Set `engine`, `halt` and `index` first. Call runner_close whether this succeeds or not. */
bool runner_open(struct runner *runner, struct backend *backend, enum stream_kind kind,
                 struct error *error);
void runner_close(struct runner *runner);

/* Gives it a workspace, before its thread starts. */
bool runner_keep_workspace(struct runner *runner, size_t size, struct error *error);

/* Takes a slot's memory from the free part of its staging buffer or its workspace, to which `*next`
 * points. That moves on by staged_size(size). */
char *take_piece(char **next, size_t size);

/* Tells the watchdog that the runner is alive, and how much work it now has in hand. */
void runner_report_progress(struct runner *runner);

bool runner_mark(struct runner *runner, enum mark mark, struct error *error);
bool runner_wait(struct runner *runner, struct error *error);

/* Ends a job's use of the stream, failed or not: no queued work may outlive the job's memory. */
bool runner_settle(struct runner *runner, bool ok, struct error *error);
