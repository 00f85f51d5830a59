"""A client for the chat completions of an OpenAI-compatible server that the user names."""

import json
import os
import re
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from time import monotonic, sleep, time
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import SplitResult, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from framewake.console import say, warn
from framewake.corpus.replies import reply_in, reported_error
from framewake.errors import FramewakeError

_KEY_VARIABLE = "OPENAI_API_KEY"
_TRIES, _LONGEST_WAIT = 6, 120
_MAX_REPLY_BYTES = 1_000_000
_SHORTEST_SECRET = 8  # local servers take placeholders such as "x", which also occur in ordinary words
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_RESUME = "Finished classes are saved; run the command again to go on."


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the key to an address that the user did not name."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _TemporaryError(Exception):
    """A failure that may be gone at the next try."""

    def __init__(self, problem: str, retry_after: str = "") -> None:
        super().__init__(problem)
        self.wait = float(retry_after) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after) else None
        if date := parsedate_tz(retry_after):
            with suppress(ValueError, OverflowError):
                self.wait = max(round(mktime_tz(date) - time()), 0)


class Endpoint:
    def __init__(self, url: str, model: str, timeout: float) -> None:
        parts = _checked_url(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = parts._replace(path=path, fragment="").geturl()
        self._name = f"{parts.scheme}://{parts.netloc}{path}"  # with no query, where some services take a key
        self._model, self._timeout = model, timeout
        self._key = os.environ.get(_KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise FramewakeError(f"${_KEY_VARIABLE} holds spaces or other characters that no key has. Set it again.")
        local = parts.hostname in _THIS_MACHINE
        if self._key and parts.scheme == "http" and not local:
            warn(f"{self._name} is not https, so the key in ${_KEY_VARIABLE} travels unencrypted.")
        self._opener = build_opener(_NoRedirects, ProxyHandler({} if local else None))

    def ask(self, prompt: str) -> tuple[str, bool]:
        """The reply, which may be empty, and whether the model finished it."""
        retrying = Retrying(
            retry=retry_if_exception_type(_TemporaryError),
            stop=stop_after_attempt(_TRIES),
            wait=_wait,
            sleep=sleep,
            before_sleep=_announce_retry,
            reraise=True,
        )
        try:
            return retrying(self._post, prompt)
        except _TemporaryError as error:
            raise FramewakeError(f"{error}, in the last of {_TRIES} tries. {_RESUME}") from None

    def _post(self, prompt: str) -> tuple[str, bool]:
        # No temperature and no length: servers disagree on their names, and some models refuse them.
        body = {"model": self._model, "messages": [{"role": "user", "content": prompt}]}
        headers = {"Content-Type": "application/json", "User-Agent": "framewake"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request = Request(self._url, json.dumps(body).encode(), headers)
        try:
            try:
                with self._opener.open(request, timeout=self._timeout) as response:
                    return self._reply(self._read(response), response.headers)
            except HTTPError as error:
                with error:
                    said = self._read(error).decode(errors="replace") if error.code >= 400 else ""
                    raise self._refusal(f"answered HTTP {error.code}", error.headers, error.code, said) from None
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise _TemporaryError(f"{self._name} gave no reply in {self._timeout:g} s") from None
            if isinstance(cause, HTTPException | ConnectionResetError | BrokenPipeError):
                raise _TemporaryError(f"{self._name} broke the connection") from None
            raise FramewakeError(
                f"Cannot reach {self._name} ({cause}). Check the address, and that the server is running."
            ) from None

    def _read(self, response: Any) -> bytes:
        # The socket's timeout alone would let a server that trickles bytes hold the request for ever.
        deadline, content = monotonic() + self._timeout, b""
        while piece := response.read1(_MAX_REPLY_BYTES):
            content += piece
            if len(content) > _MAX_REPLY_BYTES:
                raise FramewakeError(f"{self._name} sent more than {_MAX_REPLY_BYTES:,} bytes. Check the address.")
            if monotonic() > deadline:
                raise TimeoutError
        if response.length:  # promised, and not sent
            raise ConnectionResetError
        return content

    def _refusal(self, status: str, headers: Any, code: int, said: str) -> Exception:
        detail = " ".join(self._without_key(said).split())[:300]
        if code in (408, 429) or code >= 500:
            limit = " (a rate limit, or no quota left)" if code == 429 else ""
            problem = f"{self._name} {status}{limit}" + (f": {detail!r}" if detail else "")
            return _TemporaryError(self._without_key(problem), headers.get("Retry-After", ""))
        if code in (401, 403):  # the body is not shown: it often quotes part of the key
            state = "was refused" if self._key else "is not set"
            advice = f"The key in ${_KEY_VARIABLE} {state}. Set that environment variable to the server's key."
        elif code < 400:
            target = headers.get("Location", "").partition("?")[0]
            advice = f"It redirects to {target!r}, and redirects are not followed. Name the final address."
        else:
            advice = f"Check the model's name and the address, which usually ends in /v1. It said: {detail!r}"
        return FramewakeError(self._without_key(f"{self._name} {status}. {advice}"))

    def _reply(self, content: bytes, headers: Any) -> tuple[str, bool]:
        try:
            completion = json.loads(content) if content.strip() else {"choices": []}
            if error := reported_error(completion):
                raise self._refusal("reported an error", headers, *error)
            text, finished = reply_in(completion)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise FramewakeError(
                f"{self._name} did not answer with a chat completion. "
                "Name the base URL of an OpenAI-compatible server, which usually ends in /v1."
            ) from None
        return self._without_key(text), finished

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _wait(state: Any) -> float:
    """As long as the server asks, or else 1, 2, 4, 8 and 16 seconds."""
    error: _TemporaryError = state.outcome.exception()
    if error.wait and error.wait > _LONGEST_WAIT:
        raise FramewakeError(f"{error}, and asks for a wait of {error.wait:g} s. {_RESUME}")
    return 2.0 ** (state.attempt_number - 1) if error.wait is None else error.wait


def _announce_retry(state: Any) -> None:
    say(f"{state.outcome.exception()}. Trying again in {state.upcoming_sleep:g} s.")


def _checked_url(url: str) -> SplitResult:
    """The messages do not quote the URL, since a wrong one may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not re.fullmatch(r"[!-~]+", url):
        raise FramewakeError("The endpoint must be an http:// or https:// URL, such as http://localhost:8000/v1.")
    if "@" in parts.netloc:
        raise FramewakeError(f"The endpoint may not hold a user name or password. Put the key in ${_KEY_VARIABLE}.")
    return parts
