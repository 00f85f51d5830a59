"""One dataset's entry in params.yaml."""

from contextlib import suppress
from typing import Any, Literal, Self, TypeVar

from pydantic import (
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from framewake.files import hash_value
from framewake.params.augment import AugmentSettings
from framewake.params.base import Section
from framewake.params.encoding import ClipSettings, VideoSettings
from framewake.params.episodes import EpisodeSettings

SectionType = TypeVar("SectionType", bound=Section)
Crop = Literal["centre", "whole", "focus", "motion"]
Task = Literal["images", "videos", "tags", "anomaly", "actions", "none"]
Medium = Literal["image", "video"]
FIXED_MEDIA: dict[Task, Medium] = {"images": "image", "videos": "video", "tags": "image", "actions": "video"}
TAGGED: tuple[Task, ...] = ("tags",)  # the tasks whose files have any number of labels
DEFAULT_BACKBONE = "hf:facebook/dinov2-small"


class SplitSettings(Section):
    """How a split that the data does not give is drawn. Related files stay in one split."""

    seed: NonNegativeInt = 0
    """The seed of the draw."""
    val: float = Field(default=0.2, ge=0, lt=1)
    """The share drawn for validation."""
    test: float = Field(default=0.2, ge=0, lt=1)
    """The share drawn for testing. With fixed classes, the table comes from cross-validation where this is 0 or gives
    fewer than 300 files, and the model is then fitted on all labels."""
    train_on_val: bool = False
    """Train on the validation files that the data gives, as some benchmarks do. `val` then says how many are drawn."""

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test leave nothing for training. Make their sum less than 1")
        return self


class SharedSections(Section):
    """Sections that stand at the top of params.yaml, and that a dataset may override key by key."""

    split: SplitSettings = SplitSettings()
    augment: AugmentSettings = AugmentSettings()
    video: VideoSettings = VideoSettings()
    clips: ClipSettings = ClipSettings()
    tsam: EpisodeSettings = EpisodeSettings()

    def section(self, kind: type[SectionType]) -> SectionType:
        """A method's section. `params_schema` adds those that the methods declare."""
        return next(value for _, value in self if isinstance(value, kind))


class DatasetParams(SharedSections):
    """One dataset. It takes the shared sections from the top of the file, and may override their keys."""

    task: Task
    """`images` and `videos` have fixed classes, `tags` gives a photo several labels, `anomaly` finds faults, `actions`
    is few-shot, and `none` only encodes."""
    medium: Medium | None = None
    """For `anomaly` and `none`: `image` or `video`. By default, what the files are."""
    path: str | None = None
    """A folder or a manifest CSV, absolute or relative to params.yaml. A dataset with no path is skipped."""
    backbone: tuple[str, ...] = Field(default=(DEFAULT_BACKBONE,), min_length=1)
    """One backbone, or a list of them."""
    size: int | None = Field(default=None, ge=8, le=2048)
    """The side of the backbone's input in pixels. By default, the one that it was trained at. For `anomaly`
    with no `crop`, the input takes the proportions of the files."""
    width: int | None = Field(default=None, ge=8, le=2048)
    """The width of an input that is not square. `size` is then its height."""
    crop: Crop | None = None
    """`whole` resizes all of a picture to the input, and `centre` takes its middle. For clips, `focus` keeps all
    but gives more room to the part that moves, and `motion` takes only that part. By default `focus` for clips and
    `whole` for the rest; or `centre` where `resize` is set."""
    resize: int | None = Field(default=None, ge=8, le=4096)
    """The short side before the centre crop to `size`. By default it keeps the backbone's own ratio."""
    value_range: (
        tuple[FiniteFloat, FiniteFloat] | tuple[FiniteFloat, FiniteFloat, Literal["integers", "floats"]] | None
    ) = None
    """The values of black and white in files of more than 8 bits, such as `[7000, 9000]`. By default the scan finds one
    range for the dataset's `integers` or `floats`, whichever more files hold, and names that type as a third value."""
    int8: bool = False
    """Encode with int8 matrix multiplication, which speeds up a ViT on a CPU. It overrides `extract.precision`."""
    methods: tuple[str, ...] | None = None
    """The rows of the table. By default the control, the paper's main rows, and those that `best` chooses from."""
    estimators: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Further rows by name: a scikit-learn classifier's `class`, and its parameters."""
    class_weights: Literal["balanced"] | dict[str, PositiveFloat] | None = None
    """Fixed classes: what a mistake on each class costs, such as `{rust: 5}`. `balanced` makes all count alike."""
    layout: str | None = None
    """The layout to read, for a folder that fits several."""
    splits: str | None = None
    """The lists that give the split: a folder of them, or the training list of one of several splits."""
    scenarios: str | None = None
    """A CSV with the columns `name` and `scenario`, for videos whose annotation gives no scenario."""
    descriptions: str | None = None
    """A file of class descriptions, or `builtin:<name>`. By default `corpus/<dataset>.yaml`, or else the names."""
    max_per_class: PositiveInt | dict[Literal["train", "val", "test"], PositiveInt] | None = None
    """Use at most this many files of each class in each split, or in some splits: `{train: 20}`."""

    @property
    def has_stills(self) -> bool:
        """Whether each item is one picture."""
        return FIXED_MEDIA.get(self.task, self.medium) == "image"

    def framing(self, default: Crop = "whole") -> Crop:
        """`crop`, or a default that keeps the whole picture, since a crop may cut off its subject."""
        return self.crop or ("centre" if self.resize else default)

    @property
    def episodes(self) -> EpisodeSettings:
        """The few-shot protocol. Its keys stand in the section of the first method that used it."""
        return self.tsam

    @property
    def class_limits(self) -> dict[Any, int]:
        """`max_per_class`, by split."""
        limit = self.max_per_class or {}
        return dict.fromkeys(("train", "val", "test"), limit) if isinstance(limit, int) else limit

    @property
    def fingerprint(self) -> str:
        """A hash of the settings, less those that have their defaults."""
        return hash_value(self.model_dump(mode="json", exclude_defaults=True))

    @field_validator("value_range", mode="wrap")
    @classmethod
    def _rises(cls, given: object, parse: ValidatorFunctionWrapHandler) -> object:
        with suppress(ValidationError):
            if (value := parse(given)) is None or value[0] < value[1]:
                return value
        raise ValueError("give the value of black, and then the higher one of white")

    @field_validator("class_weights", mode="before")
    @classmethod
    def _labels_are_text(cls, value: Any) -> Any:
        return {str(label): weight for label, weight in value.items()} if isinstance(value, dict) else value

    @field_validator("backbone", "methods", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value
