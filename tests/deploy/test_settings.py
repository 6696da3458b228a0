"""Flags, the environment, and the choice of backend."""

import os
import re
import subprocess

import pytest

from harness import DAEMON, FAULTY_DAEMON, StartError
from harness.daemon import early_status
from harness.faults import Faults


def run(*flags, env=None, program=DAEMON):
    return subprocess.run([program, *flags], capture_output=True, text=True, check=False, env=env)


def test_a_flag_wins_over_its_variable(start_daemon):
    env = {"ARRAYD_MAX_BODY": "2M", "ARRAYD_MAX_QUEUE": "7", "ARRAYD_ALLOW_HOST": "one, two"}
    daemon = start_daemon("--max-body=1.5MiB", "--max-stored", "3g", env=env)
    limits = daemon.info()["limits"]
    assert (limits["max_body"], limits["max_queue"]) == (3 << 19, 7)
    assert limits["max_stored"] == 3 << 30
    daemon.get("/healthz", headers={"Host": "two"}).ok()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-bdy", "1M"], "did you mean --max-body"),
        (["--max-body"], "--max-body needs a value"),
        (["--max-body", "lots"], "--max-body: 'lots' is not a size"),
        (["--max-body", "-1"], "--max-body: '-1' is not a size"),
        (["--max-body", "99999999999T"], "is not between"),
        (["--streams", "0"], "--streams: 0 is not between 1 and 64"),
        (["--streams", "2.5"], "is not a whole number"),
        (["--max-job-seconds", "nan"], "is not between"),
        (["--backend", "gpu"], "auto, cuda or cpu"),
        (["--compile", "later"], "background or wait"),
        (["--listen", "8742"], "HOST:PORT"),
        (["--listen", "127.0.0.1:70000"], "HOST:PORT"),
        (["--tls-cert", "x"], "--tls-key"),
    ],
)
def test_bad_flags_are_named(start_daemon, flags, words):
    with pytest.raises(StartError, match=re.escape(words)) as caught:
        start_daemon(*flags)
    assert caught.value.status == early_status(2)


def test_a_bad_variable_is_named(start_daemon):
    with pytest.raises(StartError, match="ARRAYD_LOG_JOBS: 'maybe'"):
        start_daemon(env={"ARRAYD_LOG_JOBS": "maybe"})


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        (["HOME"], "HOME/.local/state/arrayd"),
        (["HOME", "XDG_STATE_HOME"], "XDG_STATE_HOME/arrayd"),
        (["HOME", "XDG_STATE_HOME", "STATE_DIRECTORY"], "STATE_DIRECTORY"),
    ],
)
def test_default_state_directory(start_daemon, tmp_path, variables, place):
    env = {"XDG_STATE_HOME": "", "STATE_DIRECTORY": ""} | {v: tmp_path / v for v in variables}
    start_daemon("--listen", "127.0.0.1:0", env=env, defaults=False)
    assert (tmp_path / place / "version").read_text() == "2\n"


def test_help_and_version():
    assert "--max-job-seconds S" in run("--help").stdout
    assert re.fullmatch(r"arrayd \d+\.\d+\.\d+\n", run("--version").stdout)


def test_asking_for_cuda_never_gives_the_cpu(start_daemon):
    with pytest.raises(StartError, match="CUDA"):
        start_daemon("--backend", "cuda", env={"CUDA_VISIBLE_DEVICES": "-1"})


@pytest.mark.gpu
def test_a_gpu_that_fails_to_start_is_fatal(start_daemon):
    with pytest.raises(StartError, match=r"the NVIDIA GPU did not start.*--gpu is 99"):
        start_daemon("--backend", "auto", "--gpu", "99")


@pytest.mark.big
def test_self_test(daemon):
    finished = run("--self-test")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    verdicts = re.findall(r"^(PASS|FAIL)  (\w+).* (GB/s|GFLOP/s)$", finished.stdout, re.MULTILINE)
    assert {"elementwise", "reduce", "scan", "sort", "matmul"} <= {row[1] for row in verdicts}
    assert {row[0] for row in verdicts} == {"PASS"}


@pytest.mark.big
def test_self_test_catches_a_kernel_that_does_nothing(tmp_path):
    faults = Faults.create(tmp_path / "control")
    faults.skipped_launch = 5
    env = os.environ | {"TEST_CONTROL": str(tmp_path / "control")}
    finished = run("--self-test", env=env, program=FAULTY_DAEMON)
    assert finished.returncode == 1
    assert re.search(r"^FAIL  \w+ .*and the CPU has", finished.stdout, re.MULTILINE)
