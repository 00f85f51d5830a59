"""Writing a figure."""

from pathlib import Path
from typing import TYPE_CHECKING

from framewake.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 150


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a PNG atomically. It holds no date or version, so the same figure gives the same bytes."""
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=DPI, facecolor="white", metadata={"Software": None})
