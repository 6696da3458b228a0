#include "daemon/engine/lanes/dispatch.h"

/* Nobody minds waiting for a job that is over sooner than this. */
#define LONG_SECONDS 0.02

/* A hurried job runs at a higher priority on the GPU. Kernels this brief cannot slow the jobs that
 * they overtake by much. */
#define HURRIED_SECONDS 1e-3

/* Rough speeds, in bytes a second, which serve only to tell long jobs from short ones. */
#define BUS_RATE 10e9
#define DISK_RATE 1e9

/* Reply memory comes free as fast as other clients read, and they may not. A job waits for it for
 * this part of --idle-seconds. */
#define REPLY_PATIENCE (1.0 / 6)

/* Arrays that wait to be saved cannot be evicted. So while this many of an owner's long jobs are
 * waiting for the disk, its next one that stores something does not start. */
enum {
    MOST_UNSAVED = 4
};

void dispatch_init(struct dispatcher *dispatcher) {
    *dispatcher = (struct dispatcher){0};
    list_init(&dispatcher->started);
}

/* A job with `repeat` makes one more pass than that, to warm up. */
static double compute_seconds(const struct job *job) {
    const struct plan *plan = &job->plan;
    return plan->program->worst_seconds * (double)MAX(plan->rounds.count, 1) *
           ((double)plan->options.repeat + 1);
}

/* For loading the stored arrays that it reads, and saving those that it makes. One with a ttl is
 * not saved. */
static double disk_seconds(const struct job *job) {
    double bytes =
        job->uses ? (double)residency_absent_size(&job->engine->residency, job->uses) : 0;
    for (int i = 0; i < job->commit.count; i++) {
        const struct stored *fresh = job->commit.changes[i].fresh;
        bytes += fresh->ttl ? 0 : (double)fresh->size;
    }
    return bytes / DISK_RATE;
}

static void forget_start(struct job *job) {
    if (job->dispatch.started)
        list_remove(&job->dispatch.link);
    job->dispatch.started = 0;
}

void dispatch_follow_turn(struct job *job) {
    if (!job->dispatch.started)
        return;
    HOLD(&job->engine->queues[LANE_LARGE].mutex);
    job->engine->dispatcher.frees++;
    if (!job->plan.carried_size) /* it holds nothing, and so queues like a new job */
        forget_start(job);
}

void dispatch_prepare(struct job *job) {
    const bool is_first_stage = !job->dispatch.in_large_lane;
    const double sent_size = is_first_stage ? (double)(job->body.size + job->regions.sent_size) : 0;
    const double copy_seconds = (sent_size + (double)job->reply_size) / BUS_RATE;
    const bool is_long = compute_seconds(job) + copy_seconds + disk_seconds(job) > LONG_SECONDS;

    /* Between its stages a job stays among the started ones, which every runner looks at. */
    HOLD(&job->engine->queues[LANE_LARGE].mutex);
    job->dispatch.is_long = is_long;
    job->dispatch.in_large_lane = true;
    if (is_first_stage)
        job->dispatch.has_stages = job->plan.state == PLAN_STAGE;
}

/* Streams. */

/* A short job takes any stream, and that stream still counts as free.
 *
 * Where there are several owners, an owner may start a long job only while there are more free
 * streams than it has long jobs running. So each stops at about half of what was free, and only an
 * owner with no long job can take the last stream.
 *
 * An owner that is alone leaves one stream for short jobs, unless there are only two. */
static bool may_take_stream(const struct dispatcher *dispatcher, const struct job *job) {
    if (!job->dispatch.is_long)
        return true;
    if (job->commit.count && job->owner->long_unsaved >= MOST_UNSAVED)
        return false;
    const int streams = job->engine->lane_streams[LANE_LARGE];
    const int free_streams = streams - dispatcher->long_running;
    if (job->engine->owners.several)
        return job->owner->long_running < free_streams;
    return free_streams > 1 || streams <= 2;
}

/* Reply memory. */

/* Host memory is divided into shares (daemon/common/owner.h). When the share for replies is full, a
 * reply may borrow from the share for request bodies, as long as half of that stays free. An owner
 * whose own unread replies take half or more of the reply memory in use may borrow only a sixteenth
 * of it. */
static bool may_borrow(const struct job *job) {
    const struct host_budget *host = &job->engine->host;
    const bool borrows_little =
        job->owner->held[SHARE_REQUESTS] + job->reply_size <= host->limits[SHARE_REQUESTS] / 16;
    const bool holds_little = job->owner->held[SHARE_REPLIES] < host->used[SHARE_REPLIES] / 2;
    struct error no_room;
    return (borrows_little || holds_little) &&
           host->used[SHARE_REQUESTS] + job->reply_size <= host->limits[SHARE_REQUESTS] / 2 &&
           account_has_room(&job->account, SHARE_REQUESTS, job->reply_size, &no_room);
}

/* Which share can pay for the reply now; SHARE_COUNT if none can. While another job is waiting for
 * reply memory, this one borrows if it can, so as not to take what that job waits for. If it cannot
 * borrow, it may still take reply memory, unless the waiting job is its own owner's. */
static enum share choose_reply_share(const struct dispatcher *dispatcher, const struct job *job) {
    const struct host_budget *host = &job->engine->host;
    const struct job *waiter = dispatcher->reply_waiter;
    if (job->reply_size == 0)
        return SHARE_REPLIES;
    const bool fits = host->used[SHARE_REPLIES] + job->reply_size <= host->limits[SHARE_REPLIES];
    if (fits && (!waiter || waiter == job))
        return SHARE_REPLIES;
    if (may_borrow(job))
        return SHARE_REQUESTS;
    return fits && waiter && waiter->owner != job->owner ? SHARE_REPLIES : SHARE_COUNT;
}

/* A job's time to wait counts from when it was first told to. But if it was already queued when
 * another job gave up, the time counts from when it was queued. Otherwise each job of a long queue
 * would wait its full time, one after the other. */
static enum reservation wait_for_reply_memory(struct dispatcher *dispatcher, struct job *job) {
    const double now = clock_now(), queued = job->phase_started;
    if (!job->dispatch.gives_up_at)
        job->dispatch.gives_up_at = (queued < dispatcher->last_giving_up ? queued : now) +
                                    REPLY_PATIENCE * job->engine->config->idle_seconds;
    if (now <= job->dispatch.gives_up_at) {
        if (!dispatcher->reply_waiter)
            dispatcher->reply_waiter = job;
        return RESERVE_LATER;
    }
    dispatcher->last_giving_up = now;
    error_set(&job->error, ERROR_BUSY,
              "the host memory for replies is in use (--host-memory): try again shortly");
    return RESERVE_FAILED;
}

/* Device memory. */

/* However short a program's stage is, any number of others may follow it. */
static bool may_hold_memory_long(const struct dispatch_state *job) {
    return job->has_stages || job->is_long;
}

/* The first job that is refused device memory becomes the device waiter. Others may start ahead of
 * it, but in three phases that let its turn come:
 *
 * 1. While any job that was running when the wait began still runs, every job may.
 * 2. After that, while any long job still runs, only short jobs may.
 * 3. Then none may. The short jobs that are left soon end, and the waiter has the memory.
 *
 * A starved job, which holds memory from an earlier stage and waits for more, does not count as
 * running. */
static bool may_go_ahead(const struct dispatcher *dispatcher, bool is_long) {
    LIST_EACH (link, &dispatcher->started) {
        const struct dispatch_state *other = CONTAINER_OF(link, struct dispatch_state, link);
        if (other->is_starved)
            continue;
        if (other->started <= dispatcher->device_waiter_since ||
            (may_hold_memory_long(other) && !is_long))
            return true;
    }
    return false;
}

/* Jobs that each hold memory from an earlier stage, and each wait for more, would wait for ever
 * once no other job is left to end. Then the one that began last fails. That is safe to retry,
 * since only a last stage stores anything. All must have been refused since memory was last freed,
 * or one of them may fit now. */
static bool must_break_deadlock(const struct dispatcher *dispatcher, const struct job *job) {
    const struct list *started = &dispatcher->started;
    const bool began_last = started->previous == &job->dispatch.link;
    const bool is_alone = began_last && started->next == &job->dispatch.link;
    if (!began_last || is_alone)
        return false;
    LIST_EACH (link, started) {
        const struct dispatch_state *other = CONTAINER_OF(link, struct dispatch_state, link);
        if (!other->is_starved || other->starved_at != dispatcher->frees)
            return false;
    }
    return true;
}

static enum reservation reserve_device_memory(struct dispatcher *dispatcher, struct job *job) {
    struct residency *residency = &job->engine->residency;
    const struct job *waiter = dispatcher->device_waiter;
    /* A job that holds memory from an earlier stage always goes ahead: the waiter may need that
     * memory, which is freed only when this job ends. */
    const size_t carried = job->plan.carried_size;
    if (waiter && waiter != job && !carried &&
        !may_go_ahead(dispatcher, may_hold_memory_long(&job->dispatch)))
        return RESERVE_LATER;
    const enum reservation result = residency_reserve(
        residency, job->uses, job->plan.program->device_size, carried, &job->error);
    job->dispatch.is_starved = result == RESERVE_LATER && carried;
    job->dispatch.starved_at = dispatcher->frees;
    if (job->dispatch.is_starved && must_break_deadlock(dispatcher, job)) {
        error_set(&job->error, ERROR_BUSY,
                  "other programs hold the device memory that this one's next stage needs "
                  "(--gpu-memory): try again shortly");
        return RESERVE_FAILED;
    }
    if (result == RESERVE_LATER && !waiter) {
        dispatcher->device_waiter = job;
        dispatcher->device_waiter_since = clock_now();
    }
    /* In the last phase, small jobs too must stop keeping stored arrays on the device. */
    if (result == RESERVE_LATER && dispatcher->device_waiter == job)
        residency->draining = !may_go_ahead(dispatcher, false);
    return result;
}

static void end_device_wait(struct dispatcher *dispatcher, const struct job *job) {
    if (dispatcher->device_waiter != job)
        return;
    dispatcher->device_waiter = NULL;
    job->engine->residency.draining = false;
}

static void end_reply_wait(struct dispatcher *dispatcher, const struct job *job) {
    if (dispatcher->reply_waiter == job)
        dispatcher->reply_waiter = NULL;
}

/* A job that lacks a stream or reply memory stops being the device waiter. Holding others back for
 * it would be of no use, since it could not start even with the device memory. */
static enum reservation reserve(struct dispatcher *dispatcher, struct job *job) {
    if (!may_take_stream(dispatcher, job)) {
        end_device_wait(dispatcher, job);
        return RESERVE_LATER;
    }
    const enum share share = choose_reply_share(dispatcher, job);
    if (share == SHARE_COUNT) {
        end_device_wait(dispatcher, job);
        return wait_for_reply_memory(dispatcher, job);
    }
    job->dispatch.gives_up_at = 0;
    end_reply_wait(dispatcher, job);
    const enum reservation result = reserve_device_memory(dispatcher, job);
    if (result != RESERVE_DONE)
        return result;
    job->holds_arrays = true;
    if (account_charge(&job->account, share, job->reply_size, &job->error))
        return RESERVE_DONE;
    /* An arriving request has taken the host memory since it was checked. job_end_run will let go
     * of the stored arrays. */
    residency_release(&job->engine->residency, NULL, job->plan.program->device_size);
    return RESERVE_FAILED;
}

/* Whether the job leaves the queue now: with all that it needs reserved, or else with an error. The
 * queue calls this with its mutex held. */
static bool try_to_start(struct queue_entry *entry) {
    struct job *job = queued_job(entry);
    struct dispatcher *dispatcher = &job->engine->dispatcher;
    if (reserve(dispatcher, job) == RESERVE_LATER)
        return false;
    end_device_wait(dispatcher, job);
    end_reply_wait(dispatcher, job);
    /* Each owner has one hurried job at most, or a flood of them would stop the long kernels
     * altogether. */
    job->dispatch.hurried =
        compute_seconds(job) <= HURRIED_SECONDS && job->owner->subqueues[LANE_LARGE].running == 0;
    job->owner->long_running += job->dispatch.is_long;
    dispatcher->long_running += job->dispatch.is_long;
    if (!job->dispatch.started) {
        job->dispatch.started = clock_now();
        list_append(&dispatcher->started, &job->dispatch.link);
    }
    return true;
}

struct job *dispatch_take(struct engine *engine) {
    const struct queue_entry *entry = queue_take_first(&engine->queues[LANE_LARGE], try_to_start);
    return entry ? queued_job(entry) : NULL;
}

void dispatch_leave_stream(struct job *job) {
    struct queue *queue = &job->engine->queues[LANE_LARGE];
    queue_done(queue, &job->queued);
    if (!job->dispatch.is_long)
        return;
    HOLD(&queue->mutex);
    job->engine->dispatcher.long_running--;
    job->owner->long_running--;
    job->dispatch.is_unsaved = job->commit.count > 0;
    job->owner->long_unsaved += job->dispatch.is_unsaved;
}

void dispatch_forget(struct job *job) {
    if (!job->dispatch.in_large_lane)
        return;
    struct dispatcher *dispatcher = &job->engine->dispatcher;
    HOLD(&job->engine->queues[LANE_LARGE].mutex);
    end_device_wait(dispatcher, job);
    end_reply_wait(dispatcher, job);
    job->owner->long_unsaved -= job->dispatch.is_unsaved;
    dispatcher->frees++;
    forget_start(job);
}
