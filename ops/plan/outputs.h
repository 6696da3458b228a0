/* Settles a job's outputs: which of them are stored, and the dense arrays that they all become. */
#pragma once

#include "ops/plan/arguments.h"
#include "ops/plan/plan.h"

/* Applies the option `store` to outputs that have only their names. Among several outputs, those
 * that are stored take the names that they are stored under. */
bool choose_stored(struct plan *plan, const char *store, const struct context *context);

/* Sets the plan's outputs, and replaces each result's value by its dense one. */
bool settle_outputs(struct plan *plan, struct arguments *arguments, struct named_value *results,
                    int count);
