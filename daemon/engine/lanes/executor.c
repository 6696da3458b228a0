#include "daemon/engine/lanes/executor.h"

/* A kernel that has been queued cannot be called back, so a job could not be cancelled if all its
 * kernels were queued at once. The runner waits whenever it is this far ahead of the device. */
#define MOST_QUEUED_SECONDS 0.02
#define MOST_QUEUED_WORST_SECONDS 0.5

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

/* `numbers` are the whole program's. */
static struct buffers buffers_of(const struct runner *runner, const struct execution *execution,
                                 int index, const union element *numbers) {
    const struct program *program = execution->program;
    const struct launch *launch = &program->launches[index];
    const int end_of_numbers =
        index + 1 < program->launch_count ? launch[1].first_number : program->number_count;
    void *const *inputs = execution->bindings->addresses + launch->first_place;
    void *const *outputs = inputs + launch->input_count;
    return (struct buffers){.inputs = (const void *const *)inputs,
                            .outputs = outputs,
                            .workspace = outputs[launch->output_count],
                            .numbers = numbers + launch->first_number,
                            .fault = runner->fault,
                            .split_refused = runner->split_refused,
                            .kernel = launch->kernel,
                            .input_count = launch->input_count,
                            .output_count = launch->output_count,
                            .number_count = end_of_numbers - launch->first_number};
}

static bool launch_round(struct runner *runner, const struct execution *execution,
                         struct error *error) {
    const struct program *program = execution->program;
    const union element *numbers = execution->bindings->numbers;
    resolve_addresses(execution);
    for (int index = 0; index < program->launch_count; index++) {
        const struct launch *launch = &program->launches[index];
        struct buffers buffers = buffers_of(runner, execution, index, numbers);
        buffers.interrupt = execution->interrupt;
        if (!prepare_to_queue(runner, execution->interrupt, launch->seconds, launch->worst_seconds,
                              error) ||
            !runner->calls->launch(runner->stream, &launch->work, &buffers, error))
            return false;
    }
    make_swaps(execution, 1);
    return true;
}

static bool queue_pass(struct runner *runner, const struct execution *execution,
                       struct error *error) {
    for (int64_t round = 0; round < MAX(execution->rounds.count, 1); round++)
        if (!launch_round(runner, execution, error))
            return false;
    undo_swaps(execution, 1); /* no round follows the last */
    return true;
}

bool execute(struct runner *runner, const struct execution *execution, struct error *error) {
    const int64_t repeat = execution->program->launch_count ? execution->repeat : 0;
    *runner->fault = FAULT_NONE;
    *runner->split_refused = 0;
    if (!kernels_await(execution->program->kernels, execution->interrupt, error) ||
        (repeat && !queue_pass(runner, execution, error)) ||
        !runner_mark(runner, MARK_WARMED, error))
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
