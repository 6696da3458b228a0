/* Each draft in turn is tried as a compound's first member, and those that follow join it if they
 * can. A draft that lies between the members must run either before the compound or after it.
 *
 * Moving launches changes which arrays are alive at once. A loop that makes one large array at a
 * time must not come to make them all together. So no large array is made ahead of its turn. */
#include "ops/plan/fusion/join.h"

#include <string.h>

#include "ops/plan/fusion/compound.h"

enum {
    LOOK_AHEAD = COMPOUND_MAX_PARTS,
    LINK_DISTANCE = 4, /* how far past a draft to look for one that links it to the members */
    MOST_LONE_LENGTH = 8192,
    SMALL_ELEMENTS = 1 << 17 /* up to here, a launch costs more than the memory that it moves */
};

enum role {
    MEMBER,
    RUNS_BEFORE,
    RUNS_AFTER
};

/* The drafts that may join one compound. */
struct window {
    const struct draft *drafts; /* from the first member on */
    int draft_count;
    enum role roles[LOOK_AHEAD];
    bool has_any_after;
    const struct draft *members[LOOK_AHEAD];
    int member_count;
    int usable_count; /* the most of those, from the first on, that make a compound that can run */
    int64_t element_count; /* of the members so far */
    struct composition composition;
};

static bool uses_block(const struct use *uses, int count, const struct block *block) {
    for (int index = 0; index < count; index++)
        if (uses[index].block == block)
            return true;
    return false;
}

static bool writes_what_is_used(const struct draft *writer, const struct draft *user) {
    for (int index = 0; index < writer->output_count; index++) {
        const struct block *block = writer->outputs[index].block;
        if (block && (uses_block(user->inputs, user->input_count, block) ||
                      uses_block(user->outputs, user->output_count, block)))
            return true;
    }
    return false;
}

/* Whether a draft must stay behind one of the earlier ones that have this role. */
static bool must_follow(const struct window *window, int position, enum role role) {
    const struct draft *draft = &window->drafts[position];
    for (int index = 0; index < position; index++) {
        const struct draft *earlier = &window->drafts[index];
        if (window->roles[index] == role &&
            (writes_what_is_used(earlier, draft) || writes_what_is_used(draft, earlier)))
            return true;
    }
    return false;
}

/* Large means beside the compound's own arrays, which have at least a byte for each element. */
static bool makes_large_array(const struct window *window, const struct draft *draft) {
    const size_t most = MAX(SMALL_ELEMENTS * sizeof(double), (size_t)window->element_count / 4);
    for (int index = 0; index < draft->output_count; index++)
        if (draft->outputs[index].block && draft->outputs[index].block->size > most)
            return true;
    return false;
}

static int64_t element_count_of(const struct work *work) {
    const struct extent extent = member_extent(work);
    return extent.outer * extent.length * extent.inner;
}

/* Whether one draft reads what an earlier one writes, or a large array that it reads. */
static bool is_related(const struct window *window, const struct draft *later,
                       const struct draft *earlier) {
    for (int index = 0; index < later->input_count; index++) {
        const struct block *block = later->inputs[index].block;
        if (block && (block == earlier->outputs->block ||
                      (block->size >= (size_t)window->element_count &&
                       uses_block(earlier->inputs, earlier->input_count, block))))
            return true;
    }
    return false;
}

static bool is_related_to_members(const struct window *window, const struct draft *later) {
    for (int index = 0; index < window->member_count; index++)
        if (is_related(window, later, window->members[index]))
            return true;
    return false;
}

/* Two drafts may have nothing in common until a third needs both, as when the rows of two arrays
 * are each summed, and then compared. The caller has put the draft at `position` after the members,
 * and this tries each link after that. */
static bool is_linked_later(struct window *window, int position) {
    const int count = window->member_count + 2;
    const int end = MIN(position + 1 + LINK_DISTANCE, window->draft_count);
    for (const struct draft *link = window->drafts + position + 1; link < window->drafts + end;
         link++) {
        if (!may_be_member(&link->work) || !is_related(window, link, &window->drafts[position]) ||
            !is_related_to_members(window, link))
            continue;
        window->members[count - 1] = link;
        if (compose(&window->composition, window->members, count))
            return true;
    }
    return false;
}

static bool try_to_join(struct window *window, int position) {
    const struct draft *draft = &window->drafts[position];
    if (!may_be_member(&draft->work) || must_follow(window, position, RUNS_AFTER) ||
        (window->has_any_after && makes_large_array(window, draft)))
        return false;
    const int64_t element_count = MAX(window->element_count, element_count_of(&draft->work));
    const enum sharing enough =
        element_count <= SMALL_ELEMENTS ? SHARES_BROADCAST_INPUT : SHARES_ARRAY;
    window->members[window->member_count] = draft;
    if (!compose(&window->composition, window->members, window->member_count + 1))
        return false;
    const bool shares = window->composition.sharing >= enough;
    const bool is_usable = shares && !window->composition.has_too_many_outputs;
    if (!shares && !is_linked_later(window, position))
        return false;
    window->member_count++;
    if (is_usable)
        window->usable_count = window->member_count;
    window->element_count = element_count;
    return true;
}

static enum role role_of(struct window *window, int position) {
    if (try_to_join(window, position))
        return MEMBER;
    window->has_any_after = window->has_any_after || must_follow(window, position, MEMBER) ||
                            makes_large_array(window, &window->drafts[position]);
    return window->has_any_after ? RUNS_AFTER : RUNS_BEFORE;
}

/* A compound's kernel works out a row's address once, and a reduction's own does so for each
 * element. That matters where inputs are broadcast. A long held row would only waste registers. */
static bool gains_alone(struct window *window) {
    const struct work *work = &window->drafts->work;
    if (work->kind != WORK_REDUCE || !work->reduce.source || work->reduce.source->shape.rank == 1)
        return false;
    const struct extent extent = work->reduce.extent;
    return (extent.length <= MOST_LONE_LENGTH || !rows_are_held(extent)) &&
           compose(&window->composition, window->members, 1);
}

/* Returns how many drafts lie from the first member to the last, or 0 if there is no compound. */
static int find_members(struct window *window, const struct draft *drafts, int count) {
    window->drafts = window->members[0] = drafts;
    window->draft_count = MIN(count, LOOK_AHEAD);
    window->roles[0] = MEMBER;
    window->member_count = window->usable_count = 1;
    window->element_count = element_count_of(&drafts->work);
    window->has_any_after = false;
    for (int position = 1; position < window->draft_count; position++)
        window->roles[position] = role_of(window, position);
    window->member_count = window->usable_count;
    if (window->member_count == 1 && !gains_alone(window))
        return 0;
    return (int)(window->members[window->member_count - 1] - drafts) + 1;
}

static const void *keep(const void *items, int count, size_t item_size,
                        const struct context *context) {
    void *copy = arena_records(context->arena, (size_t)count, item_size, context->error);
    return copy ? memcpy(copy, items, (size_t)count * item_size) : NULL;
}

#define KEEP(items, count) keep(items, count, sizeof *(items), context)

static bool make_draft(struct window *window, struct draft *draft, const struct context *context) {
    struct composition *made = &window->composition;
    struct compound *compound = &made->compound;
    compose(made, window->members, window->member_count);
    *draft = (struct draft){.work.kind = WORK_COMPOUND,
                            .input_count = compound->input_count,
                            .output_count = compound->output_count,
                            .number_count = compound->constant_count};
    return (compound->parts = KEEP(made->parts, compound->part_count)) &&
           (draft->work.compound = KEEP(compound, 1)) &&
           (draft->inputs = KEEP(made->inputs, draft->input_count)) &&
           (draft->outputs = KEEP(made->outputs, draft->output_count)) &&
           (draft->numbers = KEEP(made->numbers, draft->number_count));
}

/* Puts the compound in its members' place. The new list ends where the old one did. */
static void replace_members(const struct window *window, struct draft *drafts, int count,
                            struct draft compound) {
    struct draft ordered[LOOK_AHEAD], *end = ordered;
    for (int index = 0; index < count; index++)
        if (window->roles[index] == RUNS_BEFORE)
            *end++ = drafts[index];
    *end++ = compound;
    for (int index = 0; index < count; index++)
        if (window->roles[index] == RUNS_AFTER)
            *end++ = drafts[index];
    while (end > ordered)
        drafts[--count] = *--end;
}

bool join_drafts(struct draft *drafts, int *count, int64_t least_elements,
                 const struct context *context) {
    struct window window;
    int kept = 0;
    for (int next = 0; next < *count;) {
        const struct work *work = &drafts[next].work;
        const bool may_start = may_be_member(work) && element_count_of(work) >= least_elements;
        const int span = may_start ? find_members(&window, drafts + next, *count - next) : 0;
        if (span == 0) {
            drafts[kept++] = drafts[next++];
            continue;
        }
        struct draft compound;
        if (!make_draft(&window, &compound, context))
            return false;
        replace_members(&window, drafts + next, span, compound);
        next += window.member_count - 1;
    }
    *count = kept;
    return true;
}
