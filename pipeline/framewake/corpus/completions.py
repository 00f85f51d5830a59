"""The body of a chat completion, in the forms that servers give it."""

import re
from typing import Any, NamedTuple

# Servers that give an error no HTTP status name its kind in words.
_STATUSES = {
    401: r"api.?key|authenticat|unauthori[sz]ed|permission",
    429: r"rate.?limit|too many requests",
    503: r"overloaded|unavailable|server.?error|internal|time.?out|timed out|loading",
}


class ReportedError(NamedTuple):
    status: int
    message: str


def reported_error(completion: dict[str, Any]) -> ReportedError | None:
    """An error inside HTTP 200. A gateway sends that status before it has heard from the model."""
    choice = (completion.get("choices") or [{}])[0]
    error = completion if completion.get("object") == "error" else completion.get("error") or choice.get("error")
    if not error:
        return ReportedError(500, "") if choice.get("finish_reason") == "error" else None
    if not isinstance(error, dict):
        error = {"message": error}
    code, message = str(error.get("code")), str(error.get("message") or error)
    if re.fullmatch(r"[45]\d\d", code):
        return ReportedError(int(code), message)
    words = f"{code} {error.get('type')} {message}".lower()
    return ReportedError(next((status for status, kind in _STATUSES.items() if re.search(kind, words)), 400), message)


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
