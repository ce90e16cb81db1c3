"""A store's reviewed photos, as examples to learn from."""

from pathlib import Path

from bitesurv.store.record import MANIFESTS, Store
from bitesurv.store.relations import relation_sql
from bitesurv.store.snapshot import connect
from bitesurv.store.tables import REVIEWS, SUBMISSIONS, VERDICTS
from bitesurv.store.working_copies import working_copy_path
from bitesurv.training.examples import Example

# One reporter's photos share a camera and often a specimen, so they are one group.
_LABELLED = """
select sha256, label, species, coalesce(reporter, platform || report_id, sha256)
from reviewed
where reviewed and status = 'classified' and subject = ? and sha256 is not null
order by submission_id
"""


def is_store(location: str) -> bool:
    return location.startswith("s3://") or Path(location, MANIFESTS).is_dir()


def reviewed_examples(location: str, subject: str) -> list[Example]:
    store = Store.open(location)
    with connect() as database:
        store.load(database, [SUBMISSIONS, VERDICTS, REVIEWS])
        for relation in ("outcomes", "reviewed"):
            query = relation_sql(relation)
            database.execute(f"create table {relation} as {query}")
        rows = database.execute(_LABELLED, [subject]).fetchall()
    return [
        Example(sha256, store.files.read(path), label, group, species, "reviewed", "citizen")
        for sha256, label, species, group in rows
        if store.files.exists(path := working_copy_path(sha256))
    ]
