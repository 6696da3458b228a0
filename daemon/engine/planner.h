/* Sets up what the engine's plans are made with: its caches of programs and of kernels. */
#pragma once

#include "daemon/engine/engine.h"

/* Call planner_close whether it succeeds or not, once no job or stream holds a program. */
bool planner_open(struct engine *engine, struct error *error);
void planner_close(struct engine *engine);
