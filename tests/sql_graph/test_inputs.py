"""The graph finds a query's inputs with a regular expression. DuckDB's own parser checks it."""

import json
from pathlib import Path

import pytest

from bitesurv.sql_graph.database import shared_database
from bitesurv.sql_graph.relations import relations_read_by

FILES = sorted((Path(__file__).parents[2] / "sql").glob("*/*.sql"))


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def parsed_inputs(query):
    """The tables that a query reads, without those that it defines itself."""
    [(text,)] = shared_database().execute("select json_serialize_sql(?)", [query]).fetchall()
    tree = json.loads(text)
    assert not tree["error"], tree
    own = {cte["key"] for node in nodes(tree) for cte in node.get("cte_map", {}).get("map", ())}
    tables = {node["table_name"] for node in nodes(tree) if node.get("type") == "BASE_TABLE"}
    return tables - own


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_parser_finds_the_same_inputs(file):
    query = file.read_text("utf-8")
    assert set(relations_read_by(query)) == parsed_inputs(query)


def test_a_comma_join_would_be_caught():
    query = "select * from regions, periods"
    assert parsed_inputs(query) - set(relations_read_by(query)) == {"periods"}
