"""The rows for tags: `baseline` and `patch_probe`."""

from framewake.methods.base import LastTokens, Method

_MODELS = "framewake.methods.tagging.model"
METHODS = [
    Method("baseline", "a linear probe for each tag", ("tags",), f"{_MODELS}:LinearTagger", 0, default=True),
    LastTokens(
        "patch_probe",
        "a linear probe on every patch, and on the pooled feature",
        ("tags",),
        f"{_MODELS}:PatchTagger",
        25,
        priority=1,
    ),
]
