from datetime import date

from bitesurv.night import inspect
from bitesurv.store.opening import open_store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import INSPECTIONS, SUBMISSIONS, VERDICTS
from tests.nights import encoded, encounters, outcomes, picture
from tests.photos.test_capture import exif_of_austin


def test_a_newer_reader_corrects_earlier_photos_once(run, inbox, store, monkeypatch):
    (inbox / "west.jpg").write_bytes(encoded(picture(1), exif=exif_of_austin()))
    (inbox / "unended.jpg").write_bytes(encoded(picture(2))[:-2])
    with monkeypatch.context() as earlier:
        earlier.setattr(inspect, "_READER_VERSION", 1)
        run(inbox)
    record = open_store(store)
    read = {t: record.read(t, t.schema.names) for t in (SUBMISSIONS, INSPECTIONS, VERDICTS)}
    [unended] = [row["sha256"] for row in read[SUBMISSIONS].to_pylist() if not row["latitude"]]
    misread = {"latitude": 30.3, "longitude": 97.7}
    refused = {"sha256": unended, "status": "rejected", "reason": "corrupt", "rejection": "corrupt"}
    record.commit(
        {
            SUBMISSIONS: with_columns(read[SUBMISSIONS], **misread),
            INSPECTIONS: with_columns(read[INSPECTIONS], **misread),
        }
    )
    record.commit({table: table.rows([refused]) for table in (INSPECTIONS, VERDICTS)})
    (store / f"working/{unended[:2]}/{unended}.jpg").unlink()

    tally, _ = run(inbox)
    assert tally.reports == {"new": 0, "corrected": 2, "unchanged": 0, "ambiguous": 0}
    assert outcomes(store, "file, reason, round(longitude, 1), uncertainty_m, observed_on") == [
        ("unended.jpg", None, None, None, None),
        ("west.jpg", None, -97.7, 12.5, date(2024, 7, 15)),
    ]
    assert len(encounters(store)) == 2
    tally, work = run(inbox)
    assert (tally.reports["unchanged"], sum(work.values())) == (2, 0)
