#include "tests/faults/control.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static struct control unsteered;
struct control *control = &unsteered;

__attribute__((constructor)) static void map_control_file(void) {
    const char *path = getenv("TEST_CONTROL");
    if (!path)
        return;
    FILE *file = fopen(path, "r+e");
    void *mapped =
        file ? mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0)
             : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        perror(path);
        abort();
    }
    fclose(file);
    control = mapped;
}

/* Relaxed, since a stronger order would hide the daemon's races from ThreadSanitizer. */
bool counts_down_to_failure(atomic_llong *countdown) {
    return atomic_load_explicit(countdown, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(countdown, 1, memory_order_relaxed) == 1;
}

void wait_at_gate(const atomic_llong *gate) {
    static const atomic_bool never;
    wait_at_gate_until(gate, &never);
}

void wait_at_gate_until(const atomic_llong *gate, const atomic_bool *stop) {
    if (!atomic_load_explicit(gate, memory_order_relaxed))
        return;
    control->blocked++;
    while (*gate && !*stop)
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    control->blocked--;
}
