/* Jobs that wait for a lane, the disk or the interpreter.
 *
 * This is a fair queue. Each owner has a bounded subqueue of its own, and the subqueues take turns,
 * so an owner that floods the queue delays another by one job at most.
 *
 * A new job goes on a lock-free stack of arrivals, which the threads that take jobs sort into the
 * subqueues. Otherwise all the network loops would fall asleep on the mutex whenever one of those
 * threads held it to take many jobs. */
#pragma once

#include "daemon/common/owner.h"

/* The part of a job that a queue sees. */
struct queue_entry {
    struct list link;
    struct queue_entry *earlier_arrival;
    struct subqueue *subqueue;
    bool was_accepted[QUEUE_COUNT];
    bool holds_memory; /* which the jobs ahead of it may be waiting for */
};

typedef bool entry_test(struct queue_entry *entry);

struct queue {
    int index; /* of this queue's subqueue in each owner */
    int subqueue_limit;
    double spin_seconds;
    _Atomic(struct queue_entry *) arrivals; /* the latest */
    atomic_int depth;                       /* with the arrivals */
    atomic_int spinner_count, sleeper_count;

    pthread_mutex_t mutex;
    struct list turns;    /* the subqueues that have jobs; the first is next */
    struct list sleepers; /* the threads that wait for a job, the latest last */
    int running;          /* as in struct subqueue */
    bool closed;
};

void queue_init(struct queue *queue, int index, int subqueue_limit, double spin_seconds);

/* Fails if the owner's subqueue is full, unless this queue has accepted the job before and it is
 * back for its next stage or turn. A thread that takes this queue's jobs wakes no other by pushing,
 * so it must come back for a job at once. */
bool queue_push(struct queue *queue, struct queue_entry *entry, struct owner *owner,
                struct error *error);

/* Waits for a job, then also takes those right behind it for as long as they `may_join` it, up to
 * `most` in all. Returns how many, or 0 once the queue is closed and empty. */
int queue_take(struct queue *queue, struct queue_entry **entries, int most,
               bool (*may_join)(const struct queue_entry *first, const struct queue_entry *next));

/* Waits for a job that `may_start`, passing over those that may not yet. That is called with the
 * queue's mutex held, and is asked again every few milliseconds. NULL once the queue is closed and
 * empty. The job counts as running until queue_done. */
struct queue_entry *queue_take_first(struct queue *queue, entry_test *may_start);
void queue_done(struct queue *queue, const struct queue_entry *entry);

/* Moves the jobs that pass the test out of the queue and onto `removed`. */
void queue_sweep(struct queue *queue, entry_test *should_go, struct list *removed);

void queue_close(struct queue *queue);
