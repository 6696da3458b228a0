/* safetensors: an 8-byte little-endian length, a JSON header of that length, then tensor data.
 * It is the binary body over HTTP, the message of the binary socket and the store's file. */
#pragma once

#include "proto/writer.h"

enum {
    SAFETENSORS_PREFIX = 8,
    SAFETENSORS_MAX_HEADER = 1 << 20,
    SAFETENSORS_MAX_TENSORS = 4096 /* in a message that is read */
};

struct tensor {
    const char *name;
    struct array array;
    size_t offset; /* of its data, from the start of the message; set by reading */
    /* The id of the region of shared memory that has its data, or NULL if the message has it. If it
     * is set, `offset` counts from the region's start, and the array may be column-major. */
    const char *region;
};

struct metadata {
    const char *key, *value;
};

struct safetensors {
    struct tensor *tensors;
    size_t tensor_count;
    struct metadata *metadata;
    size_t metadata_count;
    size_t size; /* of the whole message; set by reading */
};

/* From the first SAFETENSORS_PREFIX bytes, the size of the prefix and the header together. */
bool safetensors_head_size(const char *prefix, size_t *head_size, struct error *error);

/* Reads the prefix and the header, which `head` must hold, and checks that the tensors cover the
 * data with no gap or overlap. It touches no data, and leaves each array's pointer NULL. */
bool safetensors_read_head(struct span head, struct safetensors *contents,
                           const struct context *context);

/* The same for a request, whose tensors may be in shared memory. Those have no part of the data. */
bool safetensors_read_request_head(struct span head, struct safetensors *contents,
                                   const struct context *context);

/* The first value of this key, or NULL. */
const char *safetensors_metadata(const struct safetensors *contents, const char *key);

/* Points the arrays into the whole message, which must be `contents->size` long, and turns every
 * true bool into 1. It leaves out those in shared memory. */
bool safetensors_attach(struct safetensors *contents, char *message, size_t size,
                        struct error *error);

/* Whether a message is slow to read: its header is long, or it has bools to normalize. */
bool safetensors_is_slow(struct span message);

/* Arrays must be row-major. Their data is not copied, and starts aligned for its type. */
bool safetensors_write(const struct safetensors *contents, struct message *message,
                       const struct context *context);

/* Writes only the prefix and the header, and reads no data. The caller must write the data after
 * it: widest type first, and otherwise in the tensors' order. */
bool safetensors_write_head(const struct safetensors *contents, struct span *head,
                            const struct context *context);
