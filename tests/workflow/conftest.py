import pytest

from support.study import Study


@pytest.fixture(scope="session")
def finished_original(once, model):
    def build(folder):
        study = Study.create(folder, model)
        study.add_pictures()
        planned = study.run("framewake", "plan", "--json")
        (folder.parent / "first-plan.json").write_text(planned.stdout)
        (folder.parent / "first-run.log").write_text(study.build().text)

    return Study(once("finished", build))


@pytest.fixture
def finished(finished_original, tmp_path):
    """A workspace of pictures in which Snakemake has built the table."""
    return finished_original.copy(tmp_path / "study")
