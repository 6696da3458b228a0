/* The search keeps a frontier: the arrays that a reader would load in place of this one. It
 * replaces the latest of them by that one's operands, until the frontier is small. So it sees that
 * a[1:] + 2 * a[:-1] needs only `a`, although its last step has two large operands. */
#include "ops/plan/fusion/cheap.h"

#include "base/common.h"
#include "ops/plan/fusion/views.h"

enum {
    MAX_CHEAP_NODES = 8
};

struct frontier {
    int count;
    struct loaded {
        const struct storage *storage;
        size_t bytes; /* views of one array are taken to overlap */
    } arrays[MAX_CHEAP_NODES * STEP_MAX_ARGUMENTS];
};

static bool is_small_beside(const struct value *value, const struct value *other) {
    return value_bytes(value) <= other->storage->size / 8;
}

static bool is_simple_step(const struct node *node) {
    if (!node || node->work.kind != WORK_MAP)
        return false;
    for (int index = 0; index < node->input_count; index++)
        if (view_skips(node->inputs[index]) &&
            !is_small_beside(node->inputs[index], node->outputs[0]))
            return false;
    return function_is_cast(node->step.function) ||
           function_lookup(node->step.function)->cost == COST_SIMPLE;
}

static void add_operand(struct frontier *frontier, const struct value *operand) {
    struct loaded *array = frontier->arrays;
    while (array < frontier->arrays + frontier->count && array->storage != operand->storage)
        array++;
    if (array == frontier->arrays + frontier->count)
        frontier->arrays[frontier->count++] = (struct loaded){operand->storage, 0};
    array->bytes = MIN(array->bytes + value_bytes(operand), operand->storage->size);
}

static size_t bytes_of(const struct frontier *frontier) {
    size_t bytes = 0;
    for (int index = 0; index < frontier->count; index++)
        bytes += frontier->arrays[index].bytes;
    return bytes;
}

static int position_of(struct loaded array) {
    return array.storage->writer ? array.storage->writer->position : 0;
}

/* Removes the array that was written last, and returns its writer. */
static const struct node *take_latest(struct frontier *frontier) {
    struct loaded *latest = frontier->arrays;
    for (struct loaded *array = latest; array < frontier->arrays + frontier->count; array++)
        if (position_of(*array) > position_of(*latest))
            latest = array;
    const struct storage *storage = latest->storage;
    *latest = frontier->arrays[--frontier->count];
    return storage->is_output || storage->overwritten_at ? NULL : storage->writer;
}

/* Pieces that are only moved, as by roll and pad. A copy of an array that is updated is not: in a
 * loop, each round's kernel would take in the one before. */
static bool are_moved_pieces(const struct node *writer) {
    for (; writer && writer->work.kind == WORK_SPLICE; writer = writer->previous_writer) {
        const struct node *source = writer->inputs[0]->storage->writer;
        if (!source || source->work.kind != WORK_MAP)
            continue;
        if (!node_is_copy(source) ||
            !(is_simple_step(source) || is_small_beside(source->outputs[0], writer->outputs[0])))
            return false;
    }
    return !writer || !writer->inputs[0]->storage;
}

int count_cheap_steps(const struct storage *storage) {
    const struct node *node = storage->writer;
    if (node->work.kind == WORK_SPLICE)
        return are_moved_pieces(node) ? 0 : NOT_CHEAP;
    struct frontier frontier = {0};
    int steps = 0;
    for (int nodes = 0; nodes < MAX_CHEAP_NODES && is_simple_step(node); nodes++) {
        steps += !node_is_copy(node);
        for (int index = 0; index < node->input_count; index++)
            if (node->inputs[index]->storage)
                add_operand(&frontier, node->inputs[index]);
        /* The half leaves room for small operands that are broadcast. */
        if (bytes_of(&frontier) <= storage->size + storage->size / 2)
            return steps;
        node = take_latest(&frontier);
    }
    return NOT_CHEAP;
}
