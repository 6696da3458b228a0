#include "daemon/engine/memory/body.h"

#include <string.h>

#define LEAST_CAPACITY 512

/* The block for the whole promised size is allocated only after this much has arrived. */
#define TRUSTED_AFTER (64 * KIB)

/* The first byte written to a huge page makes all of it resident. */
#define HUGE_PAGE_SIZE (2 * MIB)

bool body_check_size(size_t size, size_t limit, struct error *error) {
    if (size > limit)
        return fail(error, ERROR_TOO_LARGE,
                    "the request is %zu bytes or more, and the limit is %s: raise --max-body", size,
                    size_text(limit).text);
    return true;
}

bool body_promise(struct body *body, size_t size, size_t limit, const struct account *account,
                  struct error *error) {
    body->promised = size;
    return body_check_size(size, limit, error) &&
           (size <= 4 * TRUSTED_AFTER || account_has_room(account, SHARE_REQUESTS, size, error));
}

static size_t next_capacity(const struct body *body, size_t needed, size_t limit) {
    if (needed > body->promised)
        return MAX(needed, MIN(size_multiply(body->capacity, 2), limit));
    return needed > TRUSTED_AFTER ? body->promised : MIN(body->promised, TRUSTED_AFTER);
}

static bool pay_up_to(struct body *body, size_t size, struct account *account,
                      struct error *error) {
    if (size > body->paid && !account_spend(account, size - body->paid, error))
        return false;
    body->paid = MAX(body->paid, size);
    return true;
}

static bool grow(struct body *body, size_t capacity, struct account *account, struct error *error) {
    bool resident;
    char *data = host_pool_take(&account->budget->pool, capacity, &resident, error);
    if (!data)
        return false;
    if (body->size)
        memcpy(data, body->data, body->size);
    body_free(body, account);
    body->data = data;
    body->capacity = capacity;
    /* A fresh mapping within the promised size is charged for later, as it fills. Any other block
     * is charged in full now: either it is resident already, or it may never be filled and yet
     * pinning will make all of it resident. */
    return (!resident && capacity <= body->promised) || pay_up_to(body, capacity, account, error);
}

char *body_make_room(struct body *body, size_t more, size_t limit, struct account *account,
                     struct error *error) {
    const size_t needed = size_add(body->size, more);
    if (!body_check_size(needed, limit, error))
        return NULL;
    if (needed > body->capacity &&
        !grow(body, MAX(next_capacity(body, needed, limit), LEAST_CAPACITY), account, error))
        return NULL;
    if (!pay_up_to(body, MIN(body->capacity, size_round_up(needed, HUGE_PAGE_SIZE)), account,
                   error))
        return NULL;
    return body->data + body->size;
}

void body_free(struct body *body, struct account *account) {
    if (body->data)
        host_pool_give_back(&account->budget->pool, body->data, body->capacity);
    body->data = NULL;
    body->capacity = 0;
}
