/* safetensors messages. An input is one as it stands, or a header alone if it starts with a brace,
 * since mutations seldom keep the lengths right. */
#include "proto/safetensors.h"

#include <cjson/cJSON.h>

#include "proto/writer.h"
#include "tests/fuzz/fuzz.h"

/* Data is the header again and again. */
static char *frame(struct span header, size_t size, const struct context *context) {
    const uint64_t length = header.size;
    char *message = new_bytes(size, context);
    memcpy(message, &length, sizeof length);
    fill_with(message + sizeof length, size - sizeof length, header);
    return message;
}

static void check_against_cjson(struct span header, const struct safetensors *contents) {
    cJSON *root = cJSON_ParseWithLength(header.data, header.size);
    /* It gives up on numbers of 64 characters. */
    if (!root)
        return;
    const cJSON *metadata = cJSON_GetObjectItemCaseSensitive(root, "__metadata__");
    CHECK((size_t)cJSON_GetArraySize(root) == contents->tensor_count + (metadata != NULL));
    CHECK((size_t)cJSON_GetArraySize(metadata) == contents->metadata_count);
    for (size_t i = 0; i < contents->metadata_count; i++) {
        const cJSON *pair = cJSON_GetArrayItem(metadata, (int)i);
        CHECK(strcmp(pair->string, contents->metadata[i].key) == 0);
        CHECK(strcmp(pair->valuestring, contents->metadata[i].value) == 0);
    }
    cJSON_Delete(root);
}

static bool same_place_in_region(const struct tensor *a, const struct tensor *b) {
    return a->region && strcmp(a->region, b->region) == 0 && a->offset == b->offset &&
           !a->array.data && array_bytes(&a->array) == array_bytes(&b->array);
}

static void check_rewriting(const struct safetensors *contents, const struct context *context) {
    struct message message;
    struct safetensors again;
    CHECK(safetensors_write(contents, &message, context) && message_join(&message, context));
    char *bytes = exact_copy(message.pieces[0], context);
    CHECK(safetensors_read_request_head(message.pieces[0], &again, context) &&
          safetensors_attach(&again, bytes, message.size, context->error));
    CHECK(again.tensor_count == contents->tensor_count);
    CHECK(again.metadata_count == contents->metadata_count);
    for (size_t i = 0; i < again.tensor_count; i++) {
        CHECK(strcmp(again.tensors[i].name, contents->tensors[i].name) == 0);
        if (contents->tensors[i].region) {
            CHECK(same_place_in_region(&again.tensors[i], &contents->tensors[i]));
            continue;
        }
        CHECK(same_array(&again.tensors[i].array, &contents->tensors[i].array));
        const enum dtype part = dtype_of_part(again.tensors[i].array.dtype);
        CHECK(again.tensors[i].offset % dtype_size(part) == 0);
    }
    for (size_t i = 0; i < again.metadata_count; i++) {
        CHECK(strcmp(again.metadata[i].key, contents->metadata[i].key) == 0);
        CHECK(strcmp(again.metadata[i].value, contents->metadata[i].value) == 0);
    }
}

void fuzz_safetensors(char *input, size_t size, const struct context *context) {
    const struct span header = {input, size};
    const bool bare = input[0] == '{';
    struct safetensors contents;
    if (bare) {
        size += SAFETENSORS_PREFIX;
        input = frame(header, size, context);
    }
    if (!accepted(safetensors_read_request_head((struct span){input, size}, &contents, context),
                  context))
        return;
    if (bare)
        check_against_cjson(header, &contents);
    if (bare && contents.size <= size + LARGEST_FILLED) {
        size = contents.size;
        input = frame(header, size, context);
    }
    const struct span before = {exact_copy((struct span){input, size}, context), size};
    if (!accepted(safetensors_attach(&contents, input, size, context->error), context))
        return;
    CHECK(safetensors_is_slow(before) || memcmp(input, before.data, size) == 0);
    check_rewriting(&contents, context);
}
