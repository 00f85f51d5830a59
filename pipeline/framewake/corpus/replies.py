"""From a language model's reply to the descriptions in it."""

import re

_FEWEST_WORDS, _MOST_WORDS = 3, 40  # the text towers hold 64 or 77 tokens
_OPENS = r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|channel\|>analysis"
_CLOSES = r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
# A chat template may open the reasoning itself, so that the reply only closes it. Cut short, it is never closed.
_REASONING = re.compile(rf"\A.*(?:{_CLOSES})|(?:{_OPENS}).*", re.DOTALL | re.IGNORECASE)
_BULLET = re.compile(r"^([-*•]|\d+[.):]|(sentence|description) \d+:)\s+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


def descriptions_in(reply: str, finished: bool) -> list[str]:
    """One for each line, without its bullet or quotes. Headings, introductions and a cut-off end are left out."""
    lines = [_plain(line) for line in _REASONING.sub("", reply).splitlines()]
    lines = [line for line in lines if line and not line.startswith("#") and not line.endswith(":")]
    # A reply in one paragraph, and a line too long for a text tower, count sentence by sentence.
    texts = [
        text
        for line in lines
        for text in (_SENTENCE_END.split(line) if len(lines) == 1 or _words(line) > _MOST_WORDS else [line])
    ]
    if texts and not finished and not texts[-1].endswith((".", "!", "?")):
        texts.pop()
    return [text for text in texts if _FEWEST_WORDS <= _words(text) <= _MOST_WORDS]


def _plain(line: str) -> str:
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in line.replace("**", "")).split())
    line = _BULLET.sub("", line)
    return line[1:-1] if re.fullmatch(r'["“][^"“”]*["”]', line) else line


def _words(text: str) -> int:
    # Chinese and Japanese put no spaces between words, so each of their characters counts as one.
    return len(re.findall(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+", text))
