"""Whether the way that a real photo is saved changes what the backbone sees.

The copies are synthetic: each is computed from an sRGB original. `as_stored` is a copy's own values with no conversion,
and `own_range` scales each deep file by its own values. An answer is the class of the nearest training photo.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

import framewake
from framewake.media.levels import DeepValues, own_range
from framewake.media.value_ranges import dataset_range
from framewake.vectors import unit_length

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.colours import HLG, PQ, SPACES, in_space, profile_of, write_hdr

CLASSES, A_CLASS, SIDE = 20, 3, 112  # as many photos a class are tested as are trained on

Pictures = list[np.ndarray]


def _features(pictures: Pictures) -> np.ndarray:
    return np.asarray(framewake.encode(pictures, size=SIDE))


def _copies(originals: Pictures, scratch: Path) -> Iterator[tuple[str, Pictures]]:
    still, video = scratch / "copy.png", scratch / "copy.mp4"
    for name, space in SPACES.items():
        stored, read = [np.rint(255 * in_space(pixels, name)).astype(np.uint8) for pixels in originals], []
        for pixels in stored:
            Image.fromarray(pixels).save(still, icc_profile=profile_of(*space), compress_level=0)
            read.append(framewake.read_image(still))
        yield from ((f"{name}_as_stored", stored), (name, read))
    for name, transfer in (("hlg", HLG), ("pq", PQ)):
        with av.open(write_hdr(video, originals, transfer)) as container:
            yield f"{name}_as_stored", [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        yield name, list(framewake.read_clip(video, len(originals)))


def colours(train: Pictures, test: Pictures) -> Iterator[tuple[str, dict]]:
    known, own = unit_length(_features(train)), unit_length(_features(test))
    answers = (own @ known.T).argmax(axis=1) // A_CLASS
    with TemporaryDirectory() as scratch:
        for name, copies in _copies(test, Path(scratch)):
            theirs = unit_length(_features(copies))
            line = {
                "photos": len(test),
                "changed": int(((theirs @ known.T).argmax(axis=1) // A_CLASS != answers).sum()),
            }
            line["cosine"] = float((own * theirs).sum(axis=1).mean())
            yield name, line | {"grey_levels_off": float(np.abs(np.array(copies, int) - test).mean())}


def depths(train: Pictures, test: Pictures) -> Iterator[tuple[str, dict]]:
    """Each photo in grey as a 12-bit camera would save it, once peaking at 1,000 and once at 4,000: two classes."""
    greys = [pixels[..., 1:2] / pixels[..., 1].max() for pixels in (*train[::2], *test[::2])]
    deep = [DeepValues((grey * peak).astype(np.uint16)) for grey in greys for peak in (1000, 4000)]
    found, _ = dataset_range({str(n): each.spread() for n, each in enumerate(deep)}, None)
    readings = {
        "8_bit_copies": [(each.values >> 4).astype(np.uint8) for each in deep],
        "own_range": [each.to_8_bits(own_range(each.spread())) for each in deep],
        "dataset_range": [each.to_8_bits(found) for each in deep],
    }
    labels = np.arange(len(deep) // 2) % 2
    for name, pictures in readings.items():
        known, tested = np.split(_features(pictures), 2)
        accuracy = 100 * LogisticRegression(max_iter=1000).fit(known, labels).score(tested, labels)
        yield f"12_bits_{name}", {"photos": len(tested), "accuracy": accuracy}


def measure(data: Path) -> Iterator[tuple[str, dict]]:
    def photos(split: str) -> Pictures:
        files = [
            file
            for each in sorted((data / "dogs" / split).iterdir())[:CLASSES]
            for file in sorted(each.iterdir())[:A_CLASS]
        ]
        return [np.asarray(Image.fromarray(framewake.read_image(file)).resize((SIDE, SIDE))) for file in files]

    train, test = photos("train"), photos("test")
    yield from colours(train, test)
    yield from depths(train, test)
