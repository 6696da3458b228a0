"""Appending rows: what is accepted, what others see meanwhile, and what it costs."""

import io
import itertools
import json

import numpy as np
import pytest
import safetensors.numpy
from appending import append, append_all, file_of, listing, put_group

from harness import ALL_DTYPES, assert_exact, npy, pack, receive, refused, sample, wait_until
from harness.recovery import used
from harness.transports import BOTH, HTTP, send

MIB = 1 << 20
BIG_ID = 2**53 + 1


def reads_nothing_from_disk(daemon, action):
    daemon.faults.failing_disk_read = 1
    action()
    untouched, daemon.faults.failing_disk_read = daemon.faults.failing_disk_read, 0
    return untouched == 1


def test_rows_in_every_format(start_daemon):
    daemon, expected = start_daemon(), [[1, 2]]
    versions = [daemon.store("x", np.array(expected, "float32")).json["version"]]
    daemon.store("kept", np.array([[20, 21]], "int16"), ttl=100)
    form = '--b\r\nContent-Disposition: form-data; name="any"\r\n\r\nkept\r\n--b--\r\n'
    for rows, request in [
        ([[3, 4], [5, 6]], {"json": [[3, 4], [5, 6]]}),
        ([[7, 8]], {"json": [7, 8]}),
        ([[9, 0.5]], {"json": {"whatever": [9, 0.5]}}),
        ([[1, 3]], {"json": {"data": [1, 3], "shape": [1, 2], "dtype": "int8"}}),
        ([], {"json": []}),
        ([[1, 2], [3, 4]], {"body": npy(np.asfortranarray([[1.0, 2], [3, 4]]))}),
        ([[-5, 6]], {"body": pack({"t": np.array([-5, 6])})}),
        ([[7, 8]], {"body": "7,8\n"}),
        ([[2, 1], [4, 3]], {"body": "p,q\n1,2\n3,4\n", "query": {"columns": "q,p"}}),
        ([[20, 21]], {"query": {"a": "kept"}}),
        (
            [[20, 21]],
            {"body": form, "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
        ),
    ]:
        reply = daemon.post("/v1/arrays/x", **request).ok()
        start, expected = len(expected), expected + rows
        assert (reply.json["start"], reply.json["shape"]) == (start, [len(expected), 2]), request
        assert reply.headers["ETag"] == f'"{reply.json["version"]}"'
        versions.append(reply.json["version"])
        assert_exact(daemon.fetch("x"), np.array(expected, "float32"))
    assert len(set(versions)) == len(versions)
    assert append(daemon, "x", {"a": "x"}).ok().json["start"] == len(expected)
    version, whole = listing(daemon)["x"]["version"], np.array(expected * 2, "float32")
    assert_exact(safetensors.numpy.load_file(file_of(daemon, "x"))["x"], whole)
    as_npy = daemon.restart().get(f"/v1/arrays/x@{version}?format=npy").ok().body
    assert_exact(np.load(io.BytesIO(as_npy)), whole)


def test_every_type_and_odd_shapes_in_one_request(start_daemon):
    daemon = start_daemon()
    arrays = {f"t_{dtype}": sample(dtype, (5, 3)) for dtype in ALL_DTYPES}
    arrays |= {
        "deep": sample("int8", (5, 1, 2, 3)),
        "flat": np.zeros((5, 0)),
        "timeout": np.ones(5),
    }
    for index, (name, array) in enumerate(arrays.items()):
        daemon.store(name, array[: index % 3])
    rest = {name: array[index % 3 :] for index, (name, array) in enumerate(arrays.items())}
    reply = append_all(daemon, **rest).ok().json
    assert reply["start"] == {name: 5 - len(rows) for name, rows in rest.items()}
    assert reply["shape"] == {name: list(array.shape) for name, array in arrays.items()}
    assert reply["version"] == {name: entry["version"] for name, entry in listing(daemon).items()}
    for _ in range(2):
        for name, array in arrays.items():
            assert_exact(daemon.fetch(name), array)
        daemon.restart()


def test_ids_are_never_rounded_unasked(start_daemon):
    daemon = start_daemon()
    for dtype in ["int64", "uint64", "float64", "float32"]:
        daemon.store(dtype, np.zeros(0, dtype))
    for rows in [[BIG_ID], {"a": BIG_ID}, np.array([BIG_ID], "uint64")]:
        append(daemon, "int64", rows).ok()
        append(daemon, "float64", rows).assert_error(400, "bad_value", "dtype=float64")
    daemon.post("/v1/arrays/uint64", f"id\n{2**64 - 1}\n").ok()
    assert daemon.fetch("int64").tolist() == [BIG_ID] * 3
    assert daemon.fetch("uint64").tolist() == [2**64 - 1]
    for rows in [[2**24 + 1], [2**63 + 1], np.array([-(2**24) - 1], "int32"), {"a": "int64"}]:
        append(daemon, "float32", rows).assert_error(400, "bad_value", "dtype=float32", "round")
    for rows in [[1.5], [-1], {"a": 0.5}, {"a": -1}, np.array([0.5]), np.array([-1]), ["NaN"]]:
        append(daemon, "uint64", rows).assert_error(400, "bad_value")
    for rows in [[2**30], np.array([-(2**40)]), [0.1, 2**24 + 1]]:
        append(daemon, "float32", rows).ok()
    append(daemon, "float32", [2**24 + 1], dtype="float32").ok()
    expected = np.array([2**30, -(2**40), 0.1, 2**24, 2**24], "float32")
    assert_exact(daemon.fetch("float32"), expected)


def test_a_complex_array_rounds_no_ids_either(start_daemon):
    daemon, odd = start_daemon(), 2**24 + 1
    daemon.store("z", np.zeros(0, "complex64"))
    daemon.store("ids", np.array([odd], "int32"))
    for rows in [[odd], {"a": odd}, np.array([odd]), {"a": "ids"}]:
        append(daemon, "z", rows).assert_error(400, "bad_value", "dtype=complex64", "round")
    append(daemon, "z", np.array([2**30])).ok()
    append(daemon, "z", [odd], dtype="complex64").ok()
    assert_exact(daemon.fetch("z"), np.array([2**30, 2**24], "complex64"))


def test_ids_are_known_by_their_own_digits(start_daemon):
    """Not by the text around them, and also where some are missing."""
    daemon, odd = start_daemon(), 2**24 + 1
    daemon.store("ids", np.zeros(0, "float32"))
    daemon.store("wide", np.zeros(0))
    daemon.store("pairs", np.zeros((0, 2), "float32"))
    cases = [
        ("ids?", f"user.id\n{odd}\n"),
        ("ids?columns=id", f"id,price\n{odd},0.5\n"),
        ("ids?", f"id\n{odd}\nNA\n"),
        ("ids?", f"[null, {odd}]"),
        ("ids?", f'{{"data": [NaN, {odd}]}}'),
        ("wide?", f"[-1, {2**63 + 1}]"),
        ("pairs?", f"id,price\n{odd},0.5\n"),
    ]
    for target, body in cases:
        dtype = "dtype=float64" if target == "wide?" else "dtype=float32"
        daemon.post(f"/v1/arrays/{target}", body).assert_error(400, "bad_value", "round", dtype)
        daemon.post(f"/v1/arrays/{target}&{dtype}", body).ok()
    for body in ["[1e+16]", f"[{odd}.0]", f"size\n0.5\n{odd}\n", f"[{2**24}, {-(2**63)}]"]:
        daemon.post("/v1/arrays/ids", body).ok()


def test_arrays_named_like_the_members_of_an_arrays_object(start_daemon):
    daemon, names = start_daemon(), ["data", "shape", "order"]
    for name in names:
        daemon.store(name, np.zeros(0))
    daemon.post("/v1/arrays", json={"data": [5, 6], "shape": [2]}).ok()
    daemon.post("/v1/arrays", json={"order": 1, "data": {"data": [7]}}).ok()
    daemon.post("/v1/arrays", '{"data": [1], "data": [2]}').assert_error(400, "bad_option", "twice")
    assert [daemon.fetch(name).tolist() for name in names] == [[5, 6, 7], [2], [1]]


def test_refusals_change_nothing(start_daemon):
    daemon = start_daemon()
    daemon.store("x", np.zeros((2, 3)))
    daemon.store("n", np.zeros(2, "int8"))
    daemon.store("scalar", np.array(1))
    daemon.store("empty", np.zeros(0))
    put_group(daemon, "group", {"p": np.ones(2), "q": np.ones(2)}).ok()
    before, row = listing(daemon), [1, 2, 3]
    for path, body, *error in [
        ("/missing", row, 404, "unknown_array", "'missing'"),
        ("", {"x": row, "missing": 1}, 404, "unknown_array", "'missing'"),
        ("", {"x": row, "n": 300}, 400, "bad_value"),
        ("", {"x": row, "n": {"data": [300], "dtype": "int64"}}, 400, "bad_value"),
        ("", {"x": row, "n": [[1]]}, 400, "shape_mismatch", "'n'"),
        ("", {"x": row, "bad name": 1}, 400, "bad_request", "bad name"),
        ("", row, 400, "bad_operand", "name the arrays"),
        ("", {}, 400, "bad_operand", "name the arrays"),
        ("?a=x", {"x": row}, 400, "bad_operand", "name the arrays"),
        ("/x", [1, 2], 400, "shape_mismatch", "2x3", "a vector of 3", "a vector of 2"),
        ("/x", [[[1, 2, 3]]], 400, "shape_mismatch"),
        ("/x", {"a": 1}, 400, "shape_mismatch"),
        ("/x", None, 400, "bad_operand", "one array"),
        ("/x", {"a": row, "timeout": 5}, 400, "bad_operand", "options go in the query"),
        ("/x", {"a": "group"}, 400, "type_mismatch", "group"),
        ("/x?ttl=5", row, 400, "bad_option", "ttl"),
        ("/x?store=y", row, 400, "bad_option", "store"),
        ("/x?header=true", row, 400, "bad_option", "header"),
        ("/x?axis=1", row, 400, "bad_option", "an append has no option 'axis'", "format, timeout)"),
        ("/empty", [row], 400, "shape_mismatch", '{"data": [], "shape": [0, 3]}'),
        ("/x?dtype=float32", row, 400, "type_mismatch", "float32"),
        ("/x?format=csv", row, 406, "not_acceptable"),
        ("/x@1", row, 400, "bad_request"),
        ("/scalar", [1], 400, "shape_mismatch", "scalar"),
        ("/group", [1], 400, "type_mismatch", "group"),
    ]:
        daemon.post(f"/v1/arrays{path}", json=body).assert_error(*error)
    append(daemon, "x", np.full(3, 1j)).assert_error(400, "bad_value")
    assert listing(daemon) == before


def test_a_table_of_one_column(daemon):
    daemon.store("column", np.zeros((1, 1)), ttl=100)
    assert daemon.post("/v1/arrays/column", "1\n2\n").ok().json["shape"] == [3, 1]
    daemon.delete("column")


def test_the_binary_socket_keeps_the_order_sent(start_daemon):
    daemon = start_daemon(*BOTH)
    daemon.store("x", np.zeros((0, 2)))
    daemon.store("n", np.zeros(0, "int32"))
    messages = [
        pack({"x": np.array([1, 2]), "n": np.array([7])}, {"call": "append_rows"}),
        pack({"any": np.ones((2, 2))}, {"call": "append_rows", "name": "x", "id": "second"}),
        pack({}, {"call": "append_rows", "name": "n", "a": "8"}),
        pack({"n": np.array([9])}, {"call": "append_rows", "if-match": "0123"}),
        pack({}, {"call": "eval", "expr": "x.sum() + n.sum()"}),
    ]
    with daemon.binary_socket() as connection:
        connection.sendall(b"".join(messages))
        both, one, number, stale, total = (receive(connection) for _ in messages)
    assert json.loads(both[1]["start"]) == {"x": 0, "n": 0}
    assert (one[1]["id"], one[1]["start"], one[1]["shape"]) == ("second", "1", "[3,2]")
    assert (number[1]["start"], stale[1]["status"], total[0]["result"]) == ("1", "412", 22)


@pytest.mark.parametrize("ttl", [{}, {"ttl": 100}], ids=["durable", "scratch"])
def test_concurrent_appends_all_succeed_in_one_order(start_daemon, background, ttl):
    daemon, writers, each = start_daemon(), 8, 12
    daemon.store("docs", np.zeros((0, 100), "float32"), **ttl)
    daemon.store("ids", np.zeros(0, "int64"))

    def write(first):
        numbers = range(first * each, (first + 1) * each)
        replies = [append_all(daemon, docs=np.full(100, n), ids=n).ok().json for n in numbers]
        assert all(reply["start"]["docs"] == reply["start"]["ids"] for reply in replies)
        return {reply["start"]["ids"]: n for reply, n in zip(replies, numbers, strict=True)}

    running, places = [background(write, writer) for writer in range(writers)], {}
    while not all(future.done() for future in running):
        assert daemon.eval("len(docs) == len(ids) and np.all(docs == ids[:, None])").array
    for future in running:
        places |= future.result()
    expected = [places[row] for row in range(writers * each)]
    assert daemon.eval("docs[:, -1]").array.tolist() == expected
    assert daemon.restart().fetch("ids").tolist() == expected


def test_accepted_jobs_and_holds_keep_their_rows(start_faulty, background):
    daemon, held = start_faulty("--max-stored=100K"), {}
    daemon.store("x", np.arange(10_000))
    for rows in [10_001, 10_002, 12_000]:
        path, body = "/v1/arrays/x", pack({"x": np.arange(max(held, default=10_000), rows)})
        reply = daemon.post(path, body, headers={"Arrayd-Hold": str(rows)})
        held[rows] = f"x@{reply.ok().json['version']}"
    assert daemon.get("/v1/arrays").json["bytes"] == 96_000, "the versions share their rows"
    append(daemon, "x", np.arange(1000)).assert_error(507, "store_full", "--max-stored")

    daemon.store("y", np.arange(1))
    with daemon.faults.holding("later_lookups"):
        reader = background(daemon.eval, "x[-1], len(y)".ljust(1000))
        daemon.faults.wait_until_blocked()
        append(daemon, "y", [1]).ok()
    assert (reader.result()["0"], reader.result()["1"]) == (11_999, 1)

    daemon.delete("x")
    for rows, reference in held.items():
        assert_exact(daemon.fetch(reference), np.arange(rows))
        daemon.request("DELETE", f"/v1/holds/x/{rows}").ok()
    assert daemon.get("/v1/arrays").json["bytes"] == 16
    wait_until(lambda: not list(daemon.state_dir.glob("arrays/*/.tmp*")))
    daemon.delete("y")
    wait_until(lambda: used(daemon, "device") == 0)


def test_searches_go_on_while_an_append_waits_for_the_disk(start_faulty, background):
    daemon = start_faulty()
    daemon.store("x", np.arange(3))
    with daemon.faults.holding("data_sync"):
        reply = background(append, daemon, "x", [3])
        daemon.faults.wait_until_blocked()
        assert daemon.fetch("x").tolist() == [0, 1, 2] and not reply.done()
        rewrite = background(daemon.eval, "x + 1", store="x")
        wait_until(lambda: used(daemon, "device") >= 2 * 24 + 8)
    assert reply.result().ok().json["start"] == 3
    with refused(409, "conflict"):
        rewrite.result()
    assert daemon.fetch("x").tolist() == [0, 1, 2, 3]


def test_conditions(start_daemon):
    daemon = start_daemon()
    x, y = (daemon.store(name, np.arange(2)).json["version"] for name in "xy")

    def status(path, body, **headers):
        headers = {key.replace("_", "-"): value for key, value in headers.items()}
        return daemon.post(f"/v1/arrays{path}", json=body, headers=headers).status

    assert status("/x", [2], If_None_Match="*") == 412
    assert status("", {"x": 2, "y": 2}, If_Match=f"x@{x}, y@{x}") == 412
    assert status("", {"x": 2, "y": 2}, If_Match=f"x@{x}, y@{y}") == 200
    assert status("/x", [3], If_Match=f'"{x}"') == 412
    assert status("/x", [3], If_Match=f"y@{y}") == 400
    assert daemon.fetch("x").tolist() == daemon.fetch("y").tolist() == [0, 1, 2]


@pytest.mark.http
def test_order_against_other_changes(start_daemon):
    daemon, rows = start_daemon(), pack({"a": np.ones(40_000, "int64")})

    def overtaken(method, later):
        """The status of a request that is still arriving when `later` happens."""
        daemon.store("x", np.array([0]))
        request = HTTP.raw_request(method, "/v1/arrays/x", rows)
        wait_until(lambda: used(daemon, "host") == 0)
        with send(daemon, HTTP, request[:-1]) as connection:
            wait_until(lambda: used(daemon, "host") > len(rows) // 2)
            later()
            connection.sendall(request[-1:])
            return HTTP.reply(connection)[0]

    assert overtaken("POST", lambda: append(daemon, "x", [2]).ok()) == 200
    assert daemon.fetch("x").tolist() == [0, 2] + [1] * 40_000
    assert overtaken("POST", lambda: daemon.store("x", np.array([5]))) == 503
    assert daemon.fetch("x").tolist() == [5]
    assert overtaken("PUT", lambda: append(daemon, "x", [2]).ok()) == 503
    assert daemon.fetch("x").tolist() == [0, 2]
    assert overtaken("POST", lambda: daemon.delete("x")) == 404


def test_an_array_that_changes_shape_under_an_accepted_append(start_faulty, background):
    daemon = start_faulty()
    daemon.store("x", np.zeros((1, 2)))
    with daemon.faults.holding("directory_sync"):
        replaced = background(daemon.store, "x", np.zeros((1, 3)))
        daemon.faults.wait_until_blocked()
        reply = background(append, daemon, "x", [1, 2])
        wait_until(lambda: used(daemon, "device") >= 16 + 24 + 16)
    replaced.result()
    reply.result().assert_error(409, "conflict", "another type or shape")
    assert daemon.fetch("x").shape == (1, 3)


def test_the_device_copy_grows_in_place_and_seldom_moves(start_faulty):
    daemon, array = start_faulty("--gpu-memory=16M"), np.arange(MIB // 4)
    sizes = [len(array) // 2 + step * 4096 for step in range(33)]
    daemon.store("x", array[: sizes[0]])
    footprints = set()
    for start, stop in itertools.pairwise(sizes):
        append(daemon, "x", array[start:stop]).ok()
        assert reads_nothing_from_disk(daemon, lambda: daemon.run("sum", "x"))
        wait_until(lambda stop=stop: 8 * stop <= used(daemon, "device") <= 9 * stop)
        footprints.add(used(daemon, "device"))
    assert len(footprints) <= 6
    assert_exact(daemon.fetch("x"), array)


def test_a_large_array_has_room_for_its_first_appends(start_faulty):
    daemon = start_faulty()
    daemon.eval(f"np.ones({4 * MIB})", store="x")
    for last in [1, 2]:
        assert daemon.eval("x[-1]").array == last
        append(daemon, "x", [last + 1]).ok()
        assert reads_nothing_from_disk(daemon, lambda: daemon.eval("x[-1]"))
        wait_until(lambda: used(daemon, "device") // 1024 == 32 * 1024 + 512)
        daemon.restart()


def test_rows_that_fail_to_reach_the_device_are_loaded_later(start_faulty, background):
    daemon = start_faulty()
    daemon.eval(f"np.ones({4 * MIB + 1})", store="x")
    with daemon.faults.holding("data_sync"):
        reply = background(append, daemon, "x", [2])
        daemon.faults.wait_until_blocked()
        daemon.faults.failing_backend_call = 3  # the copy, after the download and its wait
    reply.result().ok()
    assert daemon.faults.failing_backend_call == 0
    with daemon.faults.holding("large_read"):
        assert daemon.run("sum", "x").array == 4 * MIB + 3


def test_an_array_that_is_not_on_the_device_or_fills_it(start_faulty):
    daemon, array = start_faulty("--gpu-memory=8M"), np.arange(MIB + 1)
    daemon.store("x", array[:600_000])
    append(daemon.restart(), "x", array[600_000:600_010]).ok()
    wait_until(lambda: used(daemon, "device") == 0)
    assert_exact(daemon.fetch("x"), array[:600_010])
    append(daemon, "x", array[600_010:600_020]).ok()
    assert reads_nothing_from_disk(daemon, lambda: daemon.run("sum", "x"))

    # This job fits only if the array gives up its spare room.
    assert_exact(daemon.eval("x[-420_000:] + 1").array, array[180_020:600_020] + 1)
    for start, stop in [(600_020, 800_000), (800_000, 1_040_000), (1_040_000, MIB)]:
        append(daemon, "x", array[start:stop]).ok()
        assert_exact(daemon.fetch("x"), array[:stop])
    append(daemon, "x", [0]).assert_error(413, "too_large", "--gpu-memory")


def test_rows_appended_during_a_load_are_added_to_it(start_faulty, background):
    daemon, array = start_faulty("--streams=4"), np.arange(100_003)  # the load holds one
    daemon.store("x", array[:-3])
    append(daemon.restart(), "x", array[-3:-2]).ok()
    with daemon.faults.holding("large_read"):
        reader = background(daemon.fetch, "x")
        daemon.faults.wait_until_blocked()
        append(daemon, "x", array[-2:-1]).ok()
    assert_exact(reader.result(), array[:-2])
    append(daemon, "x", array[-1:]).ok()
    with daemon.faults.holding("large_read"):
        assert_exact(daemon.fetch("x"), array)


def test_a_scratch_array_keeps_its_ttl_and_its_limit(start_daemon):
    daemon = start_daemon("--gpu-memory=8M")
    daemon.store("big", np.zeros(2 * MIB, "int8"), ttl=100)
    daemon.store("durable", np.zeros(1))
    append_all(daemon, big=np.ones(MIB, "int8"), durable=1).ok()
    append_all(daemon, big=np.ones(MIB, "int8"), durable=2).assert_error(507, "store_full", "ttl")
    assert (daemon.run("sum", "big").array, daemon.fetch("durable").tolist()) == (MIB, [0, 1])
    assert listing(daemon)["big"]["ttl"] == 100 and not file_of(daemon, "big").exists()
    daemon.delete("big")
    daemon.delete("durable")
    wait_until(lambda: used(daemon, "device") == 0)
