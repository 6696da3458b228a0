/* A request's body, as a network loop receives it. Memory is charged as the bytes arrive, so a
 * client cannot use up the budget by announcing a large body and never sending it. */
#pragma once

#include "daemon/engine/memory/account.h"

/* Starts zeroed. */
struct body {
    char *data;
    size_t size;
    size_t promised; /* the size that the sender announced, or 0 */
    size_t capacity;
    size_t paid; /* bytes charged to the account so far */
};

bool body_check_size(size_t size, size_t limit, struct error *error);

/* Refuses at once a body that is over `limit`, or that has no room now. */
bool body_promise(struct body *body, size_t size, size_t limit, const struct account *account,
                  struct error *error);

/* Room for `more` bytes at the end. The caller adds what it wrote to `size`. */
char *body_make_room(struct body *body, size_t more, size_t limit, struct account *account,
                     struct error *error);

void body_free(struct body *body, struct account *account);
