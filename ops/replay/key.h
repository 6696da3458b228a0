/* A request's key is what can be told of it with no reading of its operands: its op or its
 * program's text, its fields' names and kinds, and the forms of its binary arrays. Guards check the
 * rest. */
#pragma once

#include "ops/registry/op.h"
#include "proto/request.h"

/* In the context's arena. It is empty for a request that is never recorded, or if memory runs out.
 */
struct span request_key(const struct op *op, const struct request *request,
                        const struct context *context);
