#include "daemon/net/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/net/binary/binary.h"
#include "daemon/net/binary/region_connection.h"
#include "daemon/net/http/certificate.h"
#include "daemon/net/http/http.h"

enum {
    MAX_CONNECTIONS = 1 << 16,
    SPARE_DESCRIPTORS = 16, /* for the store's files, beyond one for each stream */
    ACCEPTS_PER_TURN = 64,
};

/* Once --drain-seconds is up: how long error replies get to go out, and then jobs to end. */
#define LAST_REPLIES_SECONDS 1.0
#define LAST_JOBS_SECONDS 4.0

/* An accepted connection, as the main thread posts it to a loop. */
struct arrival {
    struct task task;
    struct screening screening;
    struct loop *loop;
    int socket;
    enum protocol protocol;
    bool is_unix;
    union address peer;
    socklen_t peer_size;
    struct connection_times times;
};

static void give_to_transport(const struct arrival *arrival) {
    struct loop *loop = arrival->loop;
    loop->arrival_times = arrival->times;
    if (arrival->protocol == PROTOCOL_BINARY)
        binary_adopt(loop, arrival->socket);
    else
        http_adopt(loop->server->http[loop->index], arrival->socket,
                   arrival->protocol == PROTOCOL_HTTPS, &arrival->peer.any, arrival->peer_size);
}

static void end_screening(struct screening *screening, bool is_ordinary) {
    struct arrival *arrival = CONTAINER_OF(screening, struct arrival, screening);
    if (is_ordinary)
        give_to_transport(arrival);
    free(arrival);
}

/* A connection to a Unix socket may have come to offer shared memory. */
static void adopt(struct task *task) {
    struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
    arrival->screening.then = end_screening;
    if (arrival->is_unix)
        region_connection_screen(arrival->loop, arrival->socket, &arrival->screening);
    else
        end_screening(&arrival->screening, true);
}

/* NULL if the server is at its connection limit. */
static struct loop *least_busy_loop(struct server *server) {
    struct loop *least = &server->loops[0];
    int total = 0;
    for (struct loop *loop = server->loops; loop < server->loops + server->loop_count; loop++) {
        total += loop->connection_count;
        if (loop->connection_count < least->connection_count)
            least = loop;
    }
    return total < server->connection_limit ? least : NULL;
}

/* Returns an errno value, or 0. */
static int accept_one(struct server *server, const struct listener *listener) {
    struct loop *loop = least_busy_loop(server);
    if (!loop)
        return EMFILE;
    struct arrival *arrival = malloc(sizeof *arrival);
    if (!arrival)
        return ENOMEM;
    *arrival = (struct arrival){.loop = loop,
                                .protocol = listener->protocol,
                                .is_unix = listener->address.any.sa_family == AF_UNIX,
                                .peer_size = sizeof arrival->peer};
    arrival->socket = accept4(listener->socket, &arrival->peer.any, &arrival->peer_size,
                              SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (arrival->socket < 0) {
        const int cause = errno;
        free(arrival);
        return cause;
    }
    arrival->times = peer_times(arrival->socket);
    loop->connection_count++;
    loop_post(loop, &arrival->task, adopt);
    return 0;
}

bool server_accept(struct server *server, const struct listener *listener) {
    int cause = 0;
    for (int i = 0; i < ACCEPTS_PER_TURN && !cause; i++)
        cause = accept_one(server, listener);
    const bool out_of_resources =
        cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS;
    if (out_of_resources && !server->out_of_resources)
        log_line(LOG_WARNING,
                 "new connections must wait: out of descriptors or memory, with room for %d "
                 "connections (raise LimitNOFILE or ulimit -n)",
                 server->connection_limit);
    if (out_of_resources)
        server->out_of_resources = true;
    else if (cause == EAGAIN) /* the backlog is empty, so a new shortage is worth a new warning */
        server->out_of_resources = false;
    return !out_of_resources;
}

static bool set_connection_limit(struct server *server, struct error *error) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return fail(error, ERROR_INTERNAL, "cannot read the descriptor limit: %m");
    /* dup returns the lowest free descriptor, which tells roughly how many are open. */
    const int lowest_free = dup(STDERR_FILENO);
    if (lowest_free >= 0)
        close(lowest_free);
    const int spare = SPARE_DESCRIPTORS + server->engine->config->streams;
    const rlim_t taken = (rlim_t)lowest_free + (rlim_t)spare;
    const rlim_t each = (rlim_t)http_descriptors_per_connection(server->engine->config->tls_cert);
    if (lowest_free < 0 || limit.rlim_cur < taken + each)
        return fail(error, ERROR_INTERNAL, "too few descriptors: raise LimitNOFILE or ulimit -n");
    server->connection_limit = (int)MIN((limit.rlim_cur - taken) / each, MAX_CONNECTIONS);
    return true;
}

static bool start(struct server *server, int loops, struct error *error) {
    struct engine *engine = server->engine;
    const struct config *config = engine->config;
    if (getrandom(&server->run_id, sizeof server->run_id, 0) < 0)
        return fail(error, ERROR_INTERNAL, "cannot get random bytes: %m");
    if ((config->token_file &&
         !tokens_load(&server->tokens, config->token_file, &engine->owners, error)) ||
        (config->tls_cert && !certificate_load(config->tls_cert, config->tls_key, error)))
        return false;
    for (int i = 0; i < loops; i++) {
        server->loop_count++;
        if (!loop_open(&server->loops[i], server, engine, i, error) ||
            !(server->http[i] = http_open(&server->loops[i], error)))
            return false;
    }
    if (!set_connection_limit(server, error))
        return false;
    for (int i = 0; i < loops; i++)
        if (!loop_start(&server->loops[i], error))
            return false;
    return true;
}

struct server *server_open(struct engine *engine, struct error *error) {
    const int loops = MIN(MAX(engine->config->cores * 5 / 8, 2), MAX_LOOPS);
    struct server *server = calloc(1, sizeof *server + (size_t)loops * sizeof *server->loops);
    if (!server) {
        error_set(error, ERROR_BUSY, "out of memory for the server");
        return NULL;
    }
    server->engine = engine;
    server->started = clock_now();
    server->unauthenticated = (struct owner){.name = "-"};
    tokens_init(&server->tokens);
    if (start(server, loops, error))
        return server;
    server_drain(server, 0);
    server_close(server);
    return NULL;
}

static bool wait_for_loops(const struct server *server, double seconds) {
    const double until = clock_now() + seconds;
    for (int i = 0; i < server->loop_count; i++)
        while (server->loops[i].thread.started && !server->loops[i].finished) {
            if (clock_now() > until)
                return false;
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        }
    return true;
}

static void tell_loops(struct server *server, void (*tell)(struct loop *loop)) {
    for (int i = 0; i < server->loop_count; i++)
        if (server->loops[i].thread.started)
            tell(&server->loops[i]);
}

bool server_drain(struct server *server, double seconds) {
    tell_loops(server, loop_drain);
    if (!wait_for_loops(server, MAX(seconds, 0.1))) {
        halt_with(&server->engine->halt,
                  &(struct error){ERROR_BUSY, "arrayd is stopping, and --drain-seconds is up"});
        if (!wait_for_loops(server, LAST_REPLIES_SECONDS))
            tell_loops(server, loop_cut_off);
        if (!wait_for_loops(server, LAST_JOBS_SECONDS))
            return false;
    }
    for (int i = 0; i < server->loop_count; i++)
        thread_join(&server->loops[i].thread);
    return true;
}

void server_close(struct server *server) {
    for (int i = 0; i < server->loop_count; i++) {
        if (server->http[i])
            http_close(server->http[i]);
        loop_close(&server->loops[i]);
    }
    certificate_unload();
    tokens_free(&server->tokens);
    free(server);
}
