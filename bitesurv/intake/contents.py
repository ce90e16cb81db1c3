"""This module collects what a folder or a zip turns out to hold, as its files are read."""

import posixpath
from dataclasses import dataclass, field
from typing import Self

from bitesurv.errors import InputError
from bitesurv.filesystems.roots import PhotoSource, printable
from bitesurv.intake import forms
from bitesurv.intake.folders import is_photo
from bitesurv.intake.platforms.darwin_core_archive import is_companion
from bitesurv.intake.submission import Reading

# Only a few refusals are noted, since a photo library's export has a JSON file for each photo.
_REFUSALS_NOTED = 3


@dataclass(frozen=True)
class RefusedTable:
    """A file that may be a table, but could not be read as a table of reports."""

    location: str
    error: InputError
    costs_reports: bool
    """This is true if the file seems meant to hold reports, so it must not simply be skipped."""


@dataclass
class FolderContents:
    """The files of a folder or zip, sorted into tables, refused tables, broken zips and others."""

    tables: list[Reading] = field(default_factory=list)
    other_files: dict[str, PhotoSource] = field(default_factory=dict)
    """These files, by path, are photos or will be skipped."""
    refusals: list[RefusedTable] = field(default_factory=list)
    broken_zips: dict[str, str] = field(default_factory=dict)
    """This has the error of each zip that can't be opened, by its path."""

    def readings(self, photos: Reading) -> list[Reading]:
        """Returns the tables, followed by the reading of the loose photos.

        That reading is left out if there are only tables and the files that come with an export.
        """
        is_bare = not photos.submissions and all(map(is_companion, self.other_files))
        return self.tables if self.tables and is_bare else [*self.tables, photos]

    def add(self, inner: Self, prefix: str) -> None:
        """Adds what a zip holds, whose paths then start with `prefix`."""
        self.tables += inner.tables
        self.refusals += inner.refusals
        self.other_files |= {prefix + path: source for path, source in inner.other_files.items()}

    def leave_out_rest_of(self, export: Reading, root: str, is_whole_zip: bool) -> None:
        """Leaves out a form's tables of repeats, and its pictures that are no report's photo.

        Those pictures are in `media/` beside the export, or anywhere in its zip.
        """
        its_folder = posixpath.dirname(export.name.removeprefix(f"{root}/"))
        folder = "" if is_whole_zip else posixpath.join(its_folder, "media/")
        named = {row.source.address for t in self.tables for row in t.submissions if row.source}
        rest = [path for path in self.other_files if path.startswith(folder)]
        left_out = [p for p in rest if is_photo(p) and self.other_files[p].address not in named]
        forms.note_left_out(export, len(left_out))
        for path in rest:
            del self.other_files[path]
        self.refusals = [r for r in self.refusals if not forms.is_repeat(export, r.location)]

    def notes_on_skipped_tables(self) -> list[str]:
        """Returns notes on the first few tables that hold no reports, with JSON files last."""
        harmless = [each for each in self.refusals if not each.costs_reports]
        harmless.sort(key=lambda each: each.location.lower().endswith(".json"))
        return [f"Not read: {printable(str(each.error))}" for each in harmless[:_REFUSALS_NOTED]]
