"""Answers from an ONNX file that `framewake export` wrote."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime

from framewake.console import warn
from framewake.cores import available_cores
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import hash_file
from framewake.media.in_memory import PictureLike, decode_picture
from framewake.media.overlays import shrunk
from framewake.media.pool import decode_all
from framewake.media.requests import Frames, ImageRequest
from framewake.media.worker import IdleWorkers
from framewake.runtime import answers
from framewake.runtime.answers import Answerer, NewFile, Options, Row
from framewake.runtime.new_files import FEW_PICTURES, fault_of, is_path, name_of
from framewake.runtime.predictor import BasePredictor, Found
from framewake.runtime.unfamiliar import Limits, Screening

if TYPE_CHECKING:
    from framewake.recipe import Recipe

_BATCH, _DECODE_SECONDS = 4, 120
_LONGEST_SIDE, _THINNEST = 4096, 100  # of a picture that the graph resizes, which it does in floats and all at once
_JSON_KEYS = {"classes", "threshold", "thresholds", "strangeness", "tested", "decoding", "recipe"}  # of the metadata
_AGAIN = "Export it again with `framewake export DATASET FILE.onnx --run`."


class OnnxPredictor(BasePredictor):
    """A file of release 0.2.1 has one output, takes one picture at a time, and does not tell its input's size."""

    medium = "image"

    def __init__(self, file: Path) -> None:
        threads = os.environ.get("OMP_NUM_THREADS", "")  # as Snakemake sets it, and as PyTorch reads it
        self._file, self._threads = file, (threads.isdecimal() and int(threads)) or available_cores()
        self._session, self._decoders = _session(file, self._threads), IdleWorkers()
        self._outputs = [output.name for output in self._session.get_outputs()]
        texts = self._session.get_modelmeta().custom_metadata_map
        if "framewake" not in texts:
            raise FramewakeError(f"{file} was not written by framewake, so its input and its classes are unknown.")
        self._about: dict[str, Any] = {key: json.loads(texts[key]) for key in texts.keys() & _JSON_KEYS}
        self.task = texts.get("task", "images" if "classes" in self._about else "anomaly")
        self.title, self.tested = f"{texts['method']} on {texts['backbone']}", self._about.get("tested", {})
        # The rest of an ImageRequest. A picture then comes as in training, and the graph has nothing left to resize.
        self.decoding: list[Any] = [tuple(x) if isinstance(x, list) else x for x in self._about.get("decoding", ())]

    def identity(self, support: Path | None) -> str:
        return hash_file(self._file)

    def recipe(self) -> "Recipe":
        from framewake.recipe import Recipe

        if "recipe" not in self._about:
            raise FramewakeError(f"{self._file} is from an earlier framewake, and has no heat maps. {_AGAIN}")
        return Recipe.from_json(self._about["recipe"])

    def task_columns(self, options: Options) -> tuple[str, ...]:
        if "classes" not in self._about:
            return answers.STILL_COLUMNS
        return answers.TAG_COLUMNS if "thresholds" in self._about else answers.LABEL_COLUMNS

    def answerer(self, options: Options) -> Answerer:
        if options.subset is not None:
            raise FramewakeError("An ONNX file holds the one head that was exported. Leave out --subset.")
        if "classes" not in self._about:
            return self._alarms(options)
        return self._tags(options) if "thresholds" in self._about else self._labels(options)

    def each(self, items: Sequence[PictureLike], answerer: Answerer, *, apart: bool = False) -> Iterator[Found]:
        pictures = enumerate(self._pictures(items, apart or len(items) > FEW_PICTURES))
        while some := list(islice(pictures, _BATCH if "decoding" in self._about else 1)):
            for _, group in groupby(some, lambda each: getattr(each[1], "shape", None)):
                places, alike = zip(*group, strict=True)
                if isinstance(alike[0], UnreadableFileError):
                    yield from alike
                    continue
                outputs = self._run(alike)
                for n, place in enumerate(places):
                    own = {name: values[n : n + 1] for name, values in outputs.items()}
                    yield answerer.answer(NewFile(place, iter([own])))

    def _run(self, pictures: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        if len(pictures) == 1:
            outputs = [values[None] for values in self._session.run(None, {"pixels": pictures[0]})]
        else:
            outputs = self._session.run(None, {"pixels": np.stack(pictures)})
        return dict(zip(self._outputs, outputs, strict=True))

    def _pictures(self, items: Sequence[PictureLike], apart: bool) -> Iterator[np.ndarray | UnreadableFileError]:
        faults = [fault_of(item, stills=True) for item in items]
        sound = (item for item, fault in zip(items, faults, strict=True) if not fault)
        requests = (ImageRequest(Path(item).absolute(), *self.decoding) for item in sound if apart and is_path(item))
        workers = max(self._threads // 2, 1)
        with closing(decode_all(requests, workers=workers, timeout=_DECODE_SECONDS, idle=self._decoders)) as decoded:
            for place, (item, fault) in enumerate(zip(items, faults, strict=True)):
                found = fault or (next(decoded)[1] if apart and is_path(item) else self._decoded_here(item, place))
                yield found if isinstance(found, UnreadableFileError) else _bounded(found.pixels[0])
            next(decoded, None)  # a pool that comes to its end leaves its decoders for the next call

    def _decoded_here(self, item: PictureLike, place: int) -> Frames | UnreadableFileError:
        try:
            return decode_picture(item, ImageRequest(Path(name_of(item, place)), *self.decoding))
        except UnreadableFileError as error:
            return error

    def _labels(self, options: Options) -> Answerer:
        options.refuse_all_but(["unknown", "keep"], self.task)
        limits = {name: np.array(values) for name, values in self._about.get("strangeness", {}).items()}
        classes, screening = self._about["classes"], Screening(Limits(**limits) if limits else None, options)

        def answer(file: NewFile) -> list[Row]:
            outputs = next(file.pieces)
            rows = answers.likeliest(classes, outputs["probabilities"][0], options.top_k)
            return screening.rows(rows, outputs.get("strangeness", np.empty(0)))

        return Answerer(answer, classes=classes, remark=screening.remark)

    def _tags(self, options: Options) -> Answerer:
        options.refuse_all_but(["threshold"], self.task)
        tags, limits = self._about["classes"], answers.chosen_thresholds(np.array(self._about["thresholds"]), options)

        def answer(file: NewFile) -> list[Row]:
            return answers.tag_rows(tags, next(file.pieces)["probabilities"][0], limits, options.top_k)

        return Answerer(answer, classes=tags)

    def _alarms(self, options: Options) -> Answerer:
        options.refuse_all_but(["threshold", "maps"], self.task)
        if options.maps and "heat_map" not in self._outputs:
            warn(answers.NO_HEAT)
        threshold = self._about["threshold"] if options.threshold is None else options.threshold

        def answer(file: NewFile) -> list[Row]:
            outputs = next(file.pieces)
            return answers.still_rows(file, outputs["score"].item(), outputs.get("heat_map"), threshold)

        return Answerer(answer)


def _session(file: Path, threads: int) -> onnxruntime.InferenceSession:
    if not file.is_file():
        raise FramewakeError(f"There is no file {file}. `framewake export DATASET {file.name} --run` writes one.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4  # its errors are raised too
    options.enable_mem_pattern = False  # it would keep a plan for every size of picture that it has seen
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between passes the decoders need the cores
    try:
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base
        raise FramewakeError(f"ONNX Runtime cannot load {file} ({str(error).strip()}). {_AGAIN}") from error


def _bounded(pixels: np.ndarray) -> np.ndarray | UnreadableFileError:
    """Only pictures that the decoder has not resized can be past these limits."""
    if max(pixels.shape[:2]) > _THINNEST * min(pixels.shape[:2]):
        return UnreadableFileError("", f"it is over {_THINNEST} times as long as it is wide")
    return shrunk(pixels, _LONGEST_SIDE) if max(pixels.shape) > _LONGEST_SIDE else pixels
