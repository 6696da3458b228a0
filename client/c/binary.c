/* One attempt at a call over the binary socket: a safetensors message each way. */
#include "client/c/binary.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/common.h"
#include "client/c/reply.h"
#include "proto/safetensors.h"

enum {
    ENVELOPE_ENTRIES = 4 /* call, token, the name, and the reply's region */
};

void binary_disconnect(struct arrayd *client) {
    if (client->socket >= 0)
        close(client->socket);
    client->socket = -1;
}

/* On Linux, this timeout also applies to connect. */
static void set_send_timeout(int socket, time_t seconds) {
    const struct timeval timeout = {.tv_sec = seconds};
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

static bool connect_to(struct arrayd *client, const struct sockaddr *address, socklen_t size,
                       struct error *error) {
    client->socket = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (client->socket < 0)
        return fail(error, ERROR_BAD_REQUEST, "%m");
    set_send_timeout(client->socket, CONNECT_SECONDS);
    if (connect(client->socket, address, size) < 0) {
        error_set(error, ERROR_BAD_REQUEST, "%s",
                  strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
        binary_disconnect(client);
        return false;
    }
    set_send_timeout(client->socket, 0);
    /* These mean nothing on a Unix socket. */
    setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(client->socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    client->has_connected = true;
    return true;
}

static bool connect_by_tcp(struct arrayd *client, const struct context *context) {
    const char *address = client->settings.url + strlen("binary://");
    const char *colon = strrchr(address, ':');
    if (!colon)
        return fail(context->error, ERROR_BAD_REQUEST, "the address has no port");
    const size_t bracket = *address == '[' && colon[-1] == ']';
    const struct span name = {address + bracket, (size_t)(colon - address) - 2 * bracket};
    const char *host = arena_string(context->arena, name, context->error);
    if (!host)
        return false;
    struct addrinfo *found;
    const int status =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        return fail(context->error, ERROR_BAD_REQUEST, "%s", gai_strerror(status));
    const struct addrinfo *each = found;
    while (each && !connect_to(client, each->ai_addr, each->ai_addrlen, context->error))
        each = each->ai_next;
    freeaddrinfo(found);
    return client->socket >= 0;
}

static bool reconnect(struct arrayd *client, const struct context *context) {
    binary_disconnect(client);
    if (!client->unix_path)
        return connect_by_tcp(client, context);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", client->unix_path);
    return connect_to(client, (struct sockaddr *)&address, sizeof address, context->error);
}

/* An idle connection has nothing to read, unless the other end has closed it. */
static bool is_connected(const struct arrayd *client) {
    return client->socket >= 0 && poll(&(struct pollfd){client->socket, POLLIN, 0}, 1, 0) == 0;
}

static void add_entry(struct safetensors *contents, const char *key, const char *value) {
    if (key && value)
        contents->metadata[contents->metadata_count++] = (struct metadata){key, value};
}

static bool add_part(struct safetensors *contents, const struct part *part, struct error *error) {
    const char *name = part->field.name;
    if (part->field.file)
        return fail(error, ERROR_BAD_REQUEST, "files need HTTP: the binary socket takes arrays");
    if (part->field.array)
        contents->tensors[contents->tensor_count++] = part_as_tensor(part, name);
    else if (!strcmp(name, "call") || !strcmp(name, "id") || !strcmp(name, "token"))
        return fail(error, ERROR_BAD_REQUEST, "the binary socket reserves the name '%s'", name);
    add_entry(contents, name, part->field.text);
    return true;
}

/* The value of the metadata's `call`. */
static const char *call_of(const struct exchange *exchange) {
    struct writer writer = {.context = &exchange->request};
    struct span text;
    writer_text(&writer, exchange->call->binary_call);
    writer_text(&writer, exchange->call->name_key ? "" : exchange->name);
    writer_copy(&writer, (struct span){"", 1});
    return writer_take(&writer, &text) ? text.data : NULL;
}

static bool encode(const struct exchange *exchange, const char *token, struct message *message) {
    const struct call *call = exchange->call;
    const struct context *context = &exchange->request;
    const size_t room = exchange->part_count + ENVELOPE_ENTRIES;
    if (!call->binary_call)
        return fail(context->error, ERROR_BAD_REQUEST, "only HTTP serves %.40s", exchange->name);
    struct safetensors contents = {
        .tensors = ARENA_NEW(context->arena, struct tensor, room, context->error),
        .metadata = ARENA_NEW(context->arena, struct metadata, room, context->error)};
    if (!contents.tensors || !contents.metadata)
        return false;
    const char *call_text = call_of(exchange);
    if (!call_text)
        return false;
    add_entry(&contents, "call", call_text);
    add_entry(&contents, call->name_key, exchange->name);
    add_entry(&contents, "token", token);
    add_entry(&contents, REPLY_REGION_KEY, exchange->reply_region ? exchange->reply_place : NULL);
    for (size_t i = 0; i < exchange->part_count; i++) {
        const struct part *part = &exchange->parts[i];
        if (call->sends == SENDS_ROWS && part->field.text && !part->in_query)
            return fail(context->error, ERROR_BAD_REQUEST,
                        "rows as text need HTTP: the binary socket takes arrays");
        if (!add_part(&contents, part, context->error))
            return false;
    }
    return safetensors_write(&contents, message, context);
}

static bool send_message(int socket, const struct message *message) {
    for (size_t i = 0; i < message->piece_count; i++) {
        const int flags = MSG_NOSIGNAL | (i + 1 < message->piece_count ? MSG_MORE : 0);
        for (size_t sent = 0; sent < message->pieces[i].size;) {
            const ssize_t count =
                send(socket, message->pieces[i].data + sent, message->pieces[i].size - sent, flags);
            if (count < 0 && errno != EINTR)
                return false;
            sent += (size_t)MAX(count, 0);
        }
    }
    return true;
}

/* Receives until the body has `size` bytes. */
static bool receive_up_to(int socket, struct exchange *exchange, size_t size) {
    struct answer *answer = exchange->answer;
    size_t *received = &answer->reply.body_size;
    if (!answer_reserve(answer, size, &exchange->error))
        return false;
    while (*received < size) {
        const ssize_t count = recv(socket, answer->body + *received, size - *received, MSG_WAITALL);
        if (count == 0)
            return fail(&exchange->error, ERROR_BAD_REQUEST, "it closed before the whole reply");
        if (count < 0 && errno != EINTR)
            return fail(&exchange->error, ERROR_BAD_REQUEST, "%m");
        *received += (size_t)MAX(count, 0);
    }
    return true;
}

static enum outcome receive_message(int socket, struct exchange *exchange) {
    const struct answer *answer = exchange->answer;
    struct safetensors head;
    size_t head_size;
    if (!receive_up_to(socket, exchange, SAFETENSORS_PREFIX))
        return OUTCOME_BROKEN;
    if (!safetensors_head_size(answer->body, &head_size, &exchange->error))
        return OUTCOME_GARBLED;
    if (!receive_up_to(socket, exchange, head_size))
        return OUTCOME_BROKEN;
    if (!safetensors_read_head((struct span){answer->body, head_size}, &head, &exchange->reply))
        return OUTCOME_GARBLED;
    if (!answer_is_in_region(exchange, &head) && !receive_up_to(socket, exchange, head.size))
        return OUTCOME_BROKEN;
    return answer_read_message(exchange);
}

enum outcome binary_attempt(struct arrayd *client, struct exchange *exchange) {
    const bool connected = is_connected(client);
    struct message message;
    if (!encode(exchange, connected ? NULL : client->settings.token, &message))
        return OUTCOME_INVALID;
    if (!connected && !reconnect(client, &exchange->request))
        return OUTCOME_UNREACHABLE;
    /* The daemon refuses a huge message without reading it, so even if sending fails there may be
     * an error reply to read. */
    if (!send_message(client->socket, &message))
        shutdown(client->socket, SHUT_WR);
    const enum outcome outcome = receive_message(client->socket, exchange);
    if (outcome != OUTCOME_ANSWERED)
        binary_disconnect(client);
    return outcome;
}
