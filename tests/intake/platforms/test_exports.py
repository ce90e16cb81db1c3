import io
import json
import tempfile
import zipfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.errors import InputError, Reason
from bitesurv.intake import read_inputs
from bitesurv.settings.night import IntakeSettings

OBSERVATION = {
    "id": "77",
    "quality_grade": "research",
    "observed_on": "2020-06-18",
    "user_login": "ann",
    "time_observed_at": "2020-06-19 00:43:39 UTC",
    "latitude": "38.9",
    "longitude": "-91.7",
    "scientific_name": "Aedes albopictus",
    "iconic_taxon_name": "Insecta",
    "license": "CC-BY",
    "image_url": "https://photos.invalid/1/medium.jpg",
}
OCCURRENCE = {
    "gbifID": "5",
    "species": "Culex pipiens",
    "eventDate": "2023-08-23",
    "decimalLatitude": "43.6",
    "decimalLongitude": "3.9",
    "license": "CC_BY_NC_4_0",
}
REPORT = {
    "version_UUID": "v1",
    "creation_time": "2022-03-01T23:18:20.886338Z",
    "type": "adult",
    "lat": 41.9,
    "lon": 2.8,
    "latest_version": True,
    "movelab_annotation": None,
}
DESCRIPTOR = """<archive xmlns="http://rs.tdwg.org/dwc/text/">
<core rowType="http://rs.tdwg.org/dwc/terms/Occurrence" encoding="ISO-8859-1">
  <files><location>data/o.csv</location></files><id index="0"/>
  <field index="1" term="http://rs.tdwg.org/dwc/terms/scientificName"/>
  <field index="2" term="http://rs.tdwg.org/dwc/terms/recordedBy"/>
  <field default="2021" term="http://rs.tdwg.org/dwc/terms/year"/>
</core>
<extension rowType="http://rs.tdwg.org/ac/terms/Multimedia" fieldsTerminatedBy="\\t"
           fieldsEnclosedBy="" ignoreHeaderLines="1">
  <files><location>m.txt</location></files><coreid index="0"/>
  <field index="1" term="http://purl.org/dc/terms/type"/>
  <field index="2" term="http://rs.tdwg.org/ac/terms/accessURI"/>
</extension></archive>"""


def text(row, separator=","):
    return f"{separator.join(row)}\n{separator.join(row.values())}\n"


def archive(descriptor=DESCRIPTOR):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr("dwca/meta.xml", descriptor)
        file.writestr("dwca/data/o.csv", 'a,"Ixodes ricinus (L., 1758)",Zoë\n'.encode("latin-1"))
        media = ["id", "a\tStillImage\t1.jpg", "a\tSound\t2.wav", "a\tStillImage\t3.jpg"]
        file.writestr("dwca/m.txt", "\n".join(media))
    return buffer.getvalue()


def facts(row, expected):
    return {name: getattr(row, name) for name in expected}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {"expert_species": "Aedes albopictus", "observed_on": date(2020, 6, 18)}),
        ({"quality_grade": "needs_id"}, {"expert_label": None, "guess": "Aedes albopictus"}),
        ({"scientific_name": "Culicidae"}, {"expert_label": None}),
        ({"scientific_name": "Argia plana"}, {"expert_label": "other_insect"}),
        ({"scientific_name": "Pica pica", "iconic_taxon_name": "Aves"}, {"expert_label": None}),
        ({"coordinates_obscured": "TRUE", "positional_accuracy": "4"}, {"uncertainty_m": 31_500}),
        ({"public_positional_accuracy": "27754"}, {"uncertainty_m": 27_754}),
        ({"captive_cultivated": "true"}, {"rejection": Reason.IRRELEVANT, "expert_label": None}),
    ],
)
def test_inaturalist(read, change, expected):
    [row] = read(text(OBSERVATION | change)).submissions
    assert facts(row, expected) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {"expert_species": "Culex pipiens", "licence": "CC-BY-NC-4.0", "absent": False}),
        ({"occurrenceStatus": "ABSENT"}, {"absent": True, "rejection": Reason.ABSENT}),
        ({"locality": "a\tb", "occurrenceStatus": "ABSENT"}, {"expert_label": None}),
        ({"gbifID": "5.0"}, {"report_id": "5"}),
        ({"individualCount": "0"}, {"absent": True}),
        ({"identificationVerificationStatus": "Unverified"}, {"expert_label": None}),
        ({"identificationQualifier": "cf."}, {"expert_label": None, "guess": "Culex pipiens"}),
        ({"species": "", "scientificName": "Culex Linnaeus, 1758"}, {"expert_species": None}),
        ({"basisOfRecord": "FOSSIL_SPECIMEN"}, {"expert_label": None}),
        ({"coordinatePrecision": "1"}, {"uncertainty_m": 55_660}),
        ({"eventDate": "2023-08-23/2023-09-02"}, {"observed_until": date(2023, 9, 2)}),
        ({"eventDate": "2023-08-23T00:00:00Z"}, {"observed_at": None}),
        (
            {"eventDate": "2023-01-01T00:00:00", "year": "2023", "month": "", "day": ""},
            {"observed_until": date(2023, 12, 31)},
        ),
        ({"recordedBy": '"Red" Smith'}, {"reporter": '"Red" Smith'}),
    ],
)
def test_gbif(read, change, expected):
    [row] = read(text(OCCURRENCE | change, "\t")).submissions
    assert facts(row, expected) == expected


ONE, MANY = {"individualCount": "1"}, {"individualCount": "500"}


@pytest.mark.parametrize(
    ("changes", "caught"),
    [
        ([MANY, ONE, {}], [0, 1, 2]),
        ([{"individualCount": "0"}, ONE], [1]),
        ([{"organismQuantity": "40"}, {"organismQuantity": "1"}], [0, 1]),
        ([ONE, {"individualCount": "2"}, {"basisOfRecord": "PRESERVED_SPECIMEN"}], []),
        ([MANY, *[ONE] * 9], []),  # one citizen saw a swarm
        ([MANY, ONE | {"datasetKey": "other"}, ONE | {"mediaType": "StillImage"}], [0]),
        ([MANY, MANY | {"occurrenceID": "https://www.inaturalist.org/observations/7"}], [0]),
        ([MANY | {"institutionCode": "Mosquito Alert", "occurrenceID": "a"}], []),
        ([{"samplingProtocol": "BG-Sentinel", "mediaType": "StillImage"}], [0]),
        ([{"samplingProtocol": "Piège à CO2"}], [0]),
        ([{"samplingProtocol": "ad hoc observation", "eventID": "e"}], []),
        ([{"samplingProtocol": "ovitrap", "eventID": "e"}, {"eventID": "e"}, *[{}] * 9], [0, 1]),
    ],
)
def test_trap_rows_are_told_from_reports(read, changes, caught):
    blank = {name: "" for change in changes for name in change}
    records = [OCCURRENCE | blank | c | {"gbifID": str(n)} for n, c in enumerate(changes)]
    rows = read(json.dumps(records)).submissions
    assert [n for n, row in enumerate(rows) if row.is_trap_catch] == caught


def test_gbif_saved_again_with_quotes(read):
    quoted = {f'"{name}"': f'"{value}"' for name, value in OCCURRENCE.items()}
    assert read(text(quoted, "\t")).submissions == read(text(OCCURRENCE, "\t")).submissions


def test_an_observation_through_gbif_is_the_same_report(read):
    link = {"occurrenceID": "http://www.inaturalist.org/observations/77"}
    rows = read(text(OBSERVATION)).submissions + read(text(OCCURRENCE | link)).submissions
    assert {(row.platform, row.report_id) for row in rows} == {("inaturalist", "77")}


def test_an_export_that_lacks_a_column_is_not_taken_for_a_plain_table(read):
    with pytest.raises(InputError, match="no column `id`"):
        read(text(OBSERVATION).replace("id,", "key,", 1))


def test_an_archive_is_read_as_its_descriptor_says(read):
    rows = read(archive()).submissions
    assert [row.file for row in rows] == ["1.jpg", "3.jpg"]
    assert {(r.report_id, r.reporter, r.expert_species, r.observed_until) for r in rows} == {
        ("a", "Zoë", "Ixodes ricinus", date(2021, 12, 31))
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("terms/Occurrence", "terms/Event", "no archive of occurrences"),
        ("data/o.csv", "../o.csv", "outside the archive"),
        ("m.txt", "n.txt", "holds no n.txt"),
        ("</archive>", "", "does not describe an archive"),
        ("<archive", '<!DOCTYPE a [<!ENTITY b "c">]><archive', "does not describe an archive"),
    ],
)
def test_a_bad_descriptor_is_refused(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(archive(DESCRIPTOR.replace(old, new)))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"movelab_annotation": {"tiger_certainty_category": 1}}, {"expert_label": "aedes"}),
        ({"movelab_annotation": {"tiger_certainty_category": -2}}, {"expert_label": None}),
        ({"movelab_annotation_euro": {"class_name": "Culex sp."}}, {"expert_label": "culex"}),
        ({"movelab_annotation_euro": {"class_name": "Not sure"}}, {"expert_label": None}),
        (
            {"tiger_responses_text": {"question_6": "question_6_answer_61"}},
            {"expert_label": None, "guess": "invasive Aedes"},
        ),
        ({"type": "bite"}, {"expert_label": None, "reported": "bite"}),
        ({"type": "site"}, {"expert_label": None, "reported": "breeding_site"}),
        (
            {"type": "site", "movelab_annotation": {"site_certainty_category": -3}},
            {"reported": "breeding_site"},
        ),
        (
            {"type": "site", "movelab_annotation": {"site_certainty_category": -2}},
            {"reported": None, "rejection": Reason.IRRELEVANT},
        ),
        ({"type": "mission"}, {"reported": None, "rejection": Reason.IRRELEVANT}),
        ({"final_expert_status_text": -1}, {"rejection": Reason.WITHDRAWN}),
    ],
)
def test_mosquito_alert(read, change, expected):
    [row] = read(json.dumps([REPORT | change])).submissions
    assert facts(row, expected) == expected


def read_text(content):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "export")).write_text(content, encoding="utf-8")
        return read_inputs([str(path)], None, IntakeSettings()).submissions


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([True, False, None])), min_size=1))
def test_a_report_counts_once_unless_all_its_versions_are_old(versions):
    reports = [
        REPORT
        | {"version_UUID": f"v{n}", "creation_time": f"2022-03-01T10:00:0{report}.5Z"}
        | {"latest_version": latest}
        for n, (report, latest) in enumerate(versions)
    ]
    rows = read_text(json.dumps(reports))
    standing = [versions[n] for n, row in enumerate(rows) if row.rejection != Reason.WITHDRAWN]
    assert sorted(report for report, _ in standing) == sorted(
        {report for report, latest in versions if latest is not False}
    )
    assert all(latest or (report, True) not in versions for report, latest in standing)
    assert set(read_text(json.dumps(reports[::-1]))) == set(rows)


@given(st.sampled_from([OBSERVATION, OCCURRENCE, REPORT]), st.data())
def test_any_value_in_an_export_gives_a_row_or_a_message(record, data):
    values = st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_subnormal=False)
        | st.text(max_size=12),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
        max_leaves=3,
    )
    change = data.draw(st.dictionaries(st.sampled_from(list(record)), values, max_size=3))
    try:
        [row] = read_text(json.dumps(record | change))
    except InputError:
        assert change.keys() & {"id", "gbifID", "version_UUID"}
    else:
        assert (row.source is None) != (row.rejection is None)
        assert row.latitude is None or abs(row.latitude) <= 90
