/* A network loop: one thread that reads and writes its connections through epoll, and never blocks
 * on anything else. It knows no protocol: the transports give it callbacks. Other threads may open,
 * start and close a loop, and otherwise reach it only through loop_post, loop_drain and
 * loop_cut_off. */
#pragma once

#include "daemon/monitor/metrics.h"
#include "daemon/monitor/timeline.h"
#include "daemon/net/peer.h"

/* Something whose descriptor is in the loop's epoll set. */
struct watcher {
    void (*ready)(struct watcher *watcher, uint32_t events);
};

struct connection {
    struct watcher watcher;
    struct list link;
    struct loop *loop;
    int socket;
    struct peer peer;
    double last_active;
    double deadline; /* when the socket is shut down, unless it makes progress */
    void (*tick)(struct connection *connection); /* called every tenth of a second or so */
};

struct loop {
    struct server *server;
    struct engine *engine;
    int index;
    struct thread thread;
    int epoll, wakeup;
    struct watcher wakeup_watcher;
    struct list deferred; /* tasks to run at the end of this turn */

    pthread_mutex_t mutex;
    struct list mailbox;
    atomic_bool has_mail, asleep;

    struct list connections;
    atomic_int connection_count;           /* includes those accepted but not yet adopted */
    double now;                            /* the time when this turn began */
    struct connection_times arrival_times; /* of the connection that is being adopted */
    double next_tick, spin_until;
    double drain_started; /* 0 until SIGTERM */
    struct task drain, cut_off;
    atomic_bool finished;

    unsigned long long requests;
    struct metrics metrics;
    struct timeline timeline;
};

/* Call loop_close whether it succeeds or not, and only once nothing can post to the loop. */
bool loop_open(struct loop *loop, struct server *server, struct engine *engine, int index,
               struct error *error);
bool loop_start(struct loop *loop, struct error *error);
void loop_close(struct loop *loop);

/* Has the loop's thread call `run` with the task. Any thread may post. */
void loop_post(struct loop *loop, struct task *task, void (*run)(struct task *task));

/* Runs the task at the end of the current turn, once, however often it is deferred before then. Set
 * the task's `run` and initialize its link first. Removing the link cancels it. */
static inline void loop_defer(struct loop *loop, struct task *task) {
    if (list_is_empty(&task->link))
        list_append(&loop->deferred, &task->link);
}

/* loop_drain makes the loop's thread end once its connections have closed. loop_cut_off shuts down
 * those that are still open. */
void loop_drain(struct loop *loop);
void loop_cut_off(struct loop *loop);

/* `operation` is EPOLL_CTL_ADD, _MOD or _DEL. */
bool loop_watch(struct loop *loop, int operation, int descriptor, uint32_t events,
                struct watcher *watcher);

/* Makes the loop poll, and not sleep, for this long. Waking a thread takes up to 0.1 ms, which
 * would be much of a short job's time, so a loop polls while it expects a client's next request or
 * a job's result. Each call replaces the one before. */
#define AWAIT_CLIENT_SECONDS 600e-6
#define AWAIT_JOB_SECONDS 5e-3
void loop_stay_awake(struct loop *loop, double seconds);

void connection_attach(struct connection *connection, struct loop *loop, int socket);
void connection_detach(struct connection *connection);

/* Resets the deadline to --idle-seconds from now, plus the time that `bytes` take at the slowest
 * rate that we accept. */
void connection_expect(struct connection *connection, size_t bytes);

/* Extends the deadline by the time that `bytes` take at that rate, to at most --idle-seconds from
 * now. A client that only trickles bytes therefore still runs out of time. */
void connection_progress(struct connection *connection, size_t bytes);

/* Whether a connection that is between requests should now close, so that the daemon can stop. */
bool connection_should_leave(const struct connection *connection);
