"""The commit that makes a night part of the record, all of it or none."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.night.context import Night
from bitesurv.night.submissions import Arrival, Received
from bitesurv.records.clock import utc_now
from bitesurv.store.manifest import Manifest
from bitesurv.store.record import Store
from bitesurv.store.relations import relation_sql
from bitesurv.store.snapshot import connect, newest_rows
from bitesurv.store.table import COMMIT, RecordTable
from bitesurv.store.tables import EXPIRING, OPINIONS, RUNS, SUBMISSIONS, VERDICTS

STATUSES = ("classified", "uncertain", "duplicate", "rejected")


@dataclass(frozen=True)
class Tally:
    """Of the submissions in tonight's input."""

    new: int
    statuses: dict[str, int]
    reasons: dict[str, int]
    rejected_with_label: int
    """Rejected rows that still count, through an expert's label."""

    @property
    def total(self) -> int:
        return sum(self.statuses.values())


def next_arrival(store: Store) -> Arrival:
    last = pc.max(store.read(RUNS, ["night"])["night"]).as_py() or 0
    started = utc_now()
    return Arrival(last + 1, f"{started:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}", started)


def commit_night(
    night: Night,
    arrival: Arrival,
    received: Received,
    verdicts: pa.Table,
    reference: Mapping[RecordTable, pa.Table],
    began_from: Manifest,
) -> Tally:
    standing = _with_stored(night.store, VERDICTS, received.rows["sha256"], verdicts)
    tally = _tally(night.store, received, standing)
    run = {
        "run_id": arrival.run_id,
        "night": arrival.night,
        "started_at": arrival.received_at,
        "finished_at": utc_now(),
        "submissions": tally.total,
        "new_submissions": tally.new,
        **tally.statuses,
        "settings": night.settings.model_dump_json(),
        "models_version": night.lineup.version,
        "models": json.dumps(night.lineup.summary()),
        "bitesurv_version": metadata.version("bitesurv"),
    }
    night.store.commit(
        {
            **reference,
            SUBMISSIONS: received.changed,
            VERDICTS: verdicts,
            EXPIRING: _expiring(night.store, standing),
            OPINIONS: OPINIONS.rows([]),
            RUNS: RUNS.rows([run]),
        },
        replacing=[OPINIONS, EXPIRING],
        unchanged=dict.fromkeys([SUBMISSIONS, VERDICTS, RUNS], began_from),
    )
    return tally


def _expiring(store: Store, verdicts: pa.Table) -> pa.Table:
    """A photo that is accepted now keeps its working copy. One rejected again keeps its date."""
    is_rejected = pc.field("status") == "rejected"
    rejected = verdicts.filter(is_rejected).select(["sha256"])
    dates = pa.repeat(pa.scalar(utc_now(), pa.timestamp("us")), len(rejected))
    earlier = store.read(EXPIRING, EXPIRING.schema.names)
    earlier = earlier.filter(
        ~pc.field("sha256").isin(verdicts.filter(~is_rejected)["sha256"].unique())
    )
    return newest_rows([rejected.append_column("rejected_at", dates), earlier], EXPIRING.key)


def _with_stored(
    store: Store, table: RecordTable, shas: pa.ChunkedArray, tonight: pa.Table
) -> pa.Table:
    among = ("sha256", shas.drop_null().unique().to_pylist())
    return newest_rows([store.read(table, table.schema.names, among=among), tonight], table.key)


def _tally(store: Store, received: Received, verdicts: pa.Table) -> Tally:
    """The tables' own rule, on no more of the record than tonight's photos touch."""
    verdicts = _with_stored(store, VERDICTS, verdicts["kept_sha256"], verdicts)
    relations = {
        "record_verdicts": verdicts.append_column(COMMIT, pa.nulls(len(verdicts))),
        "record_submissions": _with_stored(store, SUBMISSIONS, verdicts["sha256"], received.rows),
        "tonight": received.rows.select(["submission_id"]),
    }
    with connect() as database:
        for name, rows in relations.items():
            database.register(name, rows)
        outcomes = relation_sql("outcomes")
        database.execute(
            "create table received as select status, reason, expert_label, absent "
            f"from ({outcomes}) semi join tonight using (submission_id)"
        )
        counts = database.execute(
            "select status, reason, count(*) n from received group by all order by n desc, reason"
        ).fetchall()
        [(labelled,)] = database.execute(
            "select count(expert_label) from received where status = 'rejected' and not absent"
        ).fetchall()
    statuses = {status: sum(n for of, _, n in counts if of == status) for status in STATUSES}
    return Tally(received.new, statuses, {reason: n for _, reason, n in counts if reason}, labelled)
