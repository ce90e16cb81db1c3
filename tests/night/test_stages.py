import hashlib
import os
import time
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from PIL import Image, ImageFilter

from bitesurv.errors import InputError
from bitesurv.models.lineup import Lineup
from bitesurv.night import inference
from bitesurv.photos import tasks
from bitesurv.records.clock import utc_now
from bitesurv.records.submission import Submission
from bitesurv.settings.models import ModelSettings
from bitesurv.store.record import Store
from bitesurv.store.tables import OPINIONS
from bitesurv.store.upkeep import expire_working_copies
from tests.demo.nights import models
from tests.nights import encoded, outcomes, picture, write_inbox


def table(folder, *rows):
    header = "photo,latitude,longitude,observed_at,report_id,reporter"
    (folder / "table.csv").write_text("\n".join([header, *rows]))
    return folder / "table.csv"


def test_each_bad_photo_is_a_rejected_row_that_keeps_its_place_and_date(run, inbox, store):
    files = {
        "good.jpg": (encoded(picture(1)), None),
        "really_png.jpg": (encoded(picture(2), "PNG"), None),
        "empty.jpg": (b"", "corrupt"),
        "cut.jpg": (encoded(picture(3))[:-600], "corrupt"),
        "text.jpg": (b"<html>not found</html>", "unsupported_format"),
        "huge.png": (encoded(Image.new("1", (20_000, 20_000)), "PNG"), "too_large"),
        "tiny.jpg": (encoded(picture(4).resize((30, 30))), "too_small"),
        "blurred.jpg": (encoded(picture(5).filter(ImageFilter.GaussianBlur(6))), "blurred"),
        "dark.jpg": (encoded(picture(6).point(lambda level: level // 16)), "badly_exposed"),
        "absent.jpg": (None, "missing"),
    }
    for name, (content, _) in files.items():
        if content is not None:
            (inbox / name).write_bytes(content)
    tally, _ = run(table(inbox, *(f"{name},41.4,2.1,2019-08-01,," for name in files)))

    assert dict(outcomes(store, "file, reason")) == {name: why for name, (_, why) in files.items()}
    assert set(outcomes(store, "latitude, observed_on")) == {(41.4, date(2019, 8, 1))}
    assert (tally.total, tally.statuses["rejected"], tally.reasons["corrupt"]) == (10, 8, 2)


def test_a_repeated_night_reads_nothing_and_changes_nothing(run, inbox, store):
    run(write_inbox(inbox, 6))
    before = outcomes(store, "*")
    tally, work = run(inbox)
    assert (tally.new, tally.total, sum(work.values())) == (0, len(before), 0)
    assert outcomes(store, "*") == before


def test_known_bytes_under_a_new_name_are_not_judged_again(run, inbox, store):
    picture(1).save(inbox / "a.jpg")
    run(inbox)
    (inbox / "b.jpg").write_bytes((inbox / "a.jpg").read_bytes())
    _, work = run(inbox)
    assert inference.STAGE not in work
    assert outcomes(store, "duplicate_of") == [(None,), ("a.jpg",)]


def test_an_unfinished_opinion_that_release_0_1_left_is_not_a_verdict(run, inbox, store):
    picture(1).save(inbox / "a.jpg")
    left = {
        "sha256": hashlib.sha256((inbox / "a.jpg").read_bytes()).hexdigest(),
        "models_version": Lineup.load(ModelSettings(**models())).version,
        "subject": "skin",
        "final": False,
    }
    Store.open(store, create=True).commit({OPINIONS: OPINIONS.rows([left])})
    run(inbox)
    assert outcomes(store, "subject, label") == [("insect", "aedes")]


def test_the_kept_photo_is_the_earliest_nights_then_the_largest_then_the_first(run, inbox, store):
    image = picture(1)
    image.resize((120, 120)).save(inbox / "a_small.jpg", quality=90)
    image.save(inbox / "c_full.jpg", quality=90)
    image.rotate(90).save(inbox / "d_turned.jpg", quality=90)
    picture(2).save(inbox / "other.jpg")
    run(inbox)
    image.resize((400, 400)).save(inbox / "0_later_and_larger.jpg", quality=90)
    (inbox / "0_same_bytes.jpg").write_bytes((inbox / "a_small.jpg").read_bytes())
    tally, _ = run(inbox)

    kept = dict(outcomes(store, "file, duplicate_of"))
    assert (kept.pop("c_full.jpg"), kept.pop("other.jpg")) == (None, None)
    assert set(kept.values()) == {"c_full.jpg"}
    assert tally.statuses["duplicate"] == 4


def test_a_rejected_photo_is_never_the_kept_one(run, inbox, store):
    picture(1).resize((40, 40)).save(inbox / "first.png")
    run(inbox)
    picture(1).save(inbox / "second.png")
    run(inbox)
    assert outcomes(store, "reason, duplicate_of") == [("too_small", None), (None, None)]


def test_a_lost_working_copy_does_not_stop_later_nights(run, inbox, store):
    picture(1).save(inbox / "first.png")
    run(inbox)
    next(store.glob("working/*/*")).unlink()
    picture(1).save(inbox / "second.jpg")
    run(inbox)
    assert outcomes(store, "subject") == [("insect",)] * 2


def test_a_photo_that_turns_up_replaces_its_missing_row(run, inbox, store):
    rows = table(inbox, "late.jpg,41.4,2.1,2019-08-01,r1,")
    run(rows)
    assert outcomes(store, "reason") == [("missing",)]
    picture(1).save(inbox / "late.jpg")
    run(rows)
    assert outcomes(store, "reason, subject") == [(None, "insect")]


def test_a_corrected_row_updates_its_submission(run, inbox, store):
    picture(1).save(inbox / "a.jpg")
    run(table(inbox, "a.jpg,41.4,2.1,2019-08-01,r1,"))
    [identity] = outcomes(store, "submission_id, run_id")
    _, work = run(table(inbox, "a.jpg,40.4,2.1,2019-08-01,r1,"))
    assert outcomes(store, "submission_id, run_id, latitude") == [(*identity, 40.4)]
    assert sum(work.values()) == 0


def test_a_raised_limit_gives_a_photo_another_look(run, inbox, store):
    picture(1).save(inbox / "a.jpg")
    run(inbox, photos={"max_pixels": 1000})
    assert outcomes(store, "reason") == [("too_large",)]
    run(inbox)
    assert outcomes(store, "reason, subject") == [(None, "insect")]


def test_reporters_are_stored_only_as_pseudonyms(run, inbox, store, tmp_path):
    picture(1).save(inbox / "a.jpg")
    rows = table(inbox, "a.jpg,41.4,2.1,2019-08-01,r1,someone@example.org")
    run(rows)
    run(rows, store=tmp_path / "other")
    [(here,)], [(there,)] = outcomes(store, "reporter"), outcomes(tmp_path / "other", "reporter")
    assert here != there
    assert "someone" not in repr(outcomes(store, "*"))

    (store / "pseudonyms.key").rename(tmp_path / "moved.key")
    with pytest.raises(InputError, match="key_file"):
        run(rows)


def test_reclassifying_moves_every_photo_to_the_new_models(run, inbox, store):
    run(write_inbox(inbox, 6))
    statuses, [old] = outcomes(store, "file, status"), set(outcomes(store, "models_version"))
    stricter = models() | {"irrelevant_from": 0.4}
    run(inbox, models=stricter)
    assert set(outcomes(store, "models_version")) == {old}

    for photo in inbox.iterdir():
        photo.unlink()  # working copies are enough
    run(models=stricter, reclassify=True)
    versions = {v for v, reason in outcomes(store, "models_version, reason") if reason != "corrupt"}
    assert len(versions) == 1
    assert versions != set(old)
    assert outcomes(store, "file, status") == statuses


def test_only_rejected_photos_working_copies_expire(run, inbox, store):
    picture(1).save(inbox / "good.jpg")
    picture(2).filter(ImageFilter.GaussianBlur(6)).save(inbox / "blurred.jpg")
    run(inbox)
    shas = dict(outcomes(store, "file, sha256"))
    for days, left in ((89, set(shas.values())), (91, {shas["good.jpg"]})):
        expire_working_copies(Store.open(store), utc_now() + timedelta(days), keep_days=90)
        assert {path.stem for path in store.glob("working/*/*")} == left
    run(reclassify=True, photos={"min_detail": 0, "min_sharpness": 0})
    assert outcomes(store, "reason") == [("blurred",), (None,)]


@dataclass(frozen=True)
class Poisoned:
    """A photo that stands for a decoder's bug: the worker's next decode crashes or hangs."""

    fault: str

    def stamp(self):
        return self.fault

    def read(self, max_bytes):
        faults = {"crash": lambda *_: os.kill(os.getpid(), 11), "hang": lambda *_: time.sleep(999)}
        tasks.decode_photo = faults[self.fault]
        return b"poison"


def test_a_photo_that_crashes_or_hangs_its_decoder_is_rejected_alone(run, inbox, store, tmp_path):
    write_inbox(inbox, 20)
    run(inbox, store=tmp_path / "undisturbed")
    poisoned = [Submission("table", None, f"~{each}", Poisoned(each)) for each in ("crash", "hang")]
    options = {"submissions": poisoned, "night": {"decode_timeout_s": 2}}
    run(inbox, **options)

    assert outcomes(store)[:-2] == outcomes(tmp_path / "undisturbed")
    assert outcomes(store, "reason")[-2:] == [("decoder_failed",)] * 2
    assert sum(run(inbox, **options)[1].values()) == 0
