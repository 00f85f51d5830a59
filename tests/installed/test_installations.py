"""framewake from a wheel and from a git URL, in a clean environment outside the checkout."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest

from support import study as studies
from support.models import tiny_dinov2
from support.study import QUICK, Study

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def call(*command):
    subprocess.run(list(map(str, command)), check=True)


@contextmanager
def listening(study, *command):
    """Yield a server's address."""
    with study.start(*command) as server:
        try:
            address = server.stdout.readline().strip()
            assert address, server.stderr.read()
            yield address
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """One environment serves both installations: each replaces the other, and PyTorch is installed once."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_does_the_whole_job(environment, source, tmp_path, monkeypatch):
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # through the source distribution
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    call(environment / "pip", "uninstall", "--quiet", "--yes", "framewake")
    call(environment / "pip", "install", "--no-compile", "--constraint", ROOT / "envs/requirements.txt", package)

    monkeypatch.setitem(studies.ENVIRONMENT, "PATH", "/usr/bin:/bin")  # nothing is activated
    framewake, study = environment / "framewake", Study(tmp_path / "study")
    call(framewake, "init", study.root)
    home = study.run(environment / "python", "-c", "import framewake; print(framewake.__file__)").stdout
    assert Path(home.strip()).is_relative_to(environment.parent)
    assert Path(home.strip()).with_name("py.typed").is_file()
    assert study.run(framewake, "--version").stdout.startswith("framewake 0.")
    study.write_pictures()
    study.run(framewake, "add", "pics", "media/pics", "--task", "images", "--backbone", tiny_dinov2(tmp_path / "model"))
    study.set(**QUICK)
    assert study.run(framewake, "run").frames > 0
    assert "<table" in (study.root / "results/report.html").read_text()
    assert len(study.run(framewake, "predict", "pics", "media/pics/cat/0.png").stdout.splitlines()) == 2

    with listening(study, framewake, "explore", "pics", "--no-browser") as address:
        assert b"static/page.js" in urlopen(address).read()
        for file in (ROOT / "pipeline/framewake/web/explore/static").iterdir():
            assert urlopen(urljoin(address, f"static/{file.name}")).read() == file.read_bytes()
        assert b'"problem":""' in urlopen(address.replace("/?", "/api/status?")).read()
    with listening(study, framewake, "serve", "pics", "--port", "0") as address:
        assert b"label" in urlopen(f"{address}predict", (study.root / "media/pics/cat/0.png").read_bytes()).read()

    monkeypatch.setitem(studies.ENVIRONMENT, "PATH", f"{environment}:/usr/bin:/bin")
    for engine, gamma in (("snakemake", 0.5), ("dvc", 0.7)):
        study.set(seq={"gamma": gamma})
        assert study.build(engine).trained == ["ensemble", "seq"]  # of which it is a member
