"""Files that arrive one by one from many callers, answered in batches."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

from framewake.errors import FramewakeError
from framewake.runtime.answers import Answerer, NewFile, Options, Row
from framewake.runtime.predictor import BasePredictor, Found

_LANES = 2  # while one batch is decoded or comes to its end, the other keeps the backbone busy
_SECONDS_TO_FINISH = 3
_GREY_PICTURE = b"P5 32 32 255\n" + 1024 * b"\x80"


class OptionError(Exception):
    """The options of a request do not suit the model."""


@dataclass(eq=False)
class _Job:
    file: Path
    options: Options
    answer: Future[Found] = field(default_factory=Future)


class Batcher:
    """Use it as a context manager, which warms the model up. No file waits for others: a batch is what has queued."""

    def __init__(self, predictor: BasePredictor, options: Options) -> None:
        self._predictor, self._options = predictor, options
        self._head = threading.Lock()  # the backbone may be shared between threads, but a method's model may not
        self._answerer = lru_cache(maxsize=16)(self._new_answerer)
        self._changed = threading.Condition()  # guards what follows
        self._waiting: list[_Job] = []
        self._closed, self.unanswered = False, 0
        self._lanes: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self._predictor.answerer(self._options)  # refuses the command's own options
        with NamedTemporaryFile() as file:
            Path(file.name).write_bytes(_GREY_PICTURE)
            for _ in range(_LANES):  # in turn, as what is built on first use must be built once
                first = _Job(Path(file.name), self._options)
                self.unanswered += 1
                self._lanes.append(threading.Thread(target=self._work, args=([first],), daemon=True))
                self._lanes[-1].start()
                first.answer.result()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for lane in self._lanes:
            lane.join(_SECONDS_TO_FINISH)

    def submit(self, file: Path, options: Options) -> Future[Found]:
        job = _Job(file, options)
        job.answer.set_running_or_notify_cancel()  # so that a caller who gives up cannot cancel it under a lane
        with self._changed:
            self._waiting.append(job)
            self.unanswered += 1
            self._changed.notify()
        return job.answer

    def _work(self, batch: list[_Job]) -> None:
        while batch:
            self._answer(batch)
            with self._changed:
                self.unanswered -= len(batch)
                self._changed.wait_for(lambda: self._waiting or self._closed)
                alike = [job for job in self._waiting if job.options == self._waiting[0].options and not self._closed]
                batch = alike[: -(-self.unanswered // _LANES)]
                self._waiting = [job for job in self._waiting if job not in batch]
                self._changed.notify()  # the other lane takes what is left

    def _answer(self, batch: list[_Job]) -> None:
        try:
            found = self._predictor.each([job.file for job in batch], self._answerer(batch[0].options), apart=True)
            for job, rows in zip(batch, found, strict=True):
                job.answer.set_result(rows)
        except Exception as error:
            # One file's failure must not be that of the others, so each is tried alone.
            for job in (job for job in batch if not job.answer.done()):
                if len(batch) > 1:
                    self._answer([job])
                else:
                    job.answer.set_exception(error)

    def _new_answerer(self, options: Options) -> Answerer:
        try:
            with self._head:
                answerer = self._predictor.answerer(options)
        except FramewakeError as error:
            raise OptionError(str(error)) from error
        return replace(answerer, answer=partial(self._alone, answerer))

    def _alone(self, answerer: Answerer, file: NewFile) -> list[Row]:
        with self._head:
            return answerer.answer(file)
