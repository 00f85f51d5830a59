"""Real clips: other class splits, the cost of `motion`, fixed classes over three folds, and long recordings."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image

from benchmarks.ceilings import backbone_rate
from benchmarks.trials import Line, datasets, main_runs, scores, trial
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.datasets import Item
from framewake.plan.runs import DatasetBackbone

FOLDS, RECORDINGS, CLIPS_A_RECORDING = 3, 10, 10


def class_splits(pair: DatasetBackbone) -> Iterator[Line]:
    """The dataset's own split, and two more of the same sizes. Adapters are left out: they need other clips' views."""
    own = {item.label: item.split for item in pair.manifest.items}
    methods = ["frozen", "motion"]
    found = []
    for seed in range(FOLDS):
        split = (
            dict(zip(np.random.default_rng(seed).permutation(list(own)), own.values(), strict=True)) if seed else own
        )
        with trial(
            pair, (replace(item, split=split[item.label]) for item in pair.manifest.items), methods=methods
        ) as runs:
            found.append({f"{row}_{k}": value for k in ("1shot", "5shot") for row, value in scores(runs, k).items()})
        yield f"class_split_{seed}", found[-1]
    yield "class_splits_mean", _means(found)


def costs(pair: DatasetBackbone) -> dict[str, float]:
    """Fitting and testing, in this process, against the backbone alone on the store's frames."""
    frames = len(pair.manifest.items) * pair.resolved.dataset.clips.frames
    line = {"encoding_seconds": frames / backbone_rate(pair.spec, pair.info, "fp32")}
    start = time.perf_counter()
    with trial(pair, methods=["motion"]):
        line["motion_seconds"] = time.perf_counter() - start
    return line | {"motion_share_of_encoding": line["motion_seconds"] / line["encoding_seconds"]}


def fixed_classes(pair: DatasetBackbone) -> dict[str, float]:
    """Each third of every class is tested once, and a quarter of the rest validates. A group stays together."""
    numbers, by_class = {}, {}
    for item in sorted(pair.manifest.items, key=lambda item: item.hash):
        if (source := item.group or item.hash) not in numbers:
            numbers[source] = by_class[item.label] = by_class.get(item.label, -1) + 1

    def moved(item: Item, fold: int) -> Item:
        number = numbers[item.group or item.hash] + FOLDS - fold
        return replace(item, split="test" if number % FOLDS == 0 else "val" if number % (2 * FOLDS) == 4 else "train")

    found = []
    for fold in range(FOLDS):
        with trial(pair, (moved(item, fold) for item in pair.manifest.items)) as runs:
            found.append(scores(runs))
    return _means(found)


def recordings(pair: DatasetBackbone) -> dict[str, float]:
    """Test clips joined end to end. Both figures are shares of the clips' frames."""
    best, root = main_runs(pair)["best"], pair.workspace.root / pair.manifest.root
    alone = dict(zip(best.prediction("id"), best.prediction("predicted")[0] == best.prediction("label"), strict=True))
    predictor, test = Predictor(chosen_run(pair.workspace, pair.resolved.name)), pair.manifest.split("test")
    right, right_alone, unanswered = [], [], []
    with TemporaryDirectory() as scratch:
        for number in range(RECORDINGS):
            clips, path = test[number * CLIPS_A_RECORDING :][:CLIPS_A_RECORDING], Path(scratch, f"{number}.mp4")
            lengths = _join([root / clip.id for clip in clips], path)
            answers = np.full(sum(lengths), "", object)
            for row in next(predictor.predict([path], intervals=True)).rows:
                answers[row["start_frame"] - 1 : row["end_frame"]] = row["label"]
            right += list(answers == np.repeat([clip.label for clip in clips], lengths))
            right_alone += list(np.repeat([alone[clip.id] for clip in clips], lengths))
            unanswered += list(answers == "")
    shares = {"in_recordings": right, "alone": right_alone, "none_of_them": unanswered}
    return {name: 100 * np.mean(frames) for name, frames in shares.items()}


def _join(clips: list[Path], path: Path) -> list[int]:
    lengths = []
    with av.open(str(path), "w") as recording:
        for clip in clips:
            with av.open(str(clip)) as source:
                pictures, rate = (
                    [frame.to_image() for frame in source.decode(video=0)],
                    source.streams.video[0].average_rate,
                )
            if not lengths:
                stream = recording.add_stream(
                    "libx264", rate, {"crf": "18"}, width=pictures[0].width, height=pictures[0].height
                )
            for picture in pictures:
                resized = picture.resize((stream.width, stream.height), Image.Resampling.BICUBIC)
                recording.mux(stream.encode(av.VideoFrame.from_image(resized)))
            lengths.append(len(pictures))
        recording.mux(stream.encode())
    return lengths


def _means(lines: list[dict[str, float]]) -> dict[str, float]:
    return {key: round(float(np.mean([line[key] for line in lines])), 1) for key in lines[0]}


def measure(work: Path) -> Iterator[Line]:
    for _, pair in datasets(work, "signs"):
        yield "motion_cost", costs(pair)
        yield from class_splits(pair)
    yield from ((f"{name}_folds", fixed_classes(pair)) for name, pair in datasets(work, "signs_videos", "jhmdb_videos"))
    yield from (("recordings", recordings(pair)) for _, pair in datasets(work, "jhmdb_videos"))
