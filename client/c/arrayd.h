/* libarrayd: a client of the arrayd daemon. Build with `pkg-config --cflags --libs arrayd`.
 *
 *     struct arrayd_error error;
 *     struct arrayd *gpu = arrayd_open(NULL, &error);
 *     const float data[] = {1, 2, 3, 4, 5, 6};
 *     const struct arrayd_array a = {.dtype = "float32", .rank = 2, .shape = {2, 3}, .data = data};
 *     const struct arrayd_field fields[] = {{"a", .array = &a}, {"axis", .text = "0"}};
 *     struct arrayd_reply *reply = gpu ? arrayd_run(gpu, "sum", fields, 2, &error) : NULL;
 *     if (reply)
 *         printf("%g\n", ((const float *)reply->outputs[0].array.data)[0]);
 *     else
 *         fprintf(stderr, "%s\n", error.message);
 *     arrayd_reply_free(reply);
 *     arrayd_close(gpu);
 *
 * A call waits for its reply. One that fails returns NULL or false and fills `error`. Arguments are
 * borrowed until the call returns. A client serves one thread at a time: open one for each. On a
 * Unix socket, large arrays go through shared memory unasked. */
#ifndef ARRAYD_H
#define ARRAYD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum {
    ARRAYD_MAX_RANK = 16
};

/* `status` and `code` are the daemon's, such as 400 and "shape_mismatch", or else 0 and one of:
 *
 *     bad_argument     nothing was sent
 *     unreachable      nothing was sent
 *     untrusted        nothing was sent: the daemon's certificate did not pass
 *     connection_lost  a change to the store may or may not have been made
 *     bad_reply        what answered is not arrayd
 *     out_of_memory
 */
struct arrayd_error {
    int status;
    char code[32];
    char message[512]; /* one line of UTF-8 */
};

/* A member left zero comes from its environment variable. */
struct arrayd_settings {
    /* ARRAYD_URL, else http://localhost:8742. HTTP is http://HOST:PORT, https://HOST:PORT or
     * unix:PATH. The binary socket is binary://HOST:PORT or binary+unix:PATH. */
    const char *url;
    const char *token;   /* ARRAYD_TOKEN */
    const char *ca_file; /* ARRAYD_CA_FILE: a certificate to trust in place of the system's */

    /* ARRAYD_RETRY_SECONDS, else 30; negative for none. For this long, a call is tried again if the
     * daemon is busy, if it was there before and is now gone, or if the connection broke and the
     * call changes nothing that is stored. */
    double retry_seconds;

    /* If set, it is called now and then while a body is sent or received over HTTP. */
    void (*progress)(void *argument, bool sending, uint64_t bytes, uint64_t total);
    void *progress_argument;
};

/* A dense, little-endian array. */
struct arrayd_array {
    /* bool (a byte each), int8 to int64, uint8 to uint64, float16, bfloat16, float32, float64,
     * complex64 or complex128. The last two are laid out as C's float complex and double complex.
     */
    const char *dtype;
    int64_t shape[ARRAYD_MAX_RANK];
    int rank;
    bool column_major; /* costs an extra copy */
    const void *data;
};

/* An operand or an option: a name, and one of `text`, `array` and `file`. */
struct arrayd_field {
    const char *name;
    const char *text; /* an option's value, a number, or the name of a stored array */
    const struct arrayd_array *array;

    /* The contents of a file in any format that the daemon reads; HTTP only. With no name it is the
     * whole body, which may hold several operands, and every other field must be text. */
    const void *file;
    size_t file_size;
};

struct arrayd_output {
    const char *name;          /* "result" if it is the only one */
    const char *stored;        /* the name that `store` kept it under, or NULL */
    struct arrayd_array array; /* row-major and aligned; `data` is NULL if it was stored */
};

struct arrayd_timing {
    const char *phase; /* such as "upload" or "compute"; the last is "total" */
    double milliseconds;
};

/* Everything that it points to lasts until arrayd_reply_free, even after arrayd_close. */
struct arrayd_reply {
    const struct arrayd_output
        *outputs; /* none if the option `format` asked for json, npy or csv */
    size_t output_count;
    const struct arrayd_timing *timings;
    size_t timing_count;
    const char *device; /* such as "cuda:0" */
    const char *notes;  /* remarks to show the user, or "" */
    const char *body;   /* the body as it was received, followed by a NUL */
    size_t body_size;

    /* Set along with `outputs`: the column names of the CSV tables that had a header, as JSON such
     * as {"a":["len","wid"]}. It is "" if there are none, or more than 4 KiB of them. */
    const char *columns;

    const int64_t *starts; /* of an append: for each output, its first new row; else NULL */
    size_t tensor_count;   /* of a group that was stored, for which there are no outputs; else 0 */
};

struct arrayd;

/* `settings` may be NULL. The connection is made by the first call, and again when needed. */
struct arrayd *arrayd_open(const struct arrayd_settings *settings, struct arrayd_error *error);
void arrayd_close(struct arrayd *client);

/* Runs an op, whose operands are "a", "b" and "c", or "eval" with the field "expr". */
struct arrayd_reply *arrayd_run(struct arrayd *client, const char *op,
                                const struct arrayd_field *fields, size_t count,
                                struct arrayd_error *error);

/* Stores the field "a" under `name`. Other fields are options, such as "ttl". */
struct arrayd_reply *arrayd_put(struct arrayd *client, const char *name,
                                const struct arrayd_field *fields, size_t count,
                                struct arrayd_error *error);

/* Stores two or more arrays under `name` as a group, with their fields' names as its keys. Text
 * fields are options. To store a safetensors file as a group, give it to arrayd_put with no name.
 */
struct arrayd_reply *arrayd_put_group(struct arrayd *client, const char *name,
                                      const struct arrayd_field *fields, size_t count,
                                      struct arrayd_error *error);

/* Adds each of `rows` to the stored array that has its field's name: to all of them, or to none.
 * Over HTTP, rows may also be a file, or text that is a number or a stored array's name. The
 * outputs have the new shapes. After connection_lost, look at the arrays before you append again.
 */
struct arrayd_reply *arrayd_append(struct arrayd *client, const struct arrayd_field *rows,
                                   size_t count, const struct arrayd_field *options,
                                   size_t option_count, struct arrayd_error *error);

/* Fetches a stored array, or a group's tensors as one output each. The fields, if any, are options
 * such as "format". */
struct arrayd_reply *arrayd_get(struct arrayd *client, const char *name,
                                const struct arrayd_field *fields, size_t count,
                                struct arrayd_error *error);

bool arrayd_delete(struct arrayd *client, const char *name, struct arrayd_error *error);

/* Saves a program whose text has `def name(...)`. */
bool arrayd_put_function(struct arrayd *client, const char *name, const char *text,
                         struct arrayd_error *error);

/* Calls a saved function. The fields are its arguments by name, and options as for any job. */
struct arrayd_reply *arrayd_call(struct arrayd *client, const char *name,
                                 const struct arrayd_field *fields, size_t count,
                                 struct arrayd_error *error);

/* A reply whose body is a saved function's text. */
struct arrayd_reply *arrayd_get_function(struct arrayd *client, const char *name,
                                         struct arrayd_error *error);

bool arrayd_delete_function(struct arrayd *client, const char *name, struct arrayd_error *error);

/* A reply whose body is the JSON document "ops", "info", "arrays" or "functions"; HTTP only. */
struct arrayd_reply *arrayd_document(struct arrayd *client, const char *name,
                                     struct arrayd_error *error);

/* This and arrayd_close accept NULL, and do nothing. */
void arrayd_reply_free(struct arrayd_reply *reply);

/* Copies an array's elements to `destination`, which has room for them, in the order asked for. */
bool arrayd_array_copy(const struct arrayd_array *array, bool column_major, void *destination,
                       struct arrayd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
