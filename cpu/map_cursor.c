/* A cursor takes a block in rectangles. Each is either a part of one row, or as many whole rows as
 * are evenly spaced, so that narrow rows do not make for short loops. */
#include "cpu/map_cursor.h"

#include <string.h>

#include "base/common.h"
#include "cpu/by_size.h"

enum {
    NARROW_WIDTH = 8 /* up to here, rows are copied a column at a time */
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

struct rectangle {
    int64_t rows, width;
};

/* Where a rectangle's elements are in an array or a block, in elements. */
struct placement {
    int64_t offset, row_stride, stride;
};

/* The rectangle that starts at the cursor, and has at most `count` elements. */
static inline struct rectangle next_rectangle(const struct cursor *cursor, int64_t count) {
    const int64_t *dims = cursor->shape->dims;
    const int last = cursor->shape->rank - 1;
    if (last == 0 || cursor->index[last] != 0 || count < dims[last])
        return (struct rectangle){1, MIN(count, dims[last] - cursor->index[last])};
    return (struct rectangle){MIN(count / dims[last], dims[last - 1] - cursor->index[last - 1]),
                              dims[last]};
}

/* Moves past that rectangle, and returns where it is in the array. At the end of an axis the cursor
 * goes back to its start and carries 1 into the axis before, as an odometer does. */
static inline struct placement pass(struct cursor *cursor, struct rectangle rectangle) {
    const int last = cursor->shape->rank - 1;
    const struct placement placement = {cursor->offset, last > 0 ? cursor->strides[last - 1] : 0,
                                        cursor->strides[last]};
    int64_t count = rectangle.rows > 1 ? rectangle.rows : rectangle.width;
    for (int axis = rectangle.rows > 1 ? last - 1 : last; axis >= 0; axis--, count = 1) {
        cursor->index[axis] += count;
        cursor->offset += count * cursor->strides[axis];
        if (cursor->index[axis] < cursor->shape->dims[axis])
            break;
        cursor->index[axis] = 0;
        cursor->offset -= cursor->shape->dims[axis] * cursor->strides[axis];
    }
    return placement;
}

static int64_t area_of(struct rectangle rectangle) {
    return rectangle.rows * rectangle.width;
}

SIZED_FUNCTION void copy_line(char *restrict to, int64_t to_stride, const char *restrict from,
                              int64_t from_stride, int64_t count, int64_t size) {
    if (to_stride == 1 && from_stride == 1)
        memcpy(to, from, (size_t)(count * size));
    else if (to_stride == 1 && from_stride == 0) /* set apart so that it is vectorised */
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from, (size_t)size);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)size);
}

SIZED_FUNCTION void copy_sized(char *target, struct placement to, const char *source,
                               struct placement from, struct rectangle rectangle, int64_t size) {
    if (rectangle.width <= NARROW_WIDTH && rectangle.rows > 1)
        for (int64_t column = 0; column < rectangle.width; column++)
            copy_line(target + (to.offset + column * to.stride) * size, to.row_stride,
                      source + (from.offset + column * from.stride) * size, from.row_stride,
                      rectangle.rows, size);
    else
        for (int64_t row = 0; row < rectangle.rows; row++)
            copy_line(target + (to.offset + row * to.row_stride) * size, to.stride,
                      source + (from.offset + row * from.row_stride) * size, from.stride,
                      rectangle.width, size);
}

static void copy_rectangle(void *target, struct placement to, const void *source,
                           struct placement from, struct rectangle rectangle, size_t size) {
    CALL_BY_SIZE((int64_t)size, copy_sized, target, to, source, from, rectangle);
}

/* A rectangle's place in a block, after the `done` elements of those before it. */
static struct placement in_block(int64_t done, struct rectangle rectangle) {
    return (struct placement){done, rectangle.width, 1};
}

static bool is_one_run(struct rectangle rectangle, struct placement placement, int64_t count) {
    return rectangle.width == count && placement.stride == 1;
}

const void *cursor_read(struct cursor *cursor, const char *data, char *block, int64_t count) {
    const int64_t size = (int64_t)cursor->size;
    if (cursor->dense) {
        cursor->offset += count;
        return data + (cursor->offset - count) * size;
    }
    for (int64_t done = 0; done < count;) {
        const struct rectangle rectangle = next_rectangle(cursor, count - done);
        const struct placement from = pass(cursor, rectangle);
        if (is_one_run(rectangle, from, count))
            return data + from.offset * size;
        copy_rectangle(block, in_block(done, rectangle), data, from, rectangle, cursor->size);
        done += area_of(rectangle);
    }
    return block;
}

/* The part of a rectangle that is inside a box. It has no rows if there is none. */
struct part {
    int64_t row, column; /* where it starts in the rectangle */
    struct rectangle rectangle;
};

static struct part part_inside(const struct cursor *cursor, struct rectangle rectangle,
                               const struct map_box *box) {
    const int last = cursor->shape->rank - 1;
    struct part part = {.rectangle = rectangle};
    for (int axis = 0; axis <= last; axis++) {
        const int64_t length = axis == last       ? rectangle.width
                               : axis == last - 1 ? rectangle.rows
                                                  : 1;
        const int64_t start = box->start[axis] - cursor->index[axis];
        const int64_t first = MAX(start, 0), end = MIN(start + box->length[axis], length);
        if (first >= end)
            return (struct part){0};
        if (axis == last)
            part.column = first, part.rectangle.width = end - first;
        else if (axis == last - 1)
            part.row = first, part.rectangle.rows = end - first;
    }
    return part;
}

static struct placement place_part(struct placement whole, struct part part) {
    whole.offset += part.row * whole.row_stride + part.column * whole.stride;
    return whole;
}

const void *cursor_read_boxed(struct cursor *cursor, const char *data, const struct map_box *box,
                              char *block, int64_t count) {
    for (int64_t done = 0; done < count;) {
        const struct rectangle rectangle = next_rectangle(cursor, count - done);
        const struct part part = part_inside(cursor, rectangle, box);
        const struct placement from = place_part(pass(cursor, rectangle), part);
        if (is_one_run(part.rectangle, from, count))
            return data + from.offset * (int64_t)cursor->size;
        if (done == 0)
            memset(block, 0, (size_t)count * cursor->size);
        copy_rectangle(block, place_part(in_block(done, rectangle), part), data, from,
                       part.rectangle, cursor->size);
        done += area_of(rectangle);
    }
    return block;
}

int64_t cursor_mark_box(struct cursor *cursor, const struct map_box *box, uint8_t *is_inside,
                        int64_t count) {
    int64_t inside = 0;
    memset(is_inside, false, (size_t)count);
    for (int64_t done = 0; done < count;) {
        const struct rectangle rectangle = next_rectangle(cursor, count - done);
        const struct part part = part_inside(cursor, rectangle, box);
        pass(cursor, rectangle);
        copy_rectangle(is_inside, place_part(in_block(done, rectangle), part), &(uint8_t){true},
                       (struct placement){0}, part.rectangle, 1);
        inside += area_of(part.rectangle);
        done += area_of(rectangle);
    }
    return inside;
}

void cursor_write(struct cursor *cursor, char *data, const char *block, int64_t count) {
    for (int64_t done = 0; done < count;) {
        const struct rectangle rectangle = next_rectangle(cursor, count - done);
        copy_rectangle(data, pass(cursor, rectangle), block, in_block(done, rectangle), rectangle,
                       cursor->size);
        done += area_of(rectangle);
    }
}

void cursor_list_offsets(struct cursor *cursor, int64_t *offsets, int64_t count) {
    for (int64_t done = 0; done < count;) {
        const struct rectangle rectangle = next_rectangle(cursor, count - done);
        const struct placement at = pass(cursor, rectangle);
        for (int64_t row = 0; row < rectangle.rows; row++)
            for (int64_t column = 0; column < rectangle.width; column++)
                offsets[done++] = at.offset + row * at.row_stride + column * at.stride;
    }
}

void fill_block(char *block, const void *element, size_t size, int64_t count) {
    CALL_BY_SIZE((int64_t)size, copy_line, block, 1, element, 0, count);
}
