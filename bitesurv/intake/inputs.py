"""What each input is, told by its content."""

import gc
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from bitesurv.errors import InputError
from bitesurv.filesystems.disk import DiskRoot
from bitesurv.filesystems.documents import (
    Document,
    document_at,
    is_s3,
    modified_at,
    s3,
    storage_errors,
)
from bitesurv.filesystems.roots import PhotoSource, Root, is_clutter, split_location
from bitesurv.filesystems.s3 import S3Root
from bitesurv.filesystems.zips import ZipRoot, open_zip
from bitesurv.intake import folders, forms, own_table
from bitesurv.intake.contents import Contents, Refusal
from bitesurv.intake.folders import is_photo
from bitesurv.intake.platforms import darwin_core, mosquito_alert_api
from bitesurv.intake.platforms.darwin_core_archive import (
    DESCRIPTOR,
    is_companion,
    is_occurrence_file,
    read_archive,
    read_without_descriptor,
)
from bitesurv.intake.sidecars import is_stray_xml, seems_meant_as_reports
from bitesurv.intake.submission import Intake, Reading
from bitesurv.platforms import PLATFORMS
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Layout, Table, recognise_table
from bitesurv.tabular.formats import is_workbook
from bitesurv.tabular.reader import UnknownTableError
from bitesurv.tabular.table import Beside
from bitesurv.taxonomy import Taxonomy

_MANY_OBJECTS = 100_000
_TABLE_READERS: dict[
    Layout, Callable[[Table, Root, Taxonomy], Reading]
] = {  # in the order in which they are tried
    **{
        layout: reader
        for platform in PLATFORMS
        for module in platform.readers
        for layout, reader in import_module(
            f"bitesurv.intake.platforms.{module}"
        ).TABLE_READERS.items()
    },
    **dict.fromkeys(forms.LAYOUTS, forms.read_form),
    own_table.WITH_PHOTOS: own_table.read_own_table,
    own_table.LABELLED: own_table.read_own_table,
    # After ours, which may borrow its terms, but before the next: `type` is a term too.
    **dict.fromkeys(darwin_core.PLAIN_LAYOUTS, read_without_descriptor),
    own_table.BY_TYPE: own_table.read_own_table,
    own_table.BY_SUBJECT: own_table.read_own_table,
}


def read_inputs(
    inputs: Sequence[str],
    photo_root: str | None,
    settings: IntakeSettings,
    exclude: Iterable[str] = (),
    taxonomy: Taxonomy | None = None,
    *,
    photos_only: bool = False,
) -> Intake:
    """Every submission of the inputs, with no photo read. What `exclude` names is left out, and
    with `photos_only` so are the tables in folders and zips."""
    excluded = frozenset(map(absolute, exclude))
    reader = _Reader(settings, taxonomy or Taxonomy.bundled(), excluded, photos_only, faults=[])
    root = reader.root(absolute(photo_root)) if photo_root else None
    readings: dict[str, Reading] = {}  # a table may be named, and lie in a named folder too
    for location in dict.fromkeys(map(absolute, inputs)):
        try:
            with _no_garbage_collection():
                for reading in reader.read(location, root):
                    reading.input = location
                    readings.setdefault(reading.name, reading)
        except storage_errors(location) as error:
            raise InputError(f"Can't read {location}: {error}.") from error
    folders.drop_named_photos(list(readings.values()))
    return Intake(list(readings.values()), reader.faults)


@dataclass(frozen=True)
class _Reader:
    settings: IntakeSettings
    taxonomy: Taxonomy
    excluded: frozenset[str]
    photos_only: bool
    faults: list[str]
    """As in `Intake`."""

    def read(self, location: str, photo_root: Root | None) -> list[Reading]:
        if is_folder(location):
            return self._folder(location, photo_root)
        parent, name = split_location(location)
        beside = folder_root(parent, self.excluded)
        document = document_at(location)
        if _is_zip(document):
            return self._zip(self._open_zip(document), photo_root, beside)
        if folders.extension(name) and folders.is_photo(name):
            return [folders.read_photos(location, "one photo", [(name, beside.photo(name))])]
        return [self._table(document, photo_root or beside)]

    def root(self, location: str) -> Root:
        if is_folder(location):
            return folder_root(location, self.excluded)
        if _is_zip(document := document_at(location)):
            return self._open_zip(document)
        raise InputError(f"The photo root {location} is neither a folder nor a zip.")

    def _open_zip(self, document: Document) -> ZipRoot:
        return open_zip(document, self.settings, folders.is_named_as_photo)

    def _table(self, document: Document, root: Root, beside: Beside | None = None) -> Reading:
        reading = mosquito_alert_api.read_saved_json(document, root, self.taxonomy, self.settings)
        if reading is None:
            table = recognise_table(document, list(_TABLE_READERS), self.settings)
            table.beside = beside or {}
            [read] = [f for layout, f in _TABLE_READERS.items() if layout.name == table.layout]
            reading = read(table, root, self.taxonomy)
        reading.sha256 = document.sha256()
        return reading

    def _folder(self, location: str, photo_root: Root | None) -> list[Reading]:
        """An inbox: photos, and tables, exports and zips at any depth, the oldest first.

        One volunteer's faulty file must not stop the night, so it is only noted in `faults`.
        """
        root = folder_root(location, self.excluded)
        files = files_in(root)
        if DESCRIPTOR in files and not is_stray_xml(root, DESCRIPTOR, files):
            return [read_archive(root, photo_root or root, self.settings, self.taxonomy)]
        found, beside = Contents(other_files=files), _by_folder(root, files)
        broken_zips: dict[str, str] = {}
        for path in self._documents_in(root, files):
            here = folder_root(posixpath.dirname(f"{root.location}/{path}"), self.excluded)
            if folders.extension(path) != ".zip":
                self._add_table(found, root, path, photo_root or here, beside)
                continue
            del found.other_files[path]
            try:
                archive = self._open_zip(root.document(path))
            except InputError as error:
                broken_zips[path] = str(error)
            else:
                found.add(self._zip_contents(archive, photo_root, here), f"{path}/")
        for export in filter(forms.is_export, found.tables):
            found.leave_out_rest_of(export, root.location)

        photos = folders.read_photos(location, "a folder", found.other_files.items())
        photos.submissions += [folders.broken_zip(location, *each) for each in broken_zips.items()]
        photos.notes += [*broken_zips.values(), *found.passed_over()]
        self.faults.extend(str(each.error) for each in found.refusals if each.costs_reports)
        for table in found.tables:
            table.is_in_folder = True
        return [*found.tables, photos]

    def _documents_in(self, root: Root, files: Mapping[str, PhotoSource]) -> list[str]:
        """The paths of a folder's archives, zips and tables, in the order of their last change."""
        descriptors = [
            path
            for path in files
            if posixpath.basename(path) == DESCRIPTOR and not is_stray_xml(root, path, files)
        ]
        in_archives = tuple(path.removesuffix(DESCRIPTOR) for path in descriptors)
        excluded = {place if is_s3(place) else os.path.realpath(place) for place in self.excluded}
        paths = [
            path
            for path in files
            if (_may_be_a_table(path) or folders.extension(path) == ".zip")
            and not path.startswith(in_archives)
            and files[path].address not in excluded
        ]
        return sorted(
            descriptors + paths, key=lambda path: (modified_at(files[path].address), path)
        )

    def _add_table(
        self, found: Contents, root: Root, path: str, photos: Root, beside: Mapping[str, Beside]
    ) -> None:
        """Reads one file of a folder or a zip as a table or an archive, or notes why it can't."""
        if self.photos_only:
            return
        folder, name = posixpath.split(path)
        document = None
        try:
            document = root.document(path)
            if name == DESCRIPTOR:
                archive = folder_root(f"{root.location}/{folder}")
                found.tables.append(read_archive(archive, photos, self.settings, self.taxonomy))
            else:
                found.tables.append(self._table(document, photos, beside[folder]))
            del found.other_files[path]
        except InputError as error:
            # In an inbox, a spreadsheet that doesn't open may well hold reports.
            is_closed = folders.extension(path) in folders.BINARY_TABLES and not isinstance(
                error, UnknownTableError
            )
            is_loss = (
                not document
                or name == DESCRIPTOR
                or (is_closed and not isinstance(root, ZipRoot))
                or seems_meant_as_reports(document, error, self.settings)
            )
            found.refusals.append(Refusal(f"{root.location}/{path}", error, is_loss))

    def _zip(self, archive: ZipRoot, photo_root: Root | None, beside: Root) -> list[Reading]:
        """A zip that is an input by itself, so that a fault in one of its tables stops the run."""
        found = self._zip_contents(archive, photo_root, beside)
        has_photos = any(map(is_photo, files_in(archive)))
        for refusal in found.refusals:
            if refusal.costs_reports or not (found.tables or has_photos):
                raise refusal.error
        if found.tables and all(map(is_companion, found.other_files)):
            return found.tables
        photos = folders.read_photos(archive.location, "a zip", found.other_files.items())
        photos.notes += found.passed_over()
        return [*found.tables, photos]

    def _zip_contents(self, archive: ZipRoot, photo_root: Root | None, beside: Root) -> Contents:
        """An export, photos, or photos with the tables that describe them."""
        files = files_in(archive)
        for path in files:
            if posixpath.basename(path) == DESCRIPTOR and not is_stray_xml(archive, path, files):
                inner = archive.within(posixpath.dirname(path))
                try:
                    table = read_archive(inner, photo_root or inner, self.settings, self.taxonomy)
                except InputError as error:
                    return Contents(refusals=[Refusal(archive.location, error, True)])
                return Contents([table])
        has_photos = any(map(is_photo, files))
        within = cache(archive.within)  # an export of a photo library has a JSON file a photo
        found, others = Contents(other_files=files), _by_folder(archive, files)
        for path in list(filter(_may_be_a_table, files)):
            root = within(posixpath.dirname(path)) if has_photos else beside
            self._add_table(found, archive, path, photo_root or root, others)
        for export in filter(forms.is_export, found.tables):
            found.leave_out_rest_of(export, archive.location, folder="")
        return found


def _may_be_a_table(path: str) -> bool:
    return folders.extension(path) in folders.TABLES or is_occurrence_file(path)


def _by_folder(root: Root, paths: Iterable[str]) -> Mapping[str, Beside]:
    by_folder: dict[str, dict[str, Callable[[], Document]]] = defaultdict(dict)
    for path in paths:
        if not is_photo(path):
            folder, name = posixpath.split(path)
            by_folder[folder][name] = partial(root.document, path)
    return by_folder


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The collector would search the growing heap of rows again and again, and find nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS:
            gc.freeze()  # nor need it search them later
        if was_on:
            gc.enable()


def folder_root(location: str, excluded: frozenset[str] = frozenset()) -> Root:
    if is_s3(location):
        return S3Root(location, excluded)
    return DiskRoot(os.path.realpath(location), frozenset(map(os.path.realpath, excluded)))


def files_in(root: Root) -> dict[str, PhotoSource]:
    return {path: source for path, source in root.files() if not is_clutter(path)}


def absolute(location: str) -> str:
    if is_s3(location):
        return location.rstrip("/")
    if "://" in location:
        raise InputError(f"An input is a file, a folder or an s3:// address, not {location}.")
    return str(Path(location).absolute())


def is_folder(location: str) -> bool:
    return bool(s3().isdir(location)) if is_s3(location) else os.path.isdir(location)


def _is_zip(document: Document) -> bool:
    return document.head().startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_workbook(document)
