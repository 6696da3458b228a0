"""/metrics: its format, and that its figures follow what the daemon does."""

import re
import subprocess

import numpy as np
import pytest

from harness import ROOT, pack, receive, refused, wait_until

PHASES = ["receive", "decode", "queue", "upload", "compute", "download", "encode", "total"]


def use_in_every_way(daemon):
    for _ in range(3):
        daemon.run("add", 1, 2)
    with refused(400):
        daemon.run("add", np.ones(2), np.ones(3))
    daemon.post("/v1/no%22such%0Aop").assert_error(404)
    with daemon.binary_socket() as connection:
        connection.sendall(pack({"a": np.arange(4)}, {"call": "sum"}))
        receive(connection)
    daemon.store("secret_name", np.ones(5))
    daemon.delete("secret_name")


@pytest.mark.once
@pytest.mark.extra
def test_promtool_accepts_them(start_daemon):
    daemon = start_daemon("--listen-binary", "127.0.0.1:0")
    fresh = daemon.get("/metrics").ok().body
    use_in_every_way(daemon)
    for text in [fresh, daemon.get("/metrics").ok().body]:
        subprocess.run(["promtool", "check", "metrics"], input=text, check=True)


def test_jobs_are_counted_by_op_and_status(start_daemon):
    daemon = start_daemon("--listen-binary", "127.0.0.1:0")
    use_in_every_way(daemon)
    expected = {
        'jobs_total{op="add",status="200",code="ok"}': 3,
        'jobs_total{op="add",status="400",code="shape_mismatch"}': 1,
        'jobs_total{op="none",status="404",code="unknown_op"}': 1,
        'jobs_total{op="sum",status="200",code="ok"}': 1,
        'jobs_total{op="put",status="200",code="ok"}': 1,
        'jobs_total{op="delete",status="200",code="ok"}': 1,
    }
    assert {name: n for name, n in daemon.metrics().items() if "jobs_total" in name} == expected


def test_every_op_has_its_own_count(start_daemon):
    daemon = start_daemon()
    ops = [op["name"] for op in daemon.get("/v1/ops").ok().json["ops"]]
    for op in ops:
        daemon.post(f"/v1/{op}?no_such_option=1")
    counted = [(name.split('"')[1], n) for name, n in daemon.metrics().items() if "_total{" in name]
    assert "add" in ops
    assert sorted(counted) == sorted(("np.delete" if op == "delete" else op, 1) for op in ops)


def test_each_phase_has_a_histogram_of_what_the_replies_said(start_daemon):
    daemon = start_daemon()
    timings = [daemon.run("sort", np.ones(size)).timings for size in [1, 1000, 100_000]]
    samples = daemon.metrics()
    rounding = 1e-7  # of a reply's figures, in seconds
    for phase in PHASES:
        seconds = np.array([timing[f"{phase}_ms"] for timing in timings]) / 1000
        assert samples[f'phase_seconds_count{{phase="{phase}"}}'] == 3
        total = samples[f'phase_seconds_sum{{phase="{phase}"}}']
        assert total == pytest.approx(seconds.sum(), abs=3 * rounding)
        buckets = [name for name in samples if f'_bucket{{phase="{phase}"' in name]
        assert buckets[-1].endswith('le="+Inf"}')
        for name in buckets:
            bound = float(name.split('"')[3])
            assert (
                sum(seconds < bound - rounding) <= samples[name] <= sum(seconds < bound + rounding)
            )


def test_a_stream_that_has_had_no_job_is_not_busy(start_faulty):
    daemon = start_faulty("--streams=9")
    wait_until(lambda: not any(n for name, n in daemon.metrics().items() if "busy_streams" in name))


def test_queue_depth_and_busy_streams(start_faulty, background):
    daemon = start_faulty("--streams", "3")

    def lanes(metric):
        samples = daemon.metrics()
        return [samples[f'{metric}{{lane="{lane}"}}'] for lane in ["small", "large"]]

    assert lanes("streams") == [1, 2]
    with daemon.faults.holding("large_lane"):
        jobs = [background(daemon.run, "sum", np.ones(50_000)) for _ in range(5)]
        wait_until(lambda: lanes("queue_depth") == [0, 3] and lanes("busy_streams") == [0, 2])
        samples = daemon.metrics()
        assert samples["connections"] >= 6
        assert samples['memory_used_bytes{place="host"}'] >= 5 * 400_000
    assert all(job.result().array == 50_000 for job in jobs)
    wait_until(lambda: lanes("queue_depth") == lanes("busy_streams") == [0, 0])


def test_memory_and_stored_arrays(start_daemon):
    daemon = start_daemon("--gpu-memory", "64M", "--host-memory", "128M")
    daemon.store("secret_name", np.ones(1 << 17))
    wait_until(lambda: daemon.metrics()['memory_cached_bytes{place="host"}'] >= 1 << 20)
    samples = daemon.metrics()
    assert samples['memory_limit_bytes{place="device"}'] == 64 << 20
    assert samples['memory_limit_bytes{place="host"}'] == 128 << 20
    assert samples['memory_used_bytes{place="device"}'] >= 1 << 20
    assert (samples["stored_arrays"], samples["stored_bytes"]) == (1, 1 << 20)
    assert "secret_name" not in daemon.get("/metrics").text
    daemon.delete("secret_name")
    wait_until(lambda: daemon.metrics()['memory_used_bytes{place="device"}'] == 0)
    assert daemon.metrics()["stored_bytes"] == 0


@pytest.mark.once
def test_the_operations_page_names_every_metric(daemon):
    names = re.findall(r"^# TYPE (\w+)", daemon.get("/metrics").text, re.MULTILINE)
    page = (ROOT / "docs/operations.md").read_text()
    assert set(names) == set(re.findall(r"^\| `(arrayd_\w+)`", page, re.MULTILINE))
