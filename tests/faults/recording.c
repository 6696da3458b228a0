#include "tests/faults/recording.h"

#include <stdlib.h>

#include "tests/faults/control.h"
#include "tests/faults/saved_launch.h"

void *__real_calloc(size_t count, size_t size);

/* What the executor gets in place of the backend's own recording. */
struct tape {
    struct recording *real; /* NULL on the CPU */
    struct saved_launch *first, **end;
    int launch_count, generated_count;
};

static const struct backend_calls *faultless; /* with no faults */
static struct backend_calls inner;
static _Thread_local struct tape *in_progress;

static struct tape *as_tape(struct recording *recording) {
    return (struct tape *)recording;
}

static bool begin_recording(struct stream *stream) {
    if (counts_down_to_failure(&control->failing_recording) ||
        (inner.begin_recording && !inner.begin_recording(stream)))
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
    if (counts_down_to_failure(&control->failing_recording))
        return fail(error, ERROR_INTERNAL, "a launch could not be recorded (injected)");
    in_progress->launch_count++;
    in_progress->generated_count += work_is_compiled_on_use(work);
    if (inner.begin_recording) /* as on the CPU, it is counted, and may fail, when it is replayed */
        return faultless->launch(stream, work, buffers, error);
    *in_progress->end = save_launch(work, buffers);
    in_progress->end = &(*in_progress->end)->next;
    return true;
}

static void discard_recording(struct stream *stream, struct recording *recording) {
    struct tape *tape = as_tape(recording);
    if (tape->real)
        inner.discard_recording(stream, tape->real);
    for (struct saved_launch *saved; (saved = tape->first); free(saved))
        tape->first = saved->next;
    free(tape);
}

static struct recording *end_recording(struct stream *stream, bool is_wanted) {
    struct tape *tape = in_progress;
    in_progress = NULL;
    is_wanted = is_wanted && !counts_down_to_failure(&control->failing_recording);
    if (inner.end_recording)
        is_wanted = (tape->real = inner.end_recording(stream, is_wanted)) != NULL;
    if (is_wanted)
        return (struct recording *)tape;
    discard_recording(stream, (struct recording *)tape);
    return NULL;
}

static bool replay(struct stream *stream, struct recording *recording, struct error *error) {
    const struct tape *tape = as_tape(recording);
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

void control_recordings(struct backend_calls *calls, const struct backend_calls *real) {
    faultless = real;
    inner = *calls;
    calls->launch = launch;
    calls->begin_recording = begin_recording;
    calls->end_recording = end_recording;
    calls->replay = replay;
    calls->discard_recording = discard_recording;
}
