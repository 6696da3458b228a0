#include "daemon/store/commit.h"

#include <stdlib.h>

#include "daemon/store/files/disk_commit.h"
#include "daemon/store/group.h"

#define EACH_CHANGE(change, commit)                                                                \
    for (struct change *change = (commit)->changes; change < (commit)->changes + (commit)->count;  \
         change++)

bool commit_announce(struct commit *commit, const char *name, bool overwrites,
                     struct error *error) {
    HOLD(&commit->store->mutex);
    /* Taken under the mutex, so that every request which begins later finds the claim. */
    commit->origin.began = clock_now();
    commit->announced = (struct claim){.began = commit->origin.began, .overwrites = overwrites};
    return history_claim(&commit->store->histories, commit->owner, name, &commit->announced, error);
}

/* Whether the change would be the same whatever the name held. */
static bool is_overwrite(const struct commit *commit, const struct change *change) {
    return !commit->appends && !change->read && !conditions_given(&commit->conditions);
}

static bool is_durable(const struct change *change) {
    return !change->fresh || !change->fresh->ttl;
}

/* Checks. Their callers hold the store's mutex. */

static struct stored *current(const struct commit *commit, const struct change *change) {
    struct stored *stored = store_named(commit->store, commit->owner, change->name);
    return stored && !store_has_expired(stored) ? stored : NULL;
}

static bool changed_since_read(const struct change *change, struct error *error) {
    return fail(error, ERROR_CONFLICT,
                "another request changed '%s' after this job read it: send the job again",
                change->name);
}

static bool check_change(const struct commit *commit, const struct change *change,
                         struct error *error) {
    const struct stored *old = current(commit, change);
    if (commit->appends && !old)
        return store_no_such_array(change->name, error);
    if (!conditions_check(&commit->conditions, change->name, old ? old->version : NULL, error))
        return false;
    if (commit->appends)
        return append_check(old, change->fresh, error);
    if (change->read && change->read != old)
        return changed_since_read(change, error);
    if (!is_durable(change) && old && !old->ttl)
        return fail(
            error, ERROR_CONFLICT,
            "'%s' is a durable array, and one with a ttl cannot replace it: delete it first",
            change->name);
    return true;
}

static bool check_limits(const struct commit *commit, struct error *error) {
    const struct owner_arrays *owned = &commit->owner->stored;
    const size_t limit = commit->store->owner_limit;
    /* A replaced array's bytes normally count as freed. They do not for an owner who is over the
     * limit and has holds: a hold taken in the middle of a commit keeps the old array, and
     * repeating that would let the owner grow without bound. */
    const bool frees_old_arrays =
        !commit->overwritten && !commit->appends && !(owned->size > limit && owned->hold_count);
    size_t size = owned->size, arrays = owned->count, holds = 0;
    EACH_CHANGE (change, commit) {
        const struct stored *old = store_named(commit->store, commit->owner, change->name);
        if (old && !old->holds && old->file->versions_in_store == 1 && frees_old_arrays)
            size -= old->file->counted_size;
        if (change->fresh && (change->hold || !commit->overwritten))
            size = size_add(size, store_counted_size(change->fresh));
        if (change->fresh && !old)
            arrays++;
        if (change->hold)
            holds++;
    }
    /* After a limit is lowered, an owner who is over it can still shrink. */
    if (size > limit && size > owned->size)
        return fail(error, ERROR_STORE_FULL,
                    "your stored arrays%s would take %s, and the limit is %s (--max-stored)",
                    owned->hold_count ? ", with the versions that clients hold," : "",
                    size_text(size).text, size_text(limit).text);
    if (arrays > MAX_ARRAYS_PER_OWNER && arrays > owned->count)
        return fail(error, ERROR_STORE_FULL, "you have %d stored arrays, which is the limit",
                    MAX_ARRAYS_PER_OWNER);
    return holds_check_room(commit->owner, holds, error);
}

/* A group is always a commit's only change. As with bytes, a replaced group's tensors count as
 * freed unless a hold may keep them. */
static bool check_tensor_limit(const struct commit *commit, struct error *error) {
    const struct change *change = commit->changes;
    if (!change->fresh || !change->fresh->group)
        return true;
    const size_t owned = commit->owner->stored.tensor_count;
    const struct stored *old = store_named(commit->store, commit->owner, change->name);
    size_t tensors = owned + group_tensor_count(change->fresh);
    if (old && !old->holds && !commit->overwritten && owned <= MAX_TENSORS_PER_OWNER)
        tensors -= group_tensor_count(old);
    return tensors <= MAX_TENSORS_PER_OWNER ||
           fail(error, ERROR_STORE_FULL, "your groups would have %zu tensors, and the limit is %d",
                tensors, MAX_TENSORS_PER_OWNER);
}

static bool check_changes(const struct commit *commit, struct error *error) {
    EACH_CHANGE (change, commit)
        if (!check_change(commit, change, error))
            return false;
    return check_limits(commit, error) && check_tensor_limit(commit, error);
}

bool commit_prepare(struct commit *commit, struct error *error) {
    HOLD(&commit->store->mutex);
    EACH_CHANGE (change, commit) {
        change->claim = (struct claim){.began = commit->origin.began,
                                       .overwrites = change->fresh && is_overwrite(commit, change)};
        if (!history_claim(&commit->store->histories, commit->owner, change->name, &change->claim,
                           error))
            return false;
    }
    return !commit->changes->fresh || check_changes(commit, error);
}

/* Whether a single later request has already overwritten every name in this commit. If so, the
 * commit counts as having happened just before that request. Nobody could have read it in between,
 * so it succeeds and changes nothing. */
static bool is_overwritten(const struct commit *commit) {
    const double later = commit->changes->claim.history->last_overwrite;
    EACH_CHANGE (change, commit) {
        const struct name_history *history = change->claim.history;
        if (!is_overwrite(commit, change) || history->last_overwrite != later ||
            (is_durable(change) && !history->last_overwrite_is_durable))
            return false;
    }
    return later > commit->origin.began;
}

/* Refuses a commit that a later request has overtaken. A client that is still waiting will send it
 * again. One that gave up will not, so its stale change is never made. */
static bool check_order(const struct commit *commit, struct error *error) {
    EACH_CHANGE (change, commit) {
        const struct name_history *history = change->claim.history;
        if (!history_has_overtaken(commit->appends ? &history->last_replacement : &history->last,
                                   commit->origin, commit->sender_shut_down))
            continue;
        if (change->read)
            return changed_since_read(change, error);
        return fail(error, ERROR_BUSY,
                    "a later request changed '%s' while this one was on its way, so this one "
                    "changed nothing: send it again",
                    change->name);
    }
    return true;
}

/* Fails a delete of a name that has no array, unless an earlier request is known to be about to
 * store one: the delete then succeeds, and counts as having deleted it. Even a failed delete is
 * recorded in the history, so that an earlier request cannot store to the name after it. */
static bool check_array_to_delete(const struct commit *commit, const struct change *change,
                                  struct error *error) {
    struct name_history *history = change->claim.history;
    if (change->fresh || current(commit, change) ||
        (is_overwrite(commit, change) && history_awaits_array(history, commit->origin.began)))
        return true;
    /* A delete that may be stale is recorded without its connection. Otherwise the requests after
     * it on that connection, which may be stale too, would pass history_has_overtaken. */
    const bool stale =
        history_has_overtaken(&history->last, commit->origin, commit->sender_shut_down);
    history_record(history,
                   stale ? (struct request_origin){.began = commit->origin.began} : commit->origin);
    return store_no_such_array(change->name, error);
}

/* The steps of a commit. */

/* A reference to each old version keeps it from expiring in the middle of the commit. */
static bool begin(struct commit *commit, struct error *error) {
    HOLD(&commit->store->mutex);
    commit->overwritten = is_overwritten(commit);
    if (!check_array_to_delete(commit, commit->changes, error) || !check_changes(commit, error))
        return false;
    if (commit->overwritten)
        return true;
    if (!check_order(commit, error))
        return false;
    EACH_CHANGE (change, commit)
        if ((change->old = store_named(commit->store, commit->owner, change->name)))
            change->old->references++;
    return true;
}

static struct stored *if_durable(struct stored *stored) {
    return stored && !stored->ttl ? stored : NULL;
}

static bool change_files(const struct commit *commit, struct error *error) {
    struct file_change *files = calloc((size_t)commit->count, sizeof *files);
    if (!files)
        return fail(error, ERROR_BUSY, "out of memory for a change to the store");
    int count = 0;
    EACH_CHANGE (change, commit)
        if (if_durable(change->old) || if_durable(change->fresh))
            files[count++] =
                (struct file_change){if_durable(change->old), if_durable(change->fresh)};
    const bool ok = !count || disk_commit(&commit->store->disk, commit->owner, files, count, error);
    free(files);
    return ok;
}

static struct stored *new_version(const struct change *change) {
    return change->grown ? change->grown : change->fresh;
}

static void publish(const struct commit *commit, const struct change *change,
                    struct list *garbage) {
    if (change->old)
        store_remove_name(commit->store, change->old, garbage);
    if (change->fresh)
        store_add_name(commit->store, new_version(change));
    if (commit->appends)
        history_record_append(change->claim.history, commit->origin);
    else
        history_record(change->claim.history, commit->origin);
    /* If the sender has shut down, this request may have been sent before others that began
     * earlier, so it must not count as having overwritten them. */
    if (is_overwrite(commit, change) && !commit->sender_shut_down)
        history_record_overwrite(change->claim.history, commit->origin.began, is_durable(change));
}

static void finish(struct commit *commit, bool ok, struct list *garbage) {
    HOLD(&commit->store->mutex);
    commit->store->commits++;
    EACH_CHANGE (change, commit) {
        if (ok && !commit->overwritten)
            publish(commit, change, garbage);
        if (ok && change->hold) {
            holds_add(commit->store, change->hold, new_version(change), commit->origin.began,
                      garbage);
            change->hold = NULL;
        }
        if (change->old)
            store_unreference(change->old, garbage);
    }
}

static bool make_changes(struct commit *commit, struct append_device *device, struct error *error) {
    if (commit->appends)
        return append_apply(commit->changes, commit->count, device, error);
    return commit->overwritten || change_files(commit, error);
}

/* Call it with the owner's commit mutex held, which it lets go. */
static bool apply_and_unlock(struct commit *commit, struct append_device *device, bool may_wait,
                             struct error *error) {
    struct list garbage;
    list_init(&garbage);
    const bool ok = begin(commit, error) && make_changes(commit, device, error);
    finish(commit, ok, &garbage);
    pthread_mutex_unlock(&commit->owner->stored.commit_mutex);
    store_dispose(&garbage, may_wait);
    return ok;
}

bool commit_apply(struct commit *commit, struct append_device *device, struct error *error) {
    pthread_mutex_lock(&commit->owner->stored.commit_mutex);
    return apply_and_unlock(commit, device, true, error);
}

bool commit_try_scratch(struct commit *commit, struct error *error) {
    return pthread_mutex_trylock(&commit->owner->stored.commit_mutex) == 0 &&
           apply_and_unlock(commit, NULL, false, error);
}

static void drop_claims(struct commit *commit) {
    HOLD(&commit->store->mutex);
    history_unclaim(&commit->store->histories, commit->owner, &commit->announced);
    EACH_CHANGE (change, commit)
        history_unclaim(&commit->store->histories, commit->owner, &change->claim);
}

void commit_end(struct commit *commit) {
    if (!commit->count && !commit->announced.history)
        return;
    drop_claims(commit);
    EACH_CHANGE (change, commit) {
        if (change->fresh)
            store_release(change->fresh);
        if (change->grown)
            store_release(change->grown);
        free(change->hold);
    }
    commit->count = 0;
}
