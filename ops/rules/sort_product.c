/* The top k of a large product, as in a search of many queries among many documents. The scores are
 * computed a stripe at a time, and each stripe's best are taken before the next is computed. */
#include "ops/rules/matmul.h"
#include "ops/rules/recompute.h"
#include "ops/rules/sort.h"

/* The scores held at once: a stripe of the product, and one of any step that follows it. Only a
 * product that would need more than MOST_STRIPES holds more. */
#define USUAL_MOST_HELD (1536 * MIB)

enum {
    FEW_STRIPES = 3,
    MOST_STRIPES = 64,
    STRIPE_UNIT = 256 /* long cuts fall at multiples of this, which keeps BLAS's tiles full */
};

/* Each stripe costs a partly idle last wave of the product, and a selection's small launches. So
 * past the first few, stripes grow in size before they grow in number. */
static int64_t stripe_count(size_t size, const struct derivation *derivation) {
    const size_t most = USUAL_MOST_HELD / MIN(derivation->count, 2);
    const size_t few = MIN((size - 1) / LARGE_PRODUCT_SIZE + 1, FEW_STRIPES);
    return (int64_t)MIN(MAX(few, (size - 1) / most + 1), MOST_STRIPES);
}

static int64_t stripe_length(const struct value *scores, const struct derivation *derivation,
                             int axis) {
    const int64_t count = stripe_count(value_bytes(scores), derivation);
    const int64_t length = divide_up(scores->shape.dims[axis], count);
    return length < STRIPE_UNIT ? length : (int64_t)size_round_up(length, STRIPE_UNIT);
}

static bool put_stripe(struct graph *graph, const struct sorted *part, const struct sorted *whole,
                       struct stripe place) {
    return graph_splice(graph, part->values, stripe_of(graph, whole->values, place)) &&
           graph_splice(graph, part->indices, stripe_of(graph, whole->indices, place));
}

/* Each stripe has whole rows, so its best are final. */
static bool top_of_whole_rows(struct graph *graph, const struct value *scores,
                              const struct derivation *derivation, int axis,
                              struct sorted *sorted) {
    if (!sorted_make_outputs(graph, scores, sorted->keep, sorted))
        return false;
    const int64_t end = scores->shape.dims[axis], step = stripe_length(scores, derivation, axis);
    for (int64_t start = 0; start < end; start += step) {
        const struct stripe stripe = {axis, start, MIN(step, end - start)};
        struct sorted part = *sorted;
        if (!sort_keys(graph, derivation_recompute(graph, derivation, stripe), &part) ||
            !put_stripe(graph, &part, sorted,
                        (struct stripe){sorted->last - 1, start, stripe.length}))
            return false;
    }
    return true;
}

/* Each stripe has a part of every row, so its best are candidates. They are kept in the stripes'
 * order, and so ties still go to the first. */
static bool top_of_candidates(struct graph *graph, const struct value *scores,
                              const struct derivation *derivation, struct sorted *sorted) {
    const int64_t end = scores->shape.dims[sorted->axis],
                  step = stripe_length(scores, derivation, sorted->axis);
    struct sorted candidates = *sorted;
    if (!sorted_make_outputs(
            graph, scores, end / step * sorted->keep + MIN(end % step, sorted->keep), &candidates))
        return false;
    for (int64_t start = 0; start < end; start += step) {
        const struct stripe stripe = {sorted->axis, start, MIN(step, end - start)};
        struct sorted part = *sorted;
        part.keep = MIN(sorted->keep, stripe.length);
        if (!sort_keys(graph, derivation_recompute(graph, derivation, stripe), &part))
            return false;
        part.indices = graph_binary(graph, FUNCTION_ADD, part.indices,
                                    graph_constant(graph, "", weak_integer(start), DTYPE_INT64));
        const struct stripe place = {sorted->last, start / step * sorted->keep, part.keep};
        if (!put_stripe(graph, &part, &candidates, place))
            return false;
    }
    return sort_keys(graph, sorted_from_rows(graph, candidates.values, sorted), sorted) &&
           (sorted->indices = gather_in_rows(graph, candidates.indices, sorted->indices));
}

/* The longer axis is cut, so that the larger operand is read once, unless that would leave more
 * candidates than a stripe has scores. */
bool sort_top_keys(struct graph *graph, const struct value *keys, struct sorted *sorted) {
    struct derivation derivation;
    if (sorted->keep == 0 || sorted->axis < sorted->last - 1 || !derivation_find(keys, &derivation))
        return sort_keys(graph, keys, sorted);
    const int other = sorted->axis == sorted->last ? sorted->last - 1 : sorted->last;
    const int64_t length = keys->shape.dims[sorted->axis];
    const int64_t step = stripe_length(keys, &derivation, sorted->axis);
    if (length >= keys->shape.dims[other] && sorted->keep <= step / (length / step + 1))
        return top_of_candidates(graph, keys, &derivation, sorted);
    return top_of_whole_rows(graph, keys, &derivation, other, sorted);
}
