/* Keeps the programs of recent jobs, by their form, so that a job of a known form is not scheduled
 * again. A form may have several, which differ in how much they fuse. A cache serves one backend.
 * Any thread may call. */
#pragma once

#include "base/text.h"
#include "ops/plan/program.h"

struct program_cache;

/* It never holds more than `limit` bytes. */
struct program_cache *program_cache_open(size_t limit, struct error *error);

/* Every program must have been released, and dropped if it was retained. */
void program_cache_close(struct program_cache *cache);

/* NULL if there is none. The program stays in the cache until it is released. A form is known if
 * the cache has any program for it. */
const struct program *program_cache_find(struct program_cache *cache, struct span form,
                                         int64_t least_fused, bool *form_is_known);
void program_cache_release(const struct program *program);

/* How often program_cache_find has been given a form that was not known. */
unsigned long long program_cache_misses(struct program_cache *cache);

/* Keeps a copy, if room can be made by dropping the least recently used programs that no job is
 * using. The copy then takes over the program's kernels, and is put in `cached` as if it had been
 * found. Otherwise `cached` is NULL. Fails only if the system has no memory. */
bool program_cache_add(struct program_cache *cache, struct span form, const struct program *program,
                       const struct program **cached, struct error *error);

/* The rest are for a program that came from the cache and has not been released. */

/* Finds a program again with no need of its form, and does not keep it meanwhile. */
struct program_id {
    uint64_t hash, serial; /* the serial is never 0 */
};

struct program_id program_cache_id(const struct program *program);

/* As program_cache_find. NULL if the program has left the cache. */
const struct program *program_cache_recall(struct program_cache *cache, struct program_id id);

/* Keeps the program valid and its kernels loaded until it is dropped, though it may leave the
 * cache. */
void program_cache_retain(const struct program *program);
void program_cache_drop(const struct program *program);
