"""Whichever file of a workspace is cut short, it is rebuilt or named."""

from contextlib import suppress

import pytest

from framewake import FramewakeError, open_dataset
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.errors import DamagedFileError
from framewake.plan.workspace import Workspace
from framewake.steps.gc import unreferenced
from framewake.steps.inspect import describe_store
from framewake.steps.verify import checksum_faults
from framewake.store.runs import WEIGHTS, Run
from support.stale_steps import build, stale

STATE = ("data", "features", "runs", "results", ".framewake")


def state_files(study):
    """Of the runs, which are all alike, the newest stands for the others."""
    files = sorted(file for folder in STATE for file in (study.root / folder).rglob("*") if file.is_file())
    others = sorted(study.root.glob("runs/main/pics/*-*"), key=lambda run: run.stat().st_mtime_ns)[:-1]
    return [file for file in files if file.stat().st_size > 2 and file.parent not in others]


def look(study):
    """All that reads without repairing. It may refuse, but only in plain words."""
    for read in (
        lambda: list(map(describe_store, study.stores())),
        lambda: list(map(checksum_faults, study.stores())),
        lambda: unreferenced(Workspace(study.root)),
        lambda: open_dataset("pics", workspace=study.root).features,
    ):
        with suppress(FramewakeError):
            read()


def cut_each_file(study, share):
    study.set(datasets={"pics": {"methods": ["views"]}}, seq={"seeds": 1, "epochs": 1})
    build(study)
    table, named = study.table(), []
    products = {file: file.read_bytes() for file in state_files(study) if ".framewake" not in file.parts}
    del products[study.root / "features/pics/rings.npy"]  # a cache, which is made again for the next split
    for file in state_files(study):
        whole = file.read_bytes()
        file.write_bytes(whole[: int(len(whole) * share)])
        look(study)
        try:
            build(study)
        except FramewakeError as error:
            assert str(file) in str(error)
            named.append(file.name)
            file.write_bytes(whole)
        assert (stale(study), study.table()) == ([("report", "")], table), file
        assert [other for other, content in products.items() if other.read_bytes() != content] == [], file
    return named


@pytest.mark.parametrize("share", [0.5, pytest.param(0, marks=pytest.mark.slow)])
def test_every_file_is_rebuilt_but_the_record_of_the_split(finished, share):
    assert cut_each_file(finished, share) == ["manifest.json"]


def test_a_flipped_bit_in_a_run_s_weights_is_named(finished):
    for file in finished.root.glob(f"runs/main/pics/*/{WEIGHTS}"):
        content = bytearray(file.read_bytes())
        content[-1] ^= 1
        file.write_bytes(content)
    with pytest.raises(DamagedFileError, match=WEIGHTS):
        Run(file.parent).weights()
    with pytest.raises(DamagedFileError, match=WEIGHTS):
        list(Predictor(chosen_run(Workspace(finished.root), "pics")).predict(finished.root / "media/pics/cat/0.png"))
