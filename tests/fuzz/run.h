/* Runs a request to its end on the CPU backend, stage by stage, as the daemon's large lane does. */
#pragma once

#include "ops/plan/plan.h"
#include "tests/fuzz/fuzz.h"

/* Runs the request twice, in memory that starts with different bytes, and the results must have the
 * same bits. The first run is fused, updates arrays in place, clears dead variables, and takes its
 * programs from a cache, so a program that is found for the wrong form shows too. The second does
 * none of those. The first is then made once more, and replays its recording if it has one.
 *
 * Unless `stage_length` is 0, the first run also ends a stage whenever its graph has that many
 * nodes, and collects garbage every few instructions. Its loops may then run in rounds, as the
 * second's never do. */
void check_runs_agree(const struct op *op, const struct request *request, int stage_length,
                      const struct context *context);
