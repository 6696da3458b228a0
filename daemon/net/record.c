#include "daemon/net/record.h"

#include <string.h>

#include "daemon/common/log.h"
#include "daemon/net/server_state.h"

/* Returns the end of the digits. snprintf would take a twentieth of a small request's time. */
static char *print_hex(char *text, uint64_t number, int least_digits) {
    int digits = least_digits;
    while (digits < 16 && number >> 4 * digits)
        digits++;
    while (digits-- > 0)
        *text++ = "0123456789abcdef"[number >> 4 * digits & 15];
    return text;
}

void choose_request_id(struct loop *loop, const char *theirs, char id[MAX_REQUEST_ID + 1]) {
    size_t size = 0;
    while (theirs && theirs[size] > ' ' && theirs[size] < 0x7f)
        size++;
    if (size > 0 && size <= MAX_REQUEST_ID && !theirs[size]) {
        memcpy(id, theirs, size + 1);
        return;
    }
    char *end = print_hex(id, loop->server->run_id, 8);
    *end++ = '-';
    end = print_hex(end, (uint64_t)loop->index, 1);
    *end++ = '-';
    *print_hex(end, ++loop->requests, 1) = '\0';
}

void record_request(struct loop *loop, const struct job *job, const char *id, const char *verb,
                    const char *what) {
    const struct error *error = &job->error;
    const char *owner = job->owner ? job->owner->name : "-";
    const unsigned status = error_status(error->code);
    metrics_count(&loop->metrics, job);
    timeline_add(&loop->timeline, job);
    if (error->code)
        log_line(status == 500 ? LOG_ERR : LOG_WARNING, "%s %s %.16s %.160s: %u %s: %s", id, owner,
                 verb, what, status, error_name(error->code), error->message);
    else if (loop->engine->config->log_jobs)
        log_line(LOG_INFO, "%s %s %.16s %.160s: 200, stream %d, compute %.3f ms, total %.3f ms", id,
                 owner, verb, what, job->reply.stream, job->reply.milliseconds[PHASE_COMPUTE],
                 job->reply.milliseconds[PHASE_TOTAL]);
}
