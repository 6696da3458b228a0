/* A rough time for each kind of work: a launch, and the slower of moving its bytes and doing its
 * arithmetic. There are two estimates, because some values take a thousand times as long as others.
 *
 * The ordinary one refuses jobs that would run too long; the worst case would refuse harmless ones.
 * The worst case keeps slow jobs out of the small lane, and tells a slow GPU from a hung one. */
#include "ops/plan/estimate.h"

#include <assert.h>
#include <limits.h>
#include <math.h>

#include "ops/compound.h"
#include "ops/plan/estimate_linalg.h"
#include "ops/scalar/selection.h"

struct cost {
    double bytes;
    double arithmetic_seconds;
};

static double bytes_of(double count, enum dtype dtype) {
    return count * (double)dtype_size(dtype);
}

static double extent_count(const struct extent *extent) {
    return (double)(extent->outer * extent->length * extent->inner);
}

static struct cost elementwise_cost(double count, enum dtype from, enum dtype to,
                                    const struct rates *rates) {
    return (struct cost){bytes_of(count, from) + bytes_of(count, to),
                         count / rates->elements_per_second};
}

static double slowdown_of(enum dtype dtype, const struct rates *rates) {
    const double parts = dtype_is_complex(dtype) ? 2 : 1;
    return parts * (dtype_of_part(dtype) == DTYPE_FLOAT64 ? rates->float64_slowdown : 1);
}

/* Without writing the result. A broadcast input is read from memory once. */
static struct cost steps_cost(const struct map *map, const struct rates *rates) {
    double steps = 0;
    for (int index = 0; index < map->step_count; index++)
        steps += slowdown_of(map->steps[index].operand_dtype, rates);
    struct cost cost = {0, (double)shape_count(&map->shape) * steps / rates->elements_per_second};
    for (int index = 0; index < map->input_count; index++) {
        double count = 1;
        for (int axis = 0; axis < map->shape.rank; axis++)
            count *= map->inputs[index].strides[axis] ? (double)map->shape.dims[axis] : 1;
        cost.bytes += bytes_of(count, map->inputs[index].dtype);
    }
    return cost;
}

static struct cost map_cost(const struct map *map, const struct rates *rates) {
    struct cost cost = steps_cost(map, rates);
    cost.bytes +=
        bytes_of((double)shape_count(&map->shape), map->steps[map->step_count - 1].result_dtype);
    return cost;
}

static struct cost reduce_cost(const struct reduce *reduce, const struct rates *rates) {
    const double count = extent_count(&reduce->extent);
    struct cost cost = reduce->source ? steps_cost(reduce->source, rates)
                                      : (struct cost){.bytes = bytes_of(count, reduce->dtype)};
    cost.bytes += bytes_of(count / (double)reduce->extent.length, reduce->result_dtype);
    cost.arithmetic_seconds += count / rates->elements_per_second;
    return cost;
}

static double operand_bytes(const struct compound *compound,
                            const struct compound_operand *operand) {
    double count = operand_varies_in_rows(operand) ? (double)compound->extent.length : 1;
    for (int axis = 0; axis < COMPOUND_ROW_AXES; axis++)
        count *= operand->strides[axis] ? (double)compound->rows[axis] : 1;
    return bytes_of(count, operand->dtype);
}

static struct cost compound_cost(const struct compound *compound, const struct rates *rates) {
    struct cost cost = {0};
    for (int index = 0; index < compound->input_count; index++)
        cost.bytes += operand_bytes(compound, &compound->inputs[index]);
    for (int index = 0; index < compound->output_count; index++)
        cost.bytes += operand_bytes(compound, &compound->outputs[index]);
    for (int index = 0; index < compound->part_count; index++) {
        const struct compound_part *part = &compound->parts[index];
        cost.arithmetic_seconds +=
            (part->map ? steps_cost(part->map, rates) : reduce_cost(&part->reduce, rates))
                .arithmetic_seconds;
    }
    return cost;
}

/* Top-k reads every element, but sorts only some times as many as it keeps. */
static struct cost sort_cost(const struct sort *sort, const struct rates *rates) {
    const double count = (double)(sort->rows * sort->length);
    const double sorted =
        fmin(count, 4 * (double)sort->rows * sqrt((double)sort->length * (double)sort->keep));
    return (struct cost){
        bytes_of(count + sorted, sort->dtype),
        fmax(sorted / rates->sorted_per_second, count / rates->elements_per_second)};
}

/* In elementwise steps, for each element. */
enum {
    SELECTION_STEPS = 2, /* in one pass */
    COUNTING_STEPS = 2,
    USUAL_SELECTION_PASSES = 3 /* after these, few candidates are left unless many are equal */
};

static struct cost selection_cost(const struct order_statistics *work, int most_passes,
                                  const struct rates *rates) {
    int passes = 0;
    for (struct digit digit = first_digit(dtype_size(work->dtype));
         digit.bits > 0 && passes < most_passes; digit = next_digit(digit))
        passes++;
    const double rounds = ceil((double)work->count / SELECTION_RANKS);
    const double count = (double)(work->rows * work->length) * rounds * passes;
    return (struct cost){bytes_of(count, work->dtype),
                         count * SELECTION_STEPS / rates->elements_per_second};
}

static struct cost counting_cost(int64_t count, enum dtype dtype, int64_t bins,
                                 const struct rates *rates) {
    return (struct cost){bytes_of((double)count, dtype) + bytes_of(2 * (double)bins, DTYPE_INT64),
                         (double)count * COUNTING_STEPS / rates->elements_per_second};
}

static struct cost bincount_cost(const struct bincount *work, const struct rates *rates) {
    struct cost cost = counting_cost(work->count, work->dtype, work->length, rates);
    cost.bytes += bytes_of((double)work->count, work->weight_dtype);
    return cost;
}

/* One complex product takes four real ones. */
double matmul_flops(const struct matmul *matmul) {
    const double each = dtype_is_complex(matmul->dtype) ? 8 : 2;
    return each * (double)(matmul->batch * matmul->m * matmul->n) * (double)matmul->k;
}

static struct cost matmul_cost(const struct matmul *matmul, const struct rates *rates) {
    const double m = (double)matmul->m, n = (double)matmul->n, k = (double)matmul->k;
    const double rate = matmul->tiled ? rates->tiled_flops / slowdown_of(matmul->dtype, rates)
                                      : rates->blas_flops[dtype_of_part(matmul->dtype)];
    assert(rate > 0); /* each backend must give a rate for each type that its library takes */
    return (struct cost){bytes_of((double)matmul->batch * (m * k + k * n + m * n), matmul->dtype),
                         matmul_flops(matmul) / rate};
}

static struct cost compact_cost(const struct compact *compact, const struct rates *rates) {
    struct cost cost = elementwise_cost((double)(compact->count * compact->width), compact->dtype,
                                        compact->dtype, rates);
    cost.bytes += (double)compact->length;
    cost.arithmetic_seconds += (double)compact->length / rates->elements_per_second;
    return cost;
}

/* A GPU sorts indices that may repeat. A CPU does not, but waits as long for scattered rows. */
static struct cost scatter_cost(const struct scatter *scatter, const struct rates *rates) {
    const double count = (double)scatter->count, elements = count * (double)scatter->width;
    return (struct cost){bytes_of(count, DTYPE_INT64) + bytes_of(3 * elements, scatter->dtype),
                         elements / rates->elements_per_second +
                             (scatter->unique ? 0 : count / rates->sorted_per_second)};
}

static double search_probes(const struct search *search) {
    return (double)search->count * ceil(log2((double)search->length + 1));
}

static struct cost search_cost(const struct search *search, const struct rates *rates) {
    struct cost cost = elementwise_cost((double)search->count, search->dtype, DTYPE_INT64, rates);
    cost.arithmetic_seconds += search_probes(search) / rates->elements_per_second;
    return cost;
}

static struct cost cost_of(const struct work *work, const struct rates *rates) {
    switch (work->kind) {
    case WORK_MAP:
        return map_cost(work->map, rates);
    case WORK_COMPOUND:
        return compound_cost(work->compound, rates);
    case WORK_REDUCE:
        return reduce_cost(&work->reduce, rates);
    case WORK_SCAN:
        return elementwise_cost(extent_count(&work->scan.extent), work->scan.dtype,
                                work->scan.result_dtype, rates);
    case WORK_SORT:
        return sort_cost(&work->sort, rates);
    case WORK_ORDER_STATISTICS:
        return selection_cost(&work->order_statistics, USUAL_SELECTION_PASSES, rates);
    case WORK_BINCOUNT:
        return bincount_cost(&work->bincount, rates);
    case WORK_HISTOGRAM:
        return counting_cost(work->histogram.count, work->histogram.dtype, work->histogram.bins,
                             rates);
    case WORK_MATMUL:
        return matmul_cost(&work->matmul, rates);
    case WORK_GATHER:
        return elementwise_cost(
            (double)(work->gather.extent.outer * work->gather.count * work->gather.extent.inner),
            work->gather.dtype, work->gather.dtype, rates);
    case WORK_SPLICE:
        return elementwise_cost((double)(shape_count(&work->splice.rows) * work->splice.width),
                                work->splice.dtype, work->splice.dtype, rates);
    case WORK_COUNT_MASK:
        return elementwise_cost((double)work->count_mask.length, DTYPE_BOOL, DTYPE_NONE, rates);
    case WORK_COMPACT:
        return compact_cost(&work->compact, rates);
    case WORK_SCATTER:
        return scatter_cost(&work->scatter, rates);
    case WORK_SEARCH:
        return search_cost(&work->search, rates);
    case WORK_GENERATE:
        return elementwise_cost((double)work->generate.count, DTYPE_NONE, work->generate.dtype,
                                rates);
    case WORK_DECOMPOSITION:
        return (struct cost){0, decomposition_seconds(&work->decomposition, rates)};
    case WORK_TRIANGULAR_SOLVE:
        return (struct cost){0, triangular_solve_seconds(&work->triangular_solve, rates)};
    case WORK_FFT:
        return (struct cost){0, fft_seconds(&work->fft, rates)};
    }
    __builtin_unreachable();
}

double estimate_seconds(const struct work *work, const struct rates *rates) {
    const struct cost cost = cost_of(work, rates);
    return rates->launch_seconds +
           fmax(cost.bytes / rates->bytes_per_second, cost.arithmetic_seconds);
}

/* The worst case. Its unit is the step: the time of one ordinary elementwise function. */

enum {
    CACHE_LINE_SIZE = 64, /* what memory delivers for an element that is read out of order */
    ACCUMULATE_STEPS = 4, /* for each element of a reduction or a scan; a variance is the slowest */
    RANDOM_STEPS = 32,    /* a normal number takes a logarithm, a root and a sine */
    SOLVER_SLOWDOWN = 10, /* more iterations, or an FFT whose length is a prime */
    SORT_SLOWDOWN = 8     /* top-k sorts its list again and again if the best keys come last */
};

/* Generous bounds, for one element, that are meant to hold on a CPU and on a GPU. */
static double worst_steps(enum function function, enum dtype dtype) {
    const struct function_info *info = function_lookup(function);
    switch (dtype_is_complex(dtype) ? info->complex_cost : info->cost) {
    case COST_SIMPLE: /* more than 1, because a CPU converts 16-bit floats in software */
        return 4;
    case COST_DIVISION:
        return 8;
    case COST_SERIES:
        return 32;
    case COST_LONG:
        return 128;
    case COST_REMAINDER:
        return dtype_is_integer(dtype) ? 16 : dtype_size(dtype) < 8 ? 1024 : 4096;
    }
    __builtin_unreachable();
}

static double subnormal_seconds(enum dtype dtype, const struct rates *rates) {
    return dtype_is_inexact(dtype) ? rates->subnormal_seconds : 0;
}

static double cache_miss_seconds(const struct rates *rates) {
    return CACHE_LINE_SIZE / rates->bytes_per_second;
}

/* Each element counts as read from memory, since a broadcast input may not fit in the cache. */
static double worst_read_seconds(const struct map *map, const struct map_input *input,
                                 const struct rates *rates) {
    const int rank = map->shape.rank;
    const double stride = fabs((double)input->strides[rank - 1]);
    const double bytes = fmin(bytes_of(fmax(stride, 1), input->dtype), CACHE_LINE_SIZE);
    const double address_steps = rank - 1;
    return bytes / rates->bytes_per_second + address_steps / rates->elements_per_second;
}

static double worst_map_seconds(const struct map *map, const struct rates *rates) {
    double each = 0;
    for (int index = 0; index < map->input_count; index++)
        each += worst_read_seconds(map, &map->inputs[index], rates);
    for (const struct map_step *step = map->steps; step < map->steps + map->step_count; step++) {
        /* Most functions of complex64 are computed in complex128. */
        const enum dtype computed =
            dtype_is_complex(step->operand_dtype) ? DTYPE_COMPLEX128 : step->operand_dtype;
        const double slowdown =
            fmax(slowdown_of(computed, rates), slowdown_of(step->result_dtype, rates));
        const double steps = worst_steps(step->function, step->operand_dtype) * slowdown;
        each += steps / rates->elements_per_second + subnormal_seconds(step->operand_dtype, rates);
        each += step->function == FUNCTION_LOOK_UP ? cache_miss_seconds(rates) : 0;
    }
    return (double)shape_count(&map->shape) * each;
}

/* Sums accumulate in float64, whatever the type of their elements. */
static double worst_accumulate_seconds(const struct extent *extent, enum dtype dtype,
                                       const struct rates *rates) {
    const double steps = fmax(ACCUMULATE_STEPS, rates->float64_slowdown);
    return extent_count(extent) *
           (steps / rates->elements_per_second + subnormal_seconds(dtype, rates));
}

static double worst_reduce_seconds(const struct reduce *reduce, const struct rates *rates) {
    return worst_accumulate_seconds(&reduce->extent, reduce->dtype, rates) +
           (reduce->source ? worst_map_seconds(reduce->source, rates) : 0);
}

static double worst_compound_seconds(const struct compound *compound, const struct rates *rates) {
    double seconds = 0;
    for (int index = 0; index < compound->part_count; index++) {
        const struct compound_part *part = &compound->parts[index];
        seconds += part->map ? worst_map_seconds(part->map, rates)
                             : worst_reduce_seconds(&part->reduce, rates);
    }
    return seconds;
}

static double worst_generate_seconds(const struct generate *generate, const struct rates *rates) {
    const bool is_random =
        generate->pattern == GENERATE_UNIFORM || generate->pattern == GENERATE_NORMAL;
    const double steps = (is_random ? RANDOM_STEPS : 1) * rates->float64_slowdown;
    return (double)generate->count * steps / rates->elements_per_second;
}

/* Every pass reads the whole row, and compares each key with each rank's prefix. */
static double worst_selection_seconds(const struct order_statistics *work,
                                      const struct rates *rates) {
    const struct cost cost = selection_cost(work, INT_MAX, rates);
    return cost.bytes / rates->bytes_per_second + SELECTION_RANKS * cost.arithmetic_seconds;
}

/* Each element's bin misses the cache. A GPU may also sort the elements to add up their weights. */
static double worst_bincount_seconds(const struct bincount *work, const struct rates *rates) {
    double each = 2 * cache_miss_seconds(rates);
    if (work->weight_dtype != DTYPE_NONE)
        each += 1 / rates->sorted_per_second + subnormal_seconds(work->weight_dtype, rates) +
                ACCUMULATE_STEPS * rates->float64_slowdown / rates->elements_per_second;
    return (double)work->count * each;
}

/* Uneven edges need a binary search, and each of its steps may miss the cache. */
static double worst_histogram_seconds(const struct histogram *work, const struct rates *rates) {
    const double steps = log2((double)work->bins) + COUNTING_STEPS;
    const double each = cache_miss_seconds(rates) + subnormal_seconds(work->dtype, rates) +
                        rates->float64_slowdown / rates->elements_per_second;
    return ((double)work->count * steps + (double)work->bins) * each;
}

/* Each update may miss the cache three times: to read it, and to read and write its row. */
static double worst_scatter_seconds(const struct scatter *scatter, const struct rates *rates) {
    const struct extent updates = {1, scatter->count, scatter->width};
    return 3 * (double)scatter->count * cache_miss_seconds(rates) +
           (scatter->combine == COMBINE_SET
                ? 0
                : worst_accumulate_seconds(&updates, scatter->dtype, rates));
}

static double worst_solver_seconds(const struct work *work, double flops, enum dtype dtype,
                                   const struct rates *rates) {
    return SOLVER_SLOWDOWN * estimate_seconds(work, rates) +
           flops / 2 * subnormal_seconds(dtype_of_part(dtype), rates);
}

/* What the slowest values and layout add to the ordinary estimate, at most. */
static double worst_extra_seconds(const struct work *work, const struct rates *rates) {
    switch (work->kind) {
    case WORK_MAP:
        return worst_map_seconds(work->map, rates);
    case WORK_COMPOUND:
        return worst_compound_seconds(work->compound, rates);
    case WORK_REDUCE:
        return worst_reduce_seconds(&work->reduce, rates);
    case WORK_SCAN:
        return worst_accumulate_seconds(&work->scan.extent, work->scan.dtype, rates);
    case WORK_SORT:
        return SORT_SLOWDOWN * (double)(work->sort.rows * work->sort.length) /
               rates->sorted_per_second;
    case WORK_ORDER_STATISTICS:
        return worst_selection_seconds(&work->order_statistics, rates);
    case WORK_BINCOUNT:
        return worst_bincount_seconds(&work->bincount, rates);
    case WORK_HISTOGRAM:
        return worst_histogram_seconds(&work->histogram, rates);
    case WORK_MATMUL:
        return matmul_flops(&work->matmul) / 2 * subnormal_seconds(work->matmul.dtype, rates);
    case WORK_GATHER:
        return (double)(work->gather.extent.outer * work->gather.count) * cache_miss_seconds(rates);
    case WORK_SPLICE:
        return (double)shape_count(&work->splice.rows) *
               (cache_miss_seconds(rates) + work->splice.rows.rank / rates->elements_per_second);
    case WORK_COUNT_MASK:
        return 0;
    case WORK_COMPACT:
        return (double)work->compact.count * cache_miss_seconds(rates);
    case WORK_SCATTER:
        return worst_scatter_seconds(&work->scatter, rates);
    case WORK_SEARCH:
        return search_probes(&work->search) * cache_miss_seconds(rates);
    case WORK_GENERATE:
        return worst_generate_seconds(&work->generate, rates);
    case WORK_DECOMPOSITION:
        return worst_solver_seconds(work, decomposition_flops(&work->decomposition),
                                    work->decomposition.dtype, rates);
    case WORK_TRIANGULAR_SOLVE:
        return worst_solver_seconds(work, triangular_solve_flops(&work->triangular_solve),
                                    work->triangular_solve.dtype, rates);
    case WORK_FFT:
        return worst_solver_seconds(work, fft_flops(&work->fft), work->fft.dtype, rates);
    }
    __builtin_unreachable();
}

double estimate_worst_seconds(const struct work *work, const struct rates *rates) {
    return estimate_seconds(work, rates) + worst_extra_seconds(work, rates);
}
