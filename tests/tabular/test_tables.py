import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from bitesurv.errors import InputError, Reason

HEADER = "report_id,photo,latitude,longitude,observed_at,reporter\n"
CLEAN = HEADER + "007,a/1.jpg,39.82,-5.669,2019-01-02,Zoë\n008,2.jpg,41.367,2.058,2019-03-23,Ann\n"
NAMES = HEADER.strip().split(",")
ROWS = [
    ["007", "a/1.jpg", 39.82, -5.669, date(2019, 1, 2), "Zoë"],
    ["008", "2.jpg", 41.367, 2.058, date(2019, 3, 23), "Ann"],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def old_workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for r, row in enumerate([NAMES, *ROWS]):
        for c, cell in enumerate(row):
            shown = "YYYY-MM-DD" if isinstance(cell, date) else "General"
            sheet.write(r, c, cell, xlwt.easyxf(num_format_str=shown))
    return book


def zipped(name, content):
    def save(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)

    return saved(save)


def parquet():
    table = pa.Table.from_pylist(RECORDS)
    table = table.set_column(2, "latitude", table["latitude"].cast(pa.float32()))
    return saved(lambda file: pq.write_table(table, file))


FORMS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace(",jpg", ".jpg"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("Ann", '"Ann"'),
    "aliases": CLEAN.replace(HEADER, "Report ID,File name,LAT (°),Lng,Date,Observer\n"),
    "title": '"Summer; ""wet""",,\n\n# by us\n' + CLEAN,
    "units, gaps and total": CLEAN.replace(HEADER, HEADER + ",,deg,deg,,\n \n,,,\n")
    + "Total,,81.187,-3.611,,\n",
    "two files joined": CLEAN.replace("008", HEADER + "008"),
    "day first": CLEAN.replace("2019-01-02", "2/1/2019").replace("2019-03-23", "23/3/2019"),
    "macOS accents": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped("export.csv", CLEAN),
    "json lines": "\n\n".join(json.dumps(record, default=str) for record in RECORDS),
    "json": "\ufeff" + json.dumps(RECORDS, default=str, indent=1),
    "parquet": parquet(),
    "xlsx": saved(workbook(Notes=[["photo"]], Data=[["Survey"], [], NAMES, *ROWS]).save),
    "xls": saved(old_workbook().save),
}


def test_the_clean_table(read):
    reading = read(CLEAN)
    assert [
        [s.report_id, s.file, s.latitude, s.longitude, s.observed_on, s.reporter]
        for s in reading.submissions
    ] == ROWS
    assert [row.line for row in reading.submissions] == [2, 3]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result_whatever_the_file_is_called(read, form):
    assert read(FORMS[form]).submissions == read(CLEAN).submissions


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_setting(read, encoding):
    with pytest.raises(InputError, match=r"input.csv is not UTF-8.*`encoding`"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).submissions == read(CLEAN).submissions


def test_a_setting_maps_any_header(read):
    table = CLEAN.replace("latitude", "Breite").replace("reporter", "latitude")
    assert read(table, columns={"latitude": "breite"}).submissions[0].latitude == 39.82


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN.replace("longitude", "x"), r"no column `longitude`. Its header has .*'x'"),
        (CLEAN.replace("photo", "bild"), "no column `photo`"),
        (CLEAN.replace("photo", "bild").replace("reporter", "label"), "no column `photo`"),
        (CLEAN.replace("reporter", "Latitude"), r"\(column 3\) and 'Latitude' \(column 6\)"),
        (CLEAN.replace("Zoë", '"Zoë'), "row 2: a quotation mark is not closed"),
        (CLEAN.replace("007", "4.96769E+09"), "row 2: a spreadsheet has rounded report_id"),
        (CLEAN + "x" * 1_000_001, "row 4: longer than 1,000,000"),
        ('[{"a": "' + "x" * 1_100_000, "row 1: longer than 1,000,000"),
        ('{"a": 1}\n{"a": ', "row 2: not valid JSON"),
        ('{"a": ' + "[" * 100_000, "row 1: not valid JSON"),
        ("[" * 500_000, "row 1: not valid JSON"),
        ('[{"a": 1}', "row 2: not valid JSON"),
        ('[{"a": 1}] [{"a": 2}]', "row 2: not valid JSON"),
        ('[{"a": 1}, {"a', "row 2: not valid JSON"),
        (FORMS["xlsx"][:-30], "damaged or cut short"),
        (FORMS["gzip"][:-9], "damaged or cut short"),
        (FORMS["parquet"][:-9], "can't be read as Parquet"),
        (zipped("mimetype", "an OpenDocument file"), "Save it as .xlsx or CSV"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("longest", [140, 151, 199])
def test_a_json_array_is_read_across_any_window(read, longest):
    content = json.dumps(RECORDS * 20, default=str)
    assert read(content, max_row_length=longest).submissions == read(CLEAN).submissions * 20


def test_limits(read):
    with pytest.raises(InputError, match="max_rows"):
        read(CLEAN, max_rows=1)
    with pytest.raises(InputError, match="max_table_bytes"):
        read(CLEAN, max_table_bytes=100)
    blank = bytes(51_000_000)
    for bomb in (gzip.compress(blank), zipped("a.csv", blank), zipped("mimetype", blank)):
        with pytest.raises(InputError, match="max_expansion"):
            read(bomb)


def test_two_sheets_of_data_need_a_choice(read):
    book = saved(workbook(June=[NAMES, ROWS[0]], July=[NAMES, ROWS[1]]).save)
    with pytest.raises(InputError, match=r"'June', 'July'.*`sheet`"):
        read(book)
    assert [s.report_id for s in read(book, sheet="July").submissions] == ["008"]


def test_a_workbook_is_read_as_it_shows(read):
    book = workbook(Data=[NAMES, [7, "1.jpg", 1, 2, date(2019, 5, 1), 12]])
    book["Data"]["A2"].number_format = "000"
    book["Data"]["E2"].number_format = "mmm-yy"
    [row] = read(saved(book.save)).submissions
    assert (row.report_id, row.reporter, row.observed_until) == ("007", "12", date(2019, 5, 31))


def test_a_bad_cell_keeps_its_row(read):
    rows = [
        "1,a.jpg,141,2,2019-01-02T23:00Z,",
        "2,a.jpg,0,0,soon,",
        "3,a.jpg,41,,2150-01-01,",
        "4,a.jpg,41,3,2,1,2019-01-02,Ann",
    ]
    first, *others = found = read(HEADER + "\n".join(rows)).submissions
    assert {(s.latitude, s.longitude) for s in found} == {(None, None)}
    assert first.observed_at == datetime(2019, 1, 2, 23, tzinfo=UTC)
    assert {s.observed_on for s in others} == {None}
    assert [sorted(s.problems) for s in found] == [
        ["latitude: '141' is not in degrees from -90 to 90"],
        ["observed_at: 'soon' is not a date", "the place is (0, 0), which stands for unknown"],
        [
            "longitude: '' is empty, so the other coordinate is of no use",
            "observed_at: '2150-01-01' is in the future",
        ],
        ["8 cells under 6 headers: a separator is lost, or a value holds one"],
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("Aedes,,", ("insect", "aedes", None, None)),
        ("Ae. albopictus,,", ("insect", "aedes", "Aedes albopictus", None)),
        ("aedes,aegypti,", ("insect", "aedes", "Aedes aegypti", None)),
        ("Stegomyia albopicta,,", ("insect", "aedes", "Aedes albopictus", None)),
        ("Aedes japonicus/koreicus,,", ("insect", "aedes", None, None)),
        ("Aedes albopictis,,", ("insect", "aedes", None, None)),
        ("aedes female,,", ("insect", "aedes", None, None)),
        ("Culex sp.,,", ("insect", "culex", None, None)),
        ("culex,Aedes aegypti,", ("insect", "culex", None, None)),
        ("tick,,", (None, "tick", None, None)),
        ("tick,,skin", ("skin", "tick", None, None)),
        ("tick,Ixodes ricinus,", ("insect", "tick", "Ixodes ricinus", None)),
        ("Bed-bug bites,,", ("skin", "bed_bug", None, None)),
        ("no_bite,,", ("skin", "no_bite", None, None)),
        ("Other skin,,", ("skin", "other_skin", None, None)),
        ("other skin bite,,", (None, None, None, "other skin bite")),
        ("not aedes,,", (None, None, None, "not aedes")),
        (",Aedes aegypti,", (None, None, None, "Aedes aegypti")),
    ],
)
def test_labels(read, cells, expected):
    table = f"photo,lat,lon,date,label,species,subject\na.jpg,1,2,2019-01-02,{cells}"
    [row] = read(table).submissions
    assert (row.expert_subject, row.expert_label, row.expert_species, row.guess) == expected


def test_labelled_reports_without_photos_stay_apart_and_keep_their_ids(read):
    table = "lat,lon,date,label\n" + "1,2,2019-01-02,tick\n" * 2
    rows = read(table).submissions
    assert {(s.rejection, s.expert_subject) for s in rows} == {(Reason.NO_PHOTO, "insect")}
    assert len({s.report_id for s in rows}) == 2
    corrected = read(table.replace("tick", "culex")).submissions
    assert [s.report_id for s in corrected] == [s.report_id for s in rows]


def test_the_photos_in_one_cell_are_one_report(read):
    rows = read(HEADER + ',"a, b.jpg; c.HEIC",1,2,2019-01-02,').submissions
    assert [s.file for s in rows] == ["a, b.jpg", "c.HEIC"]
    assert rows[0].report_id == rows[1].report_id is not None
