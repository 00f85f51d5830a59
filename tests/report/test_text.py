import csv
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from framewake.report.figures import save_figure
from framewake.report.text import csv_text, latex_text, write_csv
from framewake.report.text_table import Column, Table, write_tables

ALPHABET = list("ab1 é_*`~$&#%^\\|[]()<>!{}-=+@\"';:")


def random_labels(count):
    generator = np.random.default_rng(0)
    return ["".join(generator.choice(ALPHABET, generator.integers(1, 9))) for _ in range(count)]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", "\r=1", "  =1", "＝1", "-clip.mp4", "-"])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert csv_text(text) == f"'{text}"


@pytest.mark.parametrize("value", [-0.5, -3, "-1", "+1", "-1e-05", "007", "NA", "a=b", ""])
def test_numbers_and_ordinary_text_are_kept(value):
    assert csv_text(value) == str(value)


def test_a_csv_reads_back_whatever_its_cells_hold(tmp_path):
    labels = ['a,"b"', "two\nlines", "carriage\r=return", "犬"]
    write_csv(tmp_path / "t.csv", ["label", "=absent"], [{"label": label} for label in [*labels, "caf\udce9"]])
    with open(tmp_path / "t.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["label", "'=absent"], *([label, ""] for label in [*labels, "caf?"])]


def test_a_markdown_parser_reads_each_cell_as_its_text(tmp_path):
    labels = [label.strip() for label in random_labels(500) if label.strip()] + ["<b>x</b>", "![a](b)", "__a__", "&lt;"]
    table = Table("Title", [Column("a"), Column("b")], [[[label, "two\nlines"] for label in labels]], [])
    write_tables([table], tmp_path, "t")
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse((tmp_path / "t.md").read_text(encoding="utf-8"))
    cells = [token.children for token in tokens if token.type == "inline"][3:]
    assert {child.type for cell in cells for child in cell} == {"text"}
    texts = ["".join(child.content for child in cell) for cell in cells]
    assert texts[::2] == labels
    assert set(texts[1::2]) == {"two lines"}


def test_latex_keeps_no_active_character():
    escapes = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\\texttt\{\\char34\}|\{[\[\]*]\}|-\{\}"
    for label in random_labels(500):
        assert not re.search(r"[\\&%$#_{}~^\[\]*<>|`\"]|--", re.sub(escapes, "x", latex_text(label))), label
    assert latex_text("50% of a_b\n\n\\input{x}") == r"50\% of a\_b \textbackslash{}input\{x\}"


def test_the_same_figure_gives_the_same_bytes(tmp_path):
    for name in ("a.png", "b.png"):
        figure = Figure(figsize=(1, 1))
        figure.subplots().plot([0, 1])
        save_figure(figure, tmp_path / "new" / name)
    first, second = (path.read_bytes() for path in (tmp_path / "new").iterdir())
    assert first == second
    assert b"Matplotlib" not in first
