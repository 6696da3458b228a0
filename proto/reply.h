/* A job's reply, whichever format and transport will carry it. */
#pragma once

#include "base/array.h"
#include "base/context.h"
#include "proto/format.h"
#include "proto/writer.h"

/* X(CONSTANT, name) */
#define PHASES(X)                                                                                  \
    X(RECEIVE, receive)                                                                            \
    X(DECODE, decode)                                                                              \
    X(QUEUE, queue)                                                                                \
    X(UPLOAD, upload)                                                                              \
    X(COMPUTE, compute)                                                                            \
    X(DOWNLOAD, download)                                                                          \
    X(ENCODE, encode)                                                                              \
    X(TOTAL, total)

enum phase {
#define X(CONSTANT, name) PHASE_##CONSTANT,
    PHASES(X)
#undef X
    PHASE_COUNT
};

const char *phase_name(enum phase phase);

struct output {
    const char *name;   /* "result" for an op with one output */
    struct array array; /* row-major and aligned */
    const char *stored; /* the name it is kept under, in which case the reply leaves its data out */
    const char *version; /* of the array that it was stored as or fetched from; else NULL */
    bool appended;       /* rows were added to `stored`, whose new shape `array` has */
    int64_t start;       /* the first of those rows */
};

struct reply {
    struct output *outputs;
    int output_count;
    const char *id;    /* echoed in a safetensors reply's metadata; may be NULL */
    bool is_inference; /* it will be sent in the inference protocol, which has no complex types */
    bool is_in_region; /* the outputs' data is in shared memory, so only the head is sent */
    const char *device;
    int stream;
    double gflops; /* 0 leaves it out */
    const struct notes *notes;
    double started; /* clock_now() at the request's first byte */
    double milliseconds[PHASE_COUNT];
};

/* Chooses the format before the job runs, from the one `asked` for (perhaps FORMAT_NONE) and the
 * request body's. Fails if the one asked for cannot hold the outputs. Reads no data. */
bool reply_choose_format(const struct reply *reply, enum format asked, enum format body,
                         enum format *format, struct error *error);

/* An upper bound on the memory that reply_encode takes to print the outputs: 0 for a binary format,
 * and SIZE_MAX on overflow. Reads no data. */
size_t reply_text_bound(const struct reply *reply, enum format format);

/* Encodes the reply. It sets the encode and total timings after encoding the data, so that the
 * message can include them. */
bool reply_encode(struct reply *reply, enum format format, struct message *message,
                  const struct context *context);

/* For the inference encoder. The first sets the encode and total timings, and the second writes all
 * timings as the members of a JSON object. */
void reply_stop_clock(struct reply *reply, double encode_started);
void reply_write_timings(struct writer *writer, const struct reply *reply);

/* The value of a Server-Timing header. */
struct server_timing {
    char text[PHASE_COUNT * 40];
};

struct server_timing reply_server_timing(const struct reply *reply);

/* {"error": ..., "code": ...} and a line end. Allocates nothing, so it cannot fail. */
struct error_json {
    size_t size;
    char text[2 * sizeof(struct error) + 64];
};

struct error_json error_json(const struct error *error);
