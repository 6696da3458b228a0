/* The threads that write a job's new arrays to disk and commit its changes. Each has a stream of
 * its own, for copies only, so a slow disk holds up no kernel. */
#pragma once

#include "daemon/engine/job.h"

bool saver_start(struct runner *runner, struct error *error);

/* For the large lane, after a job has run. Scratch arrays need no disk, so they are committed on
 * the calling thread, which saves waking a saver. Any other change is left as it is. */
void saver_commit_if_quick(struct job *job);
