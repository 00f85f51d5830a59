"""The page in Chromium, on synthetic files."""

import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from framewake.files import write_text
from support.in_process import write_params
from support.labelling import unlabelled_workspace
from support.media import write_video
from support.page import exploring, go, labelled, name_selected, saved, tile, told, waiting, write_kinds
from support.study import Study

HOSTILE = '=1+1,"<img src=x onerror=alert(1)>'


def test_from_an_unlabelled_folder_to_a_downloaded_model(tmp_path, model, visit):
    write_kinds(media := tmp_path / "media")
    shutil.copy(media / "a0.png", media / "a0 copy.png")
    write_params(tmp_path, d={"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["logistic"]})
    with exploring(tmp_path) as (address, _):
        page = visit(address)
        expect(page.get_by_text(re.compile(r"Encoded \d+ of 73"))).to_be_visible()
        expect(page.locator(".tile img").first).to_have_js_property("naturalHeight", 176)
        expect(page.locator(".activity")).to_have_count(0)

        # Label: name a few, and accept the guesses for the rest.
        screen = waiting(page)
        for count, kind in enumerate("abc", 1):
            for name in [name for name in screen if name[0] == kind][:2]:
                tile(page, name).click()
            name_selected(page, kind)
            labelled(page, 2 * count)
            expect(page.get_by_role("group", name=kind, exact=True).first).to_be_visible() if count > 1 else None
        expect(page.get_by_role("button", name=f"Accept {len(screen) - 6} guesses")).to_be_enabled()
        page.keyboard.press("Enter")
        labelled(page, len(screen))
        assert {path: row["label"] for path, row in saved(tmp_path).items()} == {name: name[0] for name in screen}

        # Browse: label a lasso, which holds one wrong label when the others are put right.
        go(page, "Browse")
        page.get_by_label("label", exact=True).select_option("unlabelled")
        box = page.locator("canvas[data-points='73']").bounding_box()
        for step, (x, y) in enumerate([(0.99, 0.01), (0.99, 0.99), (0.01, 0.99), (0.01, 0.01), (0.9, 0.01)]):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
            page.mouse.down() if step == 0 else page.wait_for_timeout(100)
        page.mouse.up()
        expect(page.get_by_text(f"{73 - len(screen)} selected")).to_be_visible()
        page.get_by_role("button", name="Show all").click()
        for place, kind in enumerate("abc", 1):
            page.get_by_label("guess", exact=True).select_option(f"={kind}")
            page.get_by_role("button", name="Select all").click()
            page.keyboard.press(str(place))
            told(page, f"as {kind}")
        page.get_by_role("button", name="Show all").click()
        page.get_by_label("Search").fill("a red picture")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Like “a red picture”")).to_be_visible()
        page.locator("input[type=file]").set_input_files(media / "b3.png")
        expect(page.get_by_role("button", name="Like b3.png")).to_be_visible()
        expect(page.locator(".tile").first).to_have_attribute("title", "b3.png")
        tile(page, "b3.png").click()
        page.keyboard.press("3")
        told(page, "Labelled 1 file as c")

        # Review: find that label, and the copy.
        go(page, "Review", "Confusion")
        page.get_by_role("button", name="b, b: 23 files").click()
        expect(page.locator(".cell-files .lead")).to_have_text("23 labelled b and guessed as b")
        page.get_by_role("button", name="c, b: 1 file").click()
        expect(tile(page, "b3.png")).to_be_visible()
        go(page, "Doubtful labels")
        page.locator(".card", has=page.get_by_title("b3.png")).get_by_role("button", name="Change").click()
        told(page, "Changed a label to b")
        go(page, "Duplicates")
        page.locator(".card", has=page.get_by_title("a0 copy.png")).get_by_role("button", name="Leave out one").click()
        told(page, "Left out a0")
        rows = saved(tmp_path).values()
        assert all(row["label"] == row["path"][0] for row in rows) and len(rows) == 73
        assert [row["path"][:2] for row in rows if row["status"] == "excluded"] == ["a0"]

        go(page, "Inspect")
        expect(page.locator(".strip .frame")).to_have_count(7)
        expect(page.locator(".steps img")).to_have_count(4)
        expect(page.locator(".patches canvas")).to_have_js_property("width", 4)
        go(page, "Stores")
        expect(page.locator(".stores .card").first).to_contain_text("73 of 73 items")

        go(page, "Finish")
        page.get_by_role("button", name="Train the model").click()
        expect(page.locator(".figure.large, .warning.bad")).to_have_text("100.0%")
        page.locator("input[type=file]").set_input_files(tmp_path / "params.yaml")
        expect(page.locator(".trial .warning")).to_contain_text("not an image")
        page.locator("input[type=file]").set_input_files(media / "c5.png")
        expect(page.locator(".ranking .chip").first).to_have_text("c")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download d-model.zip").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "home")
    answer = Study(tmp_path / "home").call("predict", "./d-model", media / "b7.png")
    assert answer.stdout.splitlines()[1].split(",")[1] == "b" and "logistic" in Study(tmp_path).table()


def test_labels_survive_other_writers_and_a_kill_with_no_media(tmp_path, visit):
    root = unlabelled_workspace(tmp_path)
    with exploring(root) as (address, server):
        page = visit(address)
        screen = waiting(page)
        tile(page, screen[0]).click()
        tile(page, screen[2]).click(modifiers=["Shift"])
        name_selected(page, HOSTILE)
        labelled(page, 3)
        expect(page.locator(".class .grow")).to_have_text(HOSTILE)
        assert {saved(root)[name]["label"] for name in screen[:3]} == {f"'{HOSTILE}"}
        expect(page.locator("img[src=x]")).to_have_count(0)

        # By keyboard alone: the next file gets the first class, and the one after it is left out.
        for key in ("ArrowDown", "1", "x"):
            page.keyboard.press(key)
        expect(page.get_by_text("1 left out")).to_be_visible()
        page.keyboard.press("z")
        expect(page.get_by_text("1 left out")).to_have_count(0)
        labelled(page, 4)
        for count in (3, 4):  # a file that is taken back has its label again
            tile(page, screen[0]).click()
            page.keyboard.press("x")
            labelled(page, count)
        for count in (3, 4):
            page.keyboard.press("z")
            labelled(page, count)

        file, other = root / "labels/d.csv", visit(address)
        write_text(file, file.read_text() + f"{screen[-1]},by hand\n")
        labelled(other, 5)
        other.get_by_label(f"Rename or merge {HOSTILE}").click()
        other.get_by_label("New name").fill("by hand")
        other.get_by_role("button", name="Merge", exact=True).click()
        told(other, "Merged")
        other.get_by_label("Rename or merge by hand").click()
        other.get_by_label("New name").fill("kept")
        other.keyboard.press("Enter")
        told(other, "Renamed")
        other.close()
        page.keyboard.press("z")
        told(page, "1 file kept a newer label")

        write_text(file, (whole := file.read_text()) + '"half a row')
        tile(page, last := waiting(page)[0]).click()
        name_selected(page, "late")
        expect(page.get_by_role("alert").first).to_contain_text("Not saved")
        write_text(file, whole)
        page.get_by_role("button", name="Try again").click()
        labelled(page, 6)
        server.kill()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
    assert sorted(row["label"] for row in saved(root).values()) == ["kept"] * 5 + ["late"] and last in saved(root)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["anomalous_stills", "anomalous_videos"])
def test_a_threshold_is_moved_and_saved(tmp_path, trained, visit, kind):
    root = shutil.copytree(trained(kind), tmp_path / "copy")
    with exploring(root) as (address, _):
        page = visit(f"{address}#review")
        slider, missed = page.get_by_label("Threshold", exact=True), page.get_by_label("Missed", exact=True)
        slider.press("End")
        expect(missed.locator(".figure")).to_have_text("0.0%")
        expect(page.locator("img[src^='api/heat']").first).not_to_have_js_property("naturalWidth", 0)
        expect(page.locator(".timeline")).to_have_count(2 if kind == "anomalous_videos" else 0)
        page.get_by_role("button", name="Save this threshold").click()
        expect(page.get_by_role("button", name="This is the saved threshold")).to_be_visible()
        assert slider.input_value() == slider.get_attribute("max")
    assert re.search(r"false_alarm_rate\W+0\.8", (root / "params.yaml").read_text())


@pytest.mark.slow
def test_tags_are_toggled(tmp_path, model, visit):
    write_kinds(tmp_path / "media", each=12)
    write_params(tmp_path, d={"task": "tags", "path": "media", "backbone": f"hf:{model}"})
    with exploring(tmp_path) as (address, _):
        page = visit(address)
        one, other, *_ = waiting(page)
        tile(page, one).click()
        for tag in ("red", "big", "old"):
            name_selected(page, tag)
            told(page, f"with {tag}")
        page.keyboard.press("3")
        told(page, "Took old off")
        page.keyboard.press("Escape")
        tile(page, other).click()
        page.keyboard.press("n")
        labelled(page, 2)
        assert {path: row["label"] for path, row in saved(tmp_path).items()} == {one: "big;red", other: "(none)"}
        page.get_by_role("button", name="Accept 19 guesses").click()
        labelled(page, 21)
    assert {row["label"] for row in saved(tmp_path).values()} == {"big;red", "(none)"}


@pytest.mark.slow
def test_a_clip_plays_under_the_pointer(tmp_path, model, visit):
    for n in range(6):
        write_video(tmp_path / f"media/{n}.avi", seed=n)
    write_params(tmp_path, d={"task": "videos", "path": "media", "backbone": f"hf:{model}", "clips": {"frames": 3}})
    with exploring(tmp_path) as (address, _):
        page = visit(address)
        tile(page, "2.avi").hover()
        expect(page.locator("img.clip")).to_have_js_property("naturalHeight", 200)
        expect(page.locator(".activity")).to_have_count(0)
        tile(page, "2.avi").dblclick()
        expect(page.locator(".steps img")).to_have_count(3)
        expect(page.locator(".patches canvas")).to_be_visible()


@pytest.mark.slow
def test_both_engines_see_the_labels_and_the_onnx_file_runs(tmp_path, model, visit):
    import onnxruntime

    from framewake import read_image

    study = Study.create(tmp_path / "study", model)
    write_kinds(study.root / "media", "ab", 10)
    study.set(datasets={"d": {"task": "images", "path": "media", "backbone": "hf:model", "methods": ["logistic"]}})
    with exploring(study.root) as (address, _):
        page = visit(f"{address}#browse")

        def label(text, name):
            page.get_by_label("Search").fill(text)
            page.get_by_role("button", name="Select all").click()
            name_selected(page, name)
            told(page, f"as {name}")

        label("a", "first")
        for engine, name in (("snakemake", "second"), ("dvc", "third")):
            label("b", name)
            assert study.build(engine).trained == ["logistic"]
            assert {item["label"] for item in study.items("d")} == {"first", name}
        go(page, "Finish")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download d.onnx").click()
        session = onnxruntime.InferenceSession(download.value.path().read_bytes())
    assert session.run(None, {"pixels": read_image(study.root / "media/b1.png")})[0].argmax() == 1
