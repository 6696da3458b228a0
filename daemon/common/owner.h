/* An owner is a token name or, without tokens, a local user. It has its own subqueue in each queue,
 * its own count of memory and its own stored arrays. Owners last as long as the engine, so any
 * thread may keep a pointer to one. */
#pragma once

#include <stdatomic.h>

#include "base/thread.h"

#define DEFAULT_OWNER "default"

enum {
    MAX_OWNER_NAME = 64
};

enum lane {
    LANE_SMALL,
    LANE_LARGE,
    LANE_COUNT
};

/* Each lane has a queue, and there are two more. */
enum {
    DISK_QUEUE = LANE_COUNT, /* jobs that wait to write to the disk */
    PROGRAM_QUEUE,           /* programs that wait for a turn in the interpreter */
    QUEUE_COUNT
};

/* Host memory is split into shares, so that waiting requests cannot take the memory that replies
 * need, and large jobs cannot take the memory that small ones need. */
enum share {
    SHARE_SMALL,
    SHARE_REQUESTS,
    SHARE_REPLIES,
    SHARE_COUNT
};

/* An owner's jobs in one queue. Guarded by that queue's mutex. */
struct subqueue {
    struct list turn; /* its link in the queue's round-robin order of owners */
    struct list jobs;
    atomic_int length; /* not guarded; it includes jobs that are still among the arrivals */
    int running;       /* taken by queue_take_first, and not yet done */
};

/* An owner's part of the store. Guarded by the store's mutex. */
struct owner_arrays {
    struct list arrays;
    size_t count, size, hold_count, tensor_count;
    struct list snapshots;
    struct list retired; /* arrays that have lost their names, but that a snapshot still sees */

    struct list unclaimed; /* name histories with no claim, the oldest first */
    size_t unclaimed_count;
    double forgotten_until; /* the latest change whose history has been dropped */

    pthread_mutex_t commit_mutex; /* allows one commit at a time, and guards the flags below */
    bool directory_synced;        /* since its entries last changed */
    bool parent_synced;           /* the directory's own entry is */
    bool needs_recovery;
};

struct owner {
    struct owner *next;
    char name[MAX_OWNER_NAME + 1];
    struct subqueue subqueues[QUEUE_COUNT];
    atomic_size_t held[SHARE_COUNT];
    size_t scratch;                 /* bytes on the device, under the residency's mutex */
    int long_running, long_unsaved; /* jobs, under the large queue's mutex */
    struct owner_arrays stored;
};

struct owners {
    pthread_mutex_t mutex;
    struct owner *first;
    double started;      /* when the daemon started; no history goes back further */
    atomic_bool several; /* more than one owner can send jobs, so none may take every stream */
};

/* Finds or makes the owner. The name is checked here because it is used as a directory's name. */
struct owner *owners_get(struct owners *owners, const char *name, struct error *error);
void owners_free(struct owners *owners);
