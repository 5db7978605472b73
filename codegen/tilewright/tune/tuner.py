"""Tunes problems: every candidate is checked and timed once, and the fastest then race."""

import contextlib
import dataclasses
import functools
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tilewright.compiler.modules import ModuleBuilder, build_with_benchmark
from tilewright.compiler.render import Header, render
from tilewright.config.space import Job
from tilewright.devices import device_for
from tilewright.errors import MachineError
from tilewright.ops import OPERATORS
from tilewright.results.standing import Standing, ranked, serves_any_size
from tilewright.results.store import Measurement, Outcome, Setup, Store, StoredProblem
from tilewright.targets import GPU_PLATFORMS, Target
from tilewright.toolchain import CompileError, toolchain_for
from tilewright.tune.worker import KernelError, Worker

FINALISTS = 5
FINALISTS_OF_ANY_SIZE = 2
DEFAULT_TIMEOUT = 10.0

# Told what is happening, and how many of how many measurements are done.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Contest:
    problem: StoredProblem
    candidates: list[Header]
    fallback: Header  # Tried only if no candidate passes.


def contests_of(jobs: Iterable[Job]) -> list[Contest]:
    return [
        Contest(
            StoredProblem(job.entry.problem.text, job.entry.id, job.entry.count),
            [render(kernel) for kernel in job.candidates],
            render(OPERATORS[job.entry.problem.op].generic(job.entry.problem)),
        )
        for job in jobs
    ]


def setup_of(target: Target) -> Setup:
    compiler = toolchain_for(target).kernel
    flags = shlex.join([*compiler.program[1:], *compiler.flags])
    return Setup(str(target), str(device_for(target)), compiler.version, flags)


class _Run:
    """The state of one call of tune."""

    def __init__(
        self, store: Store, target: Target, timeout: float, cleanup: contextlib.ExitStack
    ) -> None:
        self.store = store
        self.target = target
        self.setup = setup_of(target)
        self.builder = cleanup.enter_context(ModuleBuilder(toolchain_for(target)))
        self._timeout = timeout
        self._cleanup = cleanup
        self.remeasure = False
        self._fresh: set[tuple[str, str]] = set()

    @functools.cached_property
    def worker(self) -> Worker:
        toolchain = toolchain_for(self.target)
        program = build_with_benchmark(toolchain, "benchmark/worker.c", shared=False)
        worker = Worker(program, self._timeout)
        self._cleanup.callback(worker.stop)
        return worker

    def known(self, contest: Contest, headers: Iterable[Header]) -> list[Measurement]:
        text = contest.problem.text
        stored = self.store.measurements(self.setup, text)
        return [
            stored[header.digest]
            for header in headers
            if header.digest in stored
            and (not self.remeasure or (text, header.digest) in self._fresh)
        ]

    def unmeasured(self, contest: Contest, headers: Sequence[Header]) -> list[Header]:
        known = {measurement.kernel.digest for measurement in self.known(contest, headers)}
        return [header for header in headers if header.digest not in known]

    def ranking(self, contest: Contest, headers: Sequence[Header]) -> list[Measurement]:
        return ranked(self.known(contest, headers), self.store.faulty_kernels(self.setup))

    def screen(self, contest: Contest, header: Header) -> None:
        text, worker = contest.problem.text, self.worker
        try:
            timing = worker.try_kernel(text, header.name, self.builder.module_of(header))
            measurement = Measurement(header, Outcome.OK, "", worker.is_warm, timing)
        except CompileError as error:
            measurement = Measurement(header, Outcome.COMPILE_ERROR, str(error)[:4000])
        except KernelError as error:
            measurement = Measurement(header, error.outcome, str(error))
        self.store.record(self.setup, text, measurement)
        self._fresh.add((text, header.digest))

    def settle(self, contest: Contest) -> Standing:
        """Races the fastest of the screened candidates, unless they have raced before."""
        field = contest.candidates
        if not self.ranking(contest, field):
            field = [header for header in field if header != contest.fallback] + [contest.fallback]
            for header in self.unmeasured(contest, [contest.fallback]):
                self.screen(contest, header)
        while not self._race(contest, field):
            pass
        measurements = self.known(contest, field)
        return Standing.of(contest.problem, self.setup, self.ranking(contest, field), measurements)

    def _race(self, contest: Contest, field: Sequence[Header]) -> bool:
        """False if a finalist broke down. That is then on record, and the rest must race again."""
        screened = [each for each in self.ranking(contest, field) if each.screening]
        screened.sort(key=lambda each: each.screening.time_us if each.screening else 0)
        of_any_size = list(filter(serves_any_size, screened))[:FINALISTS_OF_ANY_SIZE]
        finalists = screened[:FINALISTS]
        finalists += [each for each in of_any_size if each not in finalists]
        if all(each.final for each in finalists):
            return True

        text, headers = contest.problem.text, {header.digest: header for header in field}
        racing = [headers[each.kernel.digest] for each in finalists]
        self.builder.start(racing)
        modules = {header.name: self.builder.module_of(header) for header in racing}
        try:
            timings = self.worker.race(text, modules)
        except KernelError as error:
            for finalist, (name, module) in zip(finalists, modules.items(), strict=True):
                try:
                    self.worker.race(text, {name: module})
                except KernelError as own:
                    broken = Measurement(finalist.kernel, own.outcome, str(own))
                    self.store.record(self.setup, text, broken)
                    return False
            raise MachineError(
                f"the finalists pass one by one, but not together: {error}"
            ) from error
        raced = (dataclasses.replace(m, final=t) for m, t in zip(finalists, timings, strict=True))
        self.store.record(self.setup, text, *raced)
        return True


def tune(
    contests: Sequence[Contest],
    target: Target,
    store: Store,
    *,
    remeasure: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = lambda *_: None,
) -> list[Standing]:
    with contextlib.ExitStack() as cleanup:
        run = _Run(store, target, timeout, cleanup)
        run.remeasure = remeasure
        pending = [header for each in contests for header in run.unmeasured(each, each.candidates)]
        done = 0
        if pending:
            progress("compiling", done, len(pending))
            run.builder.start(pending)
            _ = run.worker  # Built while the candidates are.
            if target.platform not in GPU_PLATFORMS:
                run.builder.wait()  # Or the compilers would disturb the times.

        for contest in contests:
            store.note_use(run.setup, contest.problem)
            try:
                for header in run.unmeasured(contest, contest.candidates):
                    progress(contest.problem.label, done, len(pending))
                    run.screen(contest, header)
                    done += 1
                run.settle(contest)
            except MachineError as error:
                raise MachineError(f"{contest.problem.label}: {error}") from error
        progress("done", done, done)
        # Once more, because a later problem may have exposed an earlier one's winner.
        return [run.settle(contest) for contest in contests]
