/* Starts the daemon's parts in order, and stops them in reverse. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/device.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/warm_up.h"
#include "daemon/self_test.h"
#include "daemon/service.h"
#include "daemon/signals.h"
#include "daemon/store/backup.h"
#include "ops/language/library.h"

enum {
    EXIT_USAGE = 2
};

/* Once the device is lost every job fails at once, so we wait only for the replies to go out. */
#define LOST_DEVICE_DRAIN_SECONDS 2.0

static void raise_descriptor_limit(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* By default malloc hands a batch of small jobs' memory back to the kernel, and the next batch pays
 * a page fault for every page of it. */
static void keep_freed_heap(void) {
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
}

static bool serve_until_stopped(struct server *server, struct listeners *listeners,
                                struct error *error) {
    struct engine *engine = server->engine;
    const bool ok = service_run(server, listeners, error);
    listeners_close(listeners);
    if (!server_drain(server, ok ? engine->config->drain_seconds : LOST_DEVICE_DRAIN_SECONDS)) {
        log_line(LOG_ERR, "exiting with a job that would not stop");
        _exit(EXIT_FAILURE);
    }
    if (halt_is_for_lost_device(&engine->halt))
        return fail(error, ERROR_DEVICE_LOST, "exiting, so that a new process can use the GPU");
    return ok;
}

static bool run_on(struct backend *backend, const struct config *config,
                   struct listeners *listeners, struct error *error) {
    struct engine *engine = engine_open(config, backend, error);
    if (!engine)
        return false;
    struct server *server = warm_up(engine, error) ? server_open(engine, error) : NULL;
    const bool ok = server && serve_until_stopped(server, listeners, error);
    engine_close(engine);
    if (server)
        server_close(server);
    return ok;
}

/* The sockets are opened before the device, which is slow to start. A wrong address is then
 * reported at once, and early clients wait in the backlog and are not refused. */
static bool run_daemon(const struct config *config, struct error *error) {
    keep_freed_heap();
    if (!signals_catch(error))
        return false;
    struct listeners listeners;
    struct backend *backend =
        listeners_open(&listeners, config, error) ? device_open(config, error) : NULL;
    const bool ok = backend && run_on(backend, config, &listeners, error);
    if (backend)
        backend->calls->close(backend);
    listeners_close(&listeners);
    return ok;
}

static bool run(const struct config *config, struct error *error) {
    raise_descriptor_limit();
    if (config->backup || config->self_test)
        signals_unblock();
    if (config->help)
        config_print_help(stdout);
    else if (config->version)
        puts("arrayd " ARRAYD_VERSION);
    else if (config->backup)
        return store_back_up(config->state_dir, config->backup, error);
    else
        return library_load(error) &&
               (config->self_test ? self_test(config, error) : run_daemon(config, error));
    return true;
}

int main(int argc, char **argv) {
    log_open();
    struct config config;
    struct error error;
    const bool ok = config_read(&config, argc, argv, &error) && run(&config, &error);
    config_free(&config);
    if (ok)
        return EXIT_SUCCESS;
    log_line(LOG_ERR, "arrayd: %s", error.message);
    return error.code == ERROR_BAD_OPTION ? EXIT_USAGE : EXIT_FAILURE;
}
