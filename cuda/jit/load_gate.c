#include "cuda/jit/load_gate.h"

#include <pthread.h>
#include <stdlib.h>

#include "cuda/kernels.h"

/* A load takes both, in this order. So while a thread captures, `loading` is free, and giving way
 * cannot deadlock. */
struct load_gate {
    pthread_rwlock_t captures; /* each capture is a reader */
    pthread_mutex_t loading;
};

struct load_gate *load_gate_open(struct error *error) {
    struct load_gate *gate = malloc(sizeof *gate);
    if (gate)
        *gate = (struct load_gate){PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                   PTHREAD_MUTEX_INITIALIZER};
    else
        error_set(error, ERROR_BUSY, "out of memory for the GPU backend");
    return gate;
}

void load_gate_close(struct load_gate *gate) {
    free(gate);
}

bool load_gate_begin_loading(struct load_gate *gate, struct error *error) {
    pthread_rwlock_wrlock(&gate->captures);
    pthread_mutex_lock(&gate->loading);
    if (cuda_ok(cudaDeviceSynchronize(), "waiting to load code", error))
        return true;
    load_gate_end_loading(gate);
    return false;
}

void load_gate_end_loading(struct load_gate *gate) {
    pthread_mutex_unlock(&gate->loading);
    pthread_rwlock_unlock(&gate->captures);
}

void load_gate_give_way(struct load_gate *gate) {
    pthread_mutex_lock(&gate->loading);
    pthread_mutex_unlock(&gate->loading);
}

bool load_gate_try_capture(struct load_gate *gate) {
    return pthread_rwlock_tryrdlock(&gate->captures) == 0;
}

void load_gate_end_capture(struct load_gate *gate) {
    pthread_rwlock_unlock(&gate->captures);
}
