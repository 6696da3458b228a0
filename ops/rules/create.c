/* Ops that make an array from their options alone. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ops/rules/rules.h"

/* In the order of the option's choices. */
enum distribution {
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_NORMAL
};

static enum dtype asked_dtype(const struct op_call *call, enum dtype otherwise) {
    const enum dtype dtype = call->options->of[OPTION_RESULT_DTYPE].dtype;
    return dtype == DTYPE_NONE ? otherwise : dtype;
}

/* A complex array is generated as its real parts, and then cast. */
static const struct value *generate(struct graph *graph, struct generate pattern,
                                    const struct shape *shape, int number_count,
                                    const struct value *const *numbers) {
    const enum dtype dtype = pattern.dtype;
    pattern.dtype = dtype_of_part(dtype);
    const struct value *result = graph_array(graph, pattern.dtype, shape);
    if (!result)
        return NULL;
    pattern.count = shape_count(shape);
    result = graph_run(graph, &(struct work){WORK_GENERATE, .generate = pattern}, number_count,
                       numbers, result);
    return graph_cast(graph, (struct named_value){"", result}, dtype);
}

static const struct value *bits_constant(struct graph *graph, uint64_t bits) {
    return graph_constant(graph, "", weak_integer(bits), DTYPE_UINT64);
}

static const struct value *real_constant(struct graph *graph, double real) {
    return graph_constant(graph, "", weak_real(real), DTYPE_FLOAT64);
}

struct range {
    struct weak start, stop, step;
    bool integral; /* all three are integers of at most 64 bits */
};

/* Saturates at INT64_MAX, which no shape allows. */
static int64_t range_length(const struct range *range) {
    if (!range->integral) {
        const double distance = range->stop.real - range->start.real;
        if (distance == 0 || (distance < 0) != (range->step.real < 0))
            return 0;
        const double length = fmax(ceil(distance / range->step.real), 1);
        return length < 0x1p63 ? (int64_t)length : INT64_MAX;
    }
    const wide_integer distance = range->stop.integer - range->start.integer;
    const wide_integer step = range->step.integer;
    if (distance == 0 || (distance < 0) != (step < 0))
        return 0;
    const wide_integer length = distance / step + (distance % step != 0);
    return length < INT64_MAX ? (int64_t)length : INT64_MAX;
}

static bool read_range(const struct options *options, struct range *range, struct error *error) {
    range->integral = true;
    static const struct option_set parts = {OPTION(START), OPTION(STOP), OPTION(STEP)};
    EACH_OPTION (id, &parts) {
        const struct weak *number = &options->of[id].number;
        if (!isfinite(number->real))
            return fail(error, ERROR_BAD_OPTION, "%s must be finite", option_table[id].name);
        range->integral &= number->kind != KIND_FLOAT && fabs(number->real) <= 0x1p64;
    }
    range->start = options->of[OPTION_START].number;
    range->stop = options->of[OPTION_STOP].number;
    range->step = options->of[OPTION_STEP].number;
    return range->step.real != 0 || fail(error, ERROR_BAD_OPTION, "step must not be 0");
}

static enum dtype range_dtype(const struct range *range) {
    const bool fits = range->start.integer >= INT64_MIN && range->start.integer <= INT64_MAX &&
                      range->stop.integer >= INT64_MIN && range->stop.integer <= INT64_MAX;
    return range->integral && fits ? DTYPE_INT64 : DTYPE_FLOAT64;
}

const struct value *rule_arange(struct graph *graph, struct op_call *call) {
    struct range range;
    if (!read_range(call->options, &range, graph->context->error))
        return NULL;
    struct generate pattern = {GENERATE_RANGE, .dtype = asked_dtype(call, range_dtype(&range))};
    const struct value *numbers[2];
    wide_integer start, step;
    if (pattern.dtype == DTYPE_BOOL)
        return refuse(graph, ERROR_BAD_OPTION, "arange makes numbers, so dtype cannot be bool");
    if (!graph_constant(graph, "start", range.start, pattern.dtype))
        return NULL;
    if (dtype_is_inexact(pattern.dtype)) {
        /* NumPy steps by the distance between its first two values. */
        const double second = range.start.real + range.step.real;
        numbers[0] = real_constant(graph, range.start.real);
        numbers[1] =
            real_constant(graph, isfinite(second) ? second - range.start.real : range.step.real);
    } else if (weak_is_whole(&range.start, &start) && weak_is_whole(&range.step, &step)) {
        assert(dtype_is_integer(pattern.dtype));
        numbers[0] = bits_constant(graph, (uint64_t)start);
        numbers[1] = bits_constant(graph, (uint64_t)step);
    } else {
        return refuse(graph, ERROR_BAD_OPTION, "start and step must be integers for dtype %s",
                      dtype_name(pattern.dtype));
    }
    return generate(graph, pattern, &(struct shape){1, {range_length(&range)}}, 2, numbers);
}

const struct value *rule_full(struct graph *graph, struct op_call *call) {
    const struct value bare = {.number = call->options->of[OPTION_FILL_VALUE].number};
    const struct named_value value = {"value", &bare};
    const struct shape shape = shape_of_integers(call->options->of[OPTION_SHAPE].integers);
    const enum dtype dtype = asked_dtype(call, promote(&value, 1));
    return graph_fill(graph, graph_constant(graph, value.name, bare.number, dtype), &shape);
}

const struct value *rule_eye(struct graph *graph, struct op_call *call) {
    const int64_t side = (int64_t)call->options->of[OPTION_N].integer;
    const struct generate pattern = {GENERATE_EYE, asked_dtype(call, DTYPE_FLOAT64), .side = side};
    return generate(graph, pattern, &(struct shape){2, {side, side}}, 0, NULL);
}

static bool fresh_seed(struct graph *graph, uint64_t *seed) {
    return graph_draw_seed(graph, seed) &&
           context_note(graph->context, "random used seed=%" PRIu64, *seed);
}

static enum pattern pattern_of(enum distribution distribution) {
    switch (distribution) {
    case DISTRIBUTION_UNIFORM:
        return GENERATE_UNIFORM;
    case DISTRIBUTION_NORMAL:
        return GENERATE_NORMAL;
    }
    abort();
}

const struct value *rule_random(struct graph *graph, struct op_call *call) {
    const union option_value *options = call->options->of;
    const struct generate pattern = {pattern_of(options[OPTION_DISTRIBUTION].choice),
                                     .dtype = asked_dtype(call, DTYPE_FLOAT64)};
    uint64_t seed = (uint64_t)options[OPTION_SEED].integer;
    if (dtype_kind(pattern.dtype) != KIND_FLOAT)
        return refuse(graph, ERROR_BAD_OPTION, "random makes floats, so dtype cannot be %s",
                      dtype_name(pattern.dtype));
    if (!call->options->given.has[OPTION_SEED] && !fresh_seed(graph, &seed))
        return NULL;
    const struct shape shape = shape_of_integers(options[OPTION_SHAPE].integers);
    const struct value *number = bits_constant(graph, seed);
    return generate(graph, pattern, &shape, 1, &number);
}
