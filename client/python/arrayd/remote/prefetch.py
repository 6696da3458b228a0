"""Starts the next step of a loop on the daemon while Python is still recording it.

An optimiser such as SciPy's runs here. At each step it uploads its parameters, makes the same calls
on the same large arrays, and reads a few small results. Left alone, Python and the GPU would take
turns, and each read would be a round trip.

So a step is taken to be some uploads and then the jobs up to the next upload. Once two steps in a
row are the same, the next one's jobs are all sent as one at its last upload. When Python gets to a
job, it takes the results from that reply if the job has the expected text and operands, and sends
the job as usual if not. A wrong guess costs the daemon one step, and never changes a result.
"""

import contextlib
import dataclasses
import functools
import os
import textwrap
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..changes import start_caching
from ..errors import Error
from ..wire import Field
from .graph import Node
from .layout import Layout
from .program import MOST_OPERANDS, MOST_OUTPUTS, field_for

if TYPE_CHECKING:
    from ..client import Client

_MOST_UPLOADS = 16
_MOST_JOBS = 8
_MOST_FETCHED_BYTES = 1 << 20  # the daemon has to keep a reply until it is read

# The name that a step gives to one of its own uploads or results, or else a node from before it.
Source = str | weakref.ref[Node]


class Job(NamedTuple):
    text: str
    operands: tuple[Source, ...]  # for its fields a0, a1 and so on
    is_fetched: tuple[bool, ...]  # for each output


def _output_name(job: int, output: int) -> str:
    return f"j{job}_{output}"


class Combined(NamedTuple):
    """A step's jobs as one program."""

    text: str
    operands: dict[str, Source]  # by field
    outputs: dict[str, bool]  # whether each is fetched


@dataclasses.dataclass
class Step:
    """It keeps no array alive."""

    layouts: list[Layout] = dataclasses.field(default_factory=list)  # of the uploads
    jobs: list[Job] = dataclasses.field(default_factory=list)
    fetched_bytes: int = 0

    @functools.cached_property
    def combined(self) -> Combined:
        """Each job becomes a function, so that its variables stay its own."""
        lines, fields, outputs = [], dict[Source, str](), dict[str, bool]()
        for number, job in enumerate(self.jobs):
            arguments = [
                each if each in outputs else fields.setdefault(each, f"c{len(fields)}")
                for each in job.operands
            ]
            names = [_output_name(number, output) for output in range(len(job.is_fetched))]
            body, _, result = job.text.rpartition("\n")
            lines += [
                f"def job{number}({', '.join(f'a{i}' for i in range(len(arguments)))}):",
                textwrap.indent(f"{body}\nreturn {result}", "    "),
                f"{', '.join(names)} = job{number}({', '.join(map(str, arguments))})",
            ]
            outputs.update(zip(names, job.is_fetched, strict=True))
        text = "\n".join([*lines, ", ".join(outputs)])
        return Combined(text, {name: source for source, name in fields.items()}, outputs)

    @property
    def fits_one_job(self) -> bool:
        _, operands, outputs = self.combined
        is_small = self.fetched_bytes <= _MOST_FETCHED_BYTES
        return is_small and len(operands) <= MOST_OPERANDS and len(outputs) <= MOST_OUTPUTS


@dataclasses.dataclass
class _Guess:
    step: Step
    wait: Callable[[], dict[str, Any]] | None  # None once it has been called
    results: dict[str, Any] = dataclasses.field(default_factory=dict)
    process: int = dataclasses.field(default_factory=os.getpid)


class Prefetcher(threading.local):
    """Each thread has a loop of its own."""

    def __init__(self) -> None:
        self._step = Step()
        self._names: dict[weakref.ref[Node], str] = {}  # of this step's uploads and results
        self._last = Step()
        self._repeats = False  # the last step was the same as the one before
        self._refused = Step()  # whose guess has failed, and is not tried again
        self._guess: _Guess | None = None

    @property
    def is_in_step(self) -> bool:
        """If so, jobs should go through `run`, or else they are never guessed."""
        return bool(self._step.layouts)

    def note_upload(self, client: "Client", node: Node) -> None:
        if self._step.jobs or len(self._step.layouts) == _MOST_UPLOADS:
            self._begin_step()
        self._names[weakref.ref(node)] = f"u{len(self._step.layouts)}"
        self._step.layouts.append(node.layout)
        if self._repeats and self._step.layouts == self._last.layouts:
            self._start(client, self._last)

    def run(
        self,
        text: str,
        operands: Sequence[Node],
        outputs: Sequence[Node],
        send: Callable[[], list[Any]],
    ) -> list[Any]:
        """The result for each of a job's outputs. It calls `send` unless the job was guessed."""
        if len(self._step.jobs) == _MOST_JOBS:
            self._begin_step()
            self._repeats = False
        step, names = self._step, self._names
        if not step.layouts:
            return send()
        sources = tuple([names.get(each, each) for each in map(weakref.ref, operands)])
        job = Job(text, sources, tuple([node.comes_here for node in outputs]))
        results = self._guessed_results(job) or send()
        for output, node in enumerate(outputs):
            names[weakref.ref(node)] = _output_name(len(step.jobs), output)
            step.fetched_bytes += node.layout.nbytes if node.comes_here else 0
        step.jobs.append(job)
        return results

    def _begin_step(self) -> None:
        self._drop_guess()
        step, self._step, self._names = self._step, Step(), {}
        self._repeats = bool(step.jobs) and step == self._last and step != self._refused
        if not self._repeats:  # else the last one has its program written already
            self._last = step

    def _start(self, client: "Client", step: Step) -> None:
        text, operands, outputs = step.combined
        uploads = {name: reference for reference, name in self._names.items()}
        fields: dict[str, Field] = {"expr": text}
        for name, source in operands.items():
            node = (uploads[source] if isinstance(source, str) else source)()
            if node is None:
                return
            fields[name] = field_for(node)
        if step.fits_one_job:
            with contextlib.suppress(Error):
                self._guess = _Guess(step, start_caching(client, fields, outputs))

    def _guessed_results(self, job: Job) -> list[Any] | None:
        number, guess = len(self._step.jobs), self._guess
        if guess is None:
            return None
        self._wait_for(guess)
        is_right = guess.results and guess.step.jobs[number : number + 1] == [job]
        if not is_right or number + 1 == len(guess.step.jobs):
            self._guess = None
        names = (_output_name(number, output) for output in range(len(job.is_fetched)))
        return [guess.results[name] for name in names] if is_right else None

    def _wait_for(self, guess: _Guess) -> None:
        wait, guess.wait = guess.wait, None
        if guess.process != os.getpid():  # the reply, and what it stores, are the parent's
            guess.results = {}
        elif wait:
            try:
                guess.results = wait()
            except Error:  # the step's own jobs will meet it too, if it is theirs
                self._refused = guess.step

    def _drop_guess(self) -> None:
        """It waits, since what the job stores can be freed only once it has been stored."""
        guess, self._guess = self._guess, None
        if guess:
            self._wait_for(guess)
