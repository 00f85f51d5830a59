"""`predict --intervals` on real signs that are joined with synthetic pauses: a held frame with noise, for 1 to 6 s.

An interval is right when it overlaps one clip by half of their union, whatever its label. The settings of
tasks/recordings.py were chosen on the validation clips.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks.trials import Line, datasets
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.datasets import Item, Split
from framewake.plan.runs import DatasetBackbone

RECORDINGS, CLIPS_A_RECORDING, EXAMPLES_A_CLASS = 6, 10, 3
RATE, WIDTH, HEIGHT = 15, 192, 144
NOISE = (2, 4, 8)  # σ in grey levels, by turns

Event = tuple[int, int, str]  # its frames as a slice, and its label


def frames_of(path: Path) -> np.ndarray:
    """`(n, HEIGHT, WIDTH, 3)` at RATE, from the middle of the picture."""
    with av.open(str(path)) as source:
        frames = list(source.decode(video=0))
        step = float(source.streams.video[0].average_rate) / RATE
    width = max(round(frames[0].width * HEIGHT / frames[0].height), WIDTH)
    taken = (frames[int(n)] for n in np.arange(0, len(frames), step))
    pixels = np.stack([frame.to_ndarray(width=width, height=HEIGHT, format="rgb24", threads=1) for frame in taken])
    return pixels[:, :, (width - WIDTH) // 2 :][:, :, :WIDTH]


def join(clips: Sequence[tuple[np.ndarray, str]], path: Path, noise: float, seed: int) -> list[Event]:
    """Each clip lies between two pauses. A pause holds the frame before it, the one after it, or both in turn."""
    generator, events, written = np.random.default_rng(seed), [], 0
    grain = np.rint(generator.normal(0, noise, 8 * HEIGHT * WIDTH * 3)).astype(np.int16)
    with av.open(str(path), "w") as recording:
        options = {"crf": "18", "preset": "ultrafast", "threads": "1"}
        stream = recording.add_stream("libx264", RATE, options, width=WIDTH, height=HEIGHT)

        def write(pixels: np.ndarray) -> None:
            recording.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))

        for number, (frames, label) in enumerate((*clips, ((), ""))):
            before = clips[number - 1][0][-1] if number else frames[0]
            after, pause = frames[0] if label else before, round(RATE * generator.uniform(1, 6))
            switch = pause * generator.choice([0, 0.5, 1])
            for place, start in enumerate(generator.integers(len(grain) - before.size, size=pause)):
                noisy = (before if place < switch else after) + grain[start : start + before.size].reshape(before.shape)
                write(noisy.clip(0, 255).astype(np.uint8))
            for pixels in frames:
                write(pixels)
            events += [(written + pause, written + pause + len(frames), label)] if label else []
            written += pause + len(frames)
        recording.mux(stream.encode())
    return events


def write_recordings(root: Path, items: Sequence[Item], folder: Path) -> dict[Path, list[Event]]:
    """Every other recording joins the clips that look most alike, mostly of one signer, so that no cut helps."""
    clips = [(frames_of(root / item.id), item.label) for item in items[: RECORDINGS * CLIPS_A_RECORDING]]
    truth = {}
    while clips:
        if not len(truth) % 2:
            looks = np.stack([frames[0, ::8, ::8].ravel() for frames, _ in clips]).astype(float)
            distances = np.abs(looks[:, None] - looks).mean(axis=2)
            centre = np.sort(distances)[:, :CLIPS_A_RECORDING].sum(axis=1).argmin()
            chosen = np.argsort(distances[centre])[:CLIPS_A_RECORDING].tolist()
        else:
            chosen = list(range(min(CLIPS_A_RECORDING, len(clips))))
        path, noise = folder / f"{len(truth)}.mp4", NOISE[len(truth) % len(NOISE)]
        truth[path] = join([clips[n] for n in chosen], path, noise, seed=len(truth))
        clips = [clip for n, clip in enumerate(clips) if n not in chosen]
    return truth


def event_scores(truth: Sequence[Sequence[Event]], found: Sequence[Sequence[dict]]) -> dict[str, float]:
    """Neither the events nor the intervals overlap one another, so each has one match at most."""
    matches = [
        row["label"] == label
        for events, rows in zip(truth, found, strict=True)
        for start, stop, label in events
        for row in rows
        if 2 * (min(stop, row["end_frame"]) - max(start, row["start_frame"] - 1))
        > max(stop, row["end_frame"]) - min(start, row["start_frame"] - 1)
    ]
    events, intervals = sum(map(len, truth)), sum(map(len, found))
    counts = {"events": events, "intervals": intervals, "matched": len(matches), "rightly_labelled": sum(matches)}
    return counts | {"f1": round(2 * len(matches) / (events + intervals), 3)}


def with_pauses(pair: DatasetBackbone, split: Split = "test") -> dict[str, float]:
    """A model of actions gets examples of the split's classes, and the recordings hold their other clips."""
    root, items = pair.workspace.root / pair.manifest.root, pair.manifest.split(split)
    with TemporaryDirectory() as scratch:
        support, examples = None, defaultdict(list)
        if pair.manifest.task == "actions":
            support = Path(scratch, "examples")
            for item in items:
                if len(examples[item.label]) < EXAMPLES_A_CLASS:
                    examples[item.label].append(item)
                    (support / item.label).mkdir(parents=True, exist_ok=True)
                    (support / item.label / Path(item.id).name).symlink_to(root / item.id)
        truth = write_recordings(root, [item for item in items if item not in examples[item.label]], Path(scratch))
        predictor = Predictor(chosen_run(pair.workspace, pair.resolved.name))
        found = [answer.rows for answer in predictor.predict(list(truth), intervals=True, support=support)]
    return event_scores(list(truth.values()), found)


def measure(work: Path) -> Iterator[Line]:
    return ((f"{name}_with_pauses", with_pauses(pair)) for name, pair in datasets(work, "signs_videos", "signs"))
