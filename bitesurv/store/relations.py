"""The files of `sql/`."""

from importlib import resources


def relation_sql(name: str) -> str:
    return (resources.files("bitesurv.sql") / f"{name}.sql").read_text(encoding="utf-8")
