/* Keeps the recordings of recent requests, by their keys. A key may have several, which differ in
 * their guards. Any thread may call. */
#pragma once

#include "ops/replay/recording.h"

enum {
    MOST_RECORDINGS_OF_KEY = 32
};

/* The arenas of its recordings, even of those still being made, never take more than `limit` bytes.
 */
struct recording_cache *recording_cache_open(size_t limit, struct error *error);

/* Every recording must have been released. */
void recording_cache_close(struct recording_cache *cache);

/* An empty recording, which only the caller has. Its arena fails with ERROR_TOO_LARGE once the
 * cache has no room for more. */
struct recording *recording_new(struct recording_cache *cache, struct error *error);
void recording_release(struct recording *recording);

/* Lets others find a finished recording. The caller must still release it. */
void recording_cache_add(struct recording *recording);

/* Returns how many there are, with the last used first. Release each of them. */
int recording_cache_find(struct recording_cache *cache, struct span key,
                         struct recording *found[MOST_RECORDINGS_OF_KEY]);

/* For one that is being replayed, and for one that no longer can be. */
void recording_cache_use(struct recording *recording);
void recording_cache_remove(struct recording *recording);

unsigned long long recording_cache_uses(struct recording_cache *cache);
