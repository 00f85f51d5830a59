"""Whether the training labels allow a supervised anomaly head."""

from collections.abc import Sequence

from framewake.datasets import NORMAL, Item
from framewake.datasets.listing import examples
from framewake.errors import FramewakeError


def unsupported_supervision(training: Sequence[Item], supervision: str, medium: str) -> str:
    """Under `auto`, why the rows are left out. A supervision that the user chose and cannot have is an error."""
    untimed = [item.id for item in training if item.label != NORMAL and not item.intervals]
    no_anomaly = all(item.label == NORMAL for item in training)
    no_normal = all(item.label != NORMAL for item in training)
    if supervision == "auto":
        if no_anomaly:
            return "it learns from anomalies, and the training data has none"
        return "without intervals it needs normal training videos" if untimed and no_normal else ""
    if no_anomaly:
        raise FramewakeError(
            f"seq.supervision is {supervision}, but the train split has no abnormal {medium}. "
            "Add some, labelled with their type of anomaly, or set it to auto for this dataset."
        )
    if supervision == "frames" and untimed:
        raise FramewakeError(
            f"seq.supervision is frames, but these training videos have no interval: {examples(untimed)}. "
            "Give their intervals, or set it to video or mil."
        )
    if supervision != "frames" and no_normal:
        raise FramewakeError(
            f"training on video-level labels needs videos labelled '{NORMAL}', and the train split has none. "
            "Add some, or give every training video its intervals and leave seq.supervision at auto."
        )
    return ""
