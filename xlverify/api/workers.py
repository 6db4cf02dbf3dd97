"""Other Python processes, to use every core and to put a time limit on untrusted work.

multiprocessing would run the caller's script again on Windows and macOS, and cannot stop one job.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from importlib import import_module
from typing import Any, TypeVar

from xlverify.api.process import tune_for_many_cells
from xlverify.text import language, say, speaking
from xlverify.text.errors import EngineError, InputError

Result = TypeVar("Result")

_GRACE_SECONDS = 2
_MOST_WORKERS = 8
_UNTRUSTED_BYTES = 4 * 2**30


class WorkerLost(EngineError):
    """The job ran out of time, or its process died."""

    def __init__(self, timed_out: bool) -> None:
        super().__init__(say("cli.lost"))
        self.timed_out = timed_out


class Worker:
    """A process that runs one job at a time. It imports `preload` while it waits for the first."""

    def __init__(self, *preload: str) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", *preload]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        )
        self.is_busy = False

    def start(self, function: Callable[..., Any] | str, *arguments: Any) -> None:
        """A function given as "module:name" need not be imported here."""
        assert self._process.stdin
        self.is_busy = True
        with contextlib.suppress(OSError):  # `result` reports the loss
            self._process.stdin.write(pickle.dumps((language(), function, arguments)))
            self._process.stdin.flush()

    def result(self, seconds: float | None = None) -> Any:
        assert self._process.stdout
        alarm = threading.Timer(seconds or 0, self._process.kill)
        if seconds:
            alarm.start()
        try:
            succeeded, outcome = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError, ValueError):
            raise WorkerLost(timed_out=bool(seconds) and not alarm.is_alive()) from None
        finally:
            alarm.cancel()
        self.is_busy = False
        if not succeeded:
            raise outcome
        return outcome

    def close(self) -> None:
        if self.is_busy:
            # Let the job remove its temporary files.
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                assert pipe
                pipe.close()


_standing_by: Worker | None = None
_is_worker = False


@contextlib.contextmanager
def standing_by(*preload: str) -> Iterator[None]:
    """Start a worker now, so that it is ready when `delegating` asks for one."""
    global _standing_by
    _standing_by = worker = Worker(*preload) if has_spare_core() else None
    try:
        yield
    finally:
        _standing_by = None
        if worker:
            worker.close()


def ready_worker() -> Worker | None:
    return _standing_by if _standing_by and not _standing_by.is_busy else None


@contextlib.contextmanager
def delegating() -> Iterator[Callable[..., Callable[[], Any]] | None]:
    """A function that starts a job on a spare core, if there is one, and gives back one to wait with."""
    with contextlib.ExitStack() as stack:

        def delegate(function: Callable[..., Any] | str, *arguments: Any) -> Callable[[], Any]:
            worker = ready_worker() or stack.enter_context(contextlib.closing(Worker()))
            worker.start(function, *arguments)
            return worker.result

        yield delegate if has_spare_core() else None


def has_spare_core() -> bool:
    return core_count() > 1 and not _is_worker


def core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def in_parallel(
    function: Callable[..., Result] | str,
    jobs: Sequence[Sequence[Any]],
    seconds: float | None = None,
    *,
    untrusted: bool = False,
) -> Generator[Result | InputError | WorkerLost, None, None]:
    """Each job's result, in order. A job that fails on its input, or is lost, does not stop the rest.

    A job on an untrusted file also has its memory limited, and whatever it raises is that file's failure.
    """
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    results: list[queue.SimpleQueue[Any]] = [queue.SimpleQueue() for _ in jobs]
    for index in range(len(jobs)):
        waiting.put(index)
    workers = [Worker() for _ in range(min(core_count(), len(jobs)))]
    stopping, lang = threading.Event(), language()

    def drive(slot: int) -> None:
        with speaking(lang), contextlib.suppress(queue.Empty):
            while not stopping.is_set():
                index = waiting.get_nowait()
                try:
                    job = [function, *jobs[index]]
                    workers[slot].start(*([f"{__name__}:_contained", *job] if untrusted else job))
                    results[index].put(workers[slot].result(seconds))
                except Exception as error:
                    results[index].put(error)
                    if isinstance(error, WorkerLost) and not stopping.is_set():
                        workers[slot].close()
                        workers[slot] = Worker()

    threads = [threading.Thread(target=drive, args=[slot], daemon=True) for slot in range(len(workers))]
    try:
        for thread in threads:
            thread.start()
        for box in results:
            result = box.get()
            if isinstance(result, Exception) and not isinstance(result, InputError | WorkerLost):
                raise result
            yield result
    finally:
        stopping.set()
        for worker in workers:
            worker.close()


def results_of(
    function: Callable[..., Result], jobs: Sequence[Sequence[Any]], progress: Callable[[int, int], None]
) -> list[Result]:
    """Every job's result, or the first failure."""
    results = []
    with contextlib.closing(in_parallel(function, jobs)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, InputError | WorkerLost):
                raise outcome if isinstance(outcome, InputError) else InputError(say("cli.lost"))
            results.append(outcome)
            progress(len(results), len(jobs))
    return results


def _contained(function: Callable[..., Any] | str, *arguments: Any) -> Any:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (_UNTRUSTED_BYTES, _UNTRUSTED_BYTES))
    try:
        return resolve(function)(*arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(say("files.unexpected", reason=type(error).__name__)) from None


def resolve(function: Callable[..., Any] | str) -> Callable[..., Any]:
    if callable(function):
        return function
    module, name = function.split(":")
    found: Callable[..., Any] = getattr(import_module(module), name)
    return found


def serve() -> None:
    global _is_worker
    _is_worker = True
    tune_for_many_cells()
    # Ctrl-C reaches the whole process group. The parent decides what happens next.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    for module in sys.argv[1:]:
        import_module(module)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            lang, function, arguments = pickle.load(sys.stdin.buffer)
            try:
                with speaking(lang):
                    answer = True, resolve(function)(*arguments)
            except Exception as error:
                answer = False, error
            answers.write(pickle.dumps(answer))
            answers.flush()
