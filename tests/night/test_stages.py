import os
import time
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from PIL import Image, ImageFilter

from bitesurv.clock import utc_now
from bitesurv.errors import InputError
from bitesurv.intake.submission import Submission
from bitesurv.night import classify
from bitesurv.photos import tasks
from bitesurv.store.opening import open_store
from bitesurv.store.working_copies import expire_working_copies
from tests.demo.nights import models
from tests.nights import (
    HARMS,
    encoded,
    encounters,
    on_a_card,
    outcomes,
    picture,
    review,
    write_inbox,
)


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
    assert classify.STAGE not in work
    assert outcomes(store, "duplicate_of") == [(None,), ("a.jpg",)]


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


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_working_copy_stops_no_night_and_is_made_again(run, inbox, store, tmp_path, harm):
    picture(1).save(inbox / "first.png")
    picture(2).filter(ImageFilter.GaussianBlur(6)).save(inbox / "blurred.png")
    run(inbox)
    copies = {path: path.read_bytes() for path in store.glob("working/*/*")}
    for path in copies:
        HARMS[harm](path)
    before = outcomes(store)
    run(reclassify=True)
    assert outcomes(store) == before
    picture(1).save(tmp_path / "second.jpg")
    assert run(tmp_path / "second.jpg")[0].statuses["classified"] == 1

    picture(1).rotate(90).save(inbox / "third.jpg", quality=90)
    run(inbox)
    assert {path: path.read_bytes() for path in copies} == copies
    assert dict(outcomes(store, "file, status"))["third.jpg"] == "duplicate"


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


def test_reclassifying_frees_what_was_wrongly_merged(run, inbox, store, monkeypatch):
    cards = [on_a_card((40 + 45 * n, 50 + 20 * n)) for n in range(6)]
    for number, card in enumerate([*cards, cards[5].resize((400, 300))]):
        card.save(inbox / f"{number}.jpg")
    any_subject = models() | {"irrelevant_from": 1}
    with monkeypatch.context() as earlier_release:
        all_merged = dict.fromkeys(range(1, 7), 0)
        earlier_release.setattr("bitesurv.night.dedup.find_copies", lambda *_: all_merged)
        run(inbox, models=any_subject)
    assert outcomes(store, "duplicate_of") == [(None,)] + [("0.jpg",)] * 6
    run(models=any_subject, reclassify=True)
    assert outcomes(store, "duplicate_of") == [(None,)] * 6 + [("5.jpg",)]
    assert len(encounters(store)) == 6


def test_only_rejected_photos_working_copies_expire(run, inbox, store):
    picture(1).save(inbox / "good.jpg")
    picture(2).filter(ImageFilter.GaussianBlur(6)).save(inbox / "blurred.jpg")
    run(inbox)
    shas = dict(outcomes(store, "file, sha256"))
    for days, left in ((89, set(shas.values())), (91, {shas["good.jpg"]})):
        expire_working_copies(open_store(store), utc_now() + timedelta(days - 90))
        assert {path.stem for path in store.glob("working/*/*")} == left
    run(reclassify=True, photos={"min_detail": 0, "min_sharpness": 0})
    assert outcomes(store, "reason") == [("blurred",), (None,)]
    run(inbox)
    assert len(list(store.glob("working/*/*"))) == 1


def test_a_picture_that_a_reviewer_rejects_expires(run, inbox, store):
    for seed, name in enumerate(("rejected", "withdrawn", "sent twice")):
        picture(seed).save(inbox / f"{name}.jpg")
    picture(2).save(inbox / "zz again.jpg")
    picture(3).filter(ImageFilter.GaussianBlur(6)).save(inbox / "rescued.jpg")
    run(inbox)
    ids, shas = (dict(outcomes(store, f"file, {name}")) for name in ("submission_id", "sha256"))
    for file in ("rejected.jpg", "zz again.jpg"):
        review(store, ids[file], "reject")
    review(
        store, ids["withdrawn.jpg"], "undo", undoes=review(store, ids["withdrawn.jpg"], "reject")
    )
    review(store, ids["rescued.jpg"], "label")
    for days, gone in ((89, set()), (91, {shas["rejected.jpg"]})):
        expire_working_copies(open_store(store), utc_now() + timedelta(days - 90))
        assert {path.stem for path in store.glob("working/*/*")} == set(shas.values()) - gone
    run(inbox, keep_rejected_days=0)
    assert len(list(store.glob("working/*/*"))) == 3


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
