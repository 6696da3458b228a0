/* The routes that answer at once, on the network loop, with no job. */
#pragma once

#include "daemon/net/http/exchange.h"

/* Each sets the exchange's document: to a copy of `json`, or to what `print` writes. */
bool send_constant(struct exchange *exchange, const char *json);
bool send_printed(struct exchange *exchange, const char *media_type, text_printer *print,
                  const void *subject);

/* False, with the exchange's error set, if the daemon is stopping or a stream has stalled. */
bool check_health(struct exchange *exchange);

bool send_health(struct exchange *exchange, const char *rest);
bool send_metrics(struct exchange *exchange, const char *rest);
bool send_info(struct exchange *exchange, const char *rest);
bool send_ops(struct exchange *exchange, const char *rest);
bool send_preflight(struct exchange *exchange);
