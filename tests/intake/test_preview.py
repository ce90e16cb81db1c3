from bitesurv.cli.commands.dry_run import print_intake
from bitesurv.intake import Intake
from bitesurv.settings.night import DownloadSettings


def test_a_dry_run_says_how_the_table_is_read_and_what_is_wrong(read, tmp_path, capsys):
    (tmp_path / "here.jpg").touch()
    (tmp_path / "link.jpg").symlink_to(tmp_path.parent)
    reading = read(
        "Survey\n\nFile;Lat;Lon;Date\n"
        "here.jpg;41,3;2,1;13/5/2019\n"
        "gone.jpg;141;2,1;14/5/2019\n"
        "link.jpg;41,3;2,1;15/5/2019\n"
        "here.jpg;41,3;2,1;13/5/2019\n"
        "ftp://photos.invalid/[red]a.jpg;41,3;2,1;17/5/2019\n"
    )
    print_intake(Intake([reading]), DownloadSettings())
    printed = capsys.readouterr().out
    for line in (
        "separated by semicolons",
        "latitude (from 'Lat')",
        "5: 2 with a photo, 1 rejected as missing",
        "2019-05-13 to 2019-05-17",
        "row 5: Lat: '141' is not in degrees",
        "row 5: 'gone.jpg': there is no such file",
        "row 6: 'link.jpg': it lies outside the photo root",
        "row 7: 'here.jpg': it replaces row 4",
        "row 8: 'ftp://photos.invalid/[red]a.jpg': it is no valid http",
    ):
        assert line in printed
