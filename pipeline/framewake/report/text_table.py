"""A table of plain text, and its Markdown and LaTeX forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from framewake.report.text import latex_text, markdown_text, write_document

Cells = list[str]
_LATEX_PREAMBLE = "% Written by framewake. Needs \\usepackage{booktabs,graphicx}.\n"


@dataclass(frozen=True)
class Column:
    name: str
    group: str = ""  # a heading that neighbouring columns share
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    """Nothing in it is markup: each format escapes all of it."""

    title: str
    columns: list[Column]
    blocks: list[list[Cells]]  # a rule is drawn between blocks, and empty ones are left out
    notes: list[str]
    subject: str = ""  # the dataset and backbone, where all rows share them

    @property
    def caption(self) -> str:
        return f"{self.title}: {self.subject}" if self.subject else self.title

    def spans(self) -> list[tuple[str, int]]:
        """Each run of columns under one heading, with its length. Empty where no column has a heading."""
        spans = [(group, len(list(run))) for group, run in groupby(column.group for column in self.columns)]
        return spans if any(group for group, _ in spans) else []


def write_tables(tables: Sequence[Table], folder: Path, name: str) -> None:
    """Write `<name>.md` and `<name>.tex`."""
    write_document(folder / f"{name}.md", "\n".join(map(_markdown, tables)) or "No results.\n")
    write_document(folder / f"{name}.tex", "\n".join([_LATEX_PREAMBLE, *map(_latex, tables)]))


def _markdown(table: Table) -> str:
    def line(cells: Cells) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    lines = [
        f"## {markdown_text(table.caption)}",
        "",
        line([f"{column.group}: {column.name}" if column.group else column.name for column in table.columns]),
        line(["---:" if column.numeric else ":---" for column in table.columns]),
        *(line(row) for block in table.blocks for row in block),
    ]
    notes = ["", *(f"- {markdown_text(note)}" for note in table.notes)] if table.notes else []
    return "\n".join([*lines, *notes, ""])


def _latex(table: Table) -> str:
    def line(cells: Cells) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    lines = [
        r"\begin{table*}[tp]",
        r"\centering",
        rf"\caption{{{latex_text(table.caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in table.columns)}}}",
        r"\toprule",
        *_latex_headings(table),
        line([column.name for column in table.columns]),
    ]
    for block in filter(None, table.blocks):
        lines += [r"\midrule", *map(line, block)]
    lines += [r"\bottomrule", r"\end{tabular}}"]
    if table.notes:
        lines += [rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {latex_text(' '.join(table.notes))}}}"]
    return "\n".join([*lines, r"\end{table*}", ""])


def _latex_headings(table: Table) -> list[str]:
    cells, rules, first = [], [], 1
    for group, width in table.spans():
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(group)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}" if group else "")
        first += width
    return [" & ".join(cells) + r" \\", "".join(rules)] if cells else []
