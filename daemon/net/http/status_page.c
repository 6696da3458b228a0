#include "daemon/net/http/status_page.h"

#include <gnutls/crypto.h>
#include <math.h>
#include <stdlib.h>

#include "base/span.h"
#include "daemon/net/assets.h"
#include "daemon/net/http/documents.h"
#include "daemon/net/http/route_common.h"
#include "daemon/net/server_state.h"

/* The page may run its own script and style, known by their hashes, and call this daemon. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; connect-src 'self'; "      \
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "                 \
    "require-trusted-types-for 'script'"

struct hash_text {
    char text[48];
};

static bool hash_element(const char *opening, const char *closing, struct hash_text *hash) {
    const char *start = strstr(assets_texts[ASSET_STATUS_PAGE], opening) + strlen(opening);
    const size_t size = (size_t)(strstr(start, closing) - start);
    unsigned char digest[32];
    gnutls_datum_t encoded;
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, start, size, digest) < 0 ||
        gnutls_base64_encode2(&(gnutls_datum_t){digest, sizeof digest}, &encoded) < 0)
        return false;
    snprintf(hash->text, sizeof hash->text, "%.*s", (int)encoded.size, encoded.data);
    gnutls_free(encoded.data);
    return true;
}

static bool describe_page(struct exchange *exchange, struct MHD_Response *response) {
    (void)exchange;
    struct hash_text script, style;
    char policy[sizeof POLICY + sizeof script + sizeof style];
    if (!hash_element("<script>", "</script>", &script) ||
        !hash_element("<style>", "</style>", &style))
        return false;
    snprintf(policy, sizeof policy, POLICY, script.text, style.text);
    return MHD_add_response_header(response, "Content-Security-Policy", policy) == MHD_YES;
}

bool send_status_page(struct exchange *exchange, const char *rest) {
    (void)rest;
    exchange->describe = describe_page;
    return exchange_send_text(exchange, "text/html; charset=utf-8",
                              strdup(assets_texts[ASSET_STATUS_PAGE]));
}

struct view {
    struct server *server;
    const struct owner *owner;
    double seconds;
    struct timeline_entry *copies;
};

static long long microseconds(double seconds) {
    return llround(seconds * 1e6);
}

/* An op's name needs no escaping. */
static void print_entry(FILE *file, const struct timeline_entry *entry, double origin) {
    fprintf(file,
            "{\"stream\":%d,\"op\":\"%s\",\"jobs\":%d,\"start_us\":%lld,\"end_us\":%lld,"
            "\"upload_us\":%lld,\"compute_us\":%lld,\"download_us\":%lld}",
            entry->stream, entry->op ? op_name(entry->op) : "mixed", entry->jobs,
            microseconds(entry->start - origin), microseconds(entry->end - origin),
            microseconds(entry->upload), microseconds(entry->compute),
            microseconds(entry->download));
}

static void print_timeline(FILE *file, const void *subject) {
    const struct view *view = subject;
    struct server *server = view->server;
    const double now = clock_now();
    const char *separator = "";
    fprintf(file, "{\"now_us\":%lld,\"entries\":[", microseconds(now - server->started));
    for (struct loop *loop = server->loops; loop < server->loops + server->loop_count; loop++) {
        const size_t count =
            timeline_copy(&loop->timeline, view->owner, now - view->seconds, view->copies);
        for (size_t i = 0; i < count; i++, separator = ",") {
            fputs(separator, file);
            print_entry(file, &view->copies[i], server->started);
        }
    }
    fputs("]}\n", file);
}

bool send_timeline(struct exchange *exchange, const char *rest) {
    (void)rest;
    struct job *job = &exchange->job;
    double seconds = 1;
    if (!route_read_seconds(exchange, "seconds", &seconds))
        return false;
    /* With no tokens, jobs that do not use the store have no known owner, so all jobs are shown. */
    const struct owner *owner = job->engine->config->token_file ? job->owner : NULL;
    struct view view = {
        exchange->loop->server, owner, seconds,
        arena_bytes(&job->arena, TIMELINE_LENGTH * sizeof *view.copies, &job->error)};
    return view.copies &&
           send_printed(exchange, format_media_type(FORMAT_JSON), print_timeline, &view);
}
