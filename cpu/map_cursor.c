#include "cpu/map_cursor.h"

#include <string.h>

#include "base/common.h"
#include "cpu/by_size.h"

enum {
    NARROW_WIDTH = 8 /* up to here, rows are collected a column at a time */
};

void cursor_start(struct cursor *cursor, const struct shape *shape, const int64_t *strides,
                  enum dtype dtype, int64_t position) {
    *cursor = (struct cursor){shape, strides, dtype_size(dtype), .dense = true};
    int64_t dense_stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        cursor->index[axis] = position % shape->dims[axis];
        position /= shape->dims[axis];
        cursor->offset += cursor->index[axis] * strides[axis];
        cursor->dense &= strides[axis] == dense_stride;
        dense_stride *= shape->dims[axis];
    }
}

/* Moves `count` places along an axis, but not past its end. On reaching the end, it goes back to
 * the start and carries 1 into the axis before, as an odometer does. */
static inline void cursor_advance(struct cursor *cursor, int axis, int64_t count) {
    const struct shape *shape = cursor->shape;
    for (; axis >= 0; axis--, count = 1) {
        cursor->index[axis] += count;
        cursor->offset += count * cursor->strides[axis];
        if (cursor->index[axis] < shape->dims[axis])
            return;
        cursor->index[axis] = 0;
        cursor->offset -= shape->dims[axis] * cursor->strides[axis];
    }
}

SIZED_FUNCTION void copy_strided(char *restrict block, const char *restrict from, int64_t count,
                                 int64_t stride, int64_t size) {
    if (stride == 1)
        memcpy(block, from, (size_t)(count * size));
    else if (stride == 0) /* set apart so that it is vectorised */
        for (int64_t i = 0; i < count; i++)
            memcpy(block + i * size, from, (size_t)size);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(block + i * size, from + i * stride * size, (size_t)size);
}

SIZED_FUNCTION void copy_rows(char *restrict block, const char *restrict from, int64_t rows,
                              int64_t width, int64_t row_stride, int64_t stride, int64_t size) {
    if (width > NARROW_WIDTH) {
        for (int64_t row = 0; row < rows; row++)
            copy_strided(block + row * width * size, from + row * row_stride * size, width, stride,
                         size);
        return;
    }
    for (int64_t column = 0; column < width; column++)
        for (int64_t row = 0; row < rows; row++)
            memcpy(block + (row * width + column) * size,
                   from + (row * row_stride + column * stride) * size, (size_t)size);
}

/* Copies the next `count` elements into `block`. Each turn of the loop copies either part of a row,
 * or as many whole rows as are evenly spaced. */
SIZED_FUNCTION void collect(struct cursor *cursor, const char *data, char *block, int64_t count,
                            int64_t size) {
    const struct shape *shape = cursor->shape;
    const int last = shape->rank - 1;
    const int64_t width = shape->dims[last], stride = cursor->strides[last];
    for (int64_t taken; count > 0; count -= taken, block += taken * size) {
        const char *from = data + cursor->offset * size;
        if (last == 0 || cursor->index[last] != 0 || count < width) {
            taken = MIN(count, width - cursor->index[last]);
            copy_strided(block, from, taken, stride, size);
            cursor_advance(cursor, last, taken);
            continue;
        }
        const int64_t rows = MIN(count / width, shape->dims[last - 1] - cursor->index[last - 1]);
        copy_rows(block, from, rows, width, cursor->strides[last - 1], stride, size);
        cursor_advance(cursor, last - 1, rows);
        taken = rows * width;
    }
}

/* How many of the next `count` elements are in the cursor's row. */
static int64_t left_in_row(const struct cursor *cursor, int64_t count) {
    const int last = cursor->shape->rank - 1;
    return MIN(count, cursor->shape->dims[last] - cursor->index[last]);
}

const void *cursor_read(struct cursor *cursor, const char *data, char *block, int64_t count) {
    const int last = cursor->shape->rank - 1;
    const char *in_place = data + cursor->offset * (int64_t)cursor->size;
    if (cursor->dense) {
        cursor->offset += count;
        return in_place;
    }
    if (cursor->strides[last] == 1 && left_in_row(cursor, count) == count) {
        cursor_advance(cursor, last, count);
        return in_place;
    }
    CALL_BY_SIZE((int64_t)cursor->size, collect, cursor, data, block, count);
    return block;
}

/* Some elements of a row, counted from the cursor. */
struct run {
    int64_t first, count;
};

/* Those of the next `count` elements of the row that are inside a box. */
static struct run run_inside(const struct cursor *cursor, const struct map_box *box,
                             int64_t count) {
    const int last = cursor->shape->rank - 1;
    for (int axis = 0; axis < last; axis++)
        if (cursor->index[axis] < box->start[axis] ||
            cursor->index[axis] >= box->start[axis] + box->length[axis])
            return (struct run){0, 0};
    const int64_t start = box->start[last] - cursor->index[last];
    const int64_t first = MAX(start, 0), end = MIN(start + box->length[last], count);
    return first < end ? (struct run){first, end - first} : (struct run){0, 0};
}

const void *cursor_read_boxed(struct cursor *cursor, const char *data, const struct map_box *box,
                              char *block, int64_t count) {
    const int last = cursor->shape->rank - 1;
    const int64_t size = (int64_t)cursor->size, stride = cursor->strides[last];
    for (int64_t done = 0, taken; done < count; done += taken) {
        taken = left_in_row(cursor, count - done);
        const struct run run = run_inside(cursor, box, taken);
        const int64_t offset = cursor->offset + run.first * stride;
        cursor_advance(cursor, last, taken);
        if (run.count == count && stride == 1)
            return data + offset * size;
        if (done == 0)
            memset(block, 0, (size_t)(count * size));
        if (run.count > 0)
            CALL_BY_SIZE(size, copy_strided, block + (done + run.first) * size,
                         data + offset * size, run.count, stride);
    }
    return block;
}

SIZED_FUNCTION void write_strided(char *restrict to, const char *restrict block, int64_t count,
                                  int64_t stride, int64_t size) {
    if (stride == 1)
        memcpy(to, block, (size_t)(count * size));
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * stride * size, block + i * size, (size_t)size);
}

void cursor_write(struct cursor *cursor, char *data, const char *block, int64_t count) {
    const int last = cursor->shape->rank - 1;
    const int64_t size = (int64_t)cursor->size;
    for (int64_t done = 0, taken; done < count; done += taken) {
        taken = left_in_row(cursor, count - done);
        CALL_BY_SIZE(size, write_strided, data + cursor->offset * size, block + done * size, taken,
                     cursor->strides[last]);
        cursor_advance(cursor, last, taken);
    }
}

void cursor_list_offsets(struct cursor *cursor, int64_t *offsets, int64_t count) {
    const int last = cursor->shape->rank - 1;
    for (int64_t done = 0, taken; done < count; done += taken) {
        taken = left_in_row(cursor, count - done);
        const int64_t first = cursor->offset, stride = cursor->strides[last];
        for (int64_t i = 0; i < taken; i++)
            offsets[done + i] = first + i * stride;
        cursor_advance(cursor, last, taken);
    }
}

void cursor_mark_box(struct cursor *cursor, const struct map_box *box, uint8_t *is_inside,
                     int64_t count) {
    memset(is_inside, false, (size_t)count);
    for (int64_t done = 0, taken; done < count; done += taken) {
        taken = left_in_row(cursor, count - done);
        const struct run run = run_inside(cursor, box, taken);
        memset(is_inside + done + run.first, true, (size_t)run.count);
        cursor_advance(cursor, cursor->shape->rank - 1, taken);
    }
}

void fill_block(char *block, const void *element, size_t size, int64_t count) {
    CALL_BY_SIZE((int64_t)size, copy_strided, block, element, count, 0);
}
