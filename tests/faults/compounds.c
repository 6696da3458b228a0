#include "tests/faults/compounds.h"

#include <stdlib.h>
#include <string.h>

#include "ops/compound.h"

/* The parts' memory is the test's and not the daemon's, so it is never made to fail. */
int __real_posix_memalign(void **memory, size_t alignment, size_t size);

static const struct backend_calls *real;
static struct backend_calls calls;

struct run {
    struct stream *stream;
    const struct compound *compound;
    const struct buffers *buffers;
    int row_axis; /* in the elements' shape, where it stands among the rows' own axes */
    void *results[COMPOUND_MAX_PARTS];
};

static void *take_memory(size_t size) {
    void *memory;
    if (__real_posix_memalign(&memory, BUFFER_ALIGNMENT, size + 1) != 0)
        abort();
    return memory;
}

static int find_row_axis(const struct compound *compound) {
    int axis = COMPOUND_ROW_AXES;
    for (int64_t inner = 1; inner < compound->extent.inner;)
        inner *= compound->rows[--axis];
    return axis;
}

/* Makes a list for the elements' axes from one for the rows' axes. A row has two of its own. */
static void insert_row_axes(const struct run *run, int64_t *list, const int64_t *of_rows,
                            int64_t across_pieces, int64_t along_piece) {
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++)
        list[axis < run->row_axis ? axis : axis + 2] = of_rows[axis];
    list[run->row_axis] = across_pieces;
    list[run->row_axis + 1] = along_piece;
}

static struct shape shape_of(const struct run *run, const struct compound_part *part) {
    const struct compound *compound = run->compound;
    const int64_t length = part->is_per_row ? 1 : compound->extent.length;
    const int64_t piece_length = MIN(compound->piece_length, length);
    struct shape shape = {.rank = COMPOUND_ROW_AXES + 2};
    insert_row_axes(run, shape.dims, compound->rows, length / piece_length, piece_length);
    return shape;
}

static void find_strides(const struct run *run, struct map_argument source, int64_t *strides) {
    if (source.source == FROM_INPUT) {
        const struct compound_operand *input = &run->compound->inputs[source.index];
        insert_row_axes(run, strides, input->strides,
                        run->compound->piece_length * input->step + input->jump, input->step);
        return;
    }
    const struct shape shape = shape_of(run, &run->compound->parts[source.index]);
    int64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; stride *= shape.dims[axis--])
        strides[axis] = shape.dims[axis] > 1 ? stride : 0;
}

static bool run_part(struct run *run, int index, struct error *error) {
    const struct compound_part *part = &run->compound->parts[index];
    const struct shape shape = shape_of(run, part);
    struct map_buffer copy;
    struct work work = {WORK_REDUCE, .reduce = part->reduce};
    if (part_is_scan(part))
        work = (struct work){WORK_SCAN, .scan = part_as_scan(part)};
    if (part->map) {
        map_copy(&copy, part->map)->shape = shape;
        work = (struct work){WORK_MAP, .map = &copy.map};
    }
    const void *inputs[MAP_MAX_INPUTS];
    for (int position = 0; position < part_source_count(part); position++) {
        const struct map_argument source = part->sources[position];
        inputs[position] = source.source == FROM_INPUT ? run->buffers->inputs[source.index]
                                                       : run->results[source.index];
        find_strides(run, source, copy.inputs[position].strides);
    }
    const size_t size = (size_t)shape_count(&shape) * dtype_size(part_dtype(part));
    run->results[index] = take_memory(size);
    struct buffers buffers = *run->buffers;
    buffers.inputs = inputs;
    buffers.outputs = &run->results[index];
    buffers.numbers += part->first_constant;
    buffers.workspace = take_memory(real->workspace_size(run->stream->backend, &work));
    const bool ran = real->launch(run->stream, &work, &buffers, error);
    free(buffers.workspace);
    if (ran && part->output != NOT_AN_OUTPUT)
        memcpy(run->buffers->outputs[part->output], run->results[index], size);
    return ran;
}

static bool launch(struct stream *stream, const struct work *work, const struct buffers *buffers,
                   struct error *error) {
    if (work->kind != WORK_COMPOUND)
        return real->launch(stream, work, buffers, error);
    struct run run = {stream, work->compound, buffers, .row_axis = find_row_axis(work->compound)};
    bool ok = true;
    for (int index = 0; ok && index < run.compound->part_count; index++)
        ok = run_part(&run, index, error);
    for (int index = 0; index < run.compound->part_count; index++)
        free(run.results[index]);
    return ok;
}

const struct backend_calls *calls_with_compounds(const struct backend_calls *plain) {
    real = plain;
    calls = *plain;
    calls.launch = launch;
    return &calls;
}
