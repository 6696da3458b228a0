/* Walks the inputs, boxes and output of a map in row-major order, a block of positions at a time.
 */
#pragma once

#include "ops/work.h"

struct cursor {
    const struct shape *shape;
    const int64_t *strides;
    size_t size;
    bool dense;
    int64_t index[MAX_RANK];
    int64_t offset; /* of the element at `index` */
};

void cursor_start(struct cursor *cursor, const struct shape *shape, const int64_t *strides,
                  enum dtype dtype, int64_t position);

/* Each of these moves the cursor past `count` elements. */

/* Returns the elements: in place if they are side by side, else copied to `block`. */
const void *cursor_read(struct cursor *cursor, const char *data, char *block, int64_t count);

/* The same for an array that has elements only in a box. The others are zeros. */
const void *cursor_read_boxed(struct cursor *cursor, const char *data, const struct map_box *box,
                              char *block, int64_t count);

void cursor_write(struct cursor *cursor, char *data, const char *block, int64_t count);

void cursor_list_offsets(struct cursor *cursor, int64_t *offsets, int64_t count);

/* Returns how many are inside. */
int64_t cursor_mark_box(struct cursor *cursor, const struct map_box *box, uint8_t *is_inside,
                        int64_t count);

void fill_block(char *block, const void *element, size_t size, int64_t count);
