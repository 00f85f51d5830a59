"""No code compares a value with a task's or a method's name, except where that task or method lives."""

import ast
import re
from pathlib import Path
from typing import get_args

import framewake
from framewake.methods.papers import papers
from framewake.methods.registry import all_methods, experiments
from framewake.params import Task

PACKAGE = Path(framewake.__file__).parent
OLD_FILES = "migrate/"


def switches(source, subjects):
    """The texts that an expression which mentions one of `subjects` is compared with, matched to or looked up among."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            parts = [node]
        elif isinstance(node, ast.Match):
            parts = [node.subject, *(case.pattern for case in node.cases)]
        elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Dict):
            parts = [node.slice, *filter(None, node.value.keys)]
        else:
            continue
        if any(subject in ast.unparse(part).lower() for part in parts for subject in subjects):
            inner = [each for part in parts for each in ast.walk(part)]
            keys = {id(each.slice) for each in inner if isinstance(each, ast.Subscript)}
            yield from (each.value for each in inner if isinstance(each, ast.Constant) and id(each) not in keys)


def found(subjects):
    files = {file.relative_to(PACKAGE).as_posix(): file.read_text() for file in PACKAGE.rglob("*.py")}
    return {
        (name, text) for name, source in files.items() for text in switches(source, subjects) if OLD_FILES not in name
    }


def test_the_search_finds_each_kind_of_switch():
    source = "a = d.task == 'a'\nb = r['task'] in ('b',)\nc = {'c': 1}[task]\nmatch task:\n  case 'd': pass\nx == 'e'"
    assert set(switches(source, ["task"])) == set("abcd")


def words(source):
    """The names and texts in some code, without its docstrings."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {
        id(node.value) for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    }
    for node in nodes:
        if id(node) not in docstrings:
            values = (getattr(node, field, None) for field in ("id", "attr", "name", "module", "value"))
            yield from (value for value in values if isinstance(value, str))


def names_of_papers(source):
    """Each word that holds a paper's name, and each constant or text that is an experiment's name."""
    paper = re.compile(rf"(?<![a-z])({'|'.join(each.name for each in papers())})(?![a-z])", re.IGNORECASE)
    texts = {node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)}
    constants = {word.lower().strip("_") for word in words(source) if word.isupper()}
    return set(filter(paper.search, words(source))) | (experiments().keys() & (texts | constants))


def test_the_search_finds_each_way_to_name_a_paper():
    source = """"As in SEQ."\nREVERSAL = 1\nx = {"ablation": SEQ_PAPER}\nd.tsam\nf("seq_table1", sequence)"""
    assert names_of_papers(source) == {"reversal", "ablation", "SEQ_PAPER", "tsam", "seq_table1"}


def test_the_core_names_no_paper_and_no_experiment():
    files = (file for layer in ("report", "plan", "steps", "api", "cli") for file in (PACKAGE / layer).rglob("*.py"))
    named = {
        (file.relative_to(PACKAGE).as_posix(), name) for file in files for name in names_of_papers(file.read_text())
    }
    assert named == set()


def test_only_tasks_branch_on_a_task():
    named = {(file, text) for file, text in found(["task"]) if text in get_args(Task)}
    assert {(file, text) for file, text in named if not file.startswith("tasks/")} == set()


def test_only_a_method_s_own_folder_branches_on_it():
    homes = {(f"methods/{type(method).__module__.split('.')[2]}", method.name) for method in all_methods()}
    homes |= {(f"methods/{method.model.replace(':', '.').split('.')[2]}", method.name) for method in all_methods()}
    named = {(file, text) for file, text in found(["method", "name", "model"]) if text in {name for _, name in homes}}
    assert {
        (f, text) for f, text in named if ("/".join(f.split("/")[:2]).removesuffix(".py"), text) not in homes
    } == set()
