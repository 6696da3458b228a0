#include "daemon/engine/lanes/saver.h"

#include "daemon/engine/job_store.h"
#include "daemon/engine/lanes/array_transfer.h"
#include "daemon/engine/pipeline.h"

static bool writes_files(const struct job *job) {
    const struct stored *first = job->commit.changes->fresh; /* all have the same ttl */
    return first && (!first->ttl || first->group);
}

/* An owner takes a saver only while it has fewer than are idle, so there is one for the next owner
 * however much the first is writing. It gets one more for its deletes and scratch arrays. */
static bool may_start(struct queue_entry *entry) {
    const struct job *job = queued_job(entry);
    const int idle = SAVERS - job->engine->queues[DISK_QUEUE].running;
    return job->owner->subqueues[DISK_QUEUE].running < idle + !writes_files(job);
}

static bool save(struct runner *runner, struct job *job, struct stored *fresh) {
    const bool written = fresh->group ? array_file_save_group(&job->engine->store.disk, fresh,
                                                              &job->group.contents, &job->error)
                                      : array_save(runner, fresh, &job->error);
    return runner_settle(runner, written, &job->error) && disk_sync_file(fresh, &job->error);
}

/* An append's rows are written in the commit, which alone knows where in the file they go. */
static bool save_all(struct runner *runner, struct job *job) {
    if (!writes_files(job) || job->commit.appends)
        return true;
    for (int i = 0; i < job->commit.count; i++)
        if (!job_is_wanted(job) || !save(runner, job, job->commit.changes[i].fresh))
            return false;
    return true;
}

/* The socket is asked directly, because its network loop may not have noticed a hang-up yet. If the
 * sender is still there now, any request that it sends after giving up begins later than this. */
static bool check_sender(struct job *job) {
    const enum presence presence =
        job->sender ? job->sender->presence(job->sender) : SENDER_CONNECTED;
    job->commit.sender_shut_down = presence != SENDER_CONNECTED;
    if (presence == SENDER_GONE)
        job->cancelled = true;
    return job_is_wanted(job);
}

static void report_commit(struct job *job) {
    if (job->committed && job->commit.appends)
        job_report_appends(job);
    if (job->committed && job->commit.overwritten)
        context_note(&job->context, "a request that began later has replaced or deleted '%s' since",
                     job->commit.changes->name);
}

static void save_and_commit(struct runner *runner, struct job *job) {
    job->committed = save_all(runner, job) && check_sender(job) &&
                     commit_on_runner(runner, &job->commit, &job->error);
    report_commit(job);
}

void saver_commit_if_quick(struct job *job) {
    if (job->error.code || !job->commit.count || job->commit.appends || writes_files(job))
        return;
    job->committed = check_sender(job) && commit_try_scratch(&job->commit, &job->error);
    report_commit(job);
}

static void *serve(void *argument) {
    struct runner *runner = argument;
    struct queue *queue = &runner->engine->queues[DISK_QUEUE];
    for (struct queue_entry *entry; (entry = queue_take_first(queue, may_start));) {
        struct job *job = queued_job(entry);
        save_and_commit(runner, job);
        queue_done(queue, entry);
        job_finish(job);
    }
    return NULL;
}

bool saver_start(struct runner *runner, struct error *error) {
    return thread_start(&runner->thread, "saver", serve, runner, error);
}
