"""Which rows are one report, what corrects what, and when copies are one encounter."""

import json
import zipfile

import pytest

from bitesurv.intake import read_inputs
from bitesurv.night.dry_run import count_changes
from bitesurv.settings import Settings
from tests.intake.platforms.test_exports import OBSERVATION, OCCURRENCE, REPORT, text
from tests.nights import analysed, contents, encounters, picture

HEADER = "report_id,photo,latitude,longitude,date,reporter,label"
GIRONA, CADIZ, OSLO = "42,2.8", "36.5,-6.3", "60,10.7"
MAY, JUNE, JULY = "2024-05-01", "2024-06-02", "2024-07-03"
UUID = "0a1b2c3d-1111-4222-8333-444455556666"


@pytest.fixture
def sheet(inbox):
    for seed, name in enumerate("abcw"):
        picture(seed).save(inbox / f"{name}.jpg")

    def write(*rows, name=None):
        path = inbox / (name or f"sheet-{len(list(inbox.iterdir()))}.csv")
        path.write_text("\n".join([HEADER, *rows]))
        return path

    return write


def changes(tally):
    return {kind: count for kind, count in tally.reports.items() if count}


def row(id_="1", photo="", place=GIRONA, day=MAY, reporter="ann", label="tick"):
    return ",".join([id_, photo, place, day, reporter, label])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {}, "unchanged"),
        ({}, {"reporter": " A NN"}, "unchanged"),
        ({}, {"reporter": "bob"}, "new"),
        ({}, {"label": "culex"}, "corrected"),
        ({}, {"day": JUNE}, "corrected"),
        ({}, {"place": CADIZ, "label": "culex"}, "ambiguous"),
        ({}, {"place": CADIZ, "photo": "a.jpg"}, "corrected"),
        ({"photo": "a.jgp"}, {"place": CADIZ, "label": "culex", "photo": "a.jpg"}, "corrected"),
        ({"photo": "a.jpg"}, {"place": CADIZ, "label": "culex", "photo": "old/a.jpg"}, "corrected"),
        ({"photo": "a.jpg"}, {"place": CADIZ, "label": "culex", "photo": "b.jpg"}, "ambiguous"),
        ({"photo": "a.jpg"}, {"place": CADIZ, "label": "culex"}, "ambiguous"),
        (
            {"photo": "a.jpg"},
            {"place": CADIZ, "day": JUNE, "label": "culex", "photo": "a.jpg"},
            "corrected",
        ),
        ({}, {"day": JUNE, "place": CADIZ}, "ambiguous"),
        ({}, {"day": JUNE, "label": "culex"}, "ambiguous"),
        ({"photo": "a.jpg"}, {"day": JUNE, "photo": "b.jpg"}, "ambiguous"),
        ({"reporter": ""}, {"reporter": "", "place": CADIZ}, "corrected"),
        ({"reporter": ""}, {"reporter": "", "place": CADIZ, "label": "culex"}, "ambiguous"),
        ({"reporter": ""}, {"label": "culex"}, "corrected"),
        (
            {"photo": "w.jpg;a.jpg"},
            {"photo": "w.jpg;b.jpg", "place": CADIZ, "day": JUNE},
            "ambiguous",
        ),
        (
            {"photo": "https://photos.invalid/1.jpg"},
            {"photo": "https://photos.invalid/2.jpg", "day": JUNE},
            "ambiguous",
        ),
        ({"reporter": ""}, {"place": CADIZ}, "ambiguous"),
        # Without ids.
        ({"id_": "", "photo": "none"}, {"id_": "", "photo": "none", "label": "culex"}, "ambiguous"),
        (
            {"id_": "", "photo": "w.jpg", "reporter": ""},
            {
                "id_": "",
                "photo": "w.jpg",
                "reporter": "",
                "place": CADIZ,
                "day": JUNE,
                "label": "culex",
            },
            "ambiguous",
        ),
        ({"id_": ""}, {"id_": ""}, "unchanged"),
        ({"id_": ""}, {"id_": "", "reporter": "bob", "label": "culex"}, "new"),
        ({"id_": ""}, {"id_": "", "label": "culex"}, "ambiguous"),
        ({"id_": "", "photo": "a.jpg"}, {"id_": "", "photo": "a.jpg", "place": CADIZ}, "corrected"),
        (
            {"id_": "", "photo": "a.jpg"},
            {"id_": "", "photo": "a.jpg", "place": CADIZ, "reporter": "bob"},
            "new",
        ),
        ({"id_": "", "photo": "x.jpg"}, {"id_": "", "photo": "x.jpg", "day": JUNE}, "new"),
    ],
)
def test_a_later_row_under_the_same_id(run, sheet, store, first, second, expected):
    def facts(given):
        _, _, latitude, _, day, _, label = row(**given).split(",")
        return label, float(latitude), day

    run(sheet(row(**first)))
    later, before = sheet(row(**second)), contents(store)
    intake = read_inputs([str(later)], None, Settings().intake)
    foreseen, _ = count_changes(intake, str(store), Settings())
    assert contents(store) == before
    tally, _ = run(later)

    assert changes(tally) == {expected: 1}
    assert foreseen == tally.reports
    both_stay = expected in ("new", "ambiguous")
    with analysed(store) as select:
        assert select() == sorted([facts(second), *[facts(first)] * both_stay])
        marked = select("problems::text like '%correction%'", "photos")
    assert set(marked) == {(expected == "ambiguous",)}
    assert changes(run(later)[0]) == {"unchanged": 1}


@pytest.mark.parametrize("reporters", [("ann", "bob"), ("ann", "ann"), ("", "")])
@pytest.mark.parametrize("nights", ["one", "two", "one growing sheet"])
def test_sheets_that_each_start_from_1_lose_no_report(run, sheet, store, reporters, nights):
    """Even from one home, with one label, so that only the dates differ."""
    may, june = (
        [row(str(n), day=f"2024-0{month}-0{n}", reporter=who) for n in (1, 2, 3)]
        for month, who in zip((5, 6), reporters, strict=True)
    )
    inputs = {
        "one": [[sheet(*may), sheet(*june)]],
        "two": [[sheet(*may)], [sheet(*june)]],
        "one growing sheet": [[sheet(*may)], [sheet(*may, *june)]],
    }[nights]
    for night in inputs:
        run(*night)
    found = encounters(store)
    assert len(set(found)) == len(found) == 6
    assert changes(run(sheet(*june), sheet(*may))[0]) == {"unchanged": 6}
    assert len(set(encounters(store, "submission_id", "photos"))) == 6


@pytest.mark.parametrize("first_day", [MAY, ""])
def test_a_second_sheet_with_other_photos_and_places_overwrites_nothing(
    run, sheet, store, first_day
):
    run(sheet(row("1", "a.jpg", day=first_day), row("2", "b.jpg", day=first_day)))
    second = sheet(row("1", "c.jpg", CADIZ, label="culex"), row("2", "w.jpg", CADIZ, label="culex"))
    assert changes(run(second)[0]) == {"ambiguous": 2}
    assert len(encounters(store)) == 4


def test_a_sheet_that_is_numbered_anew_is_so_for_someone_with_one_row(run, sheet, store):
    for day in (MAY, JUNE):
        run(sheet(row("1", day=day), row("2", day=day), row("1", day=day, reporter="bob")))
    assert len(encounters(store)) == 6


def test_rows_with_a_word_in_place_of_a_photo_each_count(run, sheet, store):
    rows = sheet(*(row("", "no photo", label=label) for label in ("tick", "tick", "culex")))
    assert (changes(run(rows)[0]), changes(run(rows)[0])) == ({"new": 3}, {"unchanged": 3})


@pytest.mark.parametrize("labels", [("tick", "culex"), ("culex", "tick")])
def test_a_correction_can_be_appended_to_its_sheet(run, sheet, store, labels):
    run(sheet(row(photo="a.jpg", label=labels[0]), row(label=labels[1])))
    assert encounters(store, "label") == [labels[1:]]


def test_a_correction_can_be_taken_back_by_another_and_inputs_hold_in_order(run, sheet, store):
    wrong, right = sheet(row(label="culex")), sheet(row())
    for inputs, expected, label in [
        ([wrong, right], {"new": 1, "corrected": 1}, "tick"),
        ([right, wrong], {"unchanged": 1}, "tick"),
        ([wrong], {"unchanged": 1}, "tick"),
        ([sheet(row(label="culex"), "")], {"corrected": 1}, "culex"),
    ]:
        assert changes(run(*inputs)[0]) == expected
        assert encounters(store, "label") == [(label,)]


def test_rows_without_ids_can_be_sorted_and_corrected_in_their_sheet(run, sheet, store):
    rows = [row(""), row(""), row("", label="culex"), row("", reporter="bob")]
    run(sheet(*rows, name="log.csv"))
    assert changes(run(sheet(*rows[::-1], name="log.csv"))[0]) == {"unchanged": 4}
    rows[2] = row("", label="aedes")
    assert changes(run(sheet(*rows, name="log.csv"))[0]) == {"unchanged": 3, "corrected": 1}
    assert encounters(store, "label") == [("aedes",), *[("tick",)] * 3]


def test_a_photo_that_was_archived_still_counts_and_takes_the_new_place(run, sheet, store, inbox):
    run(sheet(row(photo="a.jpg", label="")))
    (inbox / "a.jpg").unlink()
    tally, _ = run(sheet(row(photo="a.jpg", label="")))
    assert (changes(tally), tally.statuses["classified"]) == ({"unchanged": 1}, 1)
    run(sheet(row(photo="a.jpg", label="", place=OSLO)))
    assert encounters(store) == [("aedes", 60, MAY)]


def test_a_labelled_report_does_not_give_way_to_a_strangers_file(run, sheet, store, inbox):
    run(sheet(row("", "IMG_1.jpg", reporter="")))
    picture(9).save(inbox / "IMG_1.jpg")
    run(sheet(row("", "IMG_1.jpg", CADIZ, JUNE, "", "")))
    assert encounters(store) == [("aedes", 36.5, JUNE), ("tick", 42, MAY)]


def test_a_reports_rows_join_although_only_one_names_the_reporter_and_place(run, sheet, store):
    run(sheet(row(photo="a.jpg"), "1,b.jpg,,,,,", row(photo="c.jpg", reporter="bob", label="")))
    run(sheet(row(photo="w.jpg", label="")))
    assert encounters(store, "label, photos") == [("aedes", 1), ("tick", 3)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [
                ("w.jpg;a.jpg", GIRONA, MAY, ""),
                ("w.jpg;b.jpg", CADIZ, JUNE, ""),
                ("w.jpg;c.jpg", OSLO, JULY, "tick"),
            ],
            [("aedes", 36.5, JUNE), ("aedes", 42, MAY), ("tick", 60, JULY)],
        ),
        ([("w.jpg", GIRONA, MAY, ""), ("w.jpg", GIRONA, MAY, "tick")], [("tick", 42, MAY)]),
        ([("w.jpg", GIRONA, MAY, ""), ("w.jpg", CADIZ, MAY, "")], [("aedes", 42, MAY)]),
        (
            [("w.jpg", GIRONA, MAY, ""), ("w.jpg", GIRONA, JUNE, "tick")],
            [("aedes", 42, MAY), ("tick", 42, JUNE)],
        ),
        ([("w.jpg", GIRONA, MAY, ""), ("w.jpg;a.jpg", GIRONA, MAY, "")], [("aedes", 42, MAY)] * 2),
        (
            [("a.jpg;b.jpg", "42.004,2.8", MAY, ""), ("b.jpg;a.jpg", GIRONA, "", "")],
            [("aedes", 42.004, MAY)],
        ),
        (  # One without a place must not tie two cities together.
            [("w.jpg", ",", "", ""), ("w.jpg", CADIZ, MAY, "culex"), ("w.jpg", OSLO, MAY, "tick")],
            [("culex", 36.5, MAY), ("tick", 60, MAY)],
        ),
    ],
)
def test_a_shared_photo_joins_reports_only_if_nothing_contradicts_it(
    run, sheet, store, rows, expected
):
    run(sheet(*(row(str(n), *each[:3], f"person {n}", each[3]) for n, each in enumerate(rows))))
    assert encounters(store) == expected


@pytest.fixture
def archive(inbox):
    def write(records, title=None):
        path, terms = inbox / f"archive-{len(list(inbox.iterdir()))}.zip", list(records[0])
        fields = "".join(f'<field index="{n}" term="x/{term}"/>' for n, term in enumerate(terms))
        with zipfile.ZipFile(path, "w") as file:
            file.writestr(
                "meta.xml",
                '<archive metadata="eml.xml"><core rowType="x/Occurrence"><files>'
                f'<location>o.csv</location></files><id index="0"/>{fields}</core></archive>',
            )
            file.writestr("o.csv", "\n".join(",".join(record.values()) for record in records))
            if title:
                file.writestr("eml.xml", f"<eml><dataset><title>{title}</title></dataset></eml>")
        return path

    return write


def records(species, latitude=0, ids=("1", "2", "3"), **terms):
    return [
        {"occurrenceID": id_, "scientificName": species, "eventDate": "2014"}
        | {"decimalLatitude": str(latitude + n), "decimalLongitude": "9", **terms}
        for n, id_ in enumerate(ids, start=1)
    ]


@pytest.mark.parametrize(
    ("titles", "publishers", "expected"),
    [
        (("North", "South"), ("LAB", "LAB"), {"new": 6}),
        ((None, None), ("NORTH", "SOUTH"), {"new": 6}),
        ((None, None), ("", ""), {"new": 3, "ambiguous": 3}),
    ],
)
@pytest.mark.parametrize("species", ["Aedes aegypti", "Aedes albopictus"])
def test_archives_that_number_alike(run, archive, store, titles, publishers, species, expected):
    north = archive(records("Aedes aegypti", 10, institutionCode=publishers[0]), titles[0])
    south = archive(records(species, -10, institutionCode=publishers[1]), titles[1])
    assert changes(run(north, south)[0]) == expected
    assert len(encounters(store)) == 6
    assert changes(run(south, north)[0]) == {"unchanged": 6}


def test_a_yearly_export_under_one_title_keeps_last_years_records(run, archive, store):
    for year in ("2014", "2015"):
        run(archive(records("Aedes aegypti", eventDate=year), "Trap survey"))
    assert len(encounters(store)) == 6


def test_a_data_sets_next_edition_corrects_it(run, archive, store):
    run(archive(records("Aedes aegypti"), "Survey"))
    assert changes(run(archive(records("Aedes aegypti", 20), "Survey"))[0]) == {"corrected": 3}
    edition = records("Culex pipiens")[:1] + records("Aedes aegypti", 20)[1:]
    assert changes(run(archive(edition, "Survey"))[0]) == {"corrected": 1, "unchanged": 2}
    assert encounters(store, "label, latitude") == [("aedes", 22), ("aedes", 23), ("culex", 1)]
    # With everything changed, it is more likely another year's, under the same title.
    assert changes(run(archive(records("Ixodes ricinus", 40), "Survey"))[0]) == {"ambiguous": 3}


@pytest.mark.parametrize("ids", [("1", "2"), ("urn:lab:1", "urn:lab:2"), (UUID, UUID[:-1] + "7")])
@pytest.mark.parametrize("order", [1, -1])
def test_an_archive_and_gbifs_download_of_it_count_once(run, archive, store, inbox, ids, order):
    own = records("Aedes japonicus", ids=ids, institutionCode="LAB")
    lines = [",".join(["gbifID", *own[0]])]
    lines += [",".join([f"90{n}", *record.values()]) for n, record in enumerate(own)]
    (inbox / "gbif.csv").write_text("\n".join(lines))
    first, second = [archive(own, "Survey"), inbox / "gbif.csv"][::order]
    run(first)
    assert run(second)[0].reports["new"] == 0
    assert changes(run(first, second)[0]) == {"unchanged": 2}
    assert len(encounters(store)) == 2


def test_an_observation_counts_once_although_gbif_names_its_observer_otherwise(run, store, inbox):
    (inbox / "own.csv").write_text(text(OBSERVATION | {"updated_at": "2021-01-01 10:00:00 UTC"}))
    relayed = {"occurrenceID": "https://www.inaturalist.org/observations/77", "recordedBy": "Ann B"}
    relayed |= {
        "modified": "2021-01-01T10:00:00Z",
        "associatedMedia": "https://photos.invalid/1.jpg",
    }
    (inbox / "gbif.csv").write_text(text(OCCURRENCE | relayed))
    assert changes(run(inbox / "own.csv", inbox / "gbif.csv")[0]) == {"new": 1, "corrected": 1}
    assert changes(run(inbox / "own.csv", inbox / "gbif.csv")[0]) == {"unchanged": 1}
    assert len(encounters(store)) == 1


@pytest.mark.parametrize(
    "terms",
    [
        {"occurrenceID": UUID.upper()},
        {"occurrenceID": f"MA:{UUID}", "datasetKey": "1fef1ead-3d02-495e-8ff1-6aeb01123408"},
        {"occurrenceID": "17", "catalogNumber": UUID, "collectionCode": "Mosquito Alert"},
    ],
)
def test_a_mosquito_alert_report_that_comes_through_gbif_too(run, store, inbox, terms):
    own = REPORT | {"version_UUID": UUID, "movelab_annotation_euro": {"class_name": "Culex sp."}}
    (inbox / "own.json").write_text(json.dumps([own]))
    (inbox / "gbif.csv").write_text(text(OCCURRENCE | terms))
    run(inbox / "gbif.csv", inbox / "own.json")
    assert encounters(store, "label") == [("culex",)]
    (inbox / "own.json").write_text(json.dumps([own | {"latest_version": False}]))
    run(inbox / "own.json", inbox / "gbif.csv")
    assert encounters(store) == []


@pytest.mark.parametrize("photo", ["", "a.jpg"])
@pytest.mark.parametrize("name", ["log.csv", "log (2).csv"])
def test_a_sheet_that_gains_ids_and_reporters_doubles_no_report(run, sheet, store, photo, name):
    twins = ["", "", "culex"] if not photo else [""]
    before = [row("", photo, reporter="", label=label or "tick") for label in twins]
    after = [row(str(n), photo, label=label or "tick") for n, label in enumerate(twins, 1)]
    run(sheet(*before, name="log.csv"))
    edited = sheet(row("9", reporter="bob", day=JUNE), *after[::-1], name=name)
    assert changes(run(edited)[0])["new"] == 1
    assert changes(run(edited)[0]) == {"unchanged": len(twins) + 1}
    assert encounters(store, "report_id") == [(str(n),) for n in (*range(1, len(twins) + 1), 9)]

    # The report has an id now, so another id at the same place and date is another report.
    assert changes(run(sheet(row("77"), name=name))[0]) == {"new": 1}


def test_naming_other_columns_for_an_old_sheet_doubles_no_report(run, inbox, store):
    rows = (f"a{n},b{n},p{n},q{n},{GIRONA},{MAY},tick" for n in range(3))
    (path := inbox / "log.csv").write_text("\n".join(["A,B,P,Q,lat,lon,date,label", *rows]))
    for id_, reporter in ("zz", "AP", "AQ", "BQ", "zz", "AP"):
        columns = {} if id_ == "z" else {"report_id": id_, "reporter": reporter}
        run(path, intake={"columns": columns})
        ids = [found for (found,) in encounters(store, "report_id")]
        assert [each[0] for each in ids] == [id_.lower().replace("z", "r")] * 3


def test_a_sheet_may_grow_after_another_column_of_ids_was_named(run, inbox, store):
    rows = [f"a{n},b{n},{GIRONA},{MAY},tick" for n in range(3)]
    for id_, length in (("A", 2), ("B", 2), ("B", 3)):
        (path := inbox / "log.csv").write_text(
            "\n".join(["A,B,lat,lon,date,label", *rows[:length]])
        )
        run(path, intake={"columns": {"report_id": id_}})
    assert sorted(encounters(store, "report_id")) == [("b0",), ("b1",), ("b2",)]


def test_a_row_with_an_id_beside_an_equal_one_without_is_another_report(run, sheet, store):
    run(sheet(row(""), name="log.csv"))
    assert changes(run(sheet(row(""), row("2"), name="log.csv"))[0]) == {"unchanged": 1, "new": 1}
