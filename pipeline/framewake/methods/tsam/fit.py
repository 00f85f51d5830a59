"""Episodic training, streamed from the token store."""

import math
import time
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from framewake.console import progress, say
from framewake.datasets.listing import counted
from framewake.errors import FramewakeError
from framewake.methods.tsam.checkpoint import History, load_checkpoint, save_checkpoint
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.selection import Outcome, Validation
from framewake.methods.tsam.settings import Choice, Design
from framewake.tasks.few_shot.clips import Clips, on_device, read_ahead
from framewake.tasks.model import Context

_LEARNING_RATES = {"adamw": 5e-4, "sgd": 0.05}
_SHARPNESSES, _CALIBRATION_EPISODES = (1.0, 2.0, 4.0, 8.0), 20
_SAVE_SECONDS = 60  # besides the checkpoint at each validation


def make_optimizer(model: Network) -> torch.optim.Optimizer:
    design = model.design
    rate = design.learning_rate or _LEARNING_RATES[design.optimizer]
    if design.optimizer == "sgd":
        return torch.optim.SGD(model.parameters(), rate, momentum=0.9, weight_decay=design.weight_decay)
    return torch.optim.AdamW(model.parameters(), rate, weight_decay=design.weight_decay, fused=True)


def training_batch(clips: Clips, model: Network, seed: int, step: int) -> dict[str, np.ndarray]:
    """One episode's arrays, and its `classes`. It depends on the seed and the step alone, so a training can resume."""
    design, generator = model.design, np.random.default_rng([seed, step])
    n_way, per_class = min(design.n_way, len(clips.classes)), min(design.clips_per_class, clips.smallest_class)
    episode = clips.episodes(n_way, per_class - 1, 1, generator)
    rows = np.column_stack([episode.query[0], episode.support[0]]).ravel()
    views = generator.integers(max(clips.data.needs[model.reads[0]].views, 1), size=len(rows))
    return clips.read(model.reads, rows, views) | {"classes": episode.classes[0]}


@torch.no_grad()
def best_sharpness(untrained: Network, clips: Clips, choice: Choice) -> float:
    """The factor on the few-shot logits that gives the frozen features their least loss on the training classes.

    CLIP's features all lie close together. With logits that are too flat for them, the loss falls fastest by pulling
    the training classes apart, which ruins the features for new classes.
    """
    text = None if untrained.design.text == "never" else clips.text.to(untrained.device)
    losses = dict.fromkeys(_SHARPNESSES, 0.0)
    for step in range(_CALIBRATION_EPISODES):
        batch = on_device(training_batch(clips, untrained, 0, step), untrained.device)
        frames = untrained.embed(batch).unflatten(0, (len(batch["classes"]), -1))
        for sharpness in _SHARPNESSES:
            untrained.loss_sharpness = sharpness
            losses[sharpness] += float(untrained.loss(frames, batch["classes"], text, choice))
    return min(losses, key=losses.__getitem__)


def train_step(
    model: Network,
    optimizer: torch.optim.Optimizer,
    batch: Mapping[str, Tensor],
    text: Tensor | None,
    choice: Choice,
) -> Tensor:
    """One update. The loss stays on the device, and nothing here waits for the device."""
    frames = model.embed(batch).unflatten(0, (len(batch["classes"]), -1))
    loss = model.loss(frames, batch["classes"], text, choice)
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), model.design.gradient_clip)
    optimizer.step()
    return loss.detach()


def fit(model: Network, clips: Clips, validation: Validation, start: Outcome, context: Context, seed: int) -> History:
    """Train until `steps` or until validation stalls. `start` is the untrained model's validation."""
    design, optimizer = model.design, make_optimizer(model)
    title, checkpoint = f"{clips.data.name}: training {context.name}", context.checkpoint / f"seed{seed}.safetensors"
    text = None if design.text == "never" else clips.text.to(model.device)
    history = load_checkpoint(checkpoint, model, optimizer)
    history.validations = history.validations or [(0, start.accuracy)]
    if is_finished(history, design):
        return history
    if history.losses:
        say(f"{title}: resuming after step {len(history.losses)}.")
    steps = range(len(history.losses) + 1, design.steps + 1)
    batches = read_ahead(lambda step: training_batch(clips, model, seed, step), steps)
    losses, saved_at = [], time.monotonic()
    with progress(title, len(steps), "steps") as advance:
        for step, batch in zip(steps, batches, strict=True):
            losses.append(train_step(model, optimizer, on_device(batch, model.device), text, start.choice))
            if design.averaging:
                _update_average(history.average, model, min(1 / (design.averaging * step), 1))
            advance(1)
            validates = step % design.validate_every == 0 or step == design.steps
            if not validates and time.monotonic() < saved_at + _SAVE_SECONDS:
                continue
            history.losses += torch.stack(losses).tolist()
            if not math.isfinite(history.losses[-1]):
                raise FramewakeError(f"{title}: the loss is not finite by step {step}. Lower tsam.learning_rate.")
            if validates:
                _validate(model, validation, history)
            save_checkpoint(checkpoint, model, optimizer, history)
            losses, saved_at = [], time.monotonic()
            if is_finished(history, design):
                break
    return history


def is_finished(history: History, design: Design) -> bool:
    accuracies = [accuracy for _, accuracy in history.validations]
    last_gain = 0
    for index, accuracy in enumerate(accuracies):
        if accuracy > accuracies[last_gain] + design.min_gain:
            last_gain = index
    stalled = len(accuracies) - 1 - last_gain >= design.patience
    unbeatable = max(accuracies) + design.min_gain >= 100
    return stalled or unbeatable or len(history.losses) >= design.steps


def training_note(steps: int, kept: int) -> str:
    if not steps:
        return "no step ran, as tsam.steps is 0 or the validation classes leave nothing to gain"
    reason = "" if kept else ", as training did not clearly beat it on the validation classes"
    return f"{counted(steps, 'step')} ran, and step {kept} is kept{reason}"


def _update_average(average: dict[str, Tensor], model: Network, share: float) -> None:
    for name, value in model.state_dict().items():
        average[name] = torch.lerp(average.get(name, value), value, share)


def _validate(model: Network, validation: Validation, history: History) -> None:
    current = {name: value.clone() for name, value in model.state_dict().items()}
    model.load_state_dict(history.average or current)
    step, frames = len(history.losses), validation.clips.encode(model)[0]
    accuracy = validation.choose(model, frames, min(model.design.shots), with_text=False).accuracy
    if all(accuracy > earlier for _, earlier in history.validations[1:]):
        history.best_step, history.best_weights, history.best_frames = step, model.weights(), frames
    history.validations.append((step, accuracy))
    model.load_state_dict(current)
