"""A change that its client has abandoned never overwrites one that the client sent afterwards."""

import re
import socket
import time

import numpy as np
import pytest

from harness import wait_until
from harness.recovery import connections, used
from harness.transports import BINARY, BOTH, HTTP, TRANSPORTS, ask, put_request, send

pytestmark = pytest.mark.http

each_transport = pytest.mark.parametrize("transport", TRANSPORTS, ids=repr)

EARLIER, LATER = np.full(40_000, 1), np.array([2])


def value(daemon, name="k"):
    reply = daemon.post("/v1/eval", json={"expr": f"{name}[0]"})
    return None if reply.status == 404 else reply.ok().json["result"]


def begin(daemon, transport, request):
    """Sends all but the last byte, and waits until the daemon has read the headers."""
    wait_until(lambda: used(daemon, "host") == 0)
    connection = send(daemon, transport, request[:-1])
    wait_until(lambda: used(daemon, "host") > EARLIER.nbytes // 2)
    return connection


def finish(connection, transport, request):
    with connection:
        connection.sendall(request[-1:])
        return transport.reply(connection)


def wait_until_idle(daemon):
    wait_until(lambda: connections(daemon) == 0 and used(daemon, "host") == 0)


@each_transport
@pytest.mark.parametrize("later", ["put", "delete"])
def test_a_hang_up_that_is_never_noticed(start_daemon, transport, later):
    daemon, request = start_daemon(*BOTH), put_request(transport, "k", EARLIER)
    daemon.store("k", np.array([0]))
    connection = begin(daemon, transport, request)
    daemon.store("k", LATER) if later == "put" else daemon.delete("k")
    assert finish(connection, transport, request)[0] == 200
    expected = 2 if later == "put" else None
    assert value(daemon) == value(daemon.restart()) == expected


def test_a_put_that_was_overwritten_on_its_way_says_so(start_daemon):
    daemon, request = start_daemon(), put_request(HTTP, "k", EARLIER)
    with begin(daemon, HTTP, request) as connection:
        daemon.store("k", LATER)
        connection.sendall(request[-1:])
        assert b"Arrayd-Notes: a request that began later has replaced" in connection.recv(4096)


@each_transport
def test_a_delete_stops_an_upload_of_a_name_that_is_not_there_yet(start_daemon, transport):
    daemon, request = start_daemon(*BOTH), put_request(transport, "k", EARLIER, ttl=1000)
    connection = begin(daemon, transport, request)
    deleted = [daemon.request("DELETE", "/v1/arrays/k").status for _ in range(2)]
    stored, _ = finish(connection, transport, request)
    # Only for a PUT can the daemon tell from the headers that it will store an array.
    assert (deleted, stored) == (([200, 404], 200) if transport is HTTP else ([404, 404], 503))
    assert value(daemon) is None
    wait_until(lambda: used(daemon, "device") == 0)
    assert ask(daemon, transport, request)[0] == 200 and value(daemon) == 1


def test_a_body_that_names_what_it_stores(start_daemon):
    daemon = start_daemon()
    body = f'{{"a": {EARLIER.tolist()}, "store": "k"}}'.ljust(EARLIER.nbytes).encode()
    request = b"POST /v1/copy HTTP/1.1\r\nHost: localhost\r\nAccept: application/x-safetensors\r\n"
    request += b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    connection = begin(daemon, HTTP, request)
    daemon.store("k", LATER)
    daemon.delete("k")
    assert finish(connection, HTTP, request)[0] == 200
    assert value(daemon) is None


@pytest.mark.parametrize("later", ["k + 2", "k = arange(start=2, stop=3); j = k; k, j", "scratch"])
def test_a_change_that_cannot_count_as_overwritten_is_sent_back(start_daemon, later):
    """Each would be acknowledged and then seen never to have happened."""
    daemon = start_daemon()
    if later == "scratch":
        request, change = put_request(HTTP, "k", EARLIER), lambda: daemon.store("k", LATER, ttl=99)
    elif later == "k + 2":
        daemon.store("k", np.array([0]))
        request, change = put_request(HTTP, "k", EARLIER), lambda: daemon.eval(later, store="k")
    else:
        request = HTTP.request("eval", {"a": EARLIER}, expr="k = a; i = a; k, i", store="k,i")
        change = lambda: daemon.eval(later, store="k,j")  # noqa: E731
    connection = begin(daemon, HTTP, request)
    change()
    status, error = finish(connection, HTTP, request)
    assert status == 503 and "a later request changed 'k'" in error
    assert (value(daemon), value(daemon, "i")) == (2, None)
    assert ask(daemon, HTTP, request)[0] == 200 and value(daemon) == 1


def knock(daemon):
    """Whether accepting has stopped. A round of it that began before the gate shut goes on."""
    daemon.binary_socket().close()
    return daemon.faults.blocked > 0


@each_transport
@pytest.mark.parametrize("hang_up", ["close", "half-close"])
def test_a_request_that_is_read_only_after_its_successor_was_answered(
    start_faulty, transport, hang_up
):
    """A client on another machine, or behind a proxy, seems only to have half-closed."""
    daemon = start_faulty(*BOTH)
    with daemon.connect() as open_already:
        daemon.get("/healthz", connection=open_already)
        with daemon.faults.holding("accept"):
            wait_until(lambda: knock(daemon))
            abandoned = send(daemon, transport, put_request(transport, "k", np.array([1])))
            abandoned.close() if hang_up == "close" else abandoned.shutdown(socket.SHUT_WR)
            time.sleep(0.05)  # the kernel gives a connection's age only roughly
            daemon.request("PUT", "/v1/arrays/k", json=[2], connection=open_already).ok()
    with abandoned:
        wait_until(lambda: re.search(" (403|499|503) ", daemon.log))
    assert value(daemon) == 2


def send_behind_a_held_job(daemon, connection, *requests):
    """The daemon reads the first of these, and goes no further until the small lane is let go."""
    first = put_request(BINARY, "j", EARLIER[:1])
    connection.sendall(b"".join([BINARY.request("arange", stop=3), first, *requests]))
    connection.shutdown(socket.SHUT_WR)
    daemon.faults.wait_until_blocked()


def test_a_request_that_is_read_late_does_not_overwrite_its_successor_on_the_way(start_faulty):
    daemon, later = start_faulty(*BOTH, "--streams=3"), put_request(HTTP, "k", 2 * EARLIER)
    with daemon.binary_socket() as abandoned:
        with daemon.faults.holding("small_lane"):
            send_behind_a_held_job(daemon, abandoned, put_request(BINARY, "k", EARLIER[:1]))
            connection = send(daemon, HTTP, later[:-1])
            wait_until(lambda: used(daemon, "host") > EARLIER.nbytes // 2)
        assert [BINARY.reply(abandoned)[0] for _ in range(3)] == [200] * 3
    assert finish(connection, HTTP, later)[0] == 503
    assert ask(daemon, HTTP, later)[0] == 200 and value(daemon) == 2


def test_a_stale_delete_does_not_let_the_put_behind_it_through(start_faulty):
    daemon = start_faulty(*BOTH, "--streams=3")
    daemon.store("k", LATER)
    requests = [BINARY.request("delete", name="k"), put_request(BINARY, "k", EARLIER[:1])]
    with daemon.binary_socket() as abandoned:
        with daemon.faults.holding("small_lane"):
            send_behind_a_held_job(daemon, abandoned, *requests)
            daemon.delete("k")
        assert [BINARY.reply(abandoned)[0] for _ in range(4)] == [200, 200, 404, 503]
    assert value(daemon) is None


def test_a_pipelined_request_behind_a_half_close(start_faulty):
    daemon = start_faulty(*BOTH, "--streams=3")
    with daemon.binary_socket() as abandoned:
        with daemon.faults.holding("small_lane"):
            send_behind_a_held_job(daemon, abandoned, put_request(BINARY, "k", EARLIER[:1]))
            daemon.store("k", LATER)
        assert [BINARY.reply(abandoned)[0] for _ in range(3)] == [200, 200, 503]
    assert (value(daemon, "j"), value(daemon)) == (1, 2)


def test_a_half_close_alone_loses_nothing(start_daemon):
    daemon = start_daemon(*BOTH)
    daemon.store("k", np.array([0]))
    requests = [put_request(BINARY, "k", np.array([number])) for number in range(1, 6)]
    with send(daemon, BINARY, b"".join(requests)) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert [BINARY.reply(connection)[0] for _ in requests] == [200] * 5
    assert value(daemon) == 5


@pytest.mark.once
def test_a_long_history_of_other_names_changes_nothing(start_daemon):
    daemon = start_daemon(*BOTH)
    announced = put_request(HTTP, "j", EARLIER)
    unannounced = HTTP.request("eval", {"a": EARLIER}, expr="k = a; i = a; k, i", store="k,i")
    first = begin(daemon, HTTP, announced)
    second = send(daemon, HTTP, unannounced[:-1])
    wait_until(lambda: used(daemon, "host") > EARLIER.nbytes * 3 // 2)
    daemon.request("DELETE", "/v1/arrays/k").assert_error(404)
    with daemon.binary_socket() as connection:
        for batch in range(170):  # more names than the daemon remembers
            deletes = [BINARY.request("delete", name=f"x{batch}_{n}") for n in range(100)]
            connection.sendall(b"".join(deletes))
            assert {BINARY.reply(connection)[0] for _ in deletes} == {404}
    assert finish(first, HTTP, announced)[0] == 200
    assert finish(second, HTTP, unannounced)[0] == 503
    wait_until_idle(daemon)
    assert (value(daemon, "j"), value(daemon)) == (1, None)
