"""Reads the photos in a store that reviewers or experts have labelled."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from bitesurv.filesystems.layout import MANIFESTS
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.close_ups import CloseUp
from bitesurv.sql_graph.relations import Relations
from bitesurv.store.opening import read_store
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS, VERDICTS
from bitesurv.store.working_copies import read_close_ups, read_working_copy
from bitesurv.training.examples import Example

_ANSWERS = """
select if(model_status = 'classified', model_label, 'uncertain') as answer, count(*) as photos
from reviewed
where model_subject = $1 and model_status in ('classified', 'uncertain') and model_label is not null
group by answer
"""


def is_store(location: str) -> bool:
    return location.startswith("s3://") or Path(location, MANIFESTS).is_dir()


def labelled_examples(location: str, subject: str, most: int | None = None) -> list[Example]:
    """Returns a store's labelled photos of this subject, or the first `most` of them.

    An insect that has a box is cut to its close-up.
    """
    files = read_store(location).files

    def examples() -> Iterator[Example]:
        for row in _rows(location, Path(__file__).with_suffix(".sql").read_text("utf-8"), subject):
            if jpeg := read_working_copy(files, row["sha256"]):
                box = row.pop("box")
                example = Example(**row, working_copy=jpeg, setting="citizen")
                if box and subject == "insect":
                    close_ups = list(map(CloseUp.from_jpeg, read_close_ups(files, row["sha256"])))
                    example = example.cut_to(InsectBox(*box.values()), close_ups)
                yield example

    return list(islice(examples(), most))


def nights_answers(location: str, subject: str) -> dict[str, int]:
    """Counts the store's photos of this subject by the night's certain label, or `uncertain`."""
    return {row["answer"]: row["photos"] for row in _rows(location, _ANSWERS, subject)}


def _rows(location: str, query: str, subject: str) -> list[dict[str, Any]]:
    with Relations() as relations:
        read_store(location).load(relations, [SUBMISSIONS, VERDICTS, REVIEWS])
        return relations.rows(query, subject)
