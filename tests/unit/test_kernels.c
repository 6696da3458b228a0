/* The bounds of the kernel cache and of its folder, and what the folder makes of bad files. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/thread.h"
#include "ops/jit/kernel_cache.h"
#include "ops/jit/kernel_files.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

#define FILE_SIZE (4 * KIB) /* what each of these tests' files counts as */

static char root[PATH_MAX];
static struct kernel_folder folder;
static struct error error;

static int make_folder(void **state) {
    (void)state;
    strcpy(root, "/tmp/arrayd-kernels-XXXXXX");
    folder = (struct kernel_folder){root, 100 * FILE_SIZE, "a compiler"};
    return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Puts the path of the first that matches in `first`, unless that is NULL. */
static size_t count_files(const char *pattern, char first[PATH_MAX]) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, pattern);
    glob_t found;
    if (glob(path, 0, NULL, &found) != 0)
        return 0;
    const size_t count = found.gl_pathc;
    if (first)
        snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

/* A kernel's code here is its source over again. */
static bool keep(const char *source) {
    return kernel_file_write(&folder, source, (struct object_code){(char *)source, strlen(source)},
                             &error);
}

static bool is_kept(const char *source) {
    struct object_code code;
    if (!kernel_file_read(&folder, source, &code))
        return false;
    assert_int_equal(code.size, strlen(source));
    assert_memory_equal(code.data, source, code.size);
    free(code.data);
    return true;
}

static void a_file_serves_one_source_and_one_compiler(void **state) {
    (void)state;
    char first[PATH_MAX], second[PATH_MAX];
    assert_true(keep("one") && is_kept("one") && !is_kept("two"));
    folder.identity = "its next release";
    assert_false(is_kept("one"));
    folder.identity = "a compiler";

    count_files("*", first);
    assert_int_equal(unlink(first), 0);
    assert_true(keep("two"));
    count_files("*", second);
    assert_int_equal(rename(second, first), 0); /* as if their hashes were equal */
    assert_false(is_kept("one"));
}

static void a_file_with_any_byte_changed_or_missing_is_ignored(void **state) {
    (void)state;
    char path[PATH_MAX], bytes[FILE_SIZE];
    assert_true(keep("one"));
    count_files("*", path);
    const int file = open(path, O_RDWR);
    const ssize_t size = read(file, bytes, sizeof bytes);
    for (ssize_t at = 0; at < size; at++) {
        assert_int_equal(pwrite(file, &(char){(char)(bytes[at] ^ 1)}, 1, at), 1);
        assert_false(is_kept("one"));
        assert_int_equal(ftruncate(file, at), 0);
        assert_false(is_kept("one"));
        assert_int_equal(pwrite(file, bytes, (size_t)size, 0), size);
        assert_true(is_kept("one"));
    }
    close(file);
    assert_true(unlink(path) == 0 && mkfifo(path, 0600) == 0);
    assert_true(!is_kept("one") && keep("one") && is_kept("one"));
}

static void the_least_recently_used_files_go_and_other_files_stay(void **state) {
    (void)state;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/notes.kernel", root);
    assert_int_equal(close(creat(path, 0600)), 0);
    folder.limit = 3 * FILE_SIZE;
    assert_true(keep("one") && keep("two") && keep("three") && is_kept("one") && keep("four"));
    assert_true(!is_kept("two") && is_kept("one") && is_kept("three") && is_kept("four"));

    char huge[2 * FILE_SIZE] = {0};
    memset(huge, 'x', sizeof huge - 1);
    assert_true(keep(huge) && !is_kept(huge));
    assert_int_equal(count_files("*", NULL), 4);
    assert_int_equal(access(path, F_OK), 0);
}

static void a_write_that_fails_leaves_nothing(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max}), 0);
    const bool kept = keep("one");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_false(kept);
    assert_non_null(strstr(error.message, "File too large"));
    assert_int_equal(count_files("*", NULL), 0);
}

/* The cache. Its compiler is given a number in the place of work, and waits at a turnstile. */

static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;
static atomic_int compiles_begun, on_device;
static int compiled_second;

static char *write_number(void *state, const struct work *work, const struct buffers *buffers,
                          struct error *unused) {
    (void)state, (void)work, (void)unused;
    char *source;
    return asprintf(&source, "%d", buffers->input_count) < 0 ? NULL : source;
}

static bool compile(void *state, const char *source, const atomic_bool *stop,
                    struct object_code *code, struct error *unused) {
    (void)state, (void)stop, (void)unused;
    if (++compiles_begun == 2)
        compiled_second = (int)strtol(source, NULL, 10);
    HOLD(&turnstile);
    *code = (struct object_code){strdup(source), strlen(source)};
    return true;
}

static bool begin_loading(void *state, struct error *unused) {
    (void)state, (void)unused;
    return true;
}

static void end_loading(void *state) {
    (void)state;
}

static void *load(void *state, struct object_code code, struct error *unused) {
    (void)state, (void)code, (void)unused;
    on_device++;
    return &on_device;
}

static void unload(void *state, void *handle) {
    (void)state, (void)handle;
    on_device--;
}

static struct kernel_cache *open_cache(int idle_limit) {
    static const struct compiler compiler = {.write_source = write_number,
                                             .compile = compile,
                                             .begin_loading = begin_loading,
                                             .end_loading = end_loading,
                                             .load = load,
                                             .unload = unload};
    compiles_begun = 0;
    struct kernel_cache *cache = kernel_cache_open(
        &(struct kernel_cache_settings){&compiler, .thread_count = 1, .idle_limit = idle_limit},
        &error);
    assert_non_null(cache);
    return cache;
}

static struct jit_kernel *get(struct kernel_cache *cache, int number) {
    return kernel_cache_get(cache, NULL, &(struct buffers){.input_count = number}, &error);
}

static struct jit_kernel *get_loaded(struct kernel_cache *cache, int number) {
    struct jit_kernel *kernel = get(cache, number);
    assert_true(kernels_await((struct kernel_set){&kernel, 1}, (struct interrupt){0}, &error));
    return kernel;
}

static void request(struct kernel_cache *cache, int number, double seconds) {
    struct jit_kernel *kernel = get(cache, number);
    kernels_request((struct kernel_set){&kernel, 1}, seconds);
    kernel_release(kernel);
}

static void only_kernels_that_nothing_refers_to_are_unloaded(void **state) {
    (void)state;
    struct kernel_cache *cache = open_cache(3);
    struct jit_kernel *kept = get_loaded(cache, 0);
    for (int number = 1; number <= 20; number++)
        kernel_release(get_loaded(cache, number));
    assert_in_range(on_device, 4, 5);
    assert_int_equal(kernel_cache_counts(cache).loaded, on_device);
    kernel_release(kept);
    kernel_release(get_loaded(cache, 0));
    kernel_release(get_loaded(cache, 18));
    assert_int_equal(compiles_begun, 21);
    kernel_release(get_loaded(cache, 1));
    assert_int_equal(compiles_begun, 22);
    kernel_cache_close(cache);
    assert_int_equal(on_device, 0);
}

static void the_queue_is_bounded_and_the_most_wanted_kernel_goes_first(void **state) {
    (void)state;
    struct kernel_cache *cache = open_cache(3);
    pthread_mutex_lock(&turnstile);
    request(cache, 0, 1);
    while (compiles_begun == 0)
        usleep(100);
    for (int number = 1; number < 1000; number++)
        request(cache, number, 1);
    request(cache, 77, 1);
    const int pending = kernel_cache_counts(cache).pending;
    pthread_mutex_unlock(&turnstile);
    while (kernel_cache_counts(cache).pending > 0)
        usleep(100);
    assert_int_equal(pending, 1 + 256);
    assert_int_equal(compiles_begun, pending);
    assert_int_equal(compiled_second, 77);
    kernel_cache_close(cache);
}

int main(void) {
#define WITH_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        WITH_FOLDER(a_file_serves_one_source_and_one_compiler),
        WITH_FOLDER(a_file_with_any_byte_changed_or_missing_is_ignored),
        WITH_FOLDER(the_least_recently_used_files_go_and_other_files_stay),
        WITH_FOLDER(a_write_that_fails_leaves_nothing),
        cmocka_unit_test(only_kernels_that_nothing_refers_to_are_unloaded),
        cmocka_unit_test(the_queue_is_bounded_and_the_most_wanted_kernel_goes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
