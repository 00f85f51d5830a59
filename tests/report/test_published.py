from importlib.resources import as_file, files

import pytest

from framewake.backbones.spec import parse_spec
from framewake.methods.registry import schema
from framewake.params import load_params
from framewake.report.published import BACKBONES, paper_value
from framewake.report.table_layouts import main_tables
from framewake.store.runs import Score
from support.reports import BACKBONE, CLIP, anomaly_result, entry, manifest

RESNET = "open_clip:RN50-quickgelu/openai"
CLE_VIT = "timm:swin_base_patch4_window7_224=CLE-ViT_soy.pth"
METRICS = {"images": "accuracy", "anomaly": "auc", "actions": "1shot"}


def scored(folder, benchmark, task, method, *, official=True, part="", **about):
    data = manifest(task, benchmark=benchmark, official=official)
    return entry(folder, data, method, [Score(METRICS[task], 50, 1, 10, part=part)], dataset=benchmark, **about)


@pytest.mark.parametrize(
    ("benchmark", "task", "method", "about", "expected"),
    [
        ("dogs", "images", "baseline", {"backbone": "hf:google/vit-base-patch16-224"}, 93.5),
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
