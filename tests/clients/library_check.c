/* libarrayd as an outside program uses it. test_client_c.py runs this for each kind of address,
 * against a daemon that has --max-body 8M, and restarts that when asked on standard output. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <arrayd.h>

#define FIELDS(...)                                                                                \
    (struct arrayd_field[]){__VA_ARGS__},                                                          \
        sizeof((struct arrayd_field[]){__VA_ARGS__}) / sizeof(struct arrayd_field)

static struct arrayd *client;
static struct arrayd_error error;

static const float numbers[] = {1, 2, 3, 4, 5, 6};
static const struct arrayd_array matrix = {"float32", {2, 3}, 2, .data = numbers};

static struct arrayd_reply *succeeds(struct arrayd_reply *reply) {
    if (!reply) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    return reply;
}

static void fails(const struct arrayd_reply *reply, int status, const char *code,
                  const char *words) {
    assert_null(reply);
    assert_string_equal(error.code, code);
    assert_int_equal(error.status, status);
    assert_non_null(strstr(error.message, words));
}

static void runs_an_op(void **state) {
    (void)state;
    struct arrayd_reply *reply = succeeds(
        arrayd_run(client, "sum", FIELDS({"a", .array = &matrix}, {"axis", .text = "0"}), &error));
    const struct arrayd_array *sums = &reply->outputs[0].array;
    assert_int_equal(reply->output_count, 1);
    assert_string_equal(sums->dtype, "float32");
    assert_true(sums->rank == 1 && sums->shape[0] == 3);
    assert_memory_equal(sums->data, ((float[]){5, 7, 9}), 3 * sizeof(float));
    const struct arrayd_timing *total = &reply->timings[reply->timing_count - 1];
    assert_string_equal(total->phase, "total");
    assert_true(total->milliseconds > 0 && *reply->device && !*reply->notes);
    arrayd_reply_free(reply);
}

/* The daemon's transpose is the reference: it reverses the axes, as a change of order does. */
static void keeps_column_major_order(void **state) {
    (void)state;
    enum {
        COUNT = 70 * 3 * 5 * 45
    };
    static const char *const dtypes[] = {"uint8", "uint16", "uint32", "uint64", "complex128"};
    static unsigned char data[COUNT * 16], back[COUNT * 16];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (unsigned char)(i * 2654435761U >> 13);
    for (size_t i = 0; i < 5; i++) {
        const struct arrayd_array a = {dtypes[i], {70, 3, 1, 5, 45}, 5, true, data};
        struct arrayd_reply *reply = succeeds(arrayd_run(
            client, "eval", FIELDS({"expr", .text = "t = a.T; a, t"}, {"a", .array = &a}), &error));
        assert_memory_equal(reply->outputs[1].array.data, data, (size_t)COUNT << i);
        assert_true(arrayd_array_copy(&reply->outputs[0].array, true, back, &error));
        assert_memory_equal(back, data, (size_t)COUNT << i);
        arrayd_reply_free(reply);
    }
}

static void stores_fetches_and_deletes(void **state) {
    (void)state;
    struct arrayd_reply *reply =
        succeeds(arrayd_put(client, "m", FIELDS({"a", .array = &matrix}), &error));
    assert_string_equal(reply->outputs[0].stored, "m");
    assert_int_equal(reply->outputs[0].array.shape[1], 3);
    arrayd_reply_free(reply);

    reply = succeeds(arrayd_run(
        client, "topk", FIELDS({"a", .text = "m"}, {"k", .text = "1"}, {"store", .text = "values"}),
        &error));
    assert_int_equal(reply->output_count, 2);
    assert_string_equal(reply->outputs[0].stored, "values");
    assert_true(reply->outputs[0].array.shape[0] == 2 && !reply->outputs[1].stored);
    assert_memory_equal(reply->outputs[1].array.data, ((int64_t[]){2, 2}), 2 * sizeof(int64_t));
    arrayd_reply_free(reply);

    reply = succeeds(arrayd_get(client, "m", NULL, 0, &error));
    assert_memory_equal(reply->outputs[0].array.data, numbers, sizeof numbers);
    arrayd_reply_free(reply);
    assert_true(arrayd_delete(client, "m", &error));
    fails(arrayd_get(client, "m", NULL, 0, &error), 404, "unknown_array", "'m'");
}

static void appends_to_several_arrays(void **state) {
    (void)state;
    const struct arrayd_array ids = {"int64", {1}, 1, .data = (int64_t[]){41}};
    arrayd_reply_free(
        succeeds(arrayd_put(client, "docs", FIELDS({"a", .array = &matrix}), &error)));
    arrayd_reply_free(succeeds(arrayd_put(client, "ids", FIELDS({"a", .array = &ids}), &error)));
    struct arrayd_reply *reply =
        succeeds(arrayd_append(client, FIELDS({"docs", .array = &matrix}, {"ids", .array = &ids}),
                               FIELDS({"timeout", .text = "60"}), &error));
    assert_int_equal(reply->output_count, 2);
    assert_string_equal(reply->outputs[1].stored, "ids");
    assert_true(reply->starts[0] == 2 && reply->outputs[0].array.shape[0] == 4);
    assert_true(reply->starts[1] == 1 && reply->outputs[1].array.shape[0] == 2);
    arrayd_reply_free(reply);

    reply = succeeds(arrayd_append(client, FIELDS({"ids", .array = &ids}), NULL, 0, &error));
    assert_true(reply->output_count == 1 && reply->starts[0] == 2);
    arrayd_reply_free(reply);
    fails(arrayd_append(client, FIELDS({"absent", .array = &ids}), NULL, 0, &error), 404,
          "unknown_array", "absent");
}

static void stores_and_fetches_a_group(void **state) {
    (void)state;
    const struct arrayd_array phases = {"complex64", {3}, 1, .data = numbers};
    struct arrayd_reply *reply = succeeds(arrayd_put_group(
        client, "model",
        FIELDS({"layer.0", .array = &phases}, {"ttl", .text = "60"}, {"w", .array = &matrix}),
        &error));
    assert_true(reply->tensor_count == 2 && reply->output_count == 0);
    arrayd_reply_free(reply);

    reply = succeeds(arrayd_get(client, "model", NULL, 0, &error));
    assert_int_equal(reply->output_count, 2);
    assert_string_equal(reply->outputs[0].name, "layer.0");
    assert_string_equal(reply->outputs[0].array.dtype, "complex64");
    assert_memory_equal(reply->outputs[1].array.data, numbers, sizeof numbers);
    arrayd_reply_free(reply);
    fails(arrayd_put_group(client, "model", FIELDS({"w", .array = &matrix}), &error), 0,
          "bad_argument", "two arrays");
}

static void saves_and_calls_a_function(void **state) {
    (void)state;
    static const char text[] = "def scale(x, by=2):\n    \"x \xc3\x97 by\"\n    return x * by\n";
    assert_true(arrayd_put_function(client, "scale", text, &error));
    struct arrayd_reply *reply = succeeds(arrayd_get_function(client, "scale", &error));
    assert_string_equal(reply->body, text);
    arrayd_reply_free(reply);

    reply = succeeds(
        arrayd_call(client, "scale", FIELDS({"x", .array = &matrix}, {"by", .text = "3"}), &error));
    assert_memory_equal(reply->outputs[0].array.data, ((float[]){3, 6, 9}), 3 * sizeof(float));
    arrayd_reply_free(reply);
    assert_true(arrayd_delete_function(client, "scale", &error));
    fails(arrayd_call(client, "scale", NULL, 0, &error), 404, "unknown_op", "scale");
    fails(arrayd_call(client, "..", NULL, 0, &error), 0, "bad_argument", "function");
}

static void passes_on_errors_and_notes(void **state) {
    (void)state;
    fails(arrayd_run(client, "matmul", FIELDS({"a", .array = &matrix}, {"b", .array = &matrix}),
                     &error),
          400, "shape_mismatch", "a is 2x3 and b is 2x3");
    fails(arrayd_run(client, "su m?", NULL, 0, &error), 404, "unknown_op", "'su m?'");
    struct arrayd_reply *reply =
        succeeds(arrayd_run(client, "random", FIELDS({"shape", .text = "0"}), &error));
    assert_non_null(strstr(reply->notes, "seed"));
    arrayd_reply_free(reply);
}

enum {
    LARGE_COUNT = 1 << 18
};

/* A vector of LARGE_COUNT copies of a number, each plus 1. */
static struct arrayd_reply *large_sum(struct arrayd *through, int32_t number) {
    static int32_t data[LARGE_COUNT];
    for (size_t i = 0; i < LARGE_COUNT; i++)
        data[i] = number;
    const struct arrayd_array a = {"int32", {LARGE_COUNT}, 1, .data = data};
    const struct arrayd_array one = {"int32", .data = &(int32_t){1}};
    return succeeds(
        arrayd_run(through, "add", FIELDS({"a", .array = &a}, {"b", .array = &one}), &error));
}

/* Its body must be a whole safetensors file too, wherever the data came from. */
static bool is_large_sum(const struct arrayd_reply *reply, int32_t number) {
    const int32_t *sums = reply->outputs[0].array.data;
    uint64_t length;
    memcpy(&length, reply->body, sizeof length);
    bool is_right = (const char *)sums == reply->body + sizeof length + length &&
                    (const char *)(sums + LARGE_COUNT) == reply->body + reply->body_size &&
                    reply->body[reply->body_size] == '\0';
    for (size_t i = 0; i < LARGE_COUNT; i++)
        is_right &= sums[i] == number + 1;
    return is_right;
}

static int count_regions(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, "memfd:arrayd") != NULL;
    fclose(maps);
    return count;
}

static void keeps_large_replies_until_they_are_freed(void **state) {
    (void)state;
    const int before = count_regions();
    const char *url = getenv("ARRAYD_URL");
    const bool shares = url && strstr(url, "unix:");
    struct arrayd *own = arrayd_open(NULL, &error);
    for (int i = 0; i < 5; i++)
        arrayd_reply_free(large_sum(own, i));
    assert_int_equal(count_regions() - before, shares ? 2 : 0);
    struct arrayd_reply *replies[12];
    for (int i = 0; i < 12; i++)
        replies[i] = large_sum(own, i);
    arrayd_close(own);
    for (int i = 0; i < 12; i++) {
        assert_true(is_large_sum(replies[i], i));
        arrayd_reply_free(replies[i]);
    }
    assert_int_equal(count_regions(), before);
}

static void leaves_a_forked_child_its_reply(void **state) {
    (void)state;
    arrayd_reply_free(large_sum(client, 0));
    struct arrayd_reply *reply = large_sum(client, 1);
    int go[2], status;
    assert_int_equal(pipe(go), 0);
    if (fork() == 0)
        _exit(read(go[0], &status, 1) == 1 && is_large_sum(reply, 1) ? 0 : 1);
    arrayd_reply_free(reply);
    for (int i = 2; i < 5; i++)
        arrayd_reply_free(large_sum(client, i));
    assert_int_equal(write(go[1], "", 1), 1);
    assert_true(wait(&status) > 0 && status == 0);
}

static void hears_why_a_huge_body_is_refused(void **state) {
    (void)state;
    const size_t size = (size_t)300 << 20;
    void *zeros = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(zeros != MAP_FAILED);
    const struct arrayd_array huge = {"uint8", {(int64_t)size}, 1, .data = zeros};
    fails(arrayd_run(client, "sum", FIELDS({"a", .array = &huge}), &error), 413, "too_large",
          "max-body");
    munmap(zeros, size);
}

static void refuses_bad_arguments(void **state) {
    (void)state;
    const struct arrayd_array bad[] = {
        {"float33", {6}, 1, .data = numbers},  {"float32", {6}, 17, .data = numbers},
        {"float32", {-1}, 1, .data = numbers}, {"float32", {INT64_MAX, 4}, 2, .data = numbers},
        {"float32", {6}, 1, .data = NULL},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        fails(arrayd_run(client, "sum", FIELDS({"a", .array = &bad[i]}), &error), 0, "bad_argument",
              "a: ");
    fails(arrayd_run(client, "sum", FIELDS({.name = "a"}), &error), 0, "bad_argument", "one of");
    fails(arrayd_get(client, "../ops", NULL, 0, &error), 0, "bad_argument", "name");
    assert_null(arrayd_open(&(struct arrayd_settings){.url = "localhost:8742"}, &error));
    assert_non_null(strstr(error.message, "http://"));
}

static void needs_the_right_token(void **state) {
    (void)state;
    struct arrayd *stranger = arrayd_open(&(struct arrayd_settings){.token = "wrong"}, &error);
    fails(arrayd_run(stranger, "eye", FIELDS({"n", .text = "1"}), &error), 401, "unauthorized",
          "token");
    arrayd_close(stranger);
}

static void ask(const char *request) {
    puts(request);
    fflush(stdout);
    assert_int_equal(getchar(), '\n');
}

/* A change must not be sent on the dead connection, nor be lost while the daemon is down. */
static void outlasts_a_restart(void **state) {
    runs_an_op(state);
    ask("restart, please");
    stores_fetches_and_deletes(state);
    struct arrayd_reply *reply = large_sum(client, 7);
    assert_true(is_large_sum(reply, 7));
    arrayd_reply_free(reply);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_an_op),
        cmocka_unit_test(keeps_column_major_order),
        cmocka_unit_test(stores_fetches_and_deletes),
        cmocka_unit_test(appends_to_several_arrays),
        cmocka_unit_test(stores_and_fetches_a_group),
        cmocka_unit_test(saves_and_calls_a_function),
        cmocka_unit_test(passes_on_errors_and_notes),
        cmocka_unit_test(keeps_large_replies_until_they_are_freed),
        cmocka_unit_test(leaves_a_forked_child_its_reply),
        cmocka_unit_test(hears_why_a_huge_body_is_refused),
        cmocka_unit_test(refuses_bad_arguments),
        cmocka_unit_test(needs_the_right_token),
        cmocka_unit_test(outlasts_a_restart),
    };
    if (!(client = arrayd_open(NULL, &error)))
        succeeds(NULL);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arrayd_close(client);
    return failures;
}
