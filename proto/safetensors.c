/* Reads and writes safetensors messages. */
#include "proto/safetensors.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/common.h"
#include "base/span.h"
#include "proto/json/json.h"

#define METADATA_KEY "__metadata__"

enum {
    WIDEST_ELEMENT = sizeof(union element),
    DATA_ALIGNMENT = 8, /* enough for any type, since a complex one is aligned as its parts are */
    QUICK_HEADER_SIZE = 16384
};

/* The names below, as an error message lists them. */
#define TYPE_NAMES "BOOL, I8 to I64, U8 to U64, F16, BF16, F32, F64, C64 and C128"

static const char *type_name(enum dtype dtype) {
    switch (dtype) {
    case DTYPE_BOOL:
        return "BOOL";
    case DTYPE_INT8:
        return "I8";
    case DTYPE_INT16:
        return "I16";
    case DTYPE_INT32:
        return "I32";
    case DTYPE_INT64:
        return "I64";
    case DTYPE_UINT8:
        return "U8";
    case DTYPE_UINT16:
        return "U16";
    case DTYPE_UINT32:
        return "U32";
    case DTYPE_UINT64:
        return "U64";
    case DTYPE_FLOAT16:
        return "F16";
    case DTYPE_BFLOAT16:
        return "BF16";
    case DTYPE_FLOAT32:
        return "F32";
    case DTYPE_FLOAT64:
        return "F64";
    case DTYPE_COMPLEX64:
        return "C64";
    case DTYPE_COMPLEX128:
        return "C128"; /* our own name: the format has none */
    case DTYPE_NONE:
    case DTYPE_END:
        break;
    }
    return "";
}

bool safetensors_head_size(const char *prefix, size_t *head_size, struct error *error) {
    uint64_t length;
    memcpy(&length, prefix, sizeof length);
    length = le64toh(length);
    if (length < strlen("{}") || length > SAFETENSORS_MAX_HEADER)
        return fail(error, ERROR_MALFORMED,
                    "safetensors: the first 8 bytes give a header of %" PRIu64
                    " bytes, but one has 2 bytes to 1 MiB",
                    length);
    *head_size = SAFETENSORS_PREFIX + length;
    return true;
}

static bool read_type(struct span value, enum dtype *dtype, const struct context *context) {
    struct span name;
    if (!json_string(value, &name, context))
        return false;
    for (*dtype = DTYPE_END - 1; *dtype > DTYPE_NONE; (*dtype)--)
        if (span_is(name, type_name(*dtype)))
            return true;
    return fail(context->error, ERROR_UNSUPPORTED_FORMAT, "'%.*s' is not one of " TYPE_NAMES,
                SPAN_EXCERPT(name));
}

static bool read_list(struct span value, int64_t *sizes, int capacity, int *count,
                      const struct context *context) {
    return value.data[0] == '[' ? json_sizes(value, sizes, capacity, count, context)
                                : fail(context->error, ERROR_MALFORMED, "expected a list");
}

/* A tensor's entry in the header. A rank or count of -1 means that list has not been read yet. */
struct entry {
    struct array array;
    int64_t offsets[2];
    int offset_count;
    const char *region, *order;
};

static bool read_text(struct span value, const char **text, const struct context *context) {
    struct span string;
    return json_string(value, &string, context) &&
           (*text = arena_string(context->arena, string, context->error));
}

static bool read_member(const struct json_items *member, struct entry *entry,
                        const struct context *context) {
    struct shape *shape = &entry->array.shape;
    if (span_is(member->key, "dtype") && entry->array.dtype == DTYPE_NONE)
        return read_type(member->value, &entry->array.dtype, context);
    if (span_is(member->key, "shape") && shape->rank < 0)
        return read_list(member->value, shape->dims, MAX_RANK, &shape->rank, context) &&
               shape_check(shape, context->error);
    if (span_is(member->key, "data_offsets") && entry->offset_count < 0)
        return read_list(member->value, entry->offsets, 2, &entry->offset_count, context);
    if (span_is(member->key, "region") && !entry->region)
        return read_text(member->value, &entry->region, context);
    if (span_is(member->key, "order") && !entry->order)
        return read_text(member->value, &entry->order, context);
    return fail(context->error, ERROR_MALFORMED, "unknown, or given twice");
}

static bool read_order(struct entry *entry, struct error *error) {
    if (!entry->order)
        return true;
    if (!entry->region)
        return fail(error, ERROR_MALFORMED, "order: only a tensor in shared memory has one");
    entry->array.column_major = strcmp(entry->order, "F") == 0;
    return entry->array.column_major || strcmp(entry->order, "C") == 0 ||
           fail(error, ERROR_MALFORMED, "order: '%.40s' is neither C nor F", entry->order);
}

/* The tensor's offset counts from the start of the data, until place_tensors changes it. */
static bool read_tensor(struct span value, struct tensor *tensor, const struct context *context) {
    struct entry entry = {.array.shape.rank = -1, .offset_count = -1};
    struct json_items members = json_items(value);
    while (value.data[0] == '{' && json_next(&members, context))
        if (!read_member(&members, &entry, context))
            return fail_within(context->error, "%.*s: ", SPAN_EXCERPT(members.key));
    if (members.failed || !read_order(&entry, context->error))
        return false;
    if (entry.array.dtype == DTYPE_NONE || entry.array.shape.rank < 0 || entry.offset_count != 2)
        return fail(context->error, ERROR_MALFORMED,
                    "expected an object with dtype, shape and two data_offsets");
    const size_t size = array_bytes(&entry.array);
    if (entry.offsets[1] - entry.offsets[0] != (int64_t)size)
        return fail(context->error, ERROR_MALFORMED,
                    "%s of %s takes %zu bytes, but data_offsets run from %" PRId64 " to %" PRId64,
                    shape_text(&entry.array.shape).text, dtype_name(entry.array.dtype), size,
                    entry.offsets[0], entry.offsets[1]);
    tensor->array = entry.array;
    tensor->offset = (size_t)entry.offsets[0];
    tensor->region = entry.region;
    return true;
}

/* Makes room for one more record in a list whose capacity is the next power of two. */
static void *grow(void *records, size_t count, size_t size, const struct context *context) {
    if (count != 0 && (count < 2 || (count & (count - 1)) != 0))
        return records;
    void *larger = arena_bytes(context->arena, MAX(2 * count, 2) * size, context->error);
    return larger && count > 0 ? memcpy(larger, records, count * size) : larger;
}

static bool add_tensor(const struct json_items *item, struct safetensors *contents,
                       const struct context *context) {
    if (contents->tensor_count == SAFETENSORS_MAX_TENSORS)
        return fail(context->error, ERROR_BAD_REQUEST, "a message holds at most %d tensors",
                    SAFETENSORS_MAX_TENSORS);
    contents->tensors =
        grow(contents->tensors, contents->tensor_count, sizeof *contents->tensors, context);
    if (!contents->tensors)
        return false;
    struct tensor *tensor = &contents->tensors[contents->tensor_count];
    tensor->name = arena_string(context->arena, item->key, context->error);
    if (!tensor->name || !read_tensor(item->value, tensor, context))
        return false;
    contents->tensor_count++;
    return true;
}

static bool add_metadata(const struct json_items *item, struct safetensors *contents,
                         const struct context *context) {
    struct metadata pair;
    if (!read_text(item->value, &pair.value, context) ||
        !(pair.key = arena_string(context->arena, item->key, context->error)))
        return false;
    struct metadata *pairs =
        grow(contents->metadata, contents->metadata_count, sizeof pair, context);
    if (!pairs)
        return false;
    contents->metadata = pairs;
    pairs[contents->metadata_count++] = pair;
    return true;
}

static bool read_metadata(struct span value, struct safetensors *contents,
                          const struct context *context) {
    if (value.data[0] != '{')
        return span_is(value, "null") ||
               fail(context->error, ERROR_MALFORMED, "expected an object");
    struct json_items items = json_items(value);
    while (json_next(&items, context))
        if (!add_metadata(&items, contents, context))
            return fail_within(context->error, "%.*s: ", SPAN_EXCERPT(items.key));
    return !items.failed;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(struct tensor *const *)a)->name, (*(struct tensor *const *)b)->name);
}

/* An empty tensor goes before a full one at the same offset. */
static int compare_places(const void *left, const void *right) {
    const struct tensor *a = *(struct tensor *const *)left, *b = *(struct tensor *const *)right;
    const size_t a_size = array_bytes(&a->array), b_size = array_bytes(&b->array);
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    if (a_size != b_size)
        return a_size < b_size ? -1 : 1;
    return (a > b) - (a < b);
}

static bool check_names_differ(struct tensor **sorted, size_t count, struct error *error) {
    qsort(sorted, count, sizeof(struct tensor *), compare_names);
    for (size_t i = 1; i < count; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            return fail(error, ERROR_MALFORMED, "%.40s: given twice", sorted[i]->name);
    return true;
}

/* Checks that the tensors cover the data with no gap or overlap, and makes their offsets count from
 * the start of the message. */
static bool place_tensors(struct safetensors *contents, struct tensor **sorted, size_t head_size,
                          struct error *error) {
    qsort(sorted, contents->tensor_count, sizeof(struct tensor *), compare_places);
    size_t end = 0;
    for (size_t i = 0; i < contents->tensor_count; i++) {
        if (sorted[i]->region)
            continue;
        if (sorted[i]->offset != end)
            return fail(error, ERROR_MALFORMED,
                        "%.40s: its data starts at byte %zu, not %zu, which leaves %s",
                        sorted[i]->name, sorted[i]->offset, end,
                        sorted[i]->offset > end ? "a gap" : "an overlap");
        end += array_bytes(&sorted[i]->array);
        sorted[i]->offset += head_size;
    }
    contents->size = head_size + end;
    return true;
}

static bool check_tensors(struct safetensors *contents, size_t head_size,
                          const struct context *context) {
    struct tensor **sorted =
        ARENA_NEW(context->arena, struct tensor *, contents->tensor_count, context->error);
    if (!sorted)
        return false;
    for (size_t i = 0; i < contents->tensor_count; i++)
        sorted[i] = &contents->tensors[i];
    return check_names_differ(sorted, contents->tensor_count, context->error) &&
           place_tensors(contents, sorted, head_size, context->error);
}

static bool read_header(struct span header, struct safetensors *contents,
                        const struct context *context) {
    if (!span_starts_with(header, "{"))
        return fail(context->error, ERROR_MALFORMED, "it is not a JSON object");
    struct json_items items = json_items(header);
    for (bool has_metadata = false; json_next(&items, context);) {
        const bool is_metadata = span_is(items.key, METADATA_KEY);
        if (is_metadata && has_metadata)
            return fail(context->error, ERROR_MALFORMED, METADATA_KEY ": given twice");
        has_metadata |= is_metadata;
        if (!(is_metadata ? read_metadata(items.value, contents, context)
                          : add_tensor(&items, contents, context)))
            return fail_within(context->error, "%.*s: ", SPAN_EXCERPT(items.key));
    }
    return !items.failed;
}

bool safetensors_read_request_head(struct span head, struct safetensors *contents,
                                   const struct context *context) {
    size_t head_size = SAFETENSORS_PREFIX;
    *contents = (struct safetensors){0};
    if (head.size >= head_size && !safetensors_head_size(head.data, &head_size, context->error))
        return false;
    if (head.size < head_size)
        return fail(context->error, ERROR_MALFORMED,
                    "safetensors: cut short: the header ends at byte %zu, but there are only %zu",
                    head_size, head.size);
    const struct span header = span_between(head.data + SAFETENSORS_PREFIX, head.data + head_size);
    return (read_header(span_trim(header), contents, context) &&
            check_tensors(contents, head_size, context)) ||
           fail_within(context->error, "safetensors header: ");
}

bool safetensors_read_head(struct span head, struct safetensors *contents,
                           const struct context *context) {
    if (!safetensors_read_request_head(head, contents, context))
        return false;
    for (size_t i = 0; i < contents->tensor_count; i++)
        if (contents->tensors[i].region)
            return fail(context->error, ERROR_MALFORMED,
                        "safetensors header: %.40s: only a request can name a region",
                        contents->tensors[i].name);
    return true;
}

const char *safetensors_metadata(const struct safetensors *contents, const char *key) {
    for (size_t i = 0; i < contents->metadata_count; i++)
        if (strcmp(contents->metadata[i].key, key) == 0)
            return contents->metadata[i].value;
    return NULL;
}

bool safetensors_attach(struct safetensors *contents, char *message, size_t size,
                        struct error *error) {
    if (size != contents->size)
        return fail(error, ERROR_MALFORMED,
                    "safetensors: the header describes %zu bytes in all, but there are %zu",
                    contents->size, size);
    for (size_t i = 0; i < contents->tensor_count; i++) {
        struct tensor *tensor = &contents->tensors[i];
        if (tensor->region)
            continue;
        tensor->array.data = message + tensor->offset;
        if (tensor->array.dtype == DTYPE_BOOL)
            bools_normalize(message + tensor->offset, array_bytes(&tensor->array));
    }
    return true;
}

bool safetensors_is_slow(struct span message) {
    size_t head_size;
    struct error unused;
    if (message.size < SAFETENSORS_PREFIX ||
        !safetensors_head_size(message.data, &head_size, &unused))
        return false;
    message.size = MIN(message.size, head_size);
    return head_size > QUICK_HEADER_SIZE || span_contains(message, type_name(DTYPE_BOOL)) ||
           span_contains(message, "\\u004"); /* BOOL may be spelled with escapes */
}

/* How much of the message's data is this tensor's. */
static size_t size_in_message(const struct tensor *tensor) {
    return tensor->region ? 0 : array_bytes(&tensor->array);
}

/* Data goes widest type first, which aligns every tensor with no gaps. This finds where the tensors
 * of each element size start. */
static void find_starts(const struct safetensors *contents, size_t starts[WIDEST_ELEMENT + 1]) {
    memset(starts, 0, (WIDEST_ELEMENT + 1) * sizeof *starts);
    for (size_t i = 0; i < contents->tensor_count; i++) {
        const struct tensor *tensor = &contents->tensors[i];
        for (size_t narrower = dtype_size(tensor->array.dtype) / 2; narrower > 0; narrower /= 2)
            starts[narrower] += size_in_message(tensor);
    }
}

static void write_tensor(struct writer *writer, const struct tensor *tensor, size_t offset) {
    writer_string(writer, tensor->name);
    writer_text(writer, ":{\"dtype\":");
    writer_string(writer, type_name(tensor->array.dtype));
    writer_text(writer, ",\"shape\":");
    writer_shape(writer, &tensor->array.shape);
    if (tensor->region) {
        writer_text(writer, ",\"region\":");
        writer_string(writer, tensor->region);
    }
    writer_text(writer, ",\"data_offsets\":[");
    writer_integer(writer, offset);
    writer_text(writer, ",");
    writer_integer(writer, offset + array_bytes(&tensor->array));
    writer_text(writer, "]}");
}

static void write_header(struct writer *writer, const struct safetensors *contents) {
    writer_text(writer, "{");
    for (size_t i = 0; i < contents->metadata_count; i++) {
        writer_text(writer, i == 0 ? "\"" METADATA_KEY "\":{" : ",");
        writer_string(writer, contents->metadata[i].key);
        writer_text(writer, ":");
        writer_string(writer, contents->metadata[i].value);
    }
    if (contents->metadata_count > 0)
        writer_text(writer, "}");
    size_t offsets[WIDEST_ELEMENT + 1];
    find_starts(contents, offsets);
    for (size_t i = 0; i < contents->tensor_count; i++) {
        const struct tensor *tensor = &contents->tensors[i];
        size_t *offset = &offsets[dtype_size(tensor->array.dtype)];
        if (i > 0 || contents->metadata_count > 0)
            writer_text(writer, ",");
        write_tensor(writer, tensor, tensor->region ? tensor->offset : *offset);
        *offset += size_in_message(tensor);
    }
    writer_text(writer, "}");
    writer_copy(writer, (struct span){"       ", -writer_size(writer) % DATA_ALIGNMENT});
}

static void write_head(struct writer *writer, const struct safetensors *contents) {
    char *prefix = writer_reserve(writer, SAFETENSORS_PREFIX);
    if (!prefix)
        return;
    writer_commit(writer, prefix + SAFETENSORS_PREFIX);
    write_header(writer, contents);
    const uint64_t length = htole64(writer_size(writer) - SAFETENSORS_PREFIX);
    memcpy(prefix, &length, sizeof length);
}

static bool check_names(const struct safetensors *contents, struct error *error) {
    for (size_t i = 0; i < contents->tensor_count; i++)
        if (strcmp(contents->tensors[i].name, METADATA_KEY) == 0)
            return fail(error, ERROR_NOT_ACCEPTABLE,
                        "safetensors cannot hold a tensor named " METADATA_KEY);
    return true;
}

bool safetensors_write_head(const struct safetensors *contents, struct span *head,
                            const struct context *context) {
    struct writer writer = {.context = context};
    if (!check_names(contents, context->error))
        return false;
    write_head(&writer, contents);
    return writer_take(&writer, head);
}

bool safetensors_write(const struct safetensors *contents, struct message *message,
                       const struct context *context) {
    struct writer writer = {.context = context};
    if (!check_names(contents, context->error))
        return false;
    write_head(&writer, contents);
    for (size_t width = WIDEST_ELEMENT; width > 0; width /= 2)
        for (size_t i = 0; i < contents->tensor_count; i++) {
            const struct array *array = &contents->tensors[i].array;
            if (dtype_size(array->dtype) == width && !contents->tensors[i].region)
                writer_borrow(&writer, (struct span){array->data, array_bytes(array)});
        }
    return writer_finish(&writer, message);
}
