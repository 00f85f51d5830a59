"""`predict --output` goes on from wherever its file stops, and touches no file that is not its own."""

import csv
import shutil
from contextlib import chdir

import pytest

from framewake import FramewakeError
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.locks import locked
from framewake.plan.workspace import Workspace
from framewake.runtime.answers import Options
from framewake.steps.predict import predict_into

NAMES = ["-a.png", 'b,"\nc.png', "d\re.png", "f.png"]
TOP = Options(top_k=2)


@pytest.fixture(scope="module")
def models(trained):
    workspace = Workspace(trained("images"))
    return [Predictor(chosen_run(workspace, "d", name), reads_stores=True) for name in ("logistic", "baseline")]


@pytest.fixture
def out(trained, tmp_path):
    for name, source in zip(NAMES, sorted(trained("images").glob("media/test/*/*.png")), strict=False):
        shutil.copy(source, tmp_path / name)
    with chdir(tmp_path):
        yield tmp_path / "out.csv"


def run(model, target, files=NAMES, options=TOP):
    return [answer.path for answer in predict_into(target, model, files, options)]


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_file_that_is_cut_anywhere_ends_as_a_whole_run_s_does(models, out, is_copy):
    run(models[0], out)
    whole = out.read_bytes()
    with out.open(newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)][::2] == ["'-a.png", *NAMES[1:]]
    breaks = {place + step for place, byte in enumerate(whole) if byte in b'\n"' for step in (0, 1)}
    for cut in sorted({0, 3, *breaks}):
        target = out.with_name(f"{cut}.csv") if is_copy else out
        target.write_bytes(whole[:cut])
        run(models[0], target)
        assert target.read_bytes() == whole, cut


def test_only_new_files_are_answered_however_they_are_spelled_and_bad_ones_are_tried_again(models, out):
    shutil.move("f.png", "kept")
    out.with_name("f.png").write_text("no picture")
    stopped = predict_into(out, models[0], NAMES, TOP)
    assert [next(stopped).path, next(stopped).path] == NAMES[:2]
    stopped.close()
    assert run(models[0], out) == NAMES[2:]
    shutil.move("kept", "f.png")
    assert run(models[0], out, [f"./{name}" for name in NAMES] + ["f.png"]) == ["./f.png"]
    assert run(models[0], out, [str(out.parent)]) == [] and out.read_bytes().count(b".png") == 8


@pytest.mark.parametrize("is_copy", [False, True])
def test_answers_of_another_model_or_other_options_are_not_mixed_in(models, out, is_copy):
    run(models[0], out, NAMES[:3])
    target, before = shutil.copy(out, out.with_name("copy.csv")) if is_copy else out, out.read_bytes()
    for model, options in ((models[1], TOP), (models[0], Options(top_k=3))):
        with pytest.raises(FramewakeError, match="another name"):
            run(model, target, options=options)
    assert target.read_bytes() == before
    target.unlink()
    assert run(models[1], target) == NAMES


def test_a_file_that_took_the_place_of_ours_is_not_taken_for_it(models, out):
    run(models[0], out, NAMES[:2])
    run(models[1], out.with_name("other.csv"), NAMES[:2])
    shutil.copy("other.csv", out)
    with pytest.raises(FramewakeError, match="other answers"):
        run(models[0], out)


@pytest.mark.parametrize(
    "text", ["path,label\nf.png,cat\n", "notes", "{}f.png,cat\n", "{}mine.png,cat,1,0\n", "{}f.png,cat,sure,0\n"]
)
def test_a_file_of_the_user_s_is_left_as_it_is(models, out, text):
    out.write_text(text := text.format("path,label,probability,unfamiliar\n"))
    with pytest.raises(FramewakeError, match="another name"):
        run(models[0], out, options=Options())
    assert out.read_text() == text


def test_a_second_writer_and_an_unsuitable_option_write_nothing(models, out):
    with locked(out.with_name(".out.csv.framewake") / "lock"), pytest.raises(FramewakeError, match="Another command"):
        run(models[0], out)
    with pytest.raises(FramewakeError, match="does not apply"):
        run(models[0], out, options=Options(threshold=1))
    assert not out.exists()


def test_a_video_with_no_alarm_is_not_watched_again(trained, out):
    root, quiet = trained("anomalous_videos"), Options(intervals=True, threshold=1e9)
    model = Predictor(chosen_run(Workspace(root), "d", "nearest"), reads_stores=True)
    files = [str(root / f"media/{n}.mp4") for n in range(2)]
    assert run(model, out, files[:1], quiet) == files[:1] and run(model, out, files, quiet) == files[1:]


def test_maps_keep_their_names_when_the_command_goes_on(trained, out):
    root, options = trained("anomalous_stills"), Options(maps=out.with_name("maps"))
    model = Predictor(chosen_run(Workspace(root), "d", "patches"), reads_stores=True)
    files = [str(root / "media/9.png"), str(root / "media/masks/9.png")]
    next(stopped := predict_into(out, model, files, options))
    stopped.close()
    run(model, out, files, options)
    assert sorted(file.name for file in options.maps.iterdir()) == ["masks-9.heat.png", "media-9.heat.png"]
