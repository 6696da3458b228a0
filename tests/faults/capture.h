/* Gives the CPU backend captures, so that the executor's use of them is tested without a GPU. On
 * either backend, a replay counts as its launches, and any of the calls can be made to fail. */
#pragma once

#include "ops/backend.h"

/* Replaces the calls for captures, and `launch`. `real` has those of the backend itself. */
void control_captures(struct backend_calls *calls, const struct backend_calls *real);
