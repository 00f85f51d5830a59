"""The rows for tags: `baseline` and `patch_probe`."""

from framewake.methods.base import LastTokens, Method

_HOME = "framewake.methods.tagging"
METHODS = [
    Method("baseline", "a linear probe for each tag", ("tags",), f"{_HOME}.linear:LinearTagger", 0, default=True),
    LastTokens(
        "patch_probe",
        "a linear probe on every patch, and on the pooled feature",
        ("tags",),
        f"{_HOME}.patches:PatchTagger",
        25,
        default=True,
        priority=1,
    ),
]
