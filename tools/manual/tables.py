"""Writes the reference of the published tables, from the comments in `sql/published/`."""

from collections.abc import Iterator

from bitesurv.sql_graph.relations import PUBLISHED, Relation
from tools.manual.markdown import table

_OPENING = """\
# Tables

These are the tables in `STORE/bitesurv.duckdb`, which DuckDB 1.1 or later opens. The file has the
same descriptions, as comments. [Ask questions in SQL](../guides/queries.md) has examples."""


def tables_page() -> Iterator[str]:
    """Yields the page's paragraphs: a list of the tables, and then each one's columns."""
    names = sorted(PUBLISHED)
    yield _OPENING
    yield ", ".join(f"[`{name}`](#{name})" for name in names)
    for relation in map(Relation.named, names):
        yield from (f"## `{relation.name}`", relation.comment)
        columns = relation.column_comments.items()
        yield table(["column", "holds"], ([f"`{name}`", comment] for name, comment in columns))
