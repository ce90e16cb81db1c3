import csv

from tests.extract.programme import ODD_NAME, extract
from tests.store.commands import ask
from tests.surveillance.stores import Programme, report, reports, week


def rows_of(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_table_has_its_rows_and_every_column_a_meaning(store, tmp_path):
    extract(store, "csv", tmp_path, "--everything")
    meanings = rows_of(tmp_path / "columns.csv")
    for table in {row["table"] for row in meanings}:
        rows = rows_of(tmp_path / f"{table}.csv")
        assert [(len(rows),)] == ask(store, f"select count(*) from {table}")
        assert all(
            list(row) == [x["column"] for x in meanings if x["table"] == table] for row in rows[:1]
        )
    regions = rows_of(tmp_path / "regions.csv")
    assert ODD_NAME in [row["region"].removeprefix("'") for row in regions]
    assert "geometry" not in regions[0]


def test_text_is_no_formula_and_a_negative_number_stays_a_number(tmp_path):
    names = ["=1+1", "-2", "@a", "+b", "\t=c", 'Añón, "el\nviejo"', "South"]
    rows = [*reports(week(0), 0, aedes=1), report(region=6)]
    Programme(tmp_path, names).night(rows).publish()
    extract(tmp_path / "store", "csv", tmp_path / "out")
    regions = {row["region"]: row for row in rows_of(tmp_path / "out/regions.csv")}
    assert [name for name in regions if name[0] in "=-@+\t"] == []
    assert {"'=1+1", "'-2"} < regions.keys()
    assert regions["South"]["latitude"] == "-0.5"


def test_a_file_that_someone_has_edited_is_not_replaced(store, tmp_path):
    out = tmp_path / "out"
    extract(store, "csv", out)
    (out / "mine.csv").write_text("mine")
    extract(store, "csv", out)
    (out / "risk.csv").write_text("my sums")
    assert "risk.csv is there already" in extract(store, "csv", out, status=2)
    assert [(out / name).read_text() for name in ("mine.csv", "risk.csv")] == ["mine", "my sums"]
