"""What a folder or a zip turns out to hold, as its files are read one by one."""

import posixpath
from dataclasses import dataclass, field
from typing import Self

from bitesurv.errors import InputError
from bitesurv.filesystems.roots import PhotoSource, printable
from bitesurv.intake import forms
from bitesurv.intake.folders import is_photo
from bitesurv.intake.platforms.darwin_core_archive import is_companion
from bitesurv.intake.submission import Reading

_REFUSALS_NOTED = 3  # an export of a photo library has a JSON file for each photo


@dataclass(frozen=True)
class Refusal:
    """A file that may be a table, and was not read as one of reports."""

    location: str
    error: InputError
    costs_reports: bool
    """It seems to be meant as one, so it must not simply be passed over."""


@dataclass
class Contents:
    tables: list[Reading] = field(default_factory=list)
    other_files: dict[str, PhotoSource] = field(default_factory=dict)
    """By path. These are photos, or are skipped."""
    refusals: list[Refusal] = field(default_factory=list)
    broken_zips: dict[str, str] = field(default_factory=dict)
    """Why each zip that doesn't open doesn't, by its path."""

    def readings(self, photos: Reading) -> list[Reading]:
        """Returns the tables, then the loose photos, unless an export has nothing else with it."""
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

    def passed_over(self) -> list[str]:
        """Notes on the tables that hold no reports. Spreadsheets come first."""
        harmless = [each for each in self.refusals if not each.costs_reports]
        harmless.sort(key=lambda each: each.location.lower().endswith(".json"))
        return [f"Not read: {printable(str(each.error))}" for each in harmless[:_REFUSALS_NOTED]]
