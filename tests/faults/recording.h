/* Gives the CPU backend recordings, so that the executor's use of them is tested without a GPU. On
 * either backend, a replay counts as its launches, and any of the calls can be made to fail. */
#pragma once

#include "ops/backend.h"

/* Replaces the calls for recordings, and `launch`. */
void control_recordings(struct backend_calls *calls);
