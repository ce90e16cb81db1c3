"""What `bitesurv run` prints at its end."""

from tests.store.commands import NORTH, command


def test_bites_and_breeding_sites_are_counted_apart(tmp_path):
    kinds = ("bite", "breeding site", "breeding site")
    rows = "".join(f"{n},{NORTH},2024-07-01,{kind}\n" for n, kind in enumerate(kinds))
    (table := tmp_path / "reports.csv").write_text(f"report_id,lat,lon,date,type\n{rows}")
    said = command("run", table, "--store", tmp_path / "store").splitlines()
    assert "Reported as bites, and in no score: 1 submission" in said
    assert "Reported as breeding sites, and in no score: 2 submissions" in said


def test_a_sheet_that_is_edited_back_is_told_why_the_correction_holds(tmp_path):
    def run(label, ending=""):
        rows = f"report_id,lat,lon,date,label\n1,{NORTH},2024-07-01,{label}\n{ending}"
        (table := tmp_path / "reports.csv").write_text(rows)
        return command("run", table, "--store", tmp_path / "store")

    assert "not used" not in run("aedes") + run("culex")
    assert "Rows that are not used: 1" in run("aedes")
    assert "1 corrected" in run("aedes", "\n")
