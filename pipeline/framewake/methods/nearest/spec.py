"""The rows `nearest` and `nearest_smoothed`."""

from framewake.methods.normal_rows import NormalRow

_MODEL = "framewake.methods.nearest.model:NearestScorer"
METHODS = [
    NormalRow("nearest", "the distance to the nearest normal picture", _MODEL, place=20, control=""),
    NormalRow("nearest_smoothed", "a moving average of that distance", _MODEL, place=21, windowed=True),
]
