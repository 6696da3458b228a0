/* An array is "inlined" if the kernels that read it compute it for themselves, so that it is never
 * in memory. Nodes are visited last to first, so all of an array's readers have their kernels when
 * its turn comes. It is inlined on trial, and stays so if each of those kernels can still be
 * composed (compose.h) and the work that is repeated costs less than the memory would. */
#include "ops/plan/fusion/fuse.h"

#include "base/common.h"
#include "ops/plan/fusion/cheap.h"
#include "ops/plan/fusion/views.h"

enum {
    /* A piece of an array is computed at all of that array's positions. Any step is worth this many
     * times its work there, and a cheap one also where it is broadcast. */
    MAX_STRETCH = 4,
    /* Up to this many elements, a simple step at each takes less time than a launch of its own. */
    LAUNCH_ELEMENTS = 1 << 22,
    MAX_REPEATED_STEPS = 16, /* past these, a pass through memory is quicker */
    MAX_PIECES = 4,          /* each piece of an array is computed at all of its positions */
    /* A search's own kernel keeps the top of a longer table in shared memory. */
    MAX_SEARCHED_LENGTH = 1000
};

struct policy {
    const struct graph *graph;
    int64_t least_elements;
    bool fuses_wide_gathers;
};

static int64_t element_count(const struct storage *storage) {
    return (int64_t)(storage->size / dtype_size(storage->writer->outputs[0]->dtype));
}

bool node_may_fault(const struct node *node) {
    const struct map_step *step = &node->step;
    if (node->work.kind != WORK_MAP)
        return node->work.kind == WORK_GATHER;
    if (step->function == FUNCTION_CAST)
        return dtype_is_inexact(step->operand_dtype) && dtype_is_integer(step->result_dtype);
    if (step->function == FUNCTION_POWER)
        return dtype_kind(step->operand_dtype) == KIND_SIGNED;
    return step->function == FUNCTION_CONVERT || step->function == FUNCTION_WRAP_INDEX;
}

/* Whether a few splices alone have written an array, or a copy and then those. */
static bool is_made_of_pieces(const struct storage *storage) {
    const struct node *writer = storage->writer;
    const bool is_read_early =
        storage->first_reader && storage->first_reader->position <= writer->position;
    int pieces = 0;
    for (; writer && writer->work.kind == WORK_SPLICE; writer = writer->previous_writer)
        pieces++;
    return pieces > 0 && pieces <= MAX_PIECES && !is_read_early &&
           (!writer || (node_is_copy(writer) && writer->needed));
}

bool node_writes_whole_array(const struct node *node) {
    const struct value *output = node->outputs[0];
    return !node->previous_writer && output->storage->writer == node && view_is_whole(output);
}

/* Whether a node is a gather or a search that a map could do instead, an element at a time. */
static bool can_be_a_step(const struct node *node, bool fuses_wide_gathers) {
    const struct work *work = &node->work;
    if (!work_reads_a_table(work) || !node_writes_whole_array(node))
        return false;
    if (work->kind == WORK_SEARCH)
        return work->search.length <= MAX_SEARCHED_LENGTH;
    return node->inputs[0]->dtype == node->outputs[0]->dtype &&
           (work->gather.extent.inner == 1 || fuses_wide_gathers);
}

static bool has_formula(struct policy policy, const struct storage *storage) {
    const struct node *writer = storage->writer;
    if (can_be_a_step(writer, policy.fuses_wide_gathers))
        return true;
    if (writer->work.kind == WORK_MAP)
        return storage->fusion != FUSE_NEVER;
    if (writer->work.kind == WORK_GENERATE)
        return !writer->previous_writer && (writer->work.generate.pattern == GENERATE_RANGE ||
                                            writer->work.generate.pattern == GENERATE_EYE);
    return is_made_of_pieces(storage);
}

/* A step that is computed once for each of its elements always pays. One that is computed more
 * often must be cheap. */
static bool is_worth_it(struct policy policy, const struct storage *storage,
                        const struct inlining *inlining) {
    const struct node *writer = storage->writer;
    if (inlining->view_count == 0) /* it is a piece that no view reaches */
        return !node_may_fault(writer);
    const int64_t count = element_count(storage), computed = inlining->element_count;
    const int64_t each = computed / inlining->view_count; /* positions in a reader's map */
    const bool is_direct = inlining->view_count == 1 && !inlining->is_rearranged && each == count;
    if (storage->fusion == FUSE_ALWAYS && is_direct)
        return count >= MIN(policy.least_elements, FUSION_MIN_ELEMENTS);
    if (!policy.graph->fuses || MAX(count, each) < policy.least_elements || inlining->is_transposed)
        return false;
    if (node_may_fault(writer))
        return is_direct;
    const bool is_stretched = each / MAX_STRETCH > count;
    if (inlining->view_count == 1 && !is_stretched && !inlining->is_broadcast)
        return true;
    if (node_is_copy(writer) && is_stretched && !inlining->is_broadcast)
        return true; /* a small piece, which is loaded only inside its box */
    const int steps = count_cheap_steps(storage);
    return steps != NOT_CHEAP && steps * (inlining->view_count - 1) <= MAX_REPEATED_STEPS &&
           (!is_stretched || steps == 0 || computed <= LAUNCH_ELEMENTS);
}

static bool may_inline(struct policy policy, const struct storage *storage) {
    const bool may_fuse = storage->fusion == FUSE_ALWAYS ||
                          (policy.graph->fuses && policy.least_elements != FUSION_OFF);
    return may_fuse && !storage->is_output && !storage->overwritten_at &&
           !storage->marks.needs_memory && has_formula(policy, storage) &&
           (storage->marks.reader_count == 1 || node_is_copy(storage->writer) ||
            count_cheap_steps(storage) != NOT_CHEAP);
}

static void try_to_inline(struct policy policy, struct storage *storage) {
    struct fusion_marks *marks = &storage->marks;
    struct inlining inlining = {0};
    marks->is_inlined = may_inline(policy, storage);
    for (int index = 0; marks->is_inlined && index < marks->reader_count; index++)
        marks->is_inlined = compose_trial(marks->readers[index], storage, &inlining);
    marks->is_inlined = marks->is_inlined && is_worth_it(policy, storage, &inlining);
}

/* Makes the last splice's kernel write all of an array. That pays for a concatenation, and for an
 * update if ops/plan/reuse.c says so. Other splices are better written into a copy. */
static void try_to_assemble(struct policy policy, struct storage *storage) {
    if (!policy.graph->fuses || element_count(storage) < policy.least_elements ||
        !is_made_of_pieces(storage))
        return;
    const struct node *first = storage->writer;
    while (first->previous_writer)
        first = first->previous_writer;
    if (first->work.kind == WORK_MAP && storage->fusion != FUSE_UPDATE)
        return;
    storage->marks.is_assembled = true;
    if (!compose_trial(storage->writer, NULL, &(struct inlining){0}))
        storage->marks.is_assembled = false;
}

/* A gather of whole rows is best left to its own kernel, which moves many bytes at once. */
static bool can_compute_its_input(const struct node *kernel) {
    const enum work_kind kind = kernel->work.kind;
    return kind == WORK_MAP || kind == WORK_REDUCE || kind == WORK_SPLICE ||
           can_be_a_step(kernel, false);
}

static void add_reader(struct fusion_marks *marks, struct node *kernel) {
    for (int index = 0; index < marks->reader_count; index++)
        if (marks->readers[index] == kernel)
            return;
    if (marks->reader_count < FUSION_MAX_READERS && can_compute_its_input(kernel))
        marks->readers[marks->reader_count++] = kernel;
    else
        marks->needs_memory = true;
}

static void record_reads(const struct node *node, struct node *kernel) {
    if (work_reads_a_table(&node->work))
        node->inputs[0]->storage->marks.needs_memory = true;
    for (int index = 0; index < node->input_count; index++)
        if (node->inputs[index]->storage)
            add_reader(&node->inputs[index]->storage->marks, kernel);
}

static void clear_marks(struct graph *graph) {
    for (struct node *node = graph->first; node; node = node->next) {
        node->kernel = NULL;
        for (int index = 0; index < node->input_count + node->output_count; index++)
            if (node->values[index]->storage)
                node->values[index]->storage->marks = (struct fusion_marks){0};
    }
}

void assign_kernels(struct graph *graph, int64_t least_elements, bool fuses_wide_gathers) {
    const struct policy policy = {graph, least_elements, fuses_wide_gathers};
    clear_marks(graph);
    for (struct node *node = graph->last; node; node = node->previous) {
        if (!node->needed)
            continue;
        struct storage *storage = node->outputs[0]->storage;
        const struct fusion_marks *marks = &storage->marks;
        if (node == storage->writer)
            try_to_inline(policy, storage);
        if (node == storage->writer && !marks->is_inlined)
            try_to_assemble(policy, storage);

        if (marks->is_inlined) {
            for (int index = 0; index < marks->reader_count; index++)
                record_reads(node, marks->readers[index]);
            continue;
        }
        struct node *kernel = marks->is_assembled ? storage->writer : node;
        kernel->kernel = kernel;
        kernel->may_be_tiled = shape_count(&kernel->outputs[0]->shape) >= least_elements &&
                               kernel->work.kind != WORK_REDUCE;
        kernel->is_worth_compiling = least_elements == FUSION_ALL;
        record_reads(node, kernel);
    }
}
