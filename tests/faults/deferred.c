#include "tests/faults/deferred.h"

#include <stdlib.h>

#include "tests/faults/saved_launch.h"

/* The queue is the test's and not the daemon's, so its memory is never made to fail. */
void *__real_calloc(size_t count, size_t size);

struct step {
    struct step *next;
    enum {
        COPY,
        LAUNCH,
        MARK,
        RELEASE
    } kind;
    void *to;
    const void *from;
    size_t size;
    enum mark mark;
    struct saved_launch *launch;
};

static const struct backend_calls *real;
static struct backend_calls calls;

/* Each stream has one thread, and the main thread waits for whatever it queues at start-up. */
static _Thread_local struct step *first, *last;

static bool defer(struct step step) {
    struct step *copy = __real_calloc(1, sizeof *copy);
    if (!copy)
        abort();
    *copy = step;
    *(first ? &last->next : &first) = copy;
    last = copy;
    return true;
}

static bool copy(struct stream *stream, void *to, const void *from, size_t size,
                 struct error *error) {
    (void)stream, (void)error;
    return defer((struct step){.kind = COPY, .to = to, .from = from, .size = size});
}

static bool launch(struct stream *stream, const struct work *work, const struct buffers *buffers,
                   struct error *error) {
    (void)stream, (void)error;
    return defer((struct step){.kind = LAUNCH, .launch = save_launch(work, buffers)});
}

static bool set_mark(struct stream *stream, enum mark mark, struct error *error) {
    (void)stream, (void)error;
    return defer((struct step){.kind = MARK, .mark = mark});
}

static void release(struct backend *backend, struct stream *stream, void *memory) {
    if (stream && first)
        defer((struct step){.kind = RELEASE, .to = memory});
    else
        real->release(backend, stream, memory);
}

/* Of the CPU backend's own calls only a launch can fail, when it is interrupted. The launches after
 * it would read its unfinished outputs, so they are left out. */
static bool catch_up(struct stream *stream, bool spin, struct error *error) {
    bool ok = true;
    for (struct step *step; (step = first); free(step)) {
        first = step->next;
        if (step->kind == COPY)
            real->upload(stream, step->to, step->from, step->size, error);
        else if (step->kind == LAUNCH)
            ok = ok && real->launch(stream, &step->launch->work, &step->launch->buffers, error);
        else if (step->kind == MARK)
            real->mark(stream, step->mark, error);
        else
            real->release(stream->backend, stream, step->to);
        free(step->launch);
    }
    return real->wait(stream, spin, error) && ok;
}

const struct backend_calls *deferred_calls(const struct backend_calls *prompt) {
    real = prompt;
    calls = *prompt;
    calls.upload = calls.download = calls.copy = copy;
    calls.launch = launch;
    calls.mark = set_mark;
    calls.release = release;
    calls.wait = catch_up;
    return &calls;
}
