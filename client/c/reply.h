/* Reads the daemon's reply into the exchange's answer or error. */
#pragma once

#include "client/c/exchange.h"

/* Makes room for a body of `size` bytes and its NUL, keeping what is there. */
bool answer_reserve(struct answer *answer, size_t size, struct error *error);

/* `text` is the value of Server-Timing, or the JSON object `timings`. */
bool answer_read_timings(struct exchange *exchange, const char *text);

/* Whether the body so far is a head whose data is in the exchange's reply region. */
bool answer_is_in_region(const struct exchange *exchange, const struct safetensors *head);

/* Reads a body of safetensors that came over HTTP. */
enum outcome answer_read_file(struct exchange *exchange);

/* Reads a message of the binary socket, which may be an error. */
enum outcome answer_read_message(struct exchange *exchange);

/* Reads the body that came with an HTTP status other than 200. */
enum outcome answer_read_refusal(struct exchange *exchange, int status);
