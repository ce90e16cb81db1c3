"""Makes markers: the keyed digests that keep forgotten people and reports from coming back.

Markers are all that stays of what was forgotten, and each night drops the rows that match one. They
can't be made again from erased rows, so every kind that a release has written must still be looked
for, and the strings in them must never change.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bitesurv.platforms import DARWIN_CORE, WITH_UNIQUE_IDS
from bitesurv.store.identity.names import report_names, unique_names
from bitesurv.store.privacy.pseudonyms import Pseudonyms

Row = Mapping[str, Any]
"""A submission, with the record's names for its columns."""


def file_name_spellings(file: str) -> set[str]:
    """Returns a photo's name, and the garbled ones that releases up to 0.4 may have given it.

    Those releases read every name in a zip as code page 437.
    """
    spellings, start = {file}, file.lower().find(".zip/")
    for encoding in () if file.isascii() else ("utf-8", "cp850"):
        with suppress(UnicodeError):
            spellings |= {
                file[:n] + file[n:].encode(encoding).decode("cp437") for n in (0, max(start, 0))
            }
    return spellings


@dataclass(frozen=True)
class Markers:
    """Makes each kind of marker with a store's key.

    `forget` stores the markers of what it removes, and a night makes those of its rows to compare.
    """

    pseudonyms: Pseudonyms

    def of(self, kind: str, *parts: object) -> str:
        """Returns the marker of this kind for these values. A missing value counts as empty."""
        return self.pseudonyms.digest(f"forgotten {kind}", *(str(part or "") for part in parts))

    def of_person(self, pseudonym: str) -> str:
        """Returns the marker that keeps out all that a reporter or an account sends."""
        return self.of("reporter", pseudonym)

    def of_other_name(self, pseudonym: str) -> str:
        """Returns the marker of another name of a person, such as the one that GBIF gives."""
        return self.of("other name", pseudonym)

    def of_sighting(self, sighting: str, reporter: str | None) -> str:
        """Returns the marker of a row's `sighting_digest` or `day_digest`, and its reporter.

        With no reporter, the marker is for rows that name none.
        """
        return self.of("sighting", sighting, reporter)

    def of_export_versions(self, version_of: str) -> str:
        """Returns the marker of a report's other versions in Mosquito Alert's yearly files."""
        return self.of("export versions", version_of)

    def of_picture(self, name_digest: str, sha256: str) -> tuple[str, str]:
        """Returns two markers that find a forgotten photo again, in whichever folder it lies.

        The first is of its `photo_name_digest` alone, and the second of its content too. Only the
        second keeps a photo out. The first saves a night from hashing files of other names.
        """
        return self.of("picture", name_digest), self.of("picture", name_digest, sha256)

    def of_record(self, name: str) -> str:
        """Returns the marker that keeps out a platform's record, from one of its `unique_names`."""
        return self.of("record", name)

    def of_id_digest(self, name: str) -> str:
        """Returns the marker which says that a row with this digest of an id needs a closer look.

        It keeps nothing out by itself.
        """
        return self.of("id", name)

    def of_report(self, row: Row, reporter: str | None, any_day: bool = True) -> Iterator[str]:
        """Yields the markers that keep out a report that has a `report_id`.

        Where ids can be reused, they match only a row that could be a correction of the report.
        Without `any_day`, a row that has only its place and label in common does not match.
        """
        platform, report_id, occurrence_id = row["platform"], row["report_id"], row["occurrence_id"]
        if platform in WITH_UNIQUE_IDS:
            yield from (
                self.of("report", platform, id_) for id_ in (report_id, row["version_of"]) if id_
            )
        for name in unique_names(platform, report_id, occurrence_id):
            yield self.of_record(name)
        name, alias = report_names(platform, report_id, row["file"], occurrence_id)
        if platform in WITH_UNIQUE_IDS and not alias:
            return
        owner = row["publisher"] if platform in DARWIN_CORE else reporter
        day, label = row["observed_on"], row["expert_label"]
        place = row["latitude"] and f"{row['latitude']:.3f},{row['longitude']:.3f}"
        if owner and platform not in DARWIN_CORE:
            yield self.of("day", alias or name, owner, day)
        else:
            yield self.of("day and place", alias or name, owner, day, place)
            yield self.of("day and label", alias or name, owner, day, label)
        if place and any_day:
            yield self.of("place and label", alias or name, owner, place, label)
        if row["file"]:
            yield self.of("file", alias or name, owner, row["file"])

    def of_ids(
        self, platform: str, report_id: str, occurrence_id: str | None, version_of: str | None
    ) -> list[str]:
        """Returns the `of_id_digest` marker of each id that a report goes by."""
        ids = (*report_names(platform, report_id, "", occurrence_id), version_of)
        return [self.of_id_digest(id_) for id_ in ids if id_]

    def of_report_in_format_1(
        self, platform: str, report_id: str, file: str, reporter: str | None
    ) -> str:
        """Returns the marker that format 1 wrote for a forgotten report.

        That format went by the id alone, and for a table's row also by its reporter or else its
        file.
        """
        whose = () if platform in (*WITH_UNIQUE_IDS, *DARWIN_CORE) else (reporter or file,)
        return self.of("report", platform, report_id, *whose)

    def of_file_name(self, file: str, reporter: str | None) -> str:
        """Returns the marker of the file name of a photo without a report.

        It only says that the file is worth reading, to see whether its content matches `of_photo`.
        """
        return self.of("name", file, *filter(None, [reporter]))

    def of_photo(self, file: str, sha256: str | None, reporter: str | None) -> str:
        """Returns the marker that keeps out a photo without a report, by its name and content."""
        return self.of("photo", file, sha256, *filter(None, [reporter]))
