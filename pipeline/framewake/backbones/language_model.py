"""A chat model that runs on this machine, through transformers."""

import os
from collections import Counter

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from framewake.device import pick_device, reporting_memory
from framewake.errors import FramewakeError

_SAMPLING = {"do_sample": True, "temperature": 0.7, "top_p": 0.9}


class LanguageModel:
    """Replies are sampled, and seeded by how often the prompt was asked: a repeat differs, and a rerun does not."""

    def __init__(self, name: str, *, max_tokens: int) -> None:
        source, device = os.path.expanduser(name.removeprefix("hf:")), pick_device("auto")
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            if not self._tokenizer.chat_template:
                raise FramewakeError(f"{name} has no chat template. Choose an instruction-tuned language model.")
            model, report = AutoModelForCausalLM.from_pretrained(
                source,
                trust_remote_code=False,
                dtype="auto" if device.type == "cuda" else torch.float32,
                output_loading_info=True,
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise FramewakeError(
                f"Cannot load the language model '{name}' ({cause}). Name a chat model on the Hugging Face hub or "
                "its folder. For a model on a server, give the endpoint too."
            ) from error
        if report["missing_keys"]:  # transformers would fill them at random
            raise FramewakeError(f"The weights of {name} lack '{min(report['missing_keys'])}'. Download them again.")
        with reporting_memory(f"Loading {name}"):
            self._model, self._max_tokens = model.to(device).eval(), max_tokens
        self._asked: Counter[str] = Counter()

    def ask(self, prompt: str) -> tuple[str, bool]:
        """The reply, and whether the model finished it."""
        inputs = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            enable_thinking=False,  # models that can reason first would spend all their tokens on it
            return_tensors="pt",
            return_dict=True,
        ).to(self._model.device)
        self._asked[prompt] += 1
        with torch.random.fork_rng(), torch.inference_mode():
            torch.manual_seed(self._asked[prompt])
            tokens = self._model.generate(**inputs, max_new_tokens=self._max_tokens, **_SAMPLING)
        reply = tokens[0, inputs["input_ids"].shape[1] :]
        return self._tokenizer.decode(reply, skip_special_tokens=True), len(reply) < self._max_tokens
