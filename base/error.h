/* Errors are values: a function that can fail returns false or NULL and fills a struct error. */
#pragma once

#include <stdbool.h>

/* X(constant, the code that clients see, HTTP status) */
#define ERROR_CODES(X)                                                                             \
    X(ERROR_NONE, "ok", 200)                                                                       \
    X(ERROR_BAD_REQUEST, "bad_request", 400)                                                       \
    X(ERROR_MALFORMED, "malformed_body", 400)                                                      \
    X(ERROR_UNSUPPORTED_FORMAT, "unsupported_format", 400)                                         \
    X(ERROR_BAD_OPTION, "bad_option", 400)                                                         \
    X(ERROR_BAD_OPERAND, "bad_operand", 400)                                                       \
    X(ERROR_BAD_VALUE, "bad_value", 400)                                                           \
    X(ERROR_BAD_INDEX, "bad_index", 400)                                                           \
    X(ERROR_BAD_EXPRESSION, "bad_expression", 400)                                                 \
    X(ERROR_SHAPE_MISMATCH, "shape_mismatch", 400)                                                 \
    X(ERROR_TYPE_MISMATCH, "type_mismatch", 400)                                                   \
    X(ERROR_UNAUTHORIZED, "unauthorized", 401)                                                     \
    X(ERROR_FORBIDDEN, "forbidden", 403)                                                           \
    X(ERROR_NOT_FOUND, "not_found", 404)                                                           \
    X(ERROR_UNKNOWN_OP, "unknown_op", 404)                                                         \
    X(ERROR_UNKNOWN_ARRAY, "unknown_array", 404)                                                   \
    X(ERROR_UNKNOWN_REGION, "unknown_region", 404)                                                 \
    X(ERROR_BAD_METHOD, "method_not_allowed", 405)                                                 \
    X(ERROR_NOT_ACCEPTABLE, "not_acceptable", 406)                                                 \
    X(ERROR_CONFLICT, "conflict", 409)                                                             \
    X(ERROR_PRECONDITION_FAILED, "precondition_failed", 412)                                       \
    X(ERROR_TOO_LARGE, "too_large", 413)                                                           \
    X(ERROR_CANCELLED, "cancelled", 499)                                                           \
    X(ERROR_INTERNAL, "internal", 500)                                                             \
    X(ERROR_DAMAGED_ARRAY, "damaged_array", 500)                                                   \
    X(ERROR_DEVICE_LOST, "device_lost", 500)                                                       \
    X(ERROR_BUSY, "busy", 503)                                                                     \
    X(ERROR_TIMEOUT, "timeout", 504)                                                               \
    X(ERROR_STORE_FULL, "store_full", 507)

enum error_code {
#define X(constant, name, status) constant,
    ERROR_CODES(X)
#undef X
    ERROR_CODE_COUNT
};

struct error {
    enum error_code code;
    char message[508]; /* one line of valid UTF-8, whatever bytes a client sent */
};

__attribute__((format(printf, 3, 4))) void error_set(struct error *error, enum error_code code,
                                                     const char *format, ...);

/* Puts the formatted text, such as "a: ", before the message that is there. */
__attribute__((format(printf, 2, 3))) void error_prefix(struct error *error, const char *format,
                                                        ...);

/* For `return fail(...)`. Macros, so that compilers and analysers see the false. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)
#define fail_within(error, ...) (error_prefix(error, __VA_ARGS__), false)

const char *error_name(enum error_code code);
unsigned error_status(enum error_code code);
