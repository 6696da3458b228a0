/* Drives libmicrohttpd from a network loop: one instance for plain connections and one for TLS,
 * neither with threads or listening sockets of its own. A connection is suspended while its job is
 * away, and resumed here, on the loop's thread. */
#include "daemon/net/http.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/net/exchange.h"
#include "daemon/net/routes.h"
#include "daemon/net/server.h"

/* Half of it is the size of each read of a body; all of it is zeroed after each request. */
#define CONNECTION_MEMORY (64 * KIB)

/* A reply's headers go in what the request's leave of that memory, and without room for them
 * libmicrohttpd hangs up. It keeps a record of about FIELD_SIZE for each field. */
#define MOST_HEAD_SIZE (CONNECTION_MEMORY - 8 * KIB)
#define FIELD_SIZE 64

/* A client may half-close and still wait for its reply. One that does gets this long. */
#define HANG_UP_SECONDS 0.1

struct instance {
    struct watcher watcher;
    struct MHD_Daemon *daemon;
    bool ready;
};

struct http {
    struct loop *loop;
    struct instance plain, tls;
    struct http_connection *adopting; /* for libmicrohttpd's callback to claim */
    struct list handshakes;           /* of TLS connections, unless they are parked */
};

struct http_connection {
    struct connection base;
    struct instance *instance;
    struct MHD_Connection *handle;
    struct list handshake;
    enum {
        WAITING,
        RECEIVING,
        RUNNING,
        DELIVERED,
        SENDING
    } stage;
    double hung_up; /* when, or 0 */
    struct exchange *exchange;
};

static struct http_connection *connection_of(struct MHD_Connection *handle) {
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* libmicrohttpd misses a hang-up while suspended, or when it comes with the last bytes. */
static void note_hang_up(struct watcher *watcher, uint32_t events) {
    (void)events;
    struct http_connection *connection =
        CONTAINER_OF(watcher, struct http_connection, base.watcher);
    connection->hung_up = connection->base.loop->now;
}

static bool watch(struct http_connection *connection, int operation, uint32_t events,
                  void (*ready)(struct watcher *watcher, uint32_t events)) {
    struct connection *base = &connection->base;
    base->watcher.ready = ready;
    return loop_watch(base->loop, operation, base->socket, events | EPOLLONESHOT, &base->watcher);
}

/* libmicrohttpd polls a TLS connection without pause until its handshake is done, so one that waits
 * for its client is parked: suspended until its socket is ready. */

static void unpark(struct watcher *watcher, uint32_t events) {
    (void)events;
    struct http_connection *connection =
        CONTAINER_OF(watcher, struct http_connection, base.watcher);
    list_append(&connection->base.loop->http->handshakes, &connection->handshake);
    connection->instance->ready = true;
    MHD_resume_connection(connection->handle);
}

static void park_if_in_handshake(struct http_connection *connection) {
    gnutls_session_t session =
        MHD_get_connection_info(connection->handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)
            ->tls_session;
    char *agreed = gnutls_session_get_desc(session);
    const uint32_t awaited = gnutls_record_get_direction(session) ? EPOLLOUT : EPOLLIN;
    if (agreed || connection->stage != WAITING)
        watch(connection, EPOLL_CTL_MOD, EPOLLRDHUP, note_hang_up);
    else if (watch(connection, EPOLL_CTL_MOD, awaited, unpark))
        MHD_suspend_connection(connection->handle);
    gnutls_free(agreed);
}

/* Our own deadlines cannot see a reply's progress; this timeout catches one that has none. */
static unsigned usual_timeout(const struct loop *loop) {
    return (unsigned)ceil(loop->engine->config->idle_seconds);
}

static void tick(struct connection *base) {
    struct http_connection *connection = CONTAINER_OF(base, struct http_connection, base);
    const bool gone = connection->hung_up && base->loop->now - HANG_UP_SECONDS >
                                                 MAX(connection->hung_up, base->last_active);
    if (connection->stage == RUNNING && gone)
        connection->exchange->job.cancelled = true;
    else if ((connection->stage <= RECEIVING && gone) ||
             (connection->stage == WAITING && connection_should_leave(base)))
        shutdown(base->socket, SHUT_RDWR);
}

/* libmicrohttpd reads a resumed connection before it asks for the reply, and drops one that has
 * half-closed. It asks first if the connection has a timeout of its own. */
static void resume(struct task *task) {
    struct exchange *exchange = CONTAINER_OF(task, struct exchange, job.task);
    struct http_connection *connection = connection_of(exchange->handle);
    connection->stage = DELIVERED;
    connection->instance->ready = true;
    MHD_set_connection_option(exchange->handle, MHD_CONNECTION_OPTION_TIMEOUT,
                              usual_timeout(exchange->loop) + 1);
    MHD_resume_connection(exchange->handle);
}

void exchange_deliver(struct job *job) {
    loop_post(CONTAINER_OF(job, struct exchange, job)->loop, &job->task, resume);
}

static enum MHD_Result respond(struct http_connection *connection) {
    if (connection->stage == DELIVERED)
        MHD_set_connection_option(connection->handle, MHD_CONNECTION_OPTION_TIMEOUT,
                                  usual_timeout(connection->base.loop));
    connection->stage = SENDING;
    const ssize_t size = exchange_respond(connection->exchange);
    connection_expect(&connection->base, (size_t)MAX(size, 0));
    return size < 0 ? MHD_NO : MHD_YES;
}

/* libmicrohttpd would take the rest of the stream as the body, and so never reach its end. */
static bool check_framing(struct exchange *exchange) {
    const char *encoding = exchange_header(exchange, "Transfer-Encoding");
    return !encoding || strcasecmp(encoding, "chunked") == 0 ||
           fail(&exchange->job.error, ERROR_UNSUPPORTED_FORMAT,
                "Transfer-Encoding is '%.40s': send the body as it is, or only chunked", encoding);
}

/* No job may run whose reply would have no room. */
static bool check_head_size(struct exchange *exchange) {
    struct MHD_Connection *handle = exchange->handle;
    const char *cookies = exchange_header(exchange, "Cookie"); /* which are kept twice */
    const int fields = MHD_get_connection_values(
        handle, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
    const size_t size =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size +
        (cookies ? strlen(cookies) : 0) + (size_t)fields * FIELD_SIZE;
    return size <= MOST_HEAD_SIZE ||
           fail(&exchange->job.error, ERROR_TOO_LARGE,
                "the URL and headers take %s, and the limit is %s: send operands and options in "
                "the body",
                size_text(size).text, size_text(MOST_HEAD_SIZE).text);
}

static enum MHD_Result begin(struct http_connection *connection, struct MHD_Connection *handle,
                             const char *path, const char *method) {
    struct loop *loop = connection->base.loop;
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return MHD_NO;
    job_init(&exchange->job, loop->engine, NULL);
    exchange->loop = loop;
    exchange->handle = handle;
    exchange->method = method;
    exchange->path = path;
    choose_request_id(loop, exchange_header(exchange, "X-Request-Id"), exchange->id);
    connection->exchange = exchange;
    connection->stage = RECEIVING;
    connection_expect(&connection->base, 0);

    if (!check_framing(exchange))
        return respond(connection);
    const char *length = exchange_header(exchange, "Content-Length");
    const size_t promised = length ? strtoull(length, NULL, 10) : 0;
    if (check_head_size(exchange) && route(exchange) && exchange->door &&
        job_expect_body(&exchange->job, promised))
        return MHD_YES;
    /* Answering now closes the connection, and a client that is still sending sees a broken pipe
     * in place of the answer. */
    const bool asks_first = exchange_header(exchange, "Expect") != NULL;
    if (asks_first || promised > job_discard_limit(&exchange->job))
        return exchange->compose ? MHD_YES : respond(connection);
    return MHD_YES;
}

static enum MHD_Result receive(struct http_connection *connection, const char *data, size_t size) {
    struct exchange *exchange = connection->exchange;
    struct job *job = &exchange->job;
    connection_progress(&connection->base, size);
    char *room = exchange->door && !job->error.code ? job_body_room(job, size) : NULL;
    if (room) {
        memcpy(room, data, size);
        job->body.size += size;
        return MHD_YES;
    }
    /* No reply can be queued in mid-body. Meanwhile other jobs can have the memory. */
    job_free(job);
    exchange->discarded += size;
    return exchange->discarded > job_discard_limit(job) ? MHD_NO : MHD_YES;
}

static void compose_on_worker(struct task *task) {
    struct exchange *exchange = CONTAINER_OF(task, struct exchange, job.task);
    exchange->compose(exchange);
    exchange_deliver(&exchange->job);
}

static enum MHD_Result submit(struct http_connection *connection) {
    struct exchange *exchange = connection->exchange;
    connection->stage = RUNNING;
    connection->base.deadline = INFINITY;
    exchange->submitted = exchange->door != NULL;
    if (exchange->submitted)
        job_submit(&exchange->job, exchange->door);
    else
        workers_post(&exchange->job.engine->cpu_workers, &exchange->job.task, compose_on_worker);
    MHD_suspend_connection(exchange->handle);
    loop_stay_awake(connection->base.loop, AWAIT_JOB_SECONDS);
    return MHD_YES;
}

/* Called once with the headers, once for each piece of the body, once at its end, and once more
 * after a resume. */
static enum MHD_Result on_request(void *argument, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **context) {
    (void)argument, (void)version;
    if (!*context)
        *context = connection_of(handle);
    struct http_connection *connection = *context;
    if (connection->stage == WAITING)
        return begin(connection, handle, path, method);
    if (*size) {
        const size_t received = *size;
        *size = 0;
        return receive(connection, data, received);
    }
    const struct exchange *exchange = connection->exchange;
    if (connection->stage == RECEIVING && (exchange->door || exchange->compose) &&
        !exchange->job.error.code)
        return submit(connection);
    return respond(connection);
}

static void on_request_end(void *argument, struct MHD_Connection *handle, void **context,
                           enum MHD_RequestTerminationCode code) {
    (void)argument, (void)context, (void)code;
    struct http_connection *connection = connection_of(handle);
    struct exchange *exchange = connection->exchange;
    if (!exchange)
        return;
    if (connection->stage == RECEIVING && !exchange->job.error.code)
        error_set(&exchange->job.error, ERROR_CANCELLED,
                  "the client hung up or stalled after %zu bytes of the body",
                  exchange->job.body.size);
    exchange_record(exchange);
    exchange_free(exchange);
    connection->exchange = NULL;
    connection->stage = WAITING;
    connection_expect(&connection->base, 0);
    loop_stay_awake(connection->base.loop, AWAIT_CLIENT_SECONDS);
}

static void forget(struct http_connection *connection) {
    if (connection->exchange)
        exchange_free(connection->exchange);
    list_remove(&connection->handshake);
    connection_detach(&connection->base);
    free(connection);
}

static void on_connection(void *argument, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    struct http *http = argument;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget(*context);
        return;
    }
    *context = http->adopting;
    http->adopting->handle = handle;
    http->adopting = NULL;
}

void http_adopt(struct http *http, int socket, bool tls, const struct sockaddr *peer,
                socklen_t peer_size) {
    struct http_connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(socket);
        http->loop->connection_count--;
        return;
    }
    connection->base.tick = tick;
    connection->instance = tls ? &http->tls : &http->plain;
    connection->instance->ready = true;
    connection_attach(&connection->base, http->loop, socket);
    list_init(&connection->handshake);
    if (tls)
        list_append(&http->handshakes, &connection->handshake);
    http->adopting = connection;
    if (watch(connection, EPOLL_CTL_ADD, EPOLLRDHUP, note_hang_up))
        MHD_add_connection(connection->instance->daemon, socket, peer, peer_size);
    else
        close(socket);
    if (http->adopting) /* refused, and the socket is closed */
        forget(connection);
}

/* %00 would otherwise cut a path short, and "x%00y" would name the array "x". */
static size_t unescape(void *argument, struct MHD_Connection *handle, char *text) {
    (void)argument, (void)handle;
    const size_t size = MHD_http_unescape(text);
    for (char *nul = text; (nul = memchr(nul, '\0', size - (size_t)(nul - text)));)
        *nul = '?';
    return size;
}

static void note_ready(struct watcher *watcher, uint32_t events) {
    (void)events;
    CONTAINER_OF(watcher, struct instance, watcher)->ready = true;
}

static bool start_instance(struct http *http, struct instance *instance, struct error *error) {
    const struct server *server = http->loop->server;
    const bool tls = instance == &http->tls;
    struct MHD_OptionItem tls_options[] = {
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, server->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    /* clang-format off */
    instance->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_TURBO | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
            (tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT32_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, usual_timeout(http->loop),
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, tls_options,
        MHD_OPTION_END);
    /* clang-format on */
    instance->watcher.ready = note_ready;
    if (!instance->daemon ||
        !loop_watch(http->loop, EPOLL_CTL_ADD,
                    MHD_get_daemon_info(instance->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                    EPOLLIN, &instance->watcher))
        return fail(error, ERROR_INTERNAL, "cannot start libmicrohttpd: %m");
    return true;
}

struct http *http_open(struct loop *loop, struct error *error) {
    struct http *http = calloc(1, sizeof *http);
    if (!http) {
        error_set(error, ERROR_BUSY, "out of memory for a network loop");
        return NULL;
    }
    http->loop = loop;
    list_init(&http->handshakes);
    if (start_instance(http, &http->plain, error) &&
        (!loop->server->certificate.data || start_instance(http, &http->tls, error)))
        return http;
    http_close(http);
    return NULL;
}

void http_close(struct http *http) {
    if (http->plain.daemon)
        MHD_stop_daemon(http->plain.daemon);
    if (http->tls.daemon)
        MHD_stop_daemon(http->tls.daemon);
    free(http);
}

bool http_has_work(const struct http *http) {
    return http->plain.ready || http->tls.ready;
}

/* Each run makes one read or write for each connection. A few in a row spare a large body the
 * loop's own system call between its reads. */
static void run_instance(struct instance *instance, bool check_timeouts) {
    instance->ready = instance->daemon && (instance->ready || check_timeouts);
    for (int i = 0; i < 4 && instance->ready; i++) {
        MHD_UNSIGNED_LONG_LONG timeout;
        MHD_run(instance->daemon);
        instance->ready = MHD_get_timeout(instance->daemon, &timeout) == MHD_YES && timeout == 0;
    }
}

void http_run(struct http *http, bool check_timeouts) {
    run_instance(&http->plain, check_timeouts);
    run_instance(&http->tls, check_timeouts);
    while (!list_is_empty(&http->handshakes))
        park_if_in_handshake(
            CONTAINER_OF(list_pop(&http->handshakes), struct http_connection, handshake));
}
