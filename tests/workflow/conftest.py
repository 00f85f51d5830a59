import pytest

from support.study import Study


@pytest.fixture(scope="session")
def finished_original(once, model):
    def build(folder):
        study = Study.create(folder, model)
        study.add_pictures()
        (folder.parent / "first-plan.json").write_text(study.call("plan", "--json").stdout)
        (folder.parent / "first-run.log").write_text(study.build().text)

    return Study(once("finished", build))


@pytest.fixture
def finished(finished_original, tmp_path):
    """A workspace of pictures in which Snakemake has built the table."""
    return finished_original.copy(tmp_path / "study")


@pytest.fixture(scope="session")
def recorded_original(once, finished_original):
    def build(folder):
        (folder.parent / "second-run.log").write_text(finished_original.copy(folder).build("dvc").text)

    return Study(once("recorded", build))


@pytest.fixture
def recorded(recorded_original, tmp_path):
    """The same workspace after `dvc repro`."""
    return recorded_original.copy(tmp_path / "study")
