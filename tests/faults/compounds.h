/* Lets the CPU backend run compounds, so that the planner's are tested with no GPU. */
#pragma once

#include "ops/backend.h"

/* The same calls, except that a compound is run a part at a time. */
const struct backend_calls *calls_with_compounds(const struct backend_calls *plain);
