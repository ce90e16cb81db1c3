import pytest

from bitesurv.errors import InputError, Reason
from bitesurv.filesystems.documents import s3
from bitesurv.filesystems.s3 import S3Root
from tests.filesystems.test_roots import PHONE, PHONE_PHOTOS, contents, pack, submissions, table_of
from tests.tabular.test_tables import FORMS


def upload(folder, files):
    for name, content in files.items():
        s3().pipe_file(f"{folder}/{name}", content)


def test_a_folder_without_the_store_in_it(s3_bucket):
    upload(s3_bucket, PHONE | {"out/working/a.jpg": b"a"})
    assert contents(submissions(f"{s3_bucket}/", exclude=[f"{s3_bucket}/out"])) == PHONE_PHOTOS


def test_a_zip(s3_bucket, tmp_path):
    pack(tmp_path / "phone.zip", PHONE)
    upload(s3_bucket, {"phone.zip": (tmp_path / "phone.zip").read_bytes()})
    assert contents(submissions(f"{s3_bucket}/phone.zip")) == PHONE_PHOTOS


@pytest.mark.parametrize("form", ["gzip", "json", "parquet", "xlsx"])
def test_a_table_and_the_photos_beside_it(s3_bucket, form):
    upload(s3_bucket, {"table": FORMS[form], "a/1.jpg": b"1"})
    assert contents(submissions(f"{s3_bucket}/table")) == {"a/1.jpg": b"1", "2.jpg": Reason.MISSING}


def test_a_photo_root(s3_bucket, tmp_path):
    upload(s3_bucket, {"root/[a]*.jpg": b"a", "root/empty.jpg": b"", "private.jpg": b"no"})
    expected = {
        "[a]*.jpg": b"a",
        f"{s3_bucket}/root/empty.jpg": b"",
        "../private.jpg": Reason.OUTSIDE_ROOT,
        f"{s3_bucket}/private.jpg": Reason.OUTSIDE_ROOT,
    }
    (tmp_path / "t.csv").write_bytes(table_of(*expected))
    assert contents(submissions(tmp_path / "t.csv", f"{s3_bucket}/root")) == expected


def test_a_stamp_follows_the_content_whether_listed_or_named(s3_bucket):
    stamps = []
    for content in (b"monday", b"sunday"):
        upload(s3_bucket, {"a.jpg": content, "t.csv": table_of("a.jpg", "none.jpg")})
        [(_, listed), _], [named, missing] = S3Root(s3_bucket).files(), submissions(s3_bucket)
        assert listed.stamp() == named.source.stamp()
        assert missing.source.stamp() is None
        stamps.append(named.source.stamp())
    assert stamps[0] != stamps[1]


def test_what_is_not_there_is_refused(s3_bucket):
    with pytest.raises(InputError, match="does not exist"):
        submissions(f"{s3_bucket}/none.csv")
