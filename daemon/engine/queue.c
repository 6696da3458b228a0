#include "daemon/engine/queue.h"

#include "daemon/engine/job.h"

void queue_init(struct queue *queue, enum lane lane, int line_limit, double spin_seconds) {
    *queue = (struct queue){
        .lane = lane,
        .line_limit = line_limit,
        .spin_seconds = spin_seconds,
        .mutex = MUTEX_INITIALIZER,
        .job_arrived = PTHREAD_COND_INITIALIZER,
    };
    list_init(&queue->turns);
}

static bool offers_job(const struct queue *queue) {
    return queue->depth > 0 && !queue->paused;
}

/* Waking a thread costs more than a small job, so leave the work to one that is looking for it. */
static void wake_if_needed(struct queue *queue) {
    if (queue->closed)
        pthread_cond_broadcast(&queue->job_arrived);
    else if (offers_job(queue) && queue->spinners == 0)
        pthread_cond_signal(&queue->job_arrived);
}

bool queue_push(struct queue *queue, struct job *job) {
    struct line *line = &job->owner->lines[queue->lane];
    HOLD(&queue->mutex);
    if (line->length == queue->line_limit)
        return fail(&job->error, ERROR_BUSY,
                    "the queue is full, with %d waiting (--max-queue): try again shortly",
                    line->length);
    if (line->length++ == 0)
        list_append(&queue->turns, &line->turn);
    list_append(&line->jobs, &job->task.link);
    queue->depth++;
    wake_if_needed(queue);
    return true;
}

static void remove_job(struct queue *queue, struct line *line, struct job *job) {
    list_remove(&job->task.link);
    queue->depth--;
    if (--line->length == 0)
        list_remove(&line->turn);
}

static struct job *next_job(const struct queue *queue) {
    const struct line *line = CONTAINER_OF(queue->turns.next, struct line, turn);
    return CONTAINER_OF(line->jobs.next, struct job, task.link);
}

static struct job *pop_job(struct queue *queue) {
    struct job *job = next_job(queue);
    struct line *line = CONTAINER_OF(list_pop(&queue->turns), struct line, turn);
    list_append(&queue->turns, &line->turn);
    remove_job(queue, line, job);
    return job;
}

/* Called with the mutex held, which it lets go meanwhile. */
static void spin_until(struct queue *queue, double until) {
    queue->spinners++;
    pthread_mutex_unlock(&queue->mutex);
    while (!offers_job(queue) && clock_now() < until) {
    }
    pthread_mutex_lock(&queue->mutex);
    queue->spinners--;
}

/* Called with the mutex held. False once the queue is closed and empty. */
static bool wait_for_job(struct queue *queue) {
    const double sleep_at = clock_now() + queue->spin_seconds;
    while (!offers_job(queue)) {
        if (queue->closed && queue->depth == 0)
            return false;
        if (clock_now() < sleep_at)
            spin_until(queue, sleep_at);
        else
            pthread_cond_wait(&queue->job_arrived, &queue->mutex);
    }
    return true;
}

int queue_take(struct queue *queue, struct job **jobs, int most,
               bool (*joins)(const struct job *first, const struct job *next)) {
    HOLD(&queue->mutex);
    if (!wait_for_job(queue))
        return 0;
    int count = 0;
    do
        jobs[count++] = pop_job(queue);
    while (count < most && queue->depth > 0 && joins(jobs[0], next_job(queue)));
    wake_if_needed(queue);
    return count;
}

struct job *queue_take_and_pause(struct queue *queue) {
    HOLD(&queue->mutex);
    if (!wait_for_job(queue))
        return NULL;
    queue->paused = true;
    return pop_job(queue);
}

void queue_resume(struct queue *queue) {
    HOLD(&queue->mutex);
    queue->paused = false;
    wake_if_needed(queue);
}

void queue_sweep(struct queue *queue, struct list *abandoned) {
    HOLD(&queue->mutex);
    LIST_EACH (turn, &queue->turns) {
        struct line *line = CONTAINER_OF(turn, struct line, turn);
        LIST_EACH (link, &line->jobs) {
            struct job *job = CONTAINER_OF(link, struct job, task.link);
            if (!job_is_wanted(job)) {
                remove_job(queue, line, job);
                list_append(abandoned, link);
            }
        }
    }
}

void queue_close(struct queue *queue) {
    HOLD(&queue->mutex);
    queue->closed = true;
    wake_if_needed(queue);
}
