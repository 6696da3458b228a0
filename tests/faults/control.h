/* Fault injection, linked into arrayd-test alone through the linker's --wrap.
 *
 * A test controls it through a file that both map: TEST_CONTROL names the file, and
 * tests/harness/faults.py has the same fields in the same order. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct control {
    /* Countdowns: the call that brings one from 1 to 0 fails. */
    atomic_llong failing_allocation, failing_backend_call, failing_disk_call;
    atomic_llong failing_launch, losing_launch, skipped_launch, failing_capture;
    atomic_llong disk_errno, disk_read_delay_ms;
    atomic_llong failing_disk_read, killing_disk_call;

    /* Switches. A broken disk goes on failing after its first failure. */
    atomic_llong disk_stays_broken, tears_writes, no_sock_diag, no_proc_net;
    atomic_llong compiler_is_broken;

    /* Gates: while one is set, those calls block, and count themselves in `blocked`. */
    atomic_llong hold_small_lane, hold_large_lane, hold_directory_sync, hold_data_sync,
        hold_large_read;
    atomic_llong hold_planner, hold_shutdown, hold_large_write, hold_later_lookups, hold_accept;
    atomic_llong hold_compiler;
    atomic_llong blocked;

    atomic_llong device_room; /* if not 0, larger device allocations fail */
    atomic_llong launches, generated_launches, device_allocations;
};

extern struct control *control;

/* New memory is filled with this, so that a test notices a reply that leaks it or expects zeros. */
enum {
    POISON = 0xa5
};

bool counts_down_to_failure(atomic_llong *countdown);
void wait_at_gate(const atomic_llong *gate);

/* Also goes on once `*stop` is true. */
void wait_at_gate_until(const atomic_llong *gate, const atomic_bool *stop);
