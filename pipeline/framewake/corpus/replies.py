"""From a chat completion, in the forms that servers give it, to its reply and the descriptions in that."""

import re
from typing import Any

# Servers that give an error no HTTP status name its kind in words.
_STATUSES = {
    401: r"api.?key|authenticat|unauthori[sz]ed|permission",
    429: r"rate.?limit|too many requests",
    503: r"overloaded|unavailable|server.?error|internal|time.?out|timed out|loading",
}
_FEWEST_WORDS, _MOST_WORDS = 3, 40  # the text towers hold 64 or 77 tokens
_OPENS = r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|channel\|>analysis"
_CLOSES = r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
# A chat template may open the reasoning itself, so that the reply only closes it. Cut short, it is never closed.
_REASONING = re.compile(rf"\A.*(?:{_CLOSES})|(?:{_OPENS}).*", re.DOTALL | re.IGNORECASE)
_BULLET = re.compile(r"^([-*•]|\d+[.):]|(sentence|description) \d+:)\s+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


def reported_error(completion: dict[str, Any]) -> tuple[int, str] | None:
    """The status and message of an error inside HTTP 200, which a gateway sends before the model has answered."""
    choice = (completion.get("choices") or [{}])[0]
    error = completion if completion.get("object") == "error" else completion.get("error") or choice.get("error")
    if not error:
        return (500, "") if choice.get("finish_reason") == "error" else None
    if not isinstance(error, dict):
        error = {"message": error}
    code, message = str(error.get("code")), str(error.get("message") or error)
    if re.fullmatch(r"[45]\d\d", code):
        return int(code), message
    words = f"{code} {error.get('type')} {message}".lower()
    return next((status for status, kind in _STATUSES.items() if re.search(kind, words)), 400), message


def reply_in(completion: dict[str, Any]) -> tuple[str, bool]:
    """The reply's text, and whether the model finished it."""
    if not completion["choices"]:
        return "", True
    choice = completion["choices"][0]
    content = choice["message"].get("content") or ""
    if isinstance(content, list):  # parts, of which some may be reasoning or a refusal
        content = "".join(map(_text, content))
    return content.strip(), choice.get("finish_reason") != "length"


def _text(part: Any) -> str:
    if isinstance(part, str):
        return part
    text: str = part["text"] if part.get("type", "text") in ("text", "output_text") else ""
    # Parts are pieces of one text. Where a piece is a whole sentence, the next must not run into it.
    return text + "\n" * text.endswith((".", "!", "?"))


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
