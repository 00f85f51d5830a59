"""What `predict` does beyond one answer for one file."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from framewake import FramewakeError, load_predictor, read_clip, read_image
from framewake.api.live import LiveEncoder
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.media import worker
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.runtime.new_files import support_clips
from framewake.steps.export import export_model
from framewake.steps.results import report
from support import task_media
from support.answers import rows
from support.in_process import build, write_params
from support.media import picture, write_frame_folder, write_video


def predictor(root, method=None):
    return Predictor(chosen_run(Workspace(root), "d", method))


def test_a_folder_stands_for_its_pictures_and_memory_for_a_file(trained, tmp_path):
    root = trained("images")
    files, model = sorted(root.glob("media/test/*/*.png")), predictor(root)
    *answers, empty = model.predict([root / "media/test", tmp_path])
    assert [answer.path for answer in answers] == list(map(str, files))
    assert empty.error == "the folder holds no images"
    in_memory = rows(model.predict([files[0].read_bytes(), Image.open(files[0]), read_image(files[0])]))
    assert [row["probability"] for row in in_memory] == pytest.approx([answers[0].rows[0]["probability"]] * 3, abs=2e-3)


def test_to_a_model_of_videos_a_folder_of_images_is_one_and_its_decoder_is_kept(trained, tmp_path, monkeypatch):
    model, started, start = predictor(trained("videos"), "baseline"), [], worker.Worker.__init__
    monkeypatch.setattr(worker.Worker, "__init__", lambda self: started.append(start(self)))
    frames, film = write_frame_folder(tmp_path / "a", 6 * [picture()]), write_video(tmp_path / "b.mp4", 6)
    assert [answer.path for answer in model.predict([frames])] == [str(frames)]
    assert [answer.path for answer in model.predict([tmp_path])] == [str(frames), str(film)]
    monkeypatch.chdir(tmp_path)
    assert rows(model.predict(["b.mp4"])) and len(started) == 1


def test_examples_are_encoded_once_and_travel_with_an_export(trained, tmp_path, monkeypatch, without_bf16):
    root = shutil.copytree(trained("actions"), tmp_path / "study")
    support, query = shutil.copytree(root / "media/val", tmp_path / "examples"), root / "media/test/act_4/16.mp4"
    encoded, answers = [], LiveEncoder.answers
    monkeypatch.setattr(
        LiveEncoder, "answers", lambda s, items, *a, **k: encoded.append(len(items)) or answers(s, items, *a, **k)
    )
    first = rows(predictor(root, "motion").predict([query], support=support, top_k=2))
    assert rows(predictor(root, "motion").predict([query], support=support, top_k=2)) == first
    assert encoded == [8, 1, 0, 1]

    export_model(Workspace(root), "d", tmp_path / "model", method="motion", support=support, subset=None)
    assert rows(load_predictor(tmp_path / "model").predict([query], top_k=2)) == first
    shutil.copy(query, next(support.glob("act_2/*.mp4")))
    assert rows(predictor(root, "motion").predict([query], support=support, top_k=2)) != first
    with pytest.raises(FramewakeError, match="--support"):
        predictor(root, "motion").predict([query])


def test_a_clip_that_arrives_while_the_examples_are_read_stops_no_prediction(trained, tmp_path, monkeypatch):
    root = trained("actions")
    support, query = shutil.copytree(root / "media/val", tmp_path / "examples"), root / "media/test/act_4/16.mp4"

    def list_then_add(folder):
        clips = support_clips(folder)
        shutil.copy(query, folder / "act_2" / "late.mp4")
        return clips

    monkeypatch.setattr("framewake.api.examples.support_clips", list_then_add)
    model = Predictor(replace(chosen_run(Workspace(root), "d", "motion"), cache=tmp_path / "cache"))
    [row] = rows(model.predict([query], support=support))
    assert (support / row["label"]).is_dir()


def test_actions_are_found_in_a_recording_and_a_still_stretch_is_none_of_them(trained, tmp_path):
    root = trained("actions")
    clips = {"wave": root / "media/test/act_4/16.mp4", "clap": root / "media/test/act_5/20.mp4"}
    for label, clip in clips.items():
        (tmp_path / "examples" / label).mkdir(parents=True)
        shutil.copy(clip, tmp_path / "examples" / label)
    frames = [*read_clip(clips["wave"], 6), *[np.zeros((32, 48, 3), np.uint8)] * 24, *read_clip(clips["clap"], 6)]
    options = {"support": tmp_path / "examples", "intervals": True, "text": False, "threshold": 0}
    found = rows(predictor(root, "frozen").predict([write_video(tmp_path / "long.mp4", frames)], **options))
    assert (found[0]["label"], found[0]["start_frame"], found[-1]["label"], found[-1]["end_frame"]) == (
        "wave",
        1,
        "clap",
        36,
    )
    assert not any(row["start_frame"] <= 18 <= row["end_frame"] for row in found)


@pytest.mark.parametrize("method", ["seq", "ensemble"])
def test_a_recording_that_is_one_clip_gets_that_clip_s_label(trained, method):
    root = trained("videos")
    model, clip = predictor(root, method), root / "media/train/left/0.mp4"
    [found] = rows(model.predict([clip], intervals=True, threshold=0))
    assert (found["start_frame"], found["end_frame"], found["end_time"]) == (1, 6, pytest.approx(0.5))
    assert found["label"] == rows(model.predict([clip]))[0]["label"]
    assert rows(model.predict([clip], intervals=True, threshold=1.01)) == []


def test_a_heat_map_is_hottest_on_the_fault_and_a_threshold_overrides(trained, tmp_path):
    root = trained("anomalous_stills")
    model, faulty = predictor(root, "patches"), root / "media/9.png"
    [row] = rows(model.predict([faulty], maps=tmp_path))
    assert row["alarm"] == 1 and rows(model.predict([faulty], threshold=row["score"] + 1))[0]["alarm"] == 0
    drawn = read_image(row["map"])[: 5 * 32 : 5, ::5]  # enlarged, above its caption
    change = np.abs(drawn.astype(int) - read_image(faulty)).sum(axis=-1)
    assert row["map"] == str(tmp_path / "9.heat.png")
    assert change[8:20, 19:31].mean() > 10 + 2 * change[24:, 8:16].mean()  # on the fault, and far from it


def test_an_alarm_gets_its_worst_frame_and_a_clip(trained, tmp_path):
    root = trained("anomalous_videos")
    alarms = rows(predictor(root, "patches").predict([root / "media/9.mp4"], intervals=True, maps=tmp_path))
    assert any(alarm["start_frame"] <= 17 <= alarm["end_frame"] for alarm in alarms)
    names = [f"9.{alarm['start_frame']}-{alarm['end_frame']}" for alarm in alarms]
    assert {file.name for file in tmp_path.iterdir()} == {name + end for name in names for end in (".heat.png", ".mp4")}
    assert [alarm["map"] for alarm in alarms] == [str(tmp_path / f"{name}.heat.png") for name in names]
    assert read_clip(tmp_path / f"{names[0]}.mp4", 2).shape == (2, 32, 48, 3)


def test_good_pictures_alone_give_a_model_whose_rate_of_alarms_trains_nothing(tmp_path, model):
    task_media.anomalous_stills(tmp_path / "media")
    (tmp_path / "good").mkdir()
    for n in range(0, 20, 2):
        shutil.copy(tmp_path / f"media/{n}.png", tmp_path / "good")
    entry = {"task": "anomaly", "medium": "image", "path": "good", "backbone": f"hf:{model}", "crop": "whole"}
    entry |= {"methods": ["baseline", "nearest", "patches"]}
    notes = {row["method"]: row["note"] for row in build(write_params(tmp_path, d=entry))}
    assert "learns from anomalies" in notes["baseline"] and "same as patches" in notes["best"]
    assert rows(predictor(tmp_path).predict([tmp_path / "media/9.png"]))[0]["alarm"] == 1
    report(Workspace(tmp_path))

    strict = chosen_run(Workspace(tmp_path), "d").run.record["chosen"]["threshold"]
    write_params(tmp_path, d=entry | {"normal": {"false_alarm_rate": 0.5}})
    assert all("nothing is trained" in reason for reason in Plan(Workspace(tmp_path)).reasons("train", "d"))
    build(tmp_path)
    assert chosen_run(Workspace(tmp_path), "d").run.record["chosen"]["threshold"] < strict


def test_an_option_that_does_not_apply_is_refused(trained):
    with pytest.raises(FramewakeError, match="--maps does not apply"):
        predictor(trained("images")).predict([], maps="maps")
    with pytest.raises(FramewakeError, match="goes with --intervals"):
        predictor(trained("videos")).predict([], threshold=0.5)
    with pytest.raises(FramewakeError, match="--keep does not apply"):
        predictor(trained("anomalous_stills")).predict([], keep=0.9)
