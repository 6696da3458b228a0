/* Records a request's stages as they are planned, and adds the recording to the cache with the
 * last. It gives up, which is no error, on a trace that no guards can vouch for, and when it has no
 * room. */
#pragma once

#include "ops/language/stage.h"
#include "ops/plan/plan.h"

struct recorder;

/* Before the trace begins, and with the arguments' request and catalog set. It puts a catalog of
 * its own in the place of that one. The recorder is in the context's arena. */
struct recorder *recorder_open(struct recording_cache *cache, struct span key, const struct op *op,
                               struct arguments *arguments, const struct context *context);

/* For each stage that is to run, once it is bound to `plan`. */
void recorder_add_stage(struct recorder *recorder, const struct plan *plan,
                        const struct stage *stage);

/* After such a stage has run, and before the trace goes on. */
void recorder_follow_stage(struct recorder *recorder);

void recorder_close(struct recorder *recorder);
