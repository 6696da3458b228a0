#include "daemon/engine/lanes/executor.h"

/* A kernel that has been queued cannot be called back, so a job could not be cancelled if all its
 * kernels were queued at once. The runner waits whenever it is this far ahead of the device. */
#define MOST_QUEUED_SECONDS 0.02
#define MOST_QUEUED_WORST_SECONDS 0.5

/* A capture saves a few microseconds for each launch, so it needs several short ones to gain. */
#define MOST_MEAN_LAUNCH_SECONDS 50e-6

enum {
    LEAST_CAPTURED_LAUNCHES = 6,

    /* The rounds of a short program are captured together, in batches of about this many launches.
     * Longer batches would take longer to capture, and would be no faster. */
    BATCH_LAUNCHES = 72,

    /* After a multiple of this many rounds, arrays that take turns in twos or in threes are back in
     * the memory that they began in, so one capture serves every batch. */
    CYCLE_ROUNDS = 6
};

static void resolve_addresses(const struct execution *execution) {
    const struct program *program = execution->program;
    for (int index = 0; index < program->place_count; index++) {
        const struct place place = program->places[index];
        execution->bindings->addresses[index] =
            place.slot == NO_SLOT ? NULL : execution->memory[place.slot] + place.offset;
    }
}

static void swap_memory(char **memory, struct swap swap) {
    char *first = memory[swap.slot];
    memory[swap.slot] = memory[swap.other_slot];
    memory[swap.other_slot] = first;
}

static void make_swaps(const struct execution *execution, int round_count) {
    for (int round = 0; round < round_count; round++)
        for (int index = 0; index < execution->rounds.swap_count; index++)
            swap_memory(execution->memory, execution->rounds.swaps[index]);
}

static void undo_swaps(const struct execution *execution, int round_count) {
    for (int round = 0; round < round_count; round++)
        for (int index = execution->rounds.swap_count - 1; index >= 0; index--)
            swap_memory(execution->memory, execution->rounds.swaps[index]);
}

/* Call before queueing work of this estimated length. Fails if the job is to stop. */
static bool prepare_to_queue(struct runner *runner, struct interrupt interrupt, double seconds,
                             double worst_seconds, struct error *error) {
    const bool far_ahead = runner->queued_seconds > MOST_QUEUED_SECONDS ||
                           runner->queued_worst_seconds > MOST_QUEUED_WORST_SECONDS;
    if ((far_ahead && !runner_wait(runner, error)) || !interrupt_check(interrupt, error))
        return false;
    runner->queued_seconds += seconds;
    runner->queued_worst_seconds += worst_seconds;
    runner_report_progress(runner);
    return true;
}

static bool queue_launch(const struct runner *runner, const struct execution *execution,
                         const struct launch *launch, struct interrupt interrupt,
                         struct error *error) {
    struct buffers buffers = launch_buffers(execution->program, launch, execution->bindings);
    buffers.fault = runner->fault;
    buffers.split_refused = runner->split_refused;
    buffers.interrupt = interrupt;
    return runner->calls->launch(runner->stream, &launch->work, &buffers, error);
}

static bool launch_round(struct runner *runner, const struct execution *execution,
                         struct error *error) {
    const struct program *program = execution->program;
    const struct interrupt interrupt = execution->interrupt;
    resolve_addresses(execution);
    for (int index = 0; index < program->launch_count; index++) {
        const struct launch *launch = &program->launches[index];
        if (!prepare_to_queue(runner, interrupt, launch->seconds, launch->worst_seconds, error) ||
            !queue_launch(runner, execution, launch, interrupt, error))
            return false;
    }
    make_swaps(execution, 1);
    return true;
}

/* Captures. */

static int64_t round_count_of(const struct execution *execution) {
    return MAX(execution->rounds.count, 1);
}

/* How many rounds go in the next batch, when `left` are still to be queued. */
static int batch_length(const struct program *program, int64_t left) {
    const int cycles = BATCH_LAUNCHES / CYCLE_ROUNDS / MAX(program->launch_count, 1);
    return (int)MIN(MAX(cycles * CYCLE_ROUNDS, 1), left);
}

static bool may_block(const struct program *program) {
    for (int index = 0; index < program->launch_count; index++)
        if (work_may_block(&program->launches[index].work))
            return true;
    return false;
}

/* A replay cannot be stopped part-way, so it must be within the limit on queued work. */
static bool suits_capture(const struct runner *runner, const struct execution *execution,
                          int round_count) {
    const struct program *program = execution->program;
    const int launch_count = program->launch_count * round_count;
    return runner->calls->replay && execution->program_is_cached &&
           launch_count >= LEAST_CAPTURED_LAUNCHES && launch_count <= MOST_CAPTURED_LAUNCHES &&
           program->seconds <= MOST_MEAN_LAUNCH_SECONDS * program->launch_count &&
           program->seconds * round_count <= MOST_QUEUED_SECONDS &&
           program->worst_seconds * round_count <= MOST_QUEUED_WORST_SECONDS && !may_block(program);
}

bool execution_suits_capture(const struct runner *runner, const struct execution *execution) {
    return suits_capture(runner, execution,
                         batch_length(execution->program, round_count_of(execution)));
}

/* A capture outlives its job, so its launches get none of the job's interrupt. */
static bool capture_round(const struct runner *runner, const struct execution *execution) {
    const struct program *program = execution->program;
    struct error harmless; /* the plain launches will report it, if it is theirs too */
    resolve_addresses(execution);
    for (int index = 0; index < program->launch_count; index++)
        if (!queue_launch(runner, execution, &program->launches[index], (struct interrupt){0},
                          &harmless))
            return false;
    make_swaps(execution, 1);
    return true;
}

static struct capture *make_capture(struct runner *runner, const struct execution *execution,
                                    const struct batch *batch) {
    if (!runner->calls->begin_capture(runner->stream))
        return NULL;
    int captured = 0;
    while (captured < batch->round_count && capture_round(runner, execution))
        captured++;
    undo_swaps(execution, captured); /* nothing has run yet */
    const bool is_whole = captured == batch->round_count;
    return captures_add(&runner->captures, batch,
                        runner->calls->end_capture(runner->stream, is_whole));
}

/* The capture of the next rounds, which may be made now. NULL if they are to be launched. */
static struct capture *capture_for(struct runner *runner, const struct execution *execution,
                                   int round_count) {
    if (!suits_capture(runner, execution, round_count))
        return NULL;
    const struct batch batch = {.program = execution->program,
                                .round_count = round_count,
                                .swaps = execution->rounds.swaps,
                                .swap_count = execution->rounds.swap_count,
                                .memory = execution->memory,
                                .numbers = execution->bindings->numbers};
    struct capture *capture = captures_find(&runner->captures, &batch);
    if (capture || !captures_should_add(&runner->captures, &batch))
        return capture;
    return make_capture(runner, execution, &batch);
}

static bool replay(struct runner *runner, const struct execution *execution,
                   struct capture *capture, int round_count, struct error *error) {
    const struct program *program = execution->program;
    make_swaps(execution, round_count);
    runner->captures.replayed++;
    return prepare_to_queue(runner, execution->interrupt, program->seconds * round_count,
                            program->worst_seconds * round_count, error) &&
           runner->calls->replay(runner->stream, capture, error);
}

/* Passes. */

static bool queue_batch(struct runner *runner, const struct execution *execution, int round_count,
                        struct error *error) {
    struct capture *capture = capture_for(runner, execution, round_count);
    if (capture)
        return replay(runner, execution, capture, round_count, error);
    for (int round = 0; round < round_count; round++)
        if (!launch_round(runner, execution, error))
            return false;
    return true;
}

static bool queue_pass(struct runner *runner, const struct execution *execution,
                       struct error *error) {
    for (int64_t left = round_count_of(execution); left > 0;) {
        const int round_count = batch_length(execution->program, left);
        if (!queue_batch(runner, execution, round_count, error))
            return false;
        left -= round_count;
    }
    undo_swaps(execution, 1); /* no round follows the last */
    return true;
}

/* The timed passes repeat this one, so any capture is made now, where it is not timed. */
static bool warm_up(struct runner *runner, const struct execution *execution, struct error *error) {
    if (!queue_pass(runner, execution, error))
        return false;
    capture_for(runner, execution, 1);
    return true;
}

bool execute(struct runner *runner, const struct execution *execution, struct error *error) {
    const int64_t repeat = execution->program->launch_count ? execution->repeat : 0;
    *runner->fault = FAULT_NONE;
    *runner->split_refused = 0;
    if ((repeat && !warm_up(runner, execution, error)) || !runner_mark(runner, MARK_WARMED, error))
        return false;
    for (int64_t pass = 0; pass < MAX(repeat, 1); pass++)
        if (!queue_pass(runner, execution, error))
            return false;
    return runner_mark(runner, MARK_COMPUTED, error);
}

bool execution_finish(struct runner *runner, const struct execution *execution,
                      const struct fault_cause *causes, double *milliseconds, struct error *error) {
    if (*runner->fault != FAULT_NONE) {
        explain_fault(causes, *runner->fault, error);
        return false;
    }
    if (!runner->calls->elapsed(runner->stream, MARK_WARMED, MARK_COMPUTED, milliseconds, error))
        return false;
    *milliseconds /= (double)MAX(execution->repeat, 1);
    return true;
}
