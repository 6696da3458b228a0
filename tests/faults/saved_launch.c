#include "tests/faults/saved_launch.h"

#include <stdlib.h>

/* This memory is the test's and not the daemon's, so it is never made to fail. */
void *__real_calloc(size_t count, size_t size);

struct saved_launch *save_launch(const struct work *work, const struct buffers *buffers) {
    const size_t number_count = (size_t)buffers->number_count;
    const size_t address_count = (size_t)buffers->input_count + (size_t)buffers->output_count;
    struct saved_launch *saved = __real_calloc(
        1, sizeof *saved + number_count * sizeof *saved->numbers + address_count * sizeof(void *));
    if (!saved)
        abort();
    saved->work = *work;
    if (work_map(work))
        work_set_map(&saved->work, map_copy(&saved->map, work_map(work)));
    const void **inputs = (const void **)(saved->numbers + number_count);
    void **outputs = (void **)(inputs + buffers->input_count);
    for (size_t i = 0; i < number_count; i++)
        saved->numbers[i] = buffers->numbers[i];
    for (int i = 0; i < buffers->input_count; i++)
        inputs[i] = buffers->inputs[i];
    for (int i = 0; i < buffers->output_count; i++)
        outputs[i] = buffers->outputs[i];
    saved->buffers = *buffers;
    saved->buffers.numbers = saved->numbers;
    saved->buffers.inputs = inputs;
    saved->buffers.outputs = outputs;
    return saved;
}
