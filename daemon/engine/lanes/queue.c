#include "daemon/engine/lanes/queue.h"

#include <math.h>

#define ASK_AGAIN_SECONDS 0.002

/* How many of a subqueue's jobs are asked whether they may start. The rest keep their order.
 * Jobs that hold memory are not counted, and are always asked, or nobody might ever start. */
enum {
    LOOK_AHEAD = 64
};

struct sleeper {
    struct list link;
    pthread_cond_t woken;
};

/* The queue whose jobs this thread takes, if any. */
static _Thread_local const struct queue *served;

void queue_init(struct queue *queue, int index, int subqueue_limit, double spin_seconds) {
    *queue = (struct queue){
        .index = index,
        .subqueue_limit = subqueue_limit,
        .spin_seconds = spin_seconds,
        .mutex = MUTEX_INITIALIZER,
    };
    list_init(&queue->turns);
    list_init(&queue->sleepers);
}

/* Every static function here but needs_waking is called with the mutex held. */

static void remove_sleeper(struct queue *queue, struct sleeper *sleeper) {
    list_remove(&sleeper->link);
    queue->sleeper_count--;
}

/* A client that sends one job after another then keeps getting the same thread, whose caches are
 * warm and whose stream has the captures of its programs. */
static void wake_latest_sleeper(struct queue *queue) {
    struct sleeper *sleeper = CONTAINER_OF(queue->sleepers.previous, struct sleeper, link);
    remove_sleeper(queue, sleeper);
    pthread_cond_signal(&sleeper->woken);
}

/* Waking a thread costs more than a small job, so leave the work to one that is looking for it. */
static bool needs_waking(const struct queue *queue) {
    return queue->depth > 0 && queue->spinner_count == 0 && queue->sleeper_count > 0;
}

static void wake_if_needed(struct queue *queue) {
    if (needs_waking(queue))
        wake_latest_sleeper(queue);
}

/* The link of the first job that is too far back to be asked, or else the list's own. */
static struct list *end_of_look_ahead(struct subqueue *subqueue) {
    int counted = 0;
    LIST_EACH (link, &subqueue->jobs)
        if (!CONTAINER_OF(link, struct queue_entry, link)->holds_memory && ++counted > LOOK_AHEAD)
            return link;
    return &subqueue->jobs;
}

bool queue_push(struct queue *queue, struct queue_entry *entry, struct owner *owner,
                struct error *error) {
    struct subqueue *subqueue = entry->subqueue = &owner->subqueues[queue->index];
    if (subqueue->length++ >= queue->subqueue_limit && !entry->was_accepted[queue->index]) {
        subqueue->length--;
        return fail(error, ERROR_BUSY,
                    "the queue is full, with %d waiting (--max-queue): try again shortly",
                    queue->subqueue_limit);
    }
    entry->was_accepted[queue->index] = true;
    queue->depth++;
    entry->earlier_arrival = queue->arrivals;
    while (!atomic_compare_exchange_weak(&queue->arrivals, &entry->earlier_arrival, entry)) {
    }
    if (queue != served && needs_waking(queue)) {
        HOLD(&queue->mutex);
        wake_if_needed(queue);
    }
    return true;
}

static void add_job(struct queue *queue, struct queue_entry *entry) {
    struct subqueue *subqueue = entry->subqueue;
    if (list_is_empty(&subqueue->jobs))
        list_append(&queue->turns, &subqueue->turn);
    list_append(entry->holds_memory ? end_of_look_ahead(subqueue) : &subqueue->jobs, &entry->link);
}

/* Moves the arrivals into their subqueues, the earliest first. */
static void sort_arrivals(struct queue *queue) {
    struct list in_order;
    list_init(&in_order);
    for (struct queue_entry *entry = atomic_exchange(&queue->arrivals, NULL); entry;
         entry = entry->earlier_arrival)
        list_append(in_order.next, &entry->link); /* at the front */
    while (!list_is_empty(&in_order))
        add_job(queue, CONTAINER_OF(list_pop(&in_order), struct queue_entry, link));
}

static bool has_jobs(const struct queue *queue) {
    return !list_is_empty(&queue->turns);
}

static void remove_job(struct queue *queue, struct subqueue *subqueue, struct queue_entry *entry) {
    list_remove(&entry->link);
    queue->depth--;
    subqueue->length--;
    if (list_is_empty(&subqueue->jobs))
        list_remove(&subqueue->turn);
}

static struct queue_entry *next_job(const struct queue *queue) {
    const struct subqueue *subqueue = CONTAINER_OF(queue->turns.next, struct subqueue, turn);
    return CONTAINER_OF(subqueue->jobs.next, struct queue_entry, link);
}

/* Its subqueue goes to the back of the turns. */
static struct queue_entry *take_job(struct queue *queue, struct queue_entry *entry) {
    struct subqueue *subqueue = entry->subqueue;
    list_remove(&subqueue->turn);
    list_append(&queue->turns, &subqueue->turn);
    remove_job(queue, subqueue, entry);
    return entry;
}

/* These two let go of the mutex while they wait. */

static void spin_until(struct queue *queue, double until) {
    queue->spinner_count++;
    pthread_mutex_unlock(&queue->mutex);
    while (queue->depth == 0 || pthread_mutex_trylock(&queue->mutex) != 0) {
        if (clock_now() >= until) {
            pthread_mutex_lock(&queue->mutex);
            break;
        }
    }
    queue->spinner_count--;
}

/* The sleeper is counted before it looks at the arrivals, and a push looks at the count after it
 * has added to them. So at least one of the two sees the other. */
static void sleep_for(struct queue *queue, double seconds) {
    struct sleeper sleeper = {.woken = PTHREAD_COND_INITIALIZER};
    list_append(&queue->sleepers, &sleeper.link);
    queue->sleeper_count++;
    if (!queue->arrivals) {
        if (isinf(seconds))
            pthread_cond_wait(&sleeper.woken, &queue->mutex);
        else
            condition_wait_for(&sleeper.woken, &queue->mutex, seconds);
    }
    if (!list_is_empty(&sleeper.link))
        remove_sleeper(queue, &sleeper);
    pthread_cond_destroy(&sleeper.woken);
}

/* False once the queue is closed and empty. */
static bool wait_for_job(struct queue *queue) {
    const double sleep_at = clock_now() + queue->spin_seconds;
    served = queue;
    for (sort_arrivals(queue); !has_jobs(queue); sort_arrivals(queue)) {
        if (queue->closed)
            return false;
        if (clock_now() < sleep_at)
            spin_until(queue, sleep_at);
        else
            sleep_for(queue, INFINITY);
    }
    return true;
}

int queue_take(struct queue *queue, struct queue_entry **entries, int most,
               bool (*may_join)(const struct queue_entry *first, const struct queue_entry *next)) {
    HOLD(&queue->mutex);
    if (!wait_for_job(queue))
        return 0;
    int count = 0;
    do
        entries[count++] = take_job(queue, next_job(queue));
    while (count < most && has_jobs(queue) && may_join(entries[0], next_job(queue)));
    wake_if_needed(queue);
    return count;
}

static struct queue_entry *first_that_may_start(struct queue *queue, entry_test *may_start) {
    LIST_EACH (turn, &queue->turns) {
        int counted = 0;
        LIST_EACH (link, &CONTAINER_OF(turn, struct subqueue, turn)->jobs) {
            struct queue_entry *entry = CONTAINER_OF(link, struct queue_entry, link);
            if (!entry->holds_memory && ++counted > LOOK_AHEAD)
                break;
            if (may_start(entry))
                return entry;
        }
    }
    return NULL;
}

struct queue_entry *queue_take_first(struct queue *queue, entry_test *may_start) {
    HOLD(&queue->mutex);
    while (wait_for_job(queue)) {
        struct queue_entry *entry = first_that_may_start(queue, may_start);
        if (entry) {
            take_job(queue, entry);
            entry->subqueue->running++;
            queue->running++;
            wake_if_needed(queue);
            return entry;
        }
        sleep_for(queue, ASK_AGAIN_SECONDS);
    }
    return NULL;
}

void queue_done(struct queue *queue, const struct queue_entry *entry) {
    HOLD(&queue->mutex);
    entry->subqueue->running--;
    queue->running--;
}

void queue_sweep(struct queue *queue, entry_test *should_go, struct list *removed) {
    HOLD(&queue->mutex);
    sort_arrivals(queue);
    LIST_EACH (turn, &queue->turns) {
        struct subqueue *subqueue = CONTAINER_OF(turn, struct subqueue, turn);
        LIST_EACH (link, &subqueue->jobs) {
            struct queue_entry *entry = CONTAINER_OF(link, struct queue_entry, link);
            if (should_go(entry)) {
                remove_job(queue, subqueue, entry);
                list_append(removed, link);
            }
        }
    }
}

void queue_close(struct queue *queue) {
    HOLD(&queue->mutex);
    queue->closed = true;
    while (queue->sleeper_count > 0)
        wake_latest_sleeper(queue);
}
