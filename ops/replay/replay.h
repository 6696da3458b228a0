/* Makes a request's plans from a recording, a stage at a time, as the interpreter otherwise would.
 */
#pragma once

#include "ops/plan/plan.h"

struct replay;

/* Looks for a recording that the request can replay, and sets the plan's options if there is one.
 * NULL if there is none, which is no error: whatever is wrong with the request, tracing reports.
 * The replay is in the context's arena. */
struct replay *replay_open(struct plan *plan, struct span key, const struct request *request,
                           const struct job_services *services, const struct context *context);

/* Plans the next stage. The last one must have run, and its program have been released. */
bool replay_continue(struct replay *replay, struct plan *plan);

/* Gives back what the stages have carried. The plan's bindings and causes go with it. */
void replay_close(struct replay *replay);
