"""The commands, in this process, with their exit status and all that they print."""

import contextlib
import io
import sys
from unittest import mock

import pytest

from bitesurv.cli.main import main
from bitesurv.executor.pool import Pool
from bitesurv.night.context import Job, Progress
from bitesurv.pipeline import run_night
from bitesurv.settings import Settings
from bitesurv.sql_graph.relations import PUBLISHED
from bitesurv.store.opening import require_store
from bitesurv.store.published import published_tables
from tests.demo.nights import models
from tests.workers import kept_pool

HEADER = "report_id,photo,lat,lon,date,reporter,label\n"
NORTH, SOUTH = "5.5,10.5", "3.5,10.5"


def night(store, *inputs, regions=None, cases=None, reclassify=False, **sections):
    usual = {"models": models(), "downloads": {"enabled": False}}
    settings = Settings(surveillance={"tables": {"cases": cases}}, **usual | sections)
    job = Job(list(map(str, inputs)), str(store), settings, None, regions, None, reclassify)
    return run_night(job, Progress(), kept_pool())


def command(*arguments, status=0):
    """A traceback fails the test, as does another `status`. None allows any."""
    output = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["bitesurv", *map(str, arguments)]),
        mock.patch("signal.signal"),
        mock.patch("bitesurv.executor.pool.Pool", kept_pool if arguments[0] == "run" else Pool),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    assert status in (None, ended.value.code), output.getvalue()
    return output.getvalue()


def ask(store, query):
    with published_tables(require_store(store)) as database:
        return database.execute(query).fetchall()


def tables(store):
    with published_tables(require_store(store)) as database:
        names = set(PUBLISHED) - {"runs"}
        return {name: database.execute(f"from {name} order by all").fetchall() for name in names}


# Today's method works these out anew. What they rest on must stay.
ESTIMATES = (
    r"^risk\.(score|level|vector|basis|season|pooled|withheld|effort|turnout|rate)"
    r"|^species_frequency\.(share|abund)|^alerts\.(status|message)"
)
# A labelled report without a photo was once rejected, and now has its label in these columns.
VERDICT = ("status", "reason", "detail", "subject", "label", "species")


def as_released(store, like=None):
    """The published tables, cut to the columns and diseases that those `like` have."""
    listed = "select table_name, list(column_name) from duckdb_columns() where not internal"
    listed += f" and not regexp_matches(table_name || '.' || column_name, '{ESTIMATES}')"
    columns = dict(ask(like or store, f"{listed} and table_name != 'runs' group by all"))
    [(diseases,)] = ask(like or store, "select list(distinct disease) from diseases")
    del columns["diseases"]  # they now name taxa in place of labels
    columns["photos"] = [
        f"if(file = '' and expert_label is not null, null, {name})" if name in VERDICT else name
        for name in columns["photos"]
    ]
    return {
        table: ask(
            store,
            f"select {', '.join(sorted(names))} from {table} "
            f"{f'where disease is null or disease in {diseases}' if 'disease' in names else ''} "
            "order by all",
        )
        for table, names in columns.items()
    }
