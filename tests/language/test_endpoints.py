"""The library's functions as endpoints: each against a program, and each form of a parameter."""

import json

import numpy as np
import pytest

from harness import assert_exact, npy, refused
from harness.client import ReplyError
from harness.transports import BINARY, ask

X = np.array([[3.0, 1.0, 2.0], [6.0, 5.0, 4.0]])
V = np.array([0.0, 1.0, 1.0, 3.0])

# Every function is tried with each of these as all of its operands.
OPERANDS = [np.array([0, 1, 2]), np.eye(3) + 1, np.arange(27).reshape(3, 3, 3) % 2]
OPTIONS = {
    "axis": 0, "axis1": 0, "axis2": 1, "destination": 0, "dimensions": (2, 3), "dims": (3, 3, 3),
    "dtype": "int8", "indices_or_sections": 3, "new_shape": (2, 3), "q": 0.5, "shape": (3, 3),
    "source": 1, "stop": 4,
}  # fmt: skip


@pytest.fixture(scope="module")
def document(daemon):
    return daemon.get("/v1/ops").ok().json


def outcome(run, *arguments, **keywords):
    try:
        return run(*arguments, **keywords).outputs
    except ReplyError as error:
        if error.reply.status != 400:
            raise
        return error.reply.json["error"]


def as_program(op, operands, options):
    arguments = list(operands)
    if op["call"]["gathers"] == "list":
        first = sum(operand["required"] for operand in op["operands"]) - 1
        arguments[first:] = [f"[{', '.join(arguments[first:])}]"]
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    return f"import {op['call']['module']} as module\nmodule.{op['name']}({', '.join(arguments)})"


def test_every_function_gives_what_a_program_gets(daemon, document):
    functions = [op for op in document["ops"] if op["kind"] == "function"]
    assert len(functions) > 100
    never_ran = {}
    for op in functions:
        gathers = op["call"]["gathers"]
        names = [each["name"] for each in op["operands"] if each["required"] or gathers == "list"]
        required = [option["name"] for option in op["options"] if option["required"]]
        options = {name: OPTIONS.get(name, 2) for name in required}
        for array in OPERANDS:
            operands = dict.fromkeys(names, array)
            ours = outcome(daemon.run, op["name"], **operands, **options)
            theirs = outcome(daemon.eval, as_program(op, operands, options), **operands)
            if isinstance(ours, str):
                assert "expr, position" not in ours and ours in theirs, op["name"]
                continue
            assert list(ours) == list(theirs) == (op["outputs"] or list(ours)), op["name"]
            for name in ours:
                assert_exact(ours[name], theirs[name])
            break
        else:
            never_ran[op["name"]] = ours
    assert len(never_ran) <= len(functions) // 50, never_ran


def test_no_other_flag_changes_the_outputs(daemon, document):
    """Clients rely on the listed outputs unless an option that is marked as adding some is set."""
    for op in document["ops"]:
        flags = [each for each in op["options"] if each["kind"] == "flag" and "library" in each]
        required = {
            each["name"]: OPTIONS.get(each["name"], 2) for each in op["options"] if each["required"]
        }
        operands = {each["name"]: OPERANDS[1] for each in op["operands"] if each["required"]}
        for flag in flags if op["outputs"] else []:
            flipped = {flag["name"]: not flag.get("default")}
            outputs = outcome(daemon.run, op["name"], **operands, **required, **flipped)
            if not isinstance(outputs, str) and "adds_outputs" not in flag:
                assert list(outputs) == op["outputs"], (op["name"], flag["name"])


def test_every_function_is_described(document):
    entries = document["ops"] + document["program_functions"]
    assert [entry["name"] for entry in entries if not entry["help"]] == []
    endpoints = [op["name"] for op in document["ops"]]
    assert len(set(endpoints)) == len(endpoints)
    program_only = {(each["module"], each["name"]) for each in document["program_functions"]}
    assert {"absolute", "logsumexp", "matrix_norm", "allclose"} <= set(endpoints)
    for name in "einsum", "from_dlpack", "finfo", "result_type", "copyto", "fromfunction":
        assert name not in endpoints and ("numpy", name) in program_only
    assert {("numpy.random", "randn"), ("numpy.linalg", "outer")} <= program_only


@pytest.mark.parametrize("q", [[0.25, 0.75], "0.25,0.75", "[0.25, 0.75]", {"data": [0.25, 0.75]}])
def test_a_list_in_json_and_as_text(daemon, q):
    assert_exact(daemon.run_json("quantile", X, q=q, axis=1).array, np.quantile(X, [0.25, 0.75], 1))
    if isinstance(q, str):
        assert_exact(daemon.run("quantile", X, q=q).array, np.quantile(X, [0.25, 0.75]))


def test_an_option_may_be_a_tensor_a_stored_array_or_the_lone_body(daemon):
    weights = np.array([1.0, 0.0, 3.0])
    daemon.store("endpoint_weights", weights, ttl=60)
    daemon.store("endpoint_x", X, ttl=60)
    expected = np.average(X, 1, weights)
    assert_exact(daemon.run("average", X, axis=1, weights=weights).array, expected)
    assert_exact(daemon.run("average", X, axis=1, weights="endpoint_weights").array, expected)
    assert_exact(daemon.run("average", "endpoint_x", axis=1, weights=weights).array, expected)
    lone = daemon.post("/v1/percentile?a=endpoint_x&format=json", npy(weights))
    assert_exact(lone.result().array, np.percentile(X, weights))


def test_bins_are_a_count_a_list_or_an_array(daemon):
    edges = np.array([0.0, 0.5, 4.0])
    daemon.store("endpoint_edges", edges, ttl=60)
    for given, meant in [(3, 3), ("0,0.5,4", edges), (edges, edges), ("endpoint_edges", edges)]:
        result = daemon.run("histogram", V, bins=given)
        assert_exact(result["counts"], np.histogram(V, meant)[0])
        assert_exact(result["edges"], np.histogram(V, meant)[1])
    assert daemon.run_json("histogram", V, bins=2, range=[0, 8])["counts"].tolist() == [4, 0]


def test_nested_lists_none_and_words(daemon):
    for width in [[1, 0], [0, 2]], "[[1,0],[0,2]]":
        result = daemon.run_json("pad", X, pad_width=width, mode="edge")
        assert_exact(result.array, np.pad(X, [[1, 0], [0, 2]], "edge"))
    assert_exact(daemon.run("roll", X, shift="1,2", axis="0,1").array, np.roll(X, (1, 2), (0, 1)))
    body = {"a": X.tolist(), "b": [5, 0], "axis": None}
    assert daemon.post("/v1/take_along_axis", json=body).result().array.tolist() == [4, 3]
    assert daemon.run("take_along_axis", X, [5, 0], axis="None").array.tolist() == [4, 3]


def test_required_arrays_answer_to_letters_and_to_numpys_names(daemon):
    assert_exact(daemon.run("searchsorted", V, v=X).array, np.searchsorted(V, X))
    assert_exact(daemon.run("percentile", X, 50).array, np.percentile(X, 50))
    assert_exact(daemon.run("compress", [True, False], X, axis=0).array, X[:1])
    assert_exact(daemon.run("logsumexp", np.zeros(1), b=np.ones(1)).array, np.float64(0))
    with refused(400, "bad_operand", "'b' and 'v' are the same argument"):
        daemon.run("searchsorted", V, X, v=X)


def test_a_list_of_arrays(daemon):
    assert_exact(daemon.run("stack", V, V + 1, axis=1).array, np.stack([V, V + 1], 1))
    assert_exact(daemon.run("hstack", V, V, V).array, np.tile(V, 3))
    assert_exact(daemon.run("lexsort", X).array, np.lexsort(X))
    assert list(daemon.run("meshgrid", V, X[0]).outputs) == ["0", "1"]
    with refused(400, "bad_operand", "needs the operand 'b'"):
        daemon.run("stack", V, c=V)


def test_dtype_converts_what_is_sent_unless_the_function_creates(daemon):
    assert daemon.run_json("nansum", [1, 2], dtype="int8").array.dtype == np.int64
    assert daemon.run_json("sinc", 0, dtype="float32").array.dtype == np.float32
    assert_exact(daemon.run_json("quantile", [1, 3], q=[0.5], dtype="int8").array, np.array([2.0]))
    mask = np.arange(3000) == 2049  # float16 would round that index
    assert not daemon.run("delete", mask, [2049], dtype="float16").array.any()
    assert_exact(daemon.run("zeros", shape="2,1", dtype="int8").array, np.zeros((2, 1), np.int8))
    assert_exact(daemon.run("ones_like", X / 7, dtype="int8").array, np.ones((2, 3), np.int8))
    assert_exact(daemon.run("linspace", start=0, stop=4, num=3).array, np.linspace(0, 4, 3))


def test_only_named_results_can_be_stored(start_daemon):
    daemon = start_daemon()
    result = daemon.run("unique", V, return_counts=True, store="counts", ttl=60)
    assert result["values"].tolist() == [0, 1, 3] and daemon.fetch("counts").tolist() == [1, 2, 1]
    with refused(400, None, "store", "'0'"):
        daemon.run("nonzero", X, store="0")


def test_outputs_can_be_stored_under_other_names(start_daemon):
    daemon = start_daemon()
    reply = daemon.post("/v1/eval?store=p:q,q:p", json={"expr": "p, q, r = 1, 2, 3; p, q, r"}).json
    assert (reply["stored"], reply["result"]) == ({"q": "q", "p": "p"}, {"r": 3})
    assert (daemon.fetch("p"), daemon.fetch("q")) == (2, 1)
    daemon.run("nonzero", X, store="1:columns")
    assert_exact(daemon.fetch("columns"), np.nonzero(X)[1])
    for store, words in [
        ("values:counts", "two outputs"),
        ("values:v,counts:v", "two outputs"),
        ("values:v,values:w", "twice"),
        ("values:", "not an array's name"),
        ("values:v:w", "not an array's name"),
        ("value:v", "none of values, counts"),
    ]:
        with refused(400, None, "store", words):
            daemon.run("unique", V, return_counts=True, store=store)


def test_an_op_takes_the_parameters_of_its_function(daemon):
    assert_exact(daemon.run("round", X / 7, decimals=2).array, np.round(X / 7, 2))
    assert_exact(daemon.run("eye", n=3, k=1, dtype="int8").array, np.eye(3, k=1, dtype=np.int8))
    assert_exact(daemon.run("sum", X, initial=5, axis="0,1").array, X.sum(initial=5))
    assert_exact(daemon.run("sum", X, where=X > 2, axis=0).array, X.sum(0, where=X > 2))
    daemon.store("endpoint_summed", X, ttl=60)
    assert daemon.run("sum", "endpoint_summed", where=X > 5).array == 6
    assert_exact(daemon.run("full", shape=2, fill_value=1.5).array, np.full(2, 1.5))
    assert daemon.run("where", V)["0"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("op", "fields", "code", "message"),
    [
        ("median", {}, "bad_operand", "median needs the operand 'a'"),
        ("quantile", {"a": X}, "bad_option", "quantile needs the option 'q'"),
        ("median", {"a": X, "b": X}, "bad_operand", "median has no operand 'b'"),
        ("median", {"a": X, "axis": "0)+(1"}, "bad_option", "axis must be an integer or a list"),
        ("median", {"a": X, "keepdims": 2}, "bad_option", "keepdims must be true or false"),
        ("diff", {"a": X, "n": 0.5}, "bad_option", "n must be one integer"),
        ("diff", {"a": X, "n": V}, "bad_option", "n is an option, so it takes text"),
        ("meshgrid", {"a": V, "indexing": "x"}, "bad_option", "indexing must be one of xy, ij"),
        ("quantile", {"a": X, "q": "[0.5"}, "malformed_body", "q: "),
    ],
)
def test_an_error_names_the_field(daemon, op, fields, code, message):
    with pytest.raises(ReplyError) as caught:
        daemon.run(op, **fields)
    assert caught.value.reply.json["error"].startswith(message)
    assert caught.value.reply.json["code"] == code


def test_a_deeply_nested_list_is_refused(daemon):
    body = json.dumps({"a": [1]})[:-1] + ', "axis": ' + "[1," * 5000 + "1" + "]" * 5000 + "}"
    daemon.post("/v1/median", body).assert_error(400, "bad_option", "axis")


def test_a_table_is_an_operand(daemon):
    headers = {"Content-Type": "text/csv"}
    reply = daemon.post("/v1/median?axis=0&format=json", "x,y\n1,2\n3,8\n", headers=headers)
    assert reply.result().array.tolist() == [2, 5] and reply.json["columns"] == {"a": ["x", "y"]}


def test_the_binary_socket_tells_numpys_delete_from_the_stores(start_daemon):
    daemon = start_daemon("--listen-binary", "127.0.0.1:0")
    status, result = ask(daemon, BINARY, BINARY.request("delete", {"a": V}, b=0))
    assert (status, result.tolist()) == (200, [1, 1, 3])
    assert ask(daemon, BINARY, BINARY.request("delete")) == (400, "a delete needs `name`")
