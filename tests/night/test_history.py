"""Nights, corrections, copies, old files, reviews, settings, undo and forget, against a model."""

import io
import itertools
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from unittest import mock

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from PIL import Image

from bitesurv.maintenance.check import check_store
from bitesurv.maintenance.run_reversal import runs_to_undo, undo_run
from bitesurv.night.context import Job, Progress
from bitesurv.night.inputs.forgetting import forget_in_record
from bitesurv.pipeline import change_settings, run_night
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.runs import standing_runs
from bitesurv.store.settings import stored_settings
from bitesurv.store.upkeep import sweep_photos
from tests.demo.nights import drawing, models
from tests.nights import encoded, encounters, outcomes, review
from tests.workers import kept_pool

PICTURES = 6  # few, so that reports often share one. The model calls each of them `aedes`
REPORTERS = ("ann", "bob", "cy")


@cache
def photo_bytes(picture, mirrored):
    if not mirrored:
        return drawing(picture)
    image = Image.open(io.BytesIO(drawing(picture))).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return encoded(image, quality=90)


@dataclass(frozen=True)
class Photo:
    file: str
    picture: int | None
    """None for a file that is not there."""


@dataclass(frozen=True)
class Row:
    report: int
    """Which report its sender means. The product never sees this."""
    report_id: str
    reporter: str
    latitude: int
    day: date
    label: str | None
    photos: tuple[Photo, ...]
    sheet: int = 0
    """Counts the sheets in the order in which they were first read."""


def used_rows(nights):
    """Each row in turn, but for those of a sheet that is older than the row which they meet."""
    newest = {}
    for row in itertools.chain(*nights):
        if row.sheet >= newest.get(row.report, row).sheet:
            newest[row.report] = row
            yield row


def newest_rows(nights):
    return {row.report: row for row in used_rows(nights)}


def expected_encounters(nights, reviews):
    """A report's newest row holds, its photos add up, and a picture counts where it came first."""
    newest, photos, holders = {}, defaultdict(dict), {}
    for row in used_rows(nights):
        newest[row.report] = row
        for photo in (photo for photo in row.photos if photo.picture is not None):
            photos[row.report][photo.file] = holders.setdefault(photo.picture, photo.file)

    labels = defaultdict(list)
    for report, row in newest.items():
        verdicts = {file: reviews.get(file) for file in photos[report]}
        shown = {
            file if verdicts[file] else holder
            for file, holder in photos[report].items()
            if verdicts[file] != "reject"
        }
        has_a_row_without_photo = not row.photos or any(p.picture is None for p in row.photos)
        found = labels[frozenset(shown) or report, row.latitude, row.day]
        if "label" in verdicts.values():
            found.append((0, "anopheles"))
        if row.label and (has_a_row_without_photo or None in verdicts.values()):
            found.append((1, row.label))
        if any(file == holder and not verdicts[file] for file, holder in photos[report].items()):
            found.append((2, "aedes"))
    return sorted(
        (min(found)[1], latitude, str(day)) for (_, latitude, day), found in labels.items() if found
    )


def without_publishing():
    return mock.patch("bitesurv.pipeline.publish", return_value=mock.Mock(built_at=None))


class Programme(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.store = folder, folder / "store"
        self.numbers = itertools.count(1)
        self.nights, self.sent, self.reviews = {}, [], {}
        self.forgotten = set()  # of reports and reporters
        self.sheets, self.settings = {}, None  # in the order of their first reading

    def rows(self):
        return list(used_rows(self.nights.values()))

    def photos(self, data, report, pictures=None):
        """A report's files have one name, in different folders, as if they were replaced."""
        choices = st.lists(st.none() | st.integers(0, PICTURES - 1), max_size=2, unique=True)
        photos = []
        for picture in data.draw(choices) if pictures is None else pictures:
            photos.append(Photo(f"{next(self.numbers):04}/{report}.jpg", picture))
            (self.folder / photos[-1].file).parent.mkdir()
            if picture is not None:
                content = photo_bytes(picture, data.draw(st.booleans()))
                (self.folder / photos[-1].file).write_bytes(content)
        return tuple(photos)

    def new_report(self, data):
        """Its id may be anyone's, also that of an earlier report by the same person."""
        number = next(self.numbers)
        return Row(
            number,
            data.draw(st.sampled_from("12")),
            data.draw(st.sampled_from(REPORTERS)),
            number,
            date(2024, 1, 1) + timedelta(number),
            data.draw(st.sampled_from([None, "culex", "tick"])),
            self.photos(data, number),
        )

    def correction(self, data):
        """It changes the place or the label, since both at once would be another report."""
        row = self.repeat(data)
        changes = [{"latitude": next(self.numbers)}]
        changes += [{"label": label} for label in ("culex", "tick") if row.label]
        photos = data.draw(st.sampled_from([row.photos, self.photos(data, row.report)]))
        return replace(row, photos=photos, **data.draw(st.sampled_from(changes)))

    def copy(self, data):
        """Someone sends another report's photos, from its place or from elsewhere."""
        row, number = data.draw(st.sampled_from(self.sent)), next(self.numbers)
        return replace(
            row,
            report=number,
            report_id=f"copy-{number}",
            reporter=data.draw(st.sampled_from(REPORTERS)),
            latitude=data.draw(st.sampled_from([row.latitude, number])),
            label=None,
            photos=self.photos(data, number, [photo.picture for photo in row.photos]),
        )

    def repeat(self, data):
        return data.draw(st.sampled_from(self.sent))

    def is_distinct(self, row, tonight):
        """One id, one sender and one picture would make two reports one, by the product's rule."""
        pictures = {photo.picture for photo in row.photos} - {None}

        def shares_a_picture(other):
            return any(photo.picture in pictures for photo in other.photos)

        return (
            not self.would_be_ambiguous(row)
            and not any(other.report == row.report or shares_a_picture(other) for other in tonight)
            and not any(
                (other.report_id, other.reporter) == (row.report_id, row.reporter)
                and other.report != row.report
                and shares_a_picture(other)
                for other in self.sent
            )
        )

    def would_be_ambiguous(self, row):
        """Whether it differs from its report, as that stands, in both place and label."""
        held = newest_rows(self.nights.values()).get(row.report, row)
        return held.latitude != row.latitude and held.label != row.label

    @initialize(data=st.data())
    def first_night(self, data):
        self.night(data)

    @rule(data=st.data())
    def night(self, data):
        tonight = []
        for _ in range(4):
            kinds = [self.correction, self.copy, self.repeat] if self.sent else []
            row = data.draw(st.sampled_from([self.new_report, *kinds]))(data)
            if self.is_distinct(row, tonight):
                tonight.append(row)
        self.sent += tonight
        lines = ["report_id,photo,lat,lon,date,reporter,label"]
        for row in tonight:
            spelling = data.draw(st.sampled_from([str.lower, str.title, " ".join]))
            cells = (
                row.report_id,
                ";".join(photo.file for photo in row.photos),
                row.latitude / 10,
                5,
            )
            lines.append(
                ",".join(map(str, (*cells, row.day, spelling(row.reporter), row.label or "")))
            )
        # The empty lines make each sheet a file that the store has not read.
        sheet = self.folder / f"sheet-{len(self.sheets)}.csv"
        sheet.write_text("\n".join(lines) + "\n" * len(self.sheets))
        self.sheets[sheet] = [replace(row, sheet=len(self.sheets)) for row in tonight]
        self.read(sheet, data)

    def read(self, sheet, data):
        """With new settings, or with none."""
        given = self.new_settings(data) if not self.settings or data.draw(st.booleans()) else None
        job = Job([str(sheet)], str(self.store), given)
        with without_publishing():  # `compare` reads the record itself
            run_night(job, Progress(), kept_pool())
        self.nights[standing_runs(open_store(self.store))[-1]["run_id"]] = self.sheets[sheet]
        self.compare()

    def new_settings(self, data):
        self.settings = Settings(
            models=models(),
            intake={"require_photos": False},
            surveillance={"min_reporters": data.draw(st.sampled_from([3, 5]))},
            report={"language": data.draw(st.sampled_from(["en", "es", "pt"]))},
        )
        return self.settings

    @rule(data=st.data())
    def run_an_old_sheet_again(self, data):
        sheet = list(self.sheets)[data.draw(st.integers(0, len(self.sheets) - 1))]
        if any(self.would_be_ambiguous(row) for row in self.sheets[sheet]):
            return
        self.read(sheet, data)

    @rule(data=st.data())
    def change_only_the_settings(self, data):
        with without_publishing():
            change_settings(str(self.store), self.new_settings(data), Progress())
        self.nights[standing_runs(open_store(self.store))[-1]["run_id"]] = []
        self.compare()

    @rule(data=st.data())
    def another_night(self, data):
        self.night(data)

    @precondition(lambda self: self.nights)
    @rule(data=st.data())
    def undo(self, data):
        run_id, store = data.draw(st.sampled_from(range(len(self.nights)))), open_store(self.store)
        run_id = list(self.nights)[run_id]
        undo_run(store, *runs_to_undo(store, [run_id]))
        sweep_photos(store)
        del self.nights[run_id]
        self.compare()

    @precondition(lambda self: any(p.picture is not None for r in self.rows() for p in r.photos))
    @rule(data=st.data(), action=st.sampled_from(["label", "reject"]))
    def review(self, data, action):
        files = sorted({p.file for row in self.rows() for p in row.photos if p.picture is not None})
        file = data.draw(st.sampled_from(files))
        review(self.store, dict(outcomes(self.store, "file, submission_id"))[file], action)
        self.reviews[file] = action
        self.compare()

    @precondition(lambda self: self.rows())
    @rule(data=st.data(), whole_person=st.sampled_from([False, False, True]))
    def forget(self, data, whole_person):
        row, store = data.draw(st.sampled_from(self.rows())), open_store(self.store)
        if whole_person:
            request = ForgetRequest(reporters=[row.reporter.upper()])
        else:
            known = outcomes(self.store, "report_id, observed_on, submission_id")
            request = ForgetRequest(
                reports=[next(s for *r, s in known if r == [row.report_id, row.day])]
            )
        forget_in_record(store, request, Pseudonyms.of(store, None))
        sweep_photos(store)
        self.forgotten.add(row.reporter if whole_person else row.report)
        self.compare()

    def compare(self):
        for run_id, rows in self.nights.items():
            self.nights[run_id] = [r for r in rows if not {r.report, r.reporter} & self.forgotten]
        found = encounters(self.store, "label, round(latitude * 10), observed_on::text")
        assert found == expected_encounters(self.nights.values(), self.reviews)
        assert stored_settings(open_store(self.store)) == self.settings

    def teardown(self):
        faults = check_store(str(self.store)).faults if self.nights else []
        assert [fault for fault in faults if "published.json" not in fault] == []


def test_the_encounters_are_the_models_at_every_step(tmp_path_factory):
    run_state_machine_as_test(
        lambda: Programme(tmp_path_factory.mktemp("programme")),
        settings=settings(
            max_examples=int(os.environ.get("BITESURV_HISTORIES", 4)),
            phases=[Phase.generate],  # shrinking would run nights for minutes
            stateful_step_count=12,
            suppress_health_check=list(HealthCheck),
        ),
    )
