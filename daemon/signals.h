/* SIGTERM, SIGINT and SIGHUP are blocked in every thread, and the main thread reads them from a
 * descriptor. A handler would not do: while NVRTC compiles, it may put in one of its own, which
 * exits at once. */
#pragma once

#include "base/error.h"

bool signals_catch(struct error *error);

/* For a command that does not catch them: lets them end the process, as usual. */
void signals_unblock(void);

/* Readable while a signal is waiting. */
int signals_descriptor(void);

/* The next one that was caught, or 0. */
int signals_take(void);
