"""Training a design, and choosing its checkpoint and weights on the validation classes."""

from dataclasses import dataclass, replace

from torch import Tensor

from framewake.backbones.base import Backbone
from framewake.console import warn
from framewake.datasets.listing import counted
from framewake.device import pick_device
from framewake.methods.tsam.checkpoint import History
from framewake.methods.tsam.design import Choice, Design
from framewake.methods.tsam.fit import best_sharpness, fit, is_finished
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.selection import Validation, clearly_beats, default_choice
from framewake.tasks.few_shot.clips import Clips
from framewake.tasks.model import Fit


@dataclass(frozen=True)
class Selected:
    """One seed's network, as the validation classes chose it."""

    model: Network
    step: int
    choices: dict[int, Choice]  # by the number of shots
    validation: float | None
    history: History
    passed_over: "Selected | None" = None  # the best trained checkpoint, where step 0 is kept


class Trainer:
    """Keeps the trainings that serve more than one row. No result depends on which other rows it has trained."""

    def __init__(self) -> None:
        self._trainings: dict[tuple[Design, int], History] = {}

    def select(self, run: Fit) -> tuple[list[Selected], list[str]]:
        """Each seed's network, and the row's notes."""
        design: Design = run.settings
        clips = Clips(run.train, "train", at_least=2)
        validation = Validation(run.val, design, pick_device(run.context.device))
        notes = []
        if unsupported_reason := _untrainable_reason(design, clips, validation):
            warn(f"{run.train.name}, {run.context.name}: {unsupported_reason}.")
            notes.append(unsupported_reason)
        trains = design.encoder != "frozen" and not unsupported_reason
        seeds = range(design.seeds if trains else 1)
        selected = [self._select(run, clips, validation, seed, trains) for seed in seeds]
        if trains:
            best = max(selected, key=lambda seed: seed.validation or 0)
            notes.append(training_note(len(best.history.losses), best.step))
        if design.matcher == "transport" and not run.context.needs["features"].recipe.backbone.has_text:
            notes.append("without text, as the backbone has no text tower")
        return selected, notes

    def _select(self, run: Fit, clips: Clips, validation: Validation, seed: int, trains: bool) -> Selected:
        design: Design = run.settings
        untrained, fewest = Network(design).to(validation.device), min(design.shots)
        if not validation.can_rank:
            return Selected(untrained, 0, {n: default_choice(design, n) for n in design.shots}, None, History())
        history = self._train(run, clips, validation, seed) if trains else History()

        def selected(model: Network, step: int, frames: Tensor) -> Selected:
            outcomes = {n_shot: validation.choose(model, frames, n_shot) for n_shot in design.shots}
            choices = {n_shot: outcome.choice for n_shot, outcome in outcomes.items()}
            return Selected(model, step, choices, outcomes[fewest].accuracy, history)

        if not history.best_step:
            return selected(untrained, 0, validation.frozen_frames)
        recipe = run.context.needs["tokens"].recipe
        network = Network.restored(design, recipe, lambda: _backbone(run, validation), history.best_weights)
        trained = selected(network.to(validation.device), history.best_step, history.best_frames)
        challenger = validation.choose(network, history.best_frames, fewest, with_text=False)
        step_zero = validation.choose(untrained, validation.frozen_frames, fewest, with_text=False)
        if clearly_beats(challenger, step_zero, design):
            return trained
        return replace(selected(untrained, 0, validation.frozen_frames), passed_over=trained)

    def _train(self, run: Fit, clips: Clips, validation: Validation, seed: int) -> History:
        design: Design = run.settings
        if design.text == "training":  # the very training of the row that keeps its text
            design = design.changed(text="always")
        if (design, seed) not in self._trainings:
            untrained = Network(design).to(validation.device)
            step_zero = validation.choose(untrained, validation.frozen_frames, min(design.shots), with_text=False)
            history = History(validations=[(0, step_zero.accuracy)])
            if not is_finished(history, design):  # else the backbone need not even load
                recipe = run.context.needs["tokens"].recipe
                network = Network.adapted(design, recipe, lambda: _backbone(run, validation), seed)
                network.loss_sharpness = best_sharpness(untrained, clips, step_zero.choice)
                history = fit(
                    network.to(validation.device),
                    clips,
                    validation,
                    step_zero,
                    seed=seed,
                    checkpoint=run.context.checkpoint / f"seed{seed}.safetensors",
                    title=f"{run.train.name}: training {run.context.name}",
                )
            self._trainings[design, seed] = history
        return self._trainings[design, seed]


def training_note(steps: int, kept: int) -> str:
    if not steps:
        return "no step ran, as tsam.steps is 0 or the validation classes leave nothing to gain"
    reason = "" if kept else ", as training did not clearly beat it on the validation classes"
    return f"{counted(steps, 'step')} ran, and step {kept} is kept{reason}"


def _backbone(run: Fit, validation: Validation) -> Backbone:
    return run.context.backbone().to(validation.device)


def _untrainable_reason(design: Design, clips: Clips, validation: Validation) -> str:
    """Why this design cannot be trained or tuned on this dataset, if so."""
    if not validation.can_rank and (design.encoder != "frozen" or design.matcher == "transport"):
        return "untrained and with default weights, as choosing needs two validation classes of two clips"
    if design.encoder != "frozen" and len(clips.classes) < 2:
        return "untrained, as training needs two classes of two clips"
    return ""
