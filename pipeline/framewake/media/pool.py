"""Decodes many files ahead of their use, in processes of their own, so that a hang or a crash costs one file."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from framewake.errors import UnreadableFileError
from framewake.media import sampling
from framewake.media.readers import folder_frames
from framewake.media.requests import Frames, ImageRequest, Request
from framewake.media.worker import CrashedError, HungError, IdleWorkers, Task, Worker

_FILES_AHEAD, _BYTES_AHEAD = 256, 64 << 20


def decode_all(
    requests: Iterable[Request], *, workers: int, timeout: float, idle: IdleWorkers | None = None
) -> Generator[tuple[int, Frames | UnreadableFileError], None, None]:
    """Each request's index with each of its pieces, in order.

    A request ends with a piece marked `last` or with an UnreadableFileError. The error can follow earlier pieces of
    a StrideRequest. `timeout` is the seconds that a decoder may go without advancing. A fault of the machine is raised.
    Workers come from `idle`, and go back there once every request is answered.
    """

    def job(request: Request) -> _Job:
        if isinstance(request, ImageRequest):
            return _Job(request.path, (sampling.answer, (request, None)))
        return _video_job(Path(request.path), lambda files: (sampling.answer, (request, files)))

    return _Pool(workers, timeout, idle).answers(map(job, requests))


def count_frames(
    paths: Iterable[Path], *, workers: int, timeout: float, contents: Mapping[Path, str] | None = None
) -> Iterator[int | UnreadableFileError]:
    """For each video in order, the number of frames that decode. `contents` holds the hashes that they must have."""
    return ask_each(sampling.count, paths, contents or {}, workers=workers, timeout=timeout)


def ask_each(
    question: Callable[..., Iterator[Any]],
    paths: Iterable[Path],
    contents: Mapping[Path, str],
    *,
    workers: int,
    timeout: float,
    idle: IdleWorkers | None = None,
) -> Iterator[Any]:
    """For each path in order, the answer of `question(path, frame files, content, alive)` or why it is unreadable."""

    def job(path: Path) -> _Job:
        return _video_job(path, lambda files: (question, (path, files, contents.get(path))))

    with closing(_Pool(workers, timeout, idle).answers(map(job, paths))) as answers:
        for _, answer in answers:
            yield answer


def _video_job(path: Path, task: Callable[[list[Path] | None], Task]) -> "_Job":
    try:
        return _Job(path, task(folder_frames(path)))
    except UnreadableFileError as error:
        return _Job(path, (sampling.refuse, (error,)))


@dataclass
class _Job:
    path: Path
    task: Task
    answers: deque[Any] = field(default_factory=deque)
    delivered: int = 0
    finished: bool = False


class _Pool:
    """One thread for each worker carries its answers over while the consumer computes."""

    def __init__(self, workers: int, timeout: float, idle: IdleWorkers | None) -> None:
        self._size, self._timeout, self._idle = max(workers, 1), timeout, idle
        self._threads: list[threading.Thread] = []
        self._changed = threading.Condition()  # guards all that follows, and the jobs
        self._workers: set[Worker] = set()
        self._open: deque[_Job] = deque()  # not yet consumed, oldest first
        self._waiting: deque[_Job] = deque()  # not yet started
        self._held_bytes = 0
        self._closed = False

    def answers(self, jobs: Iterator[_Job]) -> Generator[tuple[int, Any], None, None]:
        try:
            index = 0
            while True:
                for job in islice(jobs, _FILES_AHEAD - len(self._open)):
                    self._submit(job)
                if not self._open:
                    return
                while (answer := self._take()) is not None:
                    if isinstance(answer, Exception) and not isinstance(answer, UnreadableFileError):
                        raise answer
                    yield index, answer
                index += 1
        finally:
            self._close()

    def _submit(self, job: _Job) -> None:
        with self._changed:
            self._open.append(job)
            self._waiting.append(job)
            self._changed.notify_all()
        if len(self._threads) < self._size:
            self._threads.append(threading.Thread(target=self._serve, daemon=True))
            self._threads[-1].start()

    def _take(self) -> Any:
        """The oldest job's next answer, or None as that job is retired."""
        with self._changed:
            job = self._open[0]
            self._changed.wait_for(lambda: job.answers or job.finished)
            self._changed.notify_all()
            if not job.answers:
                self._open.popleft()
                return None
            self._held_bytes -= _bytes_of(job.answers[0])
            return job.answers.popleft()

    def _close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._idle = None if self._open else self._idle  # a worker may be in the middle of a file
            for worker in () if self._idle else self._workers:
                worker.kill()
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        worker = None
        while job := self._next_job():
            worker = self._work(job, worker)
            with self._changed:
                job.finished = True
                self._changed.notify_all()
        if worker:
            self._idle.put(worker) if self._idle else worker.close()

    def _next_job(self) -> _Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting)
            return None if self._closed else self._waiting.popleft()

    def _work(self, job: _Job, worker: Worker | None) -> Worker | None:
        """Deliver the job's answers or its error. Returns the worker, if it is fit for the next job."""
        # A crash gets a second try, since its cause may be an earlier file or the machine's want of memory.
        for last_try in (False, True):
            try:
                worker = worker or self._start_worker()
                for answer in islice(worker.run(job.task, self._timeout), job.delivered, None):
                    self._deliver(job, answer)
                return worker
            except HungError:
                remedy = "raise extract.decode_timeout, then use `framewake gc --skipped`"
                reason = f"its decoder hung for {self._timeout:g} s ({remedy})"
            except CrashedError as error:
                reason = f"it crashed its decoder ({error})" if last_try else ""
            except Exception as error:
                self._deliver(job, error)
                return worker
            self._retire(worker)
            worker = None
            if reason or self._closed:
                break
        self._deliver(job, UnreadableFileError(job.path, reason))
        return None

    def _start_worker(self) -> Worker:
        with self._changed:
            worker = self._idle.take() if self._idle else Worker()
            self._workers.add(worker)
            if self._closed:
                worker.kill()
        return worker

    def _retire(self, worker: Worker | None) -> None:
        if worker:
            with self._changed:
                self._workers.remove(worker)
            worker.close()

    def _deliver(self, job: _Job, answer: Any) -> None:
        def has_room() -> bool:
            # The job that the consumer waits for passes even when later ones have used up the room.
            return self._closed or self._held_bytes < _BYTES_AHEAD or (job is self._open[0] and not job.answers)

        with self._changed:
            self._changed.wait_for(has_room)
            job.answers.append(answer)
            job.delivered += 1
            self._held_bytes += _bytes_of(answer)
            self._changed.notify_all()


def _bytes_of(answer: Any) -> int:
    return answer.pixels.nbytes if isinstance(answer, Frames) else 0
