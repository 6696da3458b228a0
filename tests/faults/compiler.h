/* Lets a test hold or fail a backend's compiler. With TEST_COMPILER set, a backend that has none
 * gets a pretend one, so that what depends on compiling is tested without a GPU. */
#pragma once

#include "ops/backend.h"

void control_compiler(struct backend *backend);

/* Counts a launch of a generated kernel. A pretend kernel must be loaded, and must have been made
 * for this work and for arrays that are aligned as these are. */
bool check_kernel(const struct work *work, const struct buffers *buffers, struct error *error);
