import unicodedata

import pytest

from framewake.datasets import sheets
from framewake.errors import FramewakeError
from support.scanning import scanned, table, told, write, write_manifest

CLEAN = """path,label,split,group,scenario,anomaly_start,anomaly_end
clips/a.mp4,007,train,1,NA,61,70
clips/a.mp4,007,train,1,NA,5,9
clips/b.mp4,NA,test,2,mall,1,100
clips/c.mp4,normal,val,3,mall,,
"""
EXPECTED = [
    ("clips/a.mp4", "007", "train", "1", "NA", ((5, 9), (61, 70))),
    ("clips/b.mp4", "NA", "test", "2", "mall", ((1, 100),)),
    ("clips/c.mp4", "normal", "val", "3", "mall", ()),
]
HEADER = CLEAN.splitlines(keepends=True)[0]
SPELLINGS = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "backslashes": CLEAN.replace("clips/", ".\\clips\\"),
    "header case and spaces": CLEAN.replace(HEADER, " Path ,LABEL,Split,Group,Scenario,Anomaly Start,anomaly-end\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,\n \n"),
    "title": "sep=;\nOur clips\n\n" + CLEAN.replace(",", ";"),
    "floats": CLEAN.replace("61,70", "61.0,70.0"),
    "exponents": CLEAN.replace("61,70", "6.100000000000000000e+01,7E1"),
    "decimal commas": CLEAN.replace(",", ";").replace("61;70", "61,0;70,00"),
    "no value": CLEAN.replace("mall,,", "mall,NA,NaN"),
    "minus one": CLEAN.replace("mall,,", "mall,-1,-1"),
    "short rows": CLEAN.replace("mall,,", "mall"),
    "extra columns": "".join(f'{line},"x, y",\n' for line in CLEAN.splitlines()),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("007", '"007"'),
    "spellings of values": CLEAN.replace("val,", "Validation,").replace("normal", "Normal"),
    "another name for the path": CLEAN.replace("path", "where"),
    "paths of another machine": CLEAN.replace("clips/", "C:\\data\\"),
    "path in another case": CLEAN.replace("clips/b.mp4", "Clips/B.MP4"),
    "later row says less": CLEAN.replace("007,train,1,NA,5", ",,,,5"),
    "two files joined": CLEAN + CLEAN,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spreadsheet_spellings_give_the_same_manifest(tmp_path, spelling):
    path = write_manifest(tmp_path, CLEAN, ".mp4")
    path.write_bytes(SPELLINGS[spelling].encode())
    items = scanned(path, "anomaly").items
    assert [(i.id, i.label, i.split, i.group, i.scenario, i.intervals) for i in items] == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("group", "Label", "'label' twice"),
        ("val,", "holdout,", "line 5: the split is 'holdout'"),
        ("61,70", "61.5,70", "line 2: anomaly_start is '61.5'"),
        ("61,70", "61,1.000", "line 2: anomaly_end is '1.000'"),
        ("61,70", "0,70", "line 2: .*from 1"),
        ("61,70", "70,61", "line 2: 70 to 61"),
        ("61,70", "61,", "line 2: .*both"),
        ("mall,,", "mall,1,2", "line 5: .*labelled normal"),
        ("train,1,NA,5", "test,1,NA,5", "line 3: .*split 'test' here, but 'train'"),
        ("normal", "normal\0", "NUL characters"),
        ("normal", "", "line 5: .*no label"),
        ("clips/c.mp4", "", "line 5: .*no usable path"),
        ("1,100", "1,100,7", "line 4: .*more cells"),
        ("NA,test", '"NA,test', "line 4: .*quotation marks"),
        ("clips/", "C:\\data\\x", r"3 of the dataset's 3 files.*does not exist.*manifest's own folder"),
        (CLEAN, HEADER, "lists no files"),
    ],
)
def test_faults_name_the_line_and_the_cause(tmp_path, old, new, message):
    path = write_manifest(tmp_path, CLEAN, ".mp4")
    path.write_text(CLEAN.replace(old, new))
    with pytest.raises(FramewakeError, match=message):
        scanned(path, "anomaly")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_get_the_remedy(tmp_path, encoding):
    (tmp_path / "list.csv").write_text("path,label\n1.jpg,café\n", encoding=encoding)
    with pytest.raises(FramewakeError, match=r"[Ss]ave it .*UTF-8"):
        scanned(tmp_path / "list.csv")


def test_paths_may_be_absolute_or_leave_the_folder(tmp_path):
    write(tmp_path, "lists/a.jpg", "b.jpg", "c.jpg")
    (tmp_path / "lists/all.csv").write_text(f"path,label\n{tmp_path}/lists/a.jpg,x\n../b.jpg,y\n{tmp_path}/c.jpg,z\n")
    manifest = scanned(tmp_path / "lists/all.csv", workspace=tmp_path)
    assert {item.label: item.id for item in manifest.items} == {"x": "a.jpg", "y": "../b.jpg", "z": f"{tmp_path}/c.jpg"}
    assert manifest.root == "lists"
    assert all((tmp_path / manifest.root / item.id).is_file() for item in manifest.items)


def test_paths_match_in_either_form_of_an_accent(tmp_path):
    on_disk = unicodedata.normalize("NFC", "été/") + unicodedata.normalize("NFD", "café.jpg")
    write(tmp_path, on_disk)
    for form in ("NFC", "NFD"):
        (tmp_path / "list.csv").write_text(unicodedata.normalize(form, "path,label\nété/café.jpg,é"), encoding="utf-8")
        assert table(scanned(tmp_path / "list.csv")) == {on_disk: ("\xe9", "train")}


def test_missing_file_is_skipped_and_labels_stay_aligned(tmp_path):
    path = write_manifest(tmp_path, "path,label,split\n1.jpg,a,train\n2.jpg,b,train\n3.jpg,c,test\n4.jpg,,test\n")
    (tmp_path / "2.jpg").unlink()
    manifest = scanned(path)
    assert table(manifest) == {"1.jpg": ("a", "train"), "3.jpg": ("c", "test"), "4.jpg": ("", "unlabelled")}
    assert manifest.skipped == {"2.jpg": "it does not exist"} and manifest.empty_classes == ("b",)


def test_likely_slips_get_warnings(tmp_path):
    manifest = scanned(write_manifest(tmp_path, "path,label,gruop\n1.jpg,Cat,x\n2.jpg,cat,x\n"))
    assert "Did you mean 'group'?" in told(manifest) and "'Cat / cat'" in told(manifest)


def test_label_that_is_nearly_normal_gets_a_warning(tmp_path):
    path = write_manifest(tmp_path, "path,label\n1.mp4,Normal_Videos\n2.mp4,abnormal\n3.mp4,NORMAL\n", ".mp4")
    assert "count as anomalies: 'Normal_Videos'." in told(scanned(path, "anomaly"))


def test_locale_that_cannot_name_the_files(tmp_path, monkeypatch):
    path = write_manifest(tmp_path, "path,label\né.jpg,a\n")
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    with pytest.raises(FramewakeError, match="PYTHONUTF8"):
        scanned(path)


def test_folder_with_a_manifest_is_read_by_it(tmp_path):
    write_manifest(tmp_path, "path,label\na/1.jpg,x\nb/1.jpg,y\n")
    assert scanned(tmp_path).classes() == ["x", "y"]
    assert scanned(tmp_path, layout="class-folders").classes() == ["a", "b"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 50), ("MAX_ITEMS", 3), ("MAX_ROW_LENGTH", 20)])
def test_limits_are_refused_before_any_row_is_read(tmp_path, monkeypatch, limit, value):
    path = write_manifest(tmp_path, CLEAN.replace("train", "faulty"), ".mp4")
    monkeypatch.setattr(sheets, limit, value)
    with pytest.raises(FramewakeError, match=f"limit of {value}"):
        scanned(path, "anomaly")
