#include "ops/plan/reuse.h"

#include "ops/plan/fusion/cheap.h"
#include "ops/plan/fusion/views.h"

enum {
    MAX_VISITS = 512,     /* in the search for what an update reads */
    MAX_PATCHES = 8,      /* that are written by the kernel of the update before them */
    SMALL_COUNT = 1 << 20 /* up to here, reading an array takes less time than a few launches */
};

/* Only a copy that is updated afterwards is barred from fusion. Any other is better fused. */
static bool is_copy_for_update(const struct node *node) {
    return node_is_copy(node) && node->outputs[0]->storage->fusion == FUSE_NEVER &&
           node->inputs[0]->storage && view_is_whole(node->inputs[0]) &&
           node->inputs[0]->storage->size == node->outputs[0]->storage->size;
}

/* The one splice that updates a copy, if it writes a box of it. */
static const struct node *splice_after(const struct node *copy) {
    const struct node *splice = copy->outputs[0]->storage->writer;
    if (splice->work.kind != WORK_SPLICE || splice->previous_writer != copy)
        return NULL;
    struct value whole = *copy->outputs[0];
    view_split_around(&whole, splice->outputs[0]);
    return views_overlap(&whole, splice->outputs[0]) == OVERLAP_BOX ? splice : NULL;
}

/* Whether steps and splices compute `value` from some view of `original` other than `target`. */
static bool reads_elsewhere(const struct value *value, const struct storage *original,
                            const struct value *target, int *visits) {
    if (!value->storage || ++*visits > MAX_VISITS)
        return false;
    if (value->storage == original)
        return !views_are_same(value, target);
    const int made_at = original->writer ? original->writer->position : 0;
    for (const struct node *writer = value->storage->writer;
         writer && writer->position > made_at &&
         (writer->work.kind == WORK_MAP || writer->work.kind == WORK_SPLICE);
         writer = writer->previous_writer)
        for (int index = 0; index < writer->input_count; index++)
            if (reads_elsewhere(writer->inputs[index], original, target, visits))
                return true;
    return false;
}

/* A patch sets a small part of an array, such as the edge of a grid. */
static bool is_patch(const struct node *splice) {
    return value_bytes(splice->outputs[0]) <= splice->outputs[0]->storage->size / 2;
}

static bool is_only_patched(const struct storage *storage) {
    const struct node *copy = storage->last_reader;
    if (!copy || storage->first_reader != copy || storage->is_output || !is_copy_for_update(copy))
        return false;
    const struct node *splice = splice_after(copy);
    return splice && is_patch(splice);
}

/* Whether an array is a large update that is written whole, with room for another patch. */
static bool takes_another_patch(const struct storage *storage) {
    for (int patches = 0; patches < MAX_PATCHES && storage->fusion == FUSE_UPDATE; patches++) {
        if (!is_patch(storage->writer))
            return true;
        storage = storage->writer->previous_writer->inputs[0]->storage;
    }
    return false;
}

/* Whether one kernel should write a new array, with both the update and the rest. */
static bool is_better_out_of_place(const struct node *copy, bool can_be_in_place) {
    const struct node *splice = splice_after(copy);
    if (!splice)
        return false;
    const struct storage *original = copy->inputs[0]->storage;
    const struct value *target = splice->outputs[0];
    if (is_patch(splice))
        return takes_another_patch(original) && is_only_patched(original);
    int visits = 0;
    return !can_be_in_place || node_is_copy(original->writer) ||
           reads_elsewhere(splice->inputs[0], original, target, &visits) ||
           (shape_count(&target->shape) <= SMALL_COUNT && is_only_patched(target->storage));
}

static bool may_be_overwritten(const struct storage *storage, bool may_consume_carried) {
    if (storage->is_output || storage->sent || storage->stored)
        return false;
    return !storage->carried || (may_consume_carried && storage->is_disposable);
}

static void drop_copy(struct node *copy) {
    struct storage *original = copy->inputs[0]->storage;
    copy->needed = false;
    original->overwritten_at = copy->position;
    original->successor = copy->outputs[0]->storage;
    original->successor->has_predecessor = true;
}

static void settle_update(const struct graph *graph, struct node *copy, bool may_consume_carried) {
    const struct storage *original = copy->inputs[0]->storage;
    const bool can_be_in_place =
        original->last_reader == copy && may_be_overwritten(original, may_consume_carried);
    if (graph->fuses && is_better_out_of_place(copy, can_be_in_place))
        copy->outputs[0]->storage->fusion = FUSE_UPDATE;
    else if (can_be_in_place)
        drop_copy(copy);
}

static void record_reader(struct storage *storage, const struct node *node) {
    if (!storage->first_reader)
        storage->first_reader = node;
    storage->last_reader = node;
}

/* The versions of one array all live where the first is, if an earlier stage left that. Otherwise
 * they live where the last is, which may be an output. */
static void choose_home(struct storage *first) {
    struct storage *last = first;
    while (last->successor)
        last = last->successor;
    struct storage *home = first->carried ? first : last;
    home->kept_in = last->kept_in;
    for (struct storage *version = first; version; version = version->successor)
        version->home = version == home ? NULL : home;
}

void reuse_memory(struct graph *graph, bool may_consume_carried) {
    int position = 0;
    bool has_updates = false;
    for (struct node *node = graph->first; node; node = node->next) {
        if (!node->needed)
            continue;
        node->position = ++position;
        has_updates |= is_copy_for_update(node);
        for (int index = 0; index < node->input_count; index++)
            if (node->inputs[index]->storage)
                record_reader(node->inputs[index]->storage, node);
    }
    for (struct node *node = graph->first; has_updates && node; node = node->next)
        if (node->needed && is_copy_for_update(node))
            settle_update(graph, node, may_consume_carried);
    for (const struct node *node = graph->first; has_updates && node; node = node->next) {
        struct storage *original =
            node->position && !node->needed ? node->inputs[0]->storage : NULL;
        if (original && !original->has_predecessor)
            choose_home(original);
    }
}
