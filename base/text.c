#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "base/common.h"

enum {
    LONGEST_COMPARED = 128
};

struct span span_of(const char *text) {
    return (struct span){text, strlen(text)};
}

bool span_is(struct span span, const char *text) {
    return span.size == strlen(text) && (span.size == 0 || memcmp(span.data, text, span.size) == 0);
}

char *text_printed(text_printer *print, const void *subject) {
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return NULL;
    print(file, subject);
    const bool written = !ferror(file);
    if (fclose(file) == 0 && written)
        return text;
    free(text);
    return NULL;
}

void text_make_printable(char *text) {
    uint8_t *at = (uint8_t *)text;
    for (const uint8_t *end = at + strlen(text); at < end;) {
        ucs4_t character;
        const int length = u8_mbtoucr(&character, at, (size_t)(end - at));
        if (length < 0 || character < 0x20 || (character >= 0x7f && character < 0xa0))
            *at++ = '?';
        else
            at += length;
    }
}

/* Levenshtein distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= LONGEST_COMPARED; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            const size_t replace = diagonal + differ, skip = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replace, skip);
        }
    }
    return row[b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate) {
    const size_t distance = edit_distance(suggestion->typed, candidate);
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

struct size_text size_text(size_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    struct size_text result;
    snprintf(result.text, sizeof result.text, "%.4g %s", amount, units[unit]);
    return result;
}
