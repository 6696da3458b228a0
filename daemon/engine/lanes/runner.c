#include "daemon/engine/lanes/runner.h"

#include <sanitizer/asan_interface.h>

#include "daemon/engine/lanes/small_plan.h"

/* Sleeping until the device is done can add a tenth of a millisecond or more. Avoiding that is
 * worth a core only when the work is short. */
#define SPIN_BELOW_SECONDS 0.003
#define SPIN_ON_SPARE_CORE_BELOW_SECONDS 0.02

/* Estimates are rough and streams share the device, so work is late only at many times its worst
 * case. */
#define LATE_FACTOR 50

/* Work that takes less cannot hold up another stream for long enough to make it look stuck. */
#define LONG_WAIT_SECONDS 0.5

bool runner_open(struct runner *runner, struct backend *backend, enum stream_kind kind,
                 struct error *error) {
    runner->calls = backend->calls;
    runner->stream =
        runner->calls->open_stream(backend, kind, BUFFER_ALIGNMENT + RUNNER_STAGING_SIZE, error);
    if (!runner->stream)
        return false;
    captures_init(&runner->captures, runner->stream);
    runner->fault = (unsigned *)runner->stream->staging;
    runner->split_refused = runner->fault + 1;
    runner->staging = runner->stream->staging + BUFFER_ALIGNMENT;
    return true;
}

void runner_close(struct runner *runner) {
    captures_clear(&runner->captures);
    if (runner->workspace)
        runner->calls->release(runner->stream->backend, NULL, runner->workspace);
    if (runner->stream)
        runner->calls->close_stream(runner->stream);
}

bool runner_keep_workspace(struct runner *runner, size_t size, struct error *error) {
    runner->workspace = runner->calls->allocate(runner->stream, size, error);
    const bool ok = runner->workspace && runner_wait(runner, error);
    runner->due = 0; /* or the stream would count as busy, and then stuck, until its first job */
    return ok;
}

char *take_piece(char **next, size_t size) {
    char *piece = *next;
    *next += staged_size(size);
    ASAN_POISON_MEMORY_REGION(piece, staged_size(size));
    ASAN_UNPOISON_MEMORY_REGION(piece, size);
    return piece;
}

void runner_report_progress(struct runner *runner) {
    const double allowance = LATE_FACTOR * runner->queued_worst_seconds;
    atomic_store_explicit(&runner->allowance, allowance, memory_order_relaxed);
    atomic_store_explicit(&runner->due, clock_now() + allowance, memory_order_relaxed);
}

bool runner_mark(struct runner *runner, enum mark mark, struct error *error) {
    return runner->calls->mark(runner->stream, mark, error);
}

bool runner_wait(struct runner *runner, struct error *error) {
    runner_report_progress(runner);
    const bool spin =
        runner->queued_seconds <
        (runner->has_spare_core ? SPIN_ON_SPARE_CORE_BELOW_SECONDS : SPIN_BELOW_SECONDS);
    const double started = clock_now();
    const bool ok = runner->calls->wait(runner->stream, spin, error);
    const double ended = clock_now();
    if (ended - started > LONG_WAIT_SECONDS)
        runner->long_wait_ended = ended;
    runner->queued_seconds = runner->queued_worst_seconds = 0;
    return ok;
}

bool runner_settle(struct runner *runner, bool ok, struct error *error) {
    struct error waiting;
    if (!runner_wait(runner, &waiting) && (ok || waiting.code == ERROR_DEVICE_LOST)) {
        *error = waiting;
        ok = false;
    }
    if (!ok && error->code == ERROR_DEVICE_LOST)
        halt_for_lost_device(runner->halt, error);
    return ok;
}
