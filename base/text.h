/* Spans of text, and helpers for writing documents and error messages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Bytes that someone else owns, with no terminating NUL. */
struct span {
    const char *data;
    size_t size;
};

/* The arguments for "%.*s", cut to a length that suits a message. */
#define SPAN_EXCERPT(span) (int)((span).size < 40 ? (span).size : 40), (span).data

struct span span_of(const char *text);
bool span_is(struct span span, const char *text);

typedef void text_printer(FILE *file, const void *subject);

/* What `print` writes about `subject`, as a string that the caller frees. NULL if memory ran out.
 */
char *text_printed(text_printer *print, const void *subject);

/* Replaces control characters and invalid UTF-8 with '?'. */
void text_make_printable(char *text);

/* Finds what a mistyped word was meant to be: offer every candidate, then read `best`. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL until something is offered */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* Returned by value, for use as an argument: printf("%s", size_text(bytes).text). */
struct size_text {
    char text[24];
};

struct size_text size_text(size_t bytes);
