"""The rows for tags."""

from framewake.methods.base import Method

METHODS = [
    Method(
        "baseline",
        "a linear probe for each tag",
        ("tags",),
        "framewake.methods.tagging.linear:LinearTagger",
        0,
        default=True,
    ),
]
