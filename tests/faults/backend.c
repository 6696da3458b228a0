/* Sits between the engine and either backend. It can fail any one call, pause a lane, simulate a
 * lost device, and fill new device memory with a known byte. */
#include <string.h>

#include "base/common.h"
#include "daemon/device.h"
#include "tests/faults/capture.h"
#include "tests/faults/compiler.h"
#include "tests/faults/compounds.h"
#include "tests/faults/control.h"
#include "tests/faults/deferred.h"
#include "tests/faults/wrap.h"

static const struct backend_calls *real;
static struct backend_calls calls;
static bool on_cpu;
static atomic_bool lost;
static char poison[MIB];

/* The gate that each stream waits at. A stream that only copies has none. */
static struct {
    const struct stream *stream;
    const atomic_llong *gate;
} gated[MAX_STREAMS];
static atomic_int gated_count;

static bool proceeds(struct error *error) {
    if (atomic_load_explicit(&lost, memory_order_relaxed))
        return fail(error, ERROR_DEVICE_LOST, "the device was lost (injected)");
    if (counts_down_to_failure(&control->failing_backend_call))
        return fail(error, ERROR_INTERNAL, "a backend call failed (injected)");
    return true;
}

static bool pin(struct backend *backend, void *memory, size_t size, struct error *error) {
    return proceeds(error) && real->pin(backend, memory, size, error);
}

static struct stream *open_stream(struct backend *backend, enum stream_kind kind,
                                  size_t staging_size, struct error *error) {
    struct stream *stream =
        proceeds(error) ? real->open_stream(backend, kind, staging_size, error) : NULL;
    if (stream)
        memset(stream->staging, POISON, staging_size);
    if (stream && kind != STREAM_COPYING) {
        gated[gated_count].stream = stream;
        gated[gated_count].gate =
            kind == STREAM_URGENT ? &control->hold_small_lane : &control->hold_large_lane;
        gated_count++;
    }
    return stream;
}

static void *allocate(struct stream *stream, size_t size, struct error *error) {
    if (control->device_room && size > (size_t)control->device_room) {
        error_set(error, ERROR_BUSY, "the device has no room (injected)");
        return NULL;
    }
    char *memory = proceeds(error) ? real->allocate(stream, size, error) : NULL;
    if (!memory)
        return NULL;
    atomic_fetch_add_explicit(&control->device_allocations, 1, memory_order_relaxed);
    for (size_t done = 0; done < size; done += sizeof poison)
        real->upload(stream, memory + done, poison, MIN(size - done, sizeof poison), error);
    return memory;
}

static void release(struct backend *backend, struct stream *stream, void *memory) {
    atomic_fetch_sub_explicit(&control->device_allocations, 1, memory_order_relaxed);
    real->release(backend, stream, memory);
}

static bool upload(struct stream *stream, void *device, const void *host, size_t size,
                   struct error *error) {
    return proceeds(error) && real->upload(stream, device, host, size, error);
}

static bool download(struct stream *stream, void *host, const void *device, size_t size,
                     struct error *error) {
    return proceeds(error) && real->download(stream, host, device, size, error);
}

static bool copy(struct stream *stream, void *to, const void *from, size_t size,
                 struct error *error) {
    return proceeds(error) && real->copy(stream, to, from, size, error);
}

/* On a GPU the loss is real: the kernel writes to an address that is not mapped. */
static bool launch(struct stream *stream, const struct work *work, const struct buffers *buffers,
                   struct error *error) {
    struct buffers aimed = *buffers;
    if (counts_down_to_failure(&control->failing_launch))
        return fail(error, ERROR_INTERNAL, "a launch failed (injected)");
    if (counts_down_to_failure(&control->skipped_launch))
        return true;
    if (counts_down_to_failure(&control->losing_launch)) {
        static void *const unmapped[] = {(void *)BUFFER_ALIGNMENT, (void *)BUFFER_ALIGNMENT};
        aimed.outputs = unmapped;
        lost = on_cpu;
    }
    atomic_fetch_add_explicit(&control->launches, 1, memory_order_relaxed);
    return proceeds(error) && check_kernel(work, buffers, error) &&
           real->launch(stream, work, &aimed, error);
}

static bool set_mark(struct stream *stream, enum mark mark, struct error *error) {
    return proceeds(error) && real->mark(stream, mark, error);
}

/* A wait that fails still leaves nothing running, as CUDA's does. */
static bool wait_for_stream(struct stream *stream, bool spin, struct error *error) {
    for (int i = 0; i < gated_count; i++)
        if (gated[i].stream == stream)
            wait_at_gate(gated[i].gate);
    return real->wait(stream, spin, error) && proceeds(error);
}

static bool elapsed(struct stream *stream, enum mark from, enum mark to, double *milliseconds,
                    struct error *error) {
    return proceeds(error) && real->elapsed(stream, from, to, milliseconds, error);
}

WRAP(struct backend *, device_open, const struct config *config, struct error *error) {
    struct backend *backend = __real_device_open(config, error);
    if (!backend)
        return NULL;
    memset(poison, POISON, sizeof poison);
    on_cpu = strcmp(backend->device, "cpu") == 0;
    real = on_cpu ? deferred_calls(calls_with_compounds(backend->calls)) : backend->calls;
    backend->runs_compounds = true;
    calls = *real;
    calls.pin = pin;
    calls.open_stream = open_stream;
    calls.allocate = allocate;
    calls.release = release;
    calls.upload = upload;
    calls.download = download;
    calls.copy = copy;
    calls.launch = launch;
    calls.mark = set_mark;
    calls.wait = wait_for_stream;
    calls.elapsed = elapsed;
    control_captures(&calls, real);
    backend->calls = &calls;
    control_compiler(backend);
    return backend;
}
