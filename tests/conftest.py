"""The fixtures that start daemons, and the rules on skipping."""

import concurrent.futures
import contextlib
import fcntl

import hypothesis
import pytest

from harness.daemon import BACKEND, FAULTY_DAEMON, Daemon
from harness.faults import Faults

# Property tests try the same examples on every run, however slow the build under test is.
hypothesis.settings.register_profile(
    "arrayd",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("arrayd")

NO_GPU = "needs a GPU"


@pytest.fixture(scope="session")
def daemon():
    """A daemon with default settings, shared by all the tests that one worker runs."""
    with contextlib.closing(Daemon()) as shared:
        yield shared.start()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A shared daemon stops only with the session. This fails the test in which a sanitizer
    reported an error in it, so the error is seen even if the run is cut short."""
    result = yield
    if isinstance(shared := getattr(item, "funcargs", {}).get("daemon"), Daemon):
        shared.check_log()
    return result


@pytest.fixture
def start_daemon():
    """Starts daemons for one test. It takes Daemon's arguments, and may raise StartError."""
    with contextlib.ExitStack() as started:
        yield lambda *flags, **settings: started.enter_context(
            contextlib.closing(Daemon(*flags, **settings))
        ).start()


@pytest.fixture
def large_daemon(tmp_path_factory):
    """A daemon for one test that needs more than about 2 GiB of device memory.

    Such tests take turns, through a lock that all workers share, because side by side they would
    fill the GPU. Each gets a new daemon, because a shared one would keep the memory cached.
    """
    # Each worker's temporary folder is in the one folder of the whole run.
    with (tmp_path_factory.getbasetemp().parent / "large-daemon.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with contextlib.closing(Daemon()) as own:
            yield own.start()


def pytest_collection_modifyitems(items):
    """The wait for large_daemon's lock does not count towards a test's timeout."""
    for item in items:
        if "large_daemon" in item.fixturenames:
            item.add_marker(pytest.mark.timeout(func_only=True))


@pytest.fixture
def start_faulty(start_daemon, tmp_path):
    """As start_daemon, but with fault injection, which the test controls by `daemon.faults`."""

    def start(*flags, env=(), **settings):
        control = tmp_path / "control"
        faults = Faults.create(control)
        env = {"TEST_CONTROL": control, **dict(env)}
        daemon = start_daemon(*flags, env=env, program=FAULTY_DAEMON, **settings)
        daemon.faults = faults
        return daemon

    return start


@pytest.fixture
def background():
    """`background(function, *arguments)` calls it on another thread, and returns a future."""
    with concurrent.futures.ThreadPoolExecutor(64) as pool:
        yield pool.submit


@pytest.fixture(autouse=True)
def _skip_gpu_tests_on_the_cpu(request):
    if request.node.get_closest_marker("gpu") and (
        BACKEND == "cpu" or request.getfixturevalue("daemon").device == "cpu"
    ):
        pytest.skip(NO_GPU)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail on any skip but a gpu test's")


def _forbid_skip(report, config):
    if report.skipped and config.getoption("--no-skips") and NO_GPU not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"only gpu tests may skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _forbid_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _forbid_skip((yield), collector.config)
