/* Device memory that a job keeps from one of its stages to the next. */
#pragma once

#include <stddef.h>

/* The lane that runs a stage sets `memory`, or takes it away. */
struct carried {
    void *memory;
    size_t size; /* as the budget counts it */
    int number;  /* for a recorder, among the job's carried arrays */
};

/* Whoever runs the job. */
struct carrier {
    /* Frees an array of `size` bytes that no stage will use again. */
    void (*release)(struct carrier *self, void *memory, size_t size);
};
