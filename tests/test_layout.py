"""The package stays easy to find one's way in."""

import ast
from collections import Counter
from pathlib import Path

FILES = sorted((Path(__file__).parents[1] / "bitesurv").rglob("*.py"))
MODULES = {file: ast.parse(file.read_text("utf-8")) for file in FILES}


def test_no_folder_has_more_than_fifteen_python_files():
    assert Counter(file.parent for file in FILES).most_common(1)[0][1] <= 15


def test_no_two_classes_share_a_name():
    nodes = (node for module in MODULES.values() for node in ast.walk(module))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_each_module_says_what_it_is_for():
    assert [file for file, module in MODULES.items() if not ast.get_docstring(module)] == []
