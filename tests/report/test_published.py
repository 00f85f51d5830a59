from importlib.resources import as_file, files

import pytest
from scipy.io import savemat

from framewake.backbones.spec import parse_spec
from framewake.datasets.published import BENCHMARKS, Benchmark
from framewake.methods.papers import papers
from framewake.methods.registry import schema
from framewake.params import load_params
from framewake.plan.resolve import current_manifest
from framewake.plan.workspace import Workspace
from framewake.report.published import paper_value
from framewake.report.table_layouts import main_tables
from framewake.store.runs import Score
from support.in_process import write_params
from support.media import write_image
from support.reports import BACKBONE, CLIP, anomaly_result, entry, manifest

RESNET = "open_clip:RN50-quickgelu/openai"
CLE_VIT = "timm:swin_base_patch4_window7_224=CLE-ViT_soy.pth"
DEIT = "timm:deit_base_patch16_224.fb_in1k"
BACKBONES = {benchmark: some for paper in papers() for benchmark, some in paper.backbones.items()}
METRICS = {"images": "accuracy", "anomaly": "auc", "actions": "1shot"}


def scored(folder, benchmark, task, method, *, official=True, part="", **about):
    data = manifest(task, benchmark=benchmark, official=official)
    return entry(
        folder, data, method, [Score(METRICS[task], 50, 1, 10, part=part)], dataset=f"{benchmark}_copy", **about
    )


@pytest.mark.parametrize(
    ("benchmark", "task", "method", "about", "expected"),
    [
        ("dogs", "images", "baseline", {"backbone": DEIT}, 93.5),
        ("dogs", "images", "baseline", {"backbone": "hf:google/vit-base-patch16-224"}, None),
        ("flowers102", "images", "seq", {"backbone": CLIP}, 98.4),
        ("soyaging", "images", "trajectories", {"backbone": CLE_VIT, "size": 448}, 79.8),
        ("msad", "anomaly", "seq", {"backbone": CLIP}, 90.5),
        ("msad", "anomaly", "seq", {"backbone": CLIP, "part": "type:People Falling"}, 52.3),
        ("msad", "anomaly", "baseline", {"backbone": CLIP, "part": "scenario:street_highview"}, 99.7),
        ("hmdb51", "actions", "tsam", {"backbone": CLIP}, 84.5),
        ("hmdb51", "actions", "tsam", {"backbone": RESNET}, 72.9),
        ("hmdb51", "actions", "tsam", {"backbone": CLIP, "settings": {"n_way": 10}}, None),
        ("hmdb51", "actions", "tsam_side", {"backbone": CLIP}, None),
        ("kinetics100", "actions", "otam", {"backbone": CLIP}, None),
        ("flowers102", "images", "views", {"backbone": CLIP}, None),
        ("flowers102", "images", "seq", {"backbone": CLIP, "official": False}, None),
        ("flowers102", "images", "seq", {"backbone": BACKBONE}, None),
        ("flowers102", "images", "seq", {"backbone": CLIP, "size": 112}, None),
        ("flowers102", "images", "seq", {"backbone": f"{CLIP}@random", "weights": "random"}, None),
        ("soyaging", "images", "seq", {"backbone": "timm:swin_base_patch4_window7_224.ms_in22k", "size": 448}, None),
        ("", "images", "seq", {"backbone": CLIP}, None),
    ],
)
def test_the_paper_column_needs_the_papers_data_split_and_backbone(tmp_path, benchmark, task, method, about, expected):
    assert paper_value(scored(tmp_path, benchmark, task, method, **about).measures[0]) == expected


@pytest.mark.parametrize(
    ("folder", "limit", "expected"), [("cropped", None, 93.5), ("whole", None, None), ("cropped", 1, None)]
)
def test_only_the_whole_cropped_dogs_get_the_published_figure(tmp_path, monkeypatch, folder, limit, expected):
    monkeypatch.setitem(BENCHMARKS, "dogs", Benchmark("Stanford Dogs", {"train": 4, "test": 4}))
    for n in range(8):
        breed = ("n02085620-Chihuahua", "n02085782-Japanese_spaniel")[n % 2]
        write_image(tmp_path / "d" / folder / ("train", "test")[n // 4] / breed / f"{breed[:9]}_{n}.jpg", seed=n)
    assert scanned_figure(tmp_path, DEIT, split={"val": 0}, max_per_class=limit) == expected


@pytest.mark.parametrize("split", [{}, {"train_on_val": True, "val": 0}])
def test_flowers_get_the_published_figure_with_or_without_validation_data(tmp_path, monkeypatch, split):
    monkeypatch.setitem(BENCHMARKS, "flowers102", Benchmark("Flowers-102", {"train": 2, "val": 2, "test": 2}))
    for n in range(1, 7):
        write_image(tmp_path / f"d/jpg/image_{n:05}.jpg", seed=n)
    savemat(tmp_path / "d/imagelabels.mat", {"labels": [1, 2] * 3})
    savemat(tmp_path / "d/setid.mat", {"trnid": [1, 2], "valid": [3, 4], "tstid": [5, 6]})
    assert scanned_figure(tmp_path, CLIP, split=split) == 97.6


def scanned_figure(root, backbone, **keys):
    data = current_manifest(Workspace(write_params(root, any_name={"task": "images", "path": "d"} | keys)), "any_name")
    return paper_value(entry(root, data, "baseline", [Score("accuracy", 50, 1, 10)], backbone=backbone).measures[0])


def test_each_image_benchmark_stands_under_its_own_quoted_competitors(tmp_path):
    dogs = scored(tmp_path, "dogs", "images", "seq", official=False)
    flowers = scored(tmp_path, "flowers102", "images", "seq", backbone=CLIP)
    (table,) = main_tables([dogs, flowers, scored(tmp_path, "", "images", "seq")])
    published, ours = table.blocks
    assert published[0] == ["RAMS-Trans (quoted)", "92.4", "MGE-CNN (quoted)", "95.9", "", ""]
    assert published[-1][:4] == ["w/ feat. traj.&SEQ (quoted)", "96.3", "w/ feat. traj.&SEQ (quoted)", "98.4"]
    assert ours == [["seq", "50.0"] * 3]
    (warning,) = (note for note in table.notes if "does not compare" in note)
    assert warning.startswith("dogs")


def test_msad_is_broken_down_beside_the_quoted_rows(tmp_path):
    data = manifest("anomaly", ("normal", "Fire"), benchmark="msad")
    _, by_type, by_scenario, _ = main_tables([entry(tmp_path, data, "seq", anomaly_result(data, 0.5))])
    assert by_type.blocks[0][0] == ["RTFM (I3D) (quoted)", "44.9", "71.1", "86.6", "68.4"]
    assert by_scenario.blocks[0][0] == ["RTFM (I3D) (quoted)", "–", "–", "85.3", "75.6", "86.6", "68.4"]


def test_only_competitors_with_a_figure_for_the_dataset_are_quoted(tmp_path):
    (table,) = main_tables([scored(tmp_path, "hmdb51", "actions", "tsam")])
    assert table.blocks[0][0] == ["AmeFuNet (quoted)", "INet-RN50", "60.2"]
    (own,) = main_tables([scored(tmp_path, "", "actions", "tsam")])
    assert own.blocks[0] == []


def test_the_paper_preset_validates_and_earns_every_published_figure(tmp_path):
    with as_file(files("framewake") / "presets" / "paper.yaml") as path:
        params = load_params(path, schema()[0])
    assert params.datasets.keys() == BACKBONES.keys()
    assert params.transfer.train_on in params.datasets
    for name, dataset in params.datasets.items():
        assert dataset.path is None
        assert len(dataset.backbone) == len(BACKBONES[name])
        for spec in dataset.backbone:
            about = {"backbone": parse_spec(spec, tmp_path).label, "size": dataset.size or 224}
            found = scored(tmp_path, name, dataset.task, "tsam" if dataset.task == "actions" else "seq", **about)
            assert paper_value(found.measures[0]), (name, spec)
