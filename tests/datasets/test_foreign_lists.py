"""CSVs and lists that were written for other tools."""

import pytest

from framewake.errors import FramewakeError
from support.scanning import scanned, write

FILES = {"train/a 1.jpg": "cat", "train/007.JPG": "dog", "train/b.2.png": "dog"}


def labels(root, text, task="images", name="labels.csv", **keys):
    (root / name).write_text(text)
    return {item.id: item.label for item in scanned(root / name, task, **keys).items}


def lines(header, row):
    rows = []
    for number, (path, label) in enumerate(FILES.items()):
        name = path.removeprefix("train/")
        rows.append(row.format(path=path, name=name, stem=name[:-4], label=label, number=number))
    return "\n".join([header, *rows] if header else rows)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,breed", "{stem},{label}"),
        ("path,label", "train/{stem},{label}"),
        ("image,label", "{name},{label}"),
        ("filename,class", "{name},{label}"),
        ("Our photos\nFile Name;Category", "{name};{label}"),
        ("Image,Id", "{name},{label}"),
        (",image_id,has_whiskers", "{number},{stem},{label}"),
        ("id,file,width,species", "{number},{name},640,{label}"),
        ("id,original,label", "{number},{name},{label}"),
        ("class id,filepaths,labels", "{number},{path},{label}"),
        ("path label", '"{path}" {label}'),
        ("", "{path} {label}"),
        ("sep=,", "{path},{label}"),
        ("# Exported on Monday", "{path} {label}"),
        ("Bild;Klasse", "{name};{label}"),
        ("", "  {name}   {label} "),
        ("", "{path}, {label}"),
        ("", "{label}\t{path}"),
        ("", "\n{path};{label};"),
    ],
)
def test_lists_of_other_tools(tmp_path, header, row):
    assert labels(write(tmp_path, *FILES, "test/9.jpg"), lines(header, row)) == FILES


@pytest.mark.parametrize(
    ("header", "row"), [("", "{path}"), ("", "{path},1,2"), ("filename", "{name}"), ("id", "{stem}")]
)
def test_lists_of_unlabelled_files(tmp_path, header, row):
    assert labels(write(tmp_path, *FILES), lines(header, row), "none", medium="image") == dict.fromkeys(FILES, "")


@pytest.mark.parametrize(
    ("row", "header"),
    [
        ("x.jpg, 3, cat", "path,size,label"),
        ("x.jpg 3 cat", "path size label"),
        ("x.jpg,,1,2,3,cat", "path,note,left,top,size,label"),
    ],
)
def test_header_makes_an_unclear_list_readable(tmp_path, row, header):
    with pytest.raises(FramewakeError, match=r"no header.*Add a first line that names every column"):
        labels(write(tmp_path, "x.jpg"), row)
    assert labels(tmp_path, f"{header}\n{row}") == {"x.jpg": "cat"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image_id,colour,shape\n1,red,round", "no column 'label'. It may be any of 'colour', 'shape'"),
        ("image_id,rust,scab\n1,0.25,0.75", "no column 'label'. Add one"),
        ("image,species,category\n1.jpg,a,b", "any of 'category', 'species'"),
        ("path,split\n1.jpg,train", "no column 'label'. Add one"),
        ("1.jpg\n2.jpg", "no column 'label'. Add one"),
        ("", "is empty"),
        ("id,label\n1,a\n2,b", r"'1' fits several files: 'x/1\.jpg', 'y/1\.png'"),
        ("id,label\nx/1,a\nx/2,a\n2.jpg,b", "'x/2' and '2.jpg' are the same file"),
    ],
)
def test_what_reads_two_ways_is_refused(tmp_path, text, message):
    with pytest.raises(FramewakeError, match=message):
        labels(write(tmp_path, "x/1.jpg", "x/2.jpg", "y/1.png", "y/2.png"), text)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("train.csv", "id,label\n1,a", {"train_images/1.jpg": "a"}),
        ("all.csv", "id,label\n1,a\n2,b", {"train_images/1.jpg": "a", "train_images/2.jpg": "b"}),
        ("train.csv", "id,label,split\n1,a,test", {"test_images/1.jpg": "a"}),
        ("all.csv", "id,label\n1,cat", {"cat/1.jpg": "cat"}),
    ],
)
def test_namesakes_are_told_apart(tmp_path, name, text, expected):
    write(tmp_path, "train_images/1.jpg", "train_images/2.jpg", "test_images/1.jpg", "cat/1.jpg")
    assert labels(tmp_path, text, name=name) == expected


def test_no_namesake_stands_in_for_a_missing_file(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", "previews/3.jpg")
    assert labels(tmp_path, "path,label\n1.jpg,a\n2.jpg,b\n3.jpg,b") == {"1.jpg": "a", "2.jpg": "b"}


def test_names_of_videos_and_of_folders_of_frames(tmp_path):
    write(tmp_path, "clips/a.mp4", "clips/a.jpg", "frames/b/1.jpg")
    assert labels(tmp_path, "video_id,action\na,x\nb,y", "videos") == {"clips/a.mp4": "x", "frames/b": "y"}
    with pytest.raises(FramewakeError, match="--task videos"):
        labels(write(tmp_path, "clips/c.mp4"), "id,label\nc,x")


def test_column_of_splits_may_have_another_name(tmp_path):
    labels(write(tmp_path, "1.jpg", "2.jpg"), "path,label,data set,note\n1.jpg,a,train,test\n2.jpg,b,valid,\n")
    assert [item.split for item in scanned(tmp_path / "labels.csv").items] == ["train", "val"]
