/* One request's changes to the store. They are made together or not at all, in memory and on disk,
 * and in the order that history.h describes. Whichever thread has the job calls these. */
#pragma once

#include "daemon/store/append.h"
#include "daemon/store/conditions.h"

/* Starts zeroed. A delete is always a commit's only change. */
struct commit {
    struct store *store;
    struct owner *owner;
    struct request_origin origin;
    struct conditions conditions;
    struct change *changes;
    int count;
    bool appends;           /* all its changes do */
    struct claim announced; /* made by commit_announce */
    bool sender_shut_down;
    bool overwritten; /* a later request has already replaced all that this one stores */
};

/* For a request whose headers say which name it will change. Claims the name now, so that the
 * request keeps its place in the order however long its body takes to arrive. `overwrites` is as in
 * struct claim. */
bool commit_announce(struct commit *commit, const char *name, bool overwrites, struct error *error);

/* Call it once `changes` is filled in. Claims their names, and refuses changes that are already
 * sure to fail, so that the job does not run for nothing. */
bool commit_prepare(struct commit *commit, struct error *error);

/* Makes the changes, and waits for the disk. The fresh arrays' files must have been written and
 * synced. An append's rows must be on the device instead. */
bool commit_apply(struct commit *commit, struct append_device *device, struct error *error);

/* The same for scratch arrays alone, which have no files, and it never waits. If another commit of
 * the owner's is under way, it does nothing, and returns false with no error. */
bool commit_try_scratch(struct commit *commit, struct error *error);

/* Releases the claims, arrays and holds, whether or not it was applied. May be called again. */
void commit_end(struct commit *commit);
