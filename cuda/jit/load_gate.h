/* Keeps the loading of code from holding up urgent jobs, and from spoiling a stream's capture.
 *
 * To load or unload code, the driver waits until the device has done all queued work, and while it
 * waits it blocks every launch, even an urgent one. So we first wait for the device ourselves,
 * which blocks nobody. Meanwhile the gate stops long jobs from queueing more work, so the driver's
 * own wait is short. Any thread may call. */
#pragma once

#include "base/error.h"

struct load_gate *load_gate_open(struct error *error);
void load_gate_close(struct load_gate *gate);

/* Put whatever loads or unloads code between these two, a library's calls too. The thread must have
 * entered the device. The second is not called if the first fails. */
bool load_gate_begin_loading(struct load_gate *gate, struct error *error);
void load_gate_end_loading(struct load_gate *gate);

/* Waits while code is being loaded. A stream calls it before it queues work that may be long. */
void load_gate_give_way(struct load_gate *gate);

/* A wait for the whole device makes every capture in progress fail, on any thread. So a capture
 * goes between these two. The first never waits: it is false if a load is due, and then the second
 * is not called. */
bool load_gate_try_capture(struct load_gate *gate);
void load_gate_end_capture(struct load_gate *gate);
