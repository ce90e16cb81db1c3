"""A folder into which people drop anything, and in which old files stay."""

import os
import zipfile

import pytest

from tests.demo.nights import drawing
from tests.intake.platforms.test_exports import OBSERVATION, text
from tests.intake.server import serving
from tests.night.test_reports import CADIZ, GIRONA, HEADER, JUNE, MAY, changes, row
from tests.nights import encounters, outcomes, review
from tests.store.commands import ask, command


@pytest.fixture
def drop(inbox):
    """Each file is newer than the last, whatever the clock's grain."""
    times = iter(range(10**9, 10**9 + 1000))

    def write(name, *rows, content=None):
        path = inbox / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content or "\n".join([HEADER, *rows]).encode())
        os.utime(path, (moment := next(times), moment))
        return path

    return write


def labels(store):
    return [label for (label,) in encounters(store, "label")]


def test_tables_exports_and_zips_are_read_and_a_named_photo_counts_once(run, inbox, drop, store):
    for seed, name in enumerate(("ann/IMG_1.JPG", "loose.jpg")):
        drop(name, content=drawing(seed))
    drop("ann/sheet.csv", row(photo="img_1.jpg", label=""))
    drop("export.csv", content=text(OBSERVATION | {"image_url": ""}).encode())
    drop("shopping.csv", content=b"item,price\nmilk,1")
    drop("notes.txt", content=b"call Bob")
    with zipfile.ZipFile(inbox / "bob.zip", "w") as archive:
        archive.writestr("b.jpg", drawing(2))
        archive.writestr("c.jpg", drawing(3))
        archive.writestr("sheet.csv", f"{HEADER}\n{row(photo='b.jpg', reporter='bob', label='')}")
    run(inbox, inbox / "ann/sheet.csv")
    assert outcomes(store, "platform, file") == [
        ("inaturalist", ""),
        ("table", "b.jpg"),
        ("folder", "bob.zip/c.jpg"),
        ("table", "img_1.jpg"),
        ("folder", "loose.jpg"),
    ]
    assert changes(run(inbox)[0]) == {"unchanged": 5}


def test_a_photo_counts_once_if_its_sheet_comes_later_or_leaves_first(run, inbox, drop, store):
    drop("a.jpg", content=drawing(1))
    drop("b.jpg", content=drawing(2))
    run(inbox)
    review(store, outcomes(store, "submission_id")[0][0], "label")
    sheet = drop("sheet.csv", row(photo="a.jpg;b.jpg", label=""))
    run(inbox)
    assert encounters(store) == [("anopheles", 42, MAY)]

    drop("c.jpg", content=drawing(3))
    drop("sheet.csv", row("2", photo="c.jpg", label=""))
    run(inbox)
    sheet.unlink()
    run(inbox)
    assert outcomes(store, "platform, file") == [("table", f"{name}.jpg") for name in "abc"]


def test_an_old_sheet_never_takes_back_a_correction(run, inbox, drop, store):
    photo = drop("a.jpg", content=drawing(1))
    sheet = drop("sheet.csv", row(photo="a.jpg"))
    drop("a fix.csv", row(photo="a.jpg", label="culex", day=JUNE))
    assert changes(run(inbox)[0]) == {"new": 1, "corrected": 1}
    (inbox / "a fix.csv").unlink()
    drop("copy of the sheet.csv", content=sheet.read_bytes())
    assert changes(run(inbox)[0]) == {"unchanged": 1}
    photo.unlink()
    assert changes(run(sheet)[0]) == {"unchanged": 1}
    assert encounters(store) == [("culex", 42, JUNE)]


@pytest.mark.parametrize("grown", ["sheet.csv", "later/sheet (2).csv"])
def test_nor_do_the_old_rows_of_a_growing_sheet_but_a_new_sheet_may(run, inbox, drop, store, grown):
    drop("sheet.csv", row())
    drop("fix.csv", row(label="culex"))
    run(inbox)
    drop(grown, row(), row("2", label="aedes"))
    assert changes(run(inbox)[0]) == {"new": 1, "unchanged": 1}
    assert labels(store) == ["aedes", "culex"]
    drop("it was a tick after all.csv", row(), "")
    assert changes(run(inbox)[0]) == {"corrected": 1, "unchanged": 1}
    run(inbox)
    assert labels(store) == ["aedes", "tick"]


@pytest.mark.parametrize("sheets", ["one for all", "one each"])
def test_volunteers_who_each_number_their_weekly_report_1_lose_none(
    run, inbox, drop, store, sheets
):
    for day in (MAY, JUNE):
        rows = [row(day=day, reporter=f"v{n}") for n in range(4)]
        for number, own in enumerate([rows] if sheets == "one for all" else zip(rows, strict=True)):
            drop(f"{day}-{number}.csv", *own)
        tally = run(inbox)[0]
    assert changes(tally) == {"unchanged": 4, "ambiguous": 4}
    assert len(encounters(store)) == 8


def test_every_replacement_is_counted(run, drop, store):
    first = drop("1.csv", row(), row(label="aedes"), row("2", place=CADIZ))
    second, third = drop("2.csv", row(label="culex")), drop("3.csv", row(label="anopheles"))
    assert changes(run(first, second, third)[0]) == {"new": 2, "corrected": 3}
    assert labels(store) == ["anopheles", "tick"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Breite,lon,date,label\n42,2.8,2024-05-01,tick", "`latitude`"),
        (f"{HEADER}\n{row(reporter='José')}".encode("cp1252"), "UTF-8"),
        ("\n".join([HEADER, *(row(n, f"{n}.jpg") for n in "123")]).encode(), "--photo-root"),
    ],
)
def test_a_faulty_table_is_named_and_fails_the_night_but_holds_up_no_other(
    inbox, drop, store, content, cause
):
    drop("faulty.csv", content=content)
    assert cause in command("run", inbox, "--store", store, status=2)
    assert not store.exists()
    drop("good.csv", row(reporter="bob"))
    tried = command("run", inbox, "--store", store, "--dry-run")
    assert cause in tried
    assert "Nothing is wrong" not in tried
    assert "are skipped" not in tried
    printed = command("run", inbox, "--store", store, status=1)
    assert cause in printed
    assert "faulty.csv" in printed
    assert ask(store, "select count(*) from encounters") == [(1,)]


def test_the_tables_that_the_settings_name_may_lie_in_the_inbox(inbox, drop, store, tmp_path):
    drop("good.csv", row())
    drop("traps.csv", content=f"lat,lon,trap,date,taxon,count\n{GIRONA},T,{MAY},aedes,4".encode())
    (tmp_path / "s.toml").write_text('[surveillance.tables]\ntraps = "inbox/traps.csv"')
    command("run", inbox, "--store", store, "--config", tmp_path / "s.toml")
    assert ask(store, "select count(*) from trap_counts") != [(0,)]


@pytest.mark.parametrize("folder", ["../photos/", "photos/", "/photos/"])
def test_a_table_whose_photos_all_fail_is_refused_and_the_cure_works(drop, store, tmp_path, folder):
    sheet = drop("sheet.csv", *(row(n, f"{folder}{n}.jpg") for n in "123"))
    printed = command("run", sheet, "--store", store, status=2)
    assert "None of the 3 photos" in printed
    assert "--photo-root" in printed
    (tmp_path / "s.toml").write_text("[intake]\nrequire_photos = false")
    command("run", sheet, "--store", store, "--config", tmp_path / "s.toml")
    (tmp_path / "s.toml").write_text("")
    command(
        "run", sheet, "--store", store, "--config", tmp_path / "s.toml"
    )  # it is an old sheet now
    assert ask(store, "select count(*) from encounters") == [(3,)]


def test_a_table_whose_photos_all_lie_on_a_private_host_is_refused(drop, store):
    with serving(lambda request: request.reply()) as server:
        sheet = drop("sheet.csv", *(row(n, f"{server.url}/{n}.jpg") for n in "123"))
        assert "allowed_hosts" in command("run", sheet, "--store", store, status=2)
    assert (server.requests, outcomes(store)) == ([], [])


def test_an_archive_hides_nothing_beside_it_and_a_zips_sheets_hold_by_date(run, inbox, drop, store):
    terms = ("scientificName", "eventDate", "decimalLatitude", "decimalLongitude")
    fields = "".join(f'<field index="{n}" term="x/{term}"/>' for n, term in enumerate(terms, 1))
    descriptor = (
        '<archive><core rowType="x/Occurrence"><files><location>o.csv</location></files>'
        f'<id index="0"/>{fields}</core></archive>'
    )
    drop("meta.xml", content=descriptor.encode())
    drop("o.csv", content=f"1,Culex pipiens,{MAY},{GIRONA}".encode())
    drop("tabs.txt", content=f"{HEADER}\n{row('2', label='aedes')}".replace(",", "\t").encode())
    with zipfile.ZipFile(inbox / "all.zip", "w") as archive:
        archive.writestr("survey/meta.xml", descriptor)
        archive.writestr("survey/o.csv", f"2,Ixodes ricinus,{JUNE},{CADIZ}")
        for name, day, label in (("a fix.csv", 28, "anopheles"), ("june.csv", 21, "tick")):
            entry = zipfile.ZipInfo(name, (2024, 6, day, 0, 0, 0))
            archive.writestr(entry, f"{HEADER}\n{row(label=label)}")
    run(inbox)
    assert labels(store) == ["aedes", "anopheles", "culex", "tick"]


def test_a_sheet_whose_photo_lies_elsewhere_in_the_inbox_waits(inbox, drop, store):
    drop("photos/a.jpg", content=drawing(1))
    drop("sheet.csv", row(photo="a.jpg"))
    assert "there is photos/a.jpg" in command("run", inbox, "--store", store, status=1)
    command("run", inbox, "--store", store, "--photo-root", inbox / "photos")
    assert outcomes(store, "platform, file") == [("table", "a.jpg")]


def test_a_sheet_that_moves_away_from_its_photo_still_counts_it_once(run, inbox, drop, store):
    drop("a.jpg", content=drawing(1))
    sheet = drop("sheet.csv", row("", photo="a.jpg"))
    run(inbox)
    drop("done/sheet.csv", content=sheet.read_bytes())
    sheet.unlink()
    run(inbox)
    assert outcomes(store, "platform, file") == [("table", "a.jpg")]


def test_a_dry_run_names_the_columns_that_it_does_not_read(inbox, drop):
    drop("a.csv", content=b"Aviso,lat,lon,date,label,Informante\n1,42,2.8,2024-05-01,tick,ann")
    assert "Not read     'Aviso', 'Informante'" in command("run", inbox, "--dry-run")


def test_sheets_may_have_different_headers_for_one_column(run, inbox, drop, store):
    drop("a.csv", content=b"lat,lon,date,Bicho,Especie\n42,2.8,2024-05-01,culex,tick")
    drop("b.csv", content=b"lat,lon,date,Bicho\n42,2.8,2024-05-02,aedes")
    run(inbox, intake={"columns": {"label": ["Especie", "Bicho"]}})
    assert labels(store) == ["aedes", "tick"]


def test_a_sheet_of_labels_is_told_only_of_the_column_that_it_lacks(drop):
    sheet = drop("a.csv", content=b"lat,lon,Cuando,label\n42,2.8,2024-05-01,tick")
    assert "has no column `observed_at`." in command("run", sheet, "--dry-run", status=2)
