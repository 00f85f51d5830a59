import json
import socket
import time
import traceback
from contextlib import suppress
from email.utils import formatdate

import pytest

from framewake.corpus import write_corpus
from framewake.datasets.descriptions import read_corpus
from framewake.errors import FramewakeError

KEY = "made-up-key-0123456789"
WAVE = [f"View {n} of wave." for n in (1, 2, 3)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corpus.yaml"


@pytest.fixture
def write(server, path):
    def write(labels=("wave",), **options):
        write_corpus(path, labels, **{"model": "chatty", "endpoint": server.url} | options)
        return read_corpus(path).classes

    return write


def hang(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.send(200, "", {"Content-Length": 10**5})
    with suppress(OSError):
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b" ")


@pytest.mark.parametrize("suffix", ["", "/", "/chat/completions"])
def test_the_request_is_a_chat_completion(server, write, suffix):
    write(["BrushHair"], endpoint=server.url + suffix, prompt='{count} of "{name}" {kept}', count=2)
    message = {"role": "user", "content": '2 of "brush hair" {kept}'}
    assert server.requests == [{"path": "/v1/chat/completions", "key": None, "model": "chatty", "messages": [message]}]


def test_rate_limits_and_server_faults_are_waited_out(server, write):
    cut_short = (200, '{"choi', {"Content-Length": 99})
    server.script += [(429, "", {"Retry-After": 7}), (429, "", {"Retry-After": "soon"}), (503,), cut_short]
    server.script += [lambda handler: None]
    assert write() == {"wave": WAVE}
    assert server.waits == [7, 2, 4, 8, 16]


def test_a_date_says_how_long_to_wait(server, write):
    dates = [formatdate(time.time() + ahead, usegmt=True) for ahead in (90, -90, 7200)]
    server.script += [(503, "", {"Retry-After": date}) for date in dates]
    with pytest.raises(FramewakeError, match="asks for a wait of 7"):
        write()
    assert 60 < server.waits[0] <= 90 and server.waits[1:] == [0]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 429, "message": "Slow down"}},
        {"error": {"code": "rate_limit_exceeded", "message": "Slow down"}},
        {"error": "Model is overloaded"},
        {"choices": [{"message": {"content": "A hand goes up and"}, "error": {"code": 502, "message": "Lost"}}]},
        {"choices": [{"message": {"content": "A hand goes up and"}, "finish_reason": "error"}]},
    ],
)
def test_a_passing_error_inside_http_200_is_waited_out(server, write, body):
    server.script.append((200, json.dumps(body)))
    assert (write(), server.waits) == ({"wave": WAVE}, [1])


def test_content_in_parts_gives_its_text_and_not_its_reasoning(server, write):
    reasoning = [{"type": "thinking", "thinking": []}, {"type": "reasoning", "text": "Let me think about it."}]
    parts = [{"type": "text", "text": text} for text in ("A hand ", "goes up.", "It moves twice.")]
    server.script.append(lambda handler: handler.say(reasoning + parts))
    assert write(count=2) == {"wave": ["A hand goes up.", "It moves twice."]}


@pytest.mark.parametrize("stall", [hang, trickle])
def test_a_reply_that_does_not_end_in_time_is_asked_for_again(server, write, capsys, stall):
    server.script.append(stall)
    assert write(timeout=0.3) == {"wave": WAVE}
    assert "no reply in 0.3 s" in capsys.readouterr().err


@pytest.mark.parametrize("script", [[(429,)] * 6, [(429, "", {"Retry-After": 86400})]])
def test_a_lasting_limit_stops_the_run_and_the_next_resumes(server, write, path, script):
    server.script += ["One two three.", *script]
    with pytest.raises(FramewakeError, match=r"rate limit.*run the command again"):
        write(["clap", "wave"], count=1)
    assert not server.script and max(server.waits, default=0) < 60
    server.requests.clear()
    assert write(["clap", "wave"], count=1) == {"clap": ["One two three."], "wave": WAVE[:1]}
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "empty", [" \n", (200, ""), (200, '{"choices": []}'), (200, '{"choices": [{"message": {"content": null}}]}')]
)
def test_an_empty_reply_is_asked_for_again(server, write, empty):
    server.script += [empty, empty]
    assert write() == {"wave": WAVE}


def test_a_cut_off_sentence_is_not_kept(server, write):
    choice = {"message": {"content": "A hand goes up.\nThe hand then moves to"}, "finish_reason": "length"}
    server.script.append((200, json.dumps({"choices": [choice]})))
    assert write(count=2) == {"wave": ["A hand goes up.", WAVE[0]]}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, "no such model"), "HTTP 404.*no such model"),
        ((401,), r"\$OPENAI_API_KEY is not set"),
        ((200, "<html>Welcome</html>"), "chat completion"),
        ((200, '{"choices": [{"message": {"content": 5}}]}'), "chat completion"),
        ((200, " " * 1_000_001), "more than 1,000,000 bytes"),
        ((200, '{"error": {"message": "no such model"}}'), "reported an error.*no such model"),
        ((200, '{"choices": [], "error": "no such model"}'), "reported an error.*no such model"),
        ((200, '{"object": "error", "code": 404, "message": "no such model"}'), "reported an error.*no such model"),
        ((200, '{"error": {"code": "invalid_api_key"}}'), r"\$OPENAI_API_KEY is not set"),
    ],
    ids=range(9),
)
def test_a_lasting_fault_is_reported_at_once(server, write, path, answer, message):
    server.script.append(answer)
    with pytest.raises(FramewakeError, match=message):
        write()
    assert len(server.requests) == 1 and not path.exists()


def test_a_port_that_does_not_listen_is_reported(write):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(FramewakeError, match="server is running"):
            write(endpoint=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")


@pytest.mark.parametrize("status", [400, 401, 500])
def test_the_key_is_sent_and_never_stored_or_printed(server, write, path, monkeypatch, capsys, status):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    server.script += [f"Your key is {KEY}.", *[(status, "x" * 290 + KEY)] * 6]
    with pytest.raises(FramewakeError) as raised:
        write(["clap", "wave"], count=1)
    assert {request["key"] for request in server.requests} == {f"Bearer {KEY}"}
    shown = "".join([path.read_text(), *capsys.readouterr(), *traceback.format_exception(raised.value)])
    assert KEY[:7] not in shown


def test_a_malformed_key_is_refused_unseen(server, write, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(FramewakeError, match="Set it again") as raised:
        write()
    assert KEY not in str(raised.value) and not server.requests


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(server, write, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script.append((status, "", {"Location": f"{server.url}/moved"}))
    with pytest.raises(FramewakeError, match=r"redirects to .*/moved"):
        write()
    assert len(server.requests) == 1


@pytest.mark.parametrize("url", ["", "{host}/v1", "ftp://{host}", "http://{host}/a b", "http://me:secret@{host}/v1"])
def test_a_bad_address_is_refused_before_any_request(server, write, url):
    with pytest.raises(FramewakeError, match="The endpoint") as raised:
        write(endpoint=url.format(host=f"127.0.0.1:{server.server_port}"))
    assert "secret" not in str(raised.value) and not server.requests
