/* Replies, as the C client reads them. An input is taken as an error's body, and as a safetensors
 * header whose data is made up. Its length picks the kind of call. */
#include "client/c/reply.h"

#include <stdlib.h>

#include "proto/reply.h"
#include "proto/safetensors.h"

#include "tests/fuzz/fuzz.h"

static void check_reply(const struct arrayd_reply *reply) {
    CHECK(reply->device && reply->timing_count <= PHASE_COUNT);
    for (size_t i = 0; i < reply->output_count; i++) {
        const struct arrayd_output *output = &reply->outputs[i];
        CHECK(output->name && output->array.dtype && output->array.rank <= MAX_RANK);
        CHECK(output->stored || output->array.data);
        CHECK(!reply->starts || reply->starts[i] >= 0);
    }
}

static void read_as_message(struct span header, const struct context *context) {
    const uint64_t length = header.size;
    struct safetensors contents;
    char *body = new_bytes(sizeof length + header.size + LARGEST_FILLED, context);
    memcpy(body, &length, sizeof length);
    fill_with(body + sizeof length, header.size + LARGEST_FILLED, header);
    const struct span head = {body, sizeof length + header.size};
    if (!accepted(safetensors_read_head(head, &contents, context), context) ||
        contents.size > head.size + LARGEST_FILLED)
        return;
    const size_t size = safetensors_metadata(&contents, IN_REGION_KEY) ? head.size : contents.size;
    struct answer answer = {.reply = {.device = "", .body_size = size}};
    CHECK(answer_reserve(&answer, size, context->error));
    memcpy(answer.body, body, size);
    struct region region = {.size = REPLY_HEAD_ROOM + 16 * header.size};
    region.memory = new_bytes(region.size, context);
    fill_with(region.memory, region.size, header);
    const struct call call = {.gets = header.size % (GETS_TEXT + 1)};
    struct exchange exchange = {&call, .reply_region = &region, .answer = &answer,
                                .reply = *context};
    if (answer_read_message(&exchange) == OUTCOME_ANSWERED)
        check_reply(&answer.reply);
    free(answer.body);
}

void fuzz_reply(char *input, size_t size, const struct context *context) {
    const struct span text = {input, size};
    read_as_message(text, context);
    struct answer answer = {.reply.body = arena_string(context->arena, text, context->error)};
    struct exchange exchange = {.answer = &answer, .reply = *context};
    CHECK(answer_read_refusal(&exchange, 400) == OUTCOME_REFUSED && exchange.code);
    CHECK(is_printable(exchange.error.message));
}
