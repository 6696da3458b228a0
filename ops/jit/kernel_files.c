/* A kernel's file holds its key, its code, and a checksum of both. The key is the compiler's
 * identity and the whole source. A hash of it names the file, but a reader compares the key itself,
 * so two sources with one hash can never be given each other's code.
 *
 * A file is written under a temporary name and then renamed, so readers need no lock. Nothing is
 * synced: a file that a crash has torn fails its checksum, and is compiled again. */
#include "ops/jit/kernel_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define KEY_FORMAT "arrayd kernel 1\n%s\n%s"
#define SUFFIX ".kernel"
#define LARGEST_FILE (64 * MIB)
#define DISK_BLOCK_SIZE (4 * KIB)

enum {
    HASH_DIGITS = 32
};

struct key {
    char *text;
    size_t size; /* with the NUL, so that no key is the start of another */
    char path[PATH_MAX];
};

/* Free the text afterwards, unless this fails. */
static bool make_key(struct key *key, const struct kernel_folder *folder, const char *source) {
    if (asprintf(&key->text, KEY_FORMAT, folder->identity, source) < 0)
        return false;
    key->size = strlen(key->text) + 1;
    const XXH128_hash_t hash = XXH3_128bits(key->text, key->size);
    if (snprintf(key->path, sizeof key->path, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, folder->path,
                 hash.high64, hash.low64) < (int)sizeof key->path)
        return true;
    free(key->text);
    errno = ENAMETOOLONG;
    return false;
}

static uint64_t checksum_of(const struct key *key, struct object_code code) {
    return XXH3_64bits_withSeed(code.data, code.size, XXH3_64bits(key->text, key->size));
}

/* A file's time says when it was last used. The time that the system would choose is too coarse to
 * order files that are used together. */
static void mark_as_used(int file) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    (void)futimens(file, (struct timespec[]){now, now}); /* it fails on a read-only disk */
}

/* Reading. */

static bool read_code(int file, const struct key *key, struct object_code *code) {
    struct stat status;
    uint64_t checksum;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > (off_t)LARGEST_FILE ||
        status.st_size <= (off_t)(key->size + sizeof checksum))
        return false;
    const size_t size = (size_t)status.st_size;
    char *bytes = malloc(size);
    if (bytes && read(file, bytes, size) == status.st_size &&
        memcmp(bytes, key->text, key->size) == 0) {
        memcpy(&checksum, bytes + size - sizeof checksum, sizeof checksum);
        *code = (struct object_code){bytes, size - key->size - sizeof checksum};
        memmove(bytes, bytes + key->size, code->size);
        if (checksum == checksum_of(key, *code))
            return true;
    }
    free(bytes);
    *code = (struct object_code){0};
    return false;
}

bool kernel_file_read(const struct kernel_folder *folder, const char *source,
                      struct object_code *code) {
    struct key key;
    if (!make_key(&key, folder, source))
        return false;
    /* Without O_NONBLOCK, a named pipe in the file's place would hold the thread for ever. */
    const int file = open(key.path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    const bool found = file >= 0 && read_code(file, &key, code);
    if (found)
        mark_as_used(file);
    if (file >= 0)
        close(file);
    free(key.text);
    return found;
}

/* Keeping to the limit. */

struct listed_file {
    const char *name;
    struct timespec used;
    size_t size;
};

/* Temporary names count too, so what a killed daemon left is deleted in its turn. */
static int is_kernel_file(const struct dirent *entry) {
    return strspn(entry->d_name, "0123456789abcdef") == HASH_DIGITS &&
           strncmp(entry->d_name + HASH_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static int compare_newest_first(const void *first, const void *second) {
    const struct timespec a = ((const struct listed_file *)first)->used;
    const struct timespec b = ((const struct listed_file *)second)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

/* Another daemon may be deleting the same files, so one that has gone is no error. */
static void delete_oldest(int directory, struct dirent **entries, int entry_count, size_t limit) {
    struct listed_file *files = calloc((size_t)entry_count, sizeof *files);
    if (!files)
        return;
    size_t count = 0, total = 0;
    for (int index = 0; index < entry_count; index++) {
        const char *name = entries[index]->d_name;
        struct stat status;
        if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            files[count++] = (struct listed_file){
                name, status.st_mtim, size_round_up((size_t)status.st_size, DISK_BLOCK_SIZE)};
    }
    qsort(files, count, sizeof *files, compare_newest_first);
    for (size_t index = 0; index < count; index++) {
        total = size_add(total, files[index].size);
        if (total > limit)
            (void)unlinkat(directory, files[index].name, 0);
    }
    free(files);
}

static void trim(const struct kernel_folder *folder) {
    const int directory = open(folder->path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    if (directory < 0)
        return;
    struct dirent **entries = NULL;
    const int count = scandirat(directory, ".", &entries, is_kernel_file, NULL);
    if (count > 0)
        delete_oldest(directory, entries, count, folder->limit);
    for (int index = 0; index < count; index++)
        free(entries[index]);
    free(entries);
    close(directory);
}

/* Writing. */

/* Makes the folders that lead to a file. If that fails, so does making the file. */
static void make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
}

/* Closes the file. */
static bool fill(int file, const struct key *key, struct object_code code) {
    FILE *stream = fdopen(file, "w");
    if (!stream) {
        close(file);
        return false;
    }
    const uint64_t checksum = checksum_of(key, code);
    const bool written = fwrite(key->text, key->size, 1, stream) &&
                         fwrite(code.data, code.size, 1, stream) &&
                         fwrite(&checksum, sizeof checksum, 1, stream) && fflush(stream) == 0;
    if (written)
        mark_as_used(file);
    return fclose(stream) == 0 && written;
}

static bool cannot_write(const struct kernel_folder *folder, struct error *error) {
    return fail(error, ERROR_INTERNAL, "cannot keep compiled kernels in %s: %m (see --cache-dir)",
                folder->path);
}

static bool replace(const struct kernel_folder *folder, const struct key *key,
                    struct object_code code, struct error *error) {
    char temporary[sizeof key->path + sizeof ".XXXXXX"];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", key->path);
    make_parents(temporary);
    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return cannot_write(folder, error);
    if (fill(file, key, code) && rename(temporary, key->path) == 0)
        return true;
    cannot_write(folder, error);
    (void)unlink(temporary);
    return false;
}

bool kernel_file_write(const struct kernel_folder *folder, const char *source,
                       struct object_code code, struct error *error) {
    struct key key;
    if (!make_key(&key, folder, source))
        return cannot_write(folder, error);
    /* One that could never stay would only push all the others out. */
    const size_t size = size_round_up(key.size + code.size + sizeof(uint64_t), DISK_BLOCK_SIZE);
    const bool ok = size > MIN(folder->limit, LARGEST_FILE) || replace(folder, &key, code, error);
    free(key.text);
    trim(folder);
    return ok;
}
