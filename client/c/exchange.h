/* The state of a client and of one call, which both transports work on. */
#pragma once

#include <curl/curl.h>

#include "base/array.h"
#include "base/context.h"
#include "client/c/arrayd.h"
#include "client/c/region.h"
#include "proto/safetensors.h"

enum {
    CONNECT_SECONDS = 10,
    MOST_REGIONS = 8,
    /* A reply's data starts this far into its region. Its head is put just before, which makes the
     * whole body with no copy of the data. */
    REPLY_HEAD_ROOM = 16384
};

/* The size of the outputs of the last call of this kind. */
struct reply_size {
    uint64_t kind;
    size_t size;
};

/* A client's shared memory. Starts zeroed. */
struct sharing {
    struct region *regions[MOST_REGIONS]; /* the longest unused first */
    int region_count;
    size_t refused_size;
    double refused_until;
    struct reply_size reply_sizes[61];
};

struct arrayd {
    struct arrayd_settings settings; /* with the defaults filled in; strings are in `arena` */
    struct arena arena;
    bool is_binary, has_connected;
    const char *unix_path; /* NULL for TCP */
    CURL *curl;            /* HTTP only */
    int socket;            /* the binary socket, or -1 */
    struct sharing sharing;
};

/* A reply and its memory. */
struct answer {
    struct arrayd_reply reply;
    struct arena arena;
    char *body; /* from malloc */
    size_t capacity;
    struct region *region; /* if it is set, the reply's body is there and not in `body` */
};

/* A field that has been checked. If it is an array, `array` is that in row-major order. */
struct part {
    struct arrayd_field field;
    struct array array;
    bool in_query;      /* where HTTP puts it, if not in the body */
    const char *region; /* the id of the one that the array has been copied to, or NULL */
    size_t offset;
};

static inline struct tensor part_as_tensor(const struct part *part, const char *name) {
    return (struct tensor){name, part->array, part->offset, part->region};
}

/* How one kind of call is sent. */
struct call {
    const char *method, *path; /* HTTP's. The exchange's name follows the path */
    /* The binary socket's metadata: `call`, and the key for the name. With no key, the name follows
     * `call`. With no `call`, only HTTP will do. */
    const char *binary_call, *name_key;
    bool (*check_name)(const char *name, struct error *error); /* may be NULL */
    enum {
        SENDS_FIELDS,
        SENDS_OPTIONS, /* and nothing else */
        SENDS_GROUP,
        SENDS_ROWS
    } sends;
    enum {
        GETS_NOTHING, /* but the body */
        GETS_OUTPUTS,
        GETS_STORED, /* an array, or a group */
        GETS_TEXT
    } gets;
    bool changes;
};

/* One call, over all of its attempts. */
struct exchange {
    const struct call *call;
    const char *name; /* of the op, the array, the function or the document */
    const struct arrayd_field *fields, *options; /* the second are only an append's */
    size_t field_count, option_count;
    struct part *parts;
    size_t part_count;
    const struct part *whole_body; /* the file with no name, if there is one */
    bool changes;                  /* it may change the store, so it must not be repeated */

    /* For one attempt. The regions may be NULL. */
    struct region *operand_region, *reply_region;
    char reply_place[REGION_ID_LENGTH + 16];
    uint64_t kind;
    size_t output_size;

    struct context request; /* its arena is cleared when the call returns */
    struct context reply;   /* its arena is the answer's */
    struct answer *answer;
    struct error error;
    int status;       /* of a refusal */
    const char *code; /* of a refusal */
    double retry_after;
};

/* How an attempt ended. All but the first leave a message in the exchange's error. */
enum outcome {
    OUTCOME_ANSWERED,
    OUTCOME_REFUSED, /* the daemon sent an error */
    OUTCOME_INVALID, /* the caller's arguments are wrong, so nothing was sent */
    OUTCOME_UNREACHABLE,
    OUTCOME_UNTRUSTED, /* the daemon's certificate did not pass */
    OUTCOME_BROKEN,    /* the connection was lost */
    OUTCOME_GARBLED    /* the reply could not be read */
};

/* For `return fail_attempt(...)`: sets the exchange's error, and gives the outcome. */
#define fail_attempt(exchange, outcome, ...)                                                       \
    (error_set(&(exchange)->error, ERROR_BAD_REQUEST, __VA_ARGS__), outcome)
