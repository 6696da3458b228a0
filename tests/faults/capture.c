#include "tests/faults/capture.h"

#include <stdlib.h>

#include "tests/faults/control.h"
#include "tests/faults/saved_launch.h"

void *__real_calloc(size_t count, size_t size);

/* What the executor gets in place of the backend's own capture. */
struct tape {
    struct capture *real; /* NULL on the CPU */
    struct saved_launch *first, **end;
    int launch_count, generated_count;
};

static const struct backend_calls *faultless; /* with no faults */
static struct backend_calls inner;
static _Thread_local struct tape *in_progress;

static struct tape *as_tape(struct capture *capture) {
    return (struct tape *)capture;
}

static bool begin_capture(struct stream *stream) {
    if (counts_down_to_failure(&control->failing_capture) ||
        (inner.begin_capture && !inner.begin_capture(stream)))
        return false;
    if (!(in_progress = __real_calloc(1, sizeof *in_progress)))
        abort();
    in_progress->end = &in_progress->first;
    return true;
}

static bool launch(struct stream *stream, const struct work *work, const struct buffers *buffers,
                   struct error *error) {
    if (!in_progress)
        return inner.launch(stream, work, buffers, error);
    if (counts_down_to_failure(&control->failing_capture))
        return fail(error, ERROR_INTERNAL, "a launch could not be captured (injected)");
    in_progress->launch_count++;
    in_progress->generated_count += work_is_compiled_on_use(work);
    if (inner.begin_capture) /* as on the CPU, it is counted, and may fail, when it is replayed */
        return faultless->launch(stream, work, buffers, error);
    *in_progress->end = save_launch(work, buffers);
    in_progress->end = &(*in_progress->end)->next;
    return true;
}

static void discard_capture(struct stream *stream, struct capture *capture) {
    struct tape *tape = as_tape(capture);
    if (tape->real)
        inner.discard_capture(stream, tape->real);
    for (struct saved_launch *saved; (saved = tape->first); free(saved))
        tape->first = saved->next;
    free(tape);
}

static struct capture *end_capture(struct stream *stream, bool is_wanted) {
    struct tape *tape = in_progress;
    in_progress = NULL;
    is_wanted = is_wanted && !counts_down_to_failure(&control->failing_capture);
    if (inner.end_capture)
        is_wanted = (tape->real = inner.end_capture(stream, is_wanted)) != NULL;
    if (is_wanted)
        return (struct capture *)tape;
    discard_capture(stream, (struct capture *)tape);
    return NULL;
}

static bool replay(struct stream *stream, struct capture *capture, struct error *error) {
    const struct tape *tape = as_tape(capture);
    if (counts_down_to_failure(&control->failing_backend_call))
        return fail(error, ERROR_INTERNAL, "a backend call failed (injected)");
    if (tape->real) {
        control->launches += tape->launch_count;
        control->generated_launches += tape->generated_count;
        return inner.replay(stream, tape->real, error);
    }
    for (const struct saved_launch *saved = tape->first; saved; saved = saved->next)
        if (!inner.launch(stream, &saved->work, &saved->buffers, error))
            return false;
    return true;
}

void control_captures(struct backend_calls *calls, const struct backend_calls *real) {
    faultless = real;
    inner = *calls;
    calls->launch = launch;
    calls->begin_capture = begin_capture;
    calls->end_capture = end_capture;
    calls->replay = replay;
    calls->discard_capture = discard_capture;
}
