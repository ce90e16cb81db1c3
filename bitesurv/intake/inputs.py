"""This module tells from its content what each input is, and hands it to the right reader."""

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
from bitesurv.intake.contents import FolderContents, RefusedTable
from bitesurv.intake.folders import is_photo
from bitesurv.intake.platforms import darwin_core, mosquito_alert_api
from bitesurv.intake.platforms.darwin_core_archive import (
    DESCRIPTOR,
    archive_parts,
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
from bitesurv.tabular.table import NeighbouringFiles
from bitesurv.taxonomy import Taxonomy

TableReader = Callable[[Table, Root, Taxonomy], Reading]

_MANY_OBJECTS = 100_000


def _platforms_readers() -> Iterator[tuple[Layout, TableReader]]:
    """Yields the layout of each platform's exported table, with the function that reads it."""
    for platform in PLATFORMS:
        for module in platform.readers:
            yield from import_module(f"bitesurv.intake.platforms.{module}").TABLE_READERS.items()


# A table is read by the first layout that fits it.
_TABLE_READERS: dict[Layout, TableReader] = {
    **dict(_platforms_readers()),
    **dict.fromkeys(forms.LAYOUTS, forms.read_form),
    own_table.WITH_PHOTOS: own_table.read_own_table,
    own_table.LABELLED: own_table.read_own_table,
    # Plain Darwin Core comes after the user's tables with photos or labels, which may borrow its
    # terms. It comes before the next layout, since `type` is a Darwin Core term too.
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
    """Reads the submissions of all the inputs, without reading any photo.

    The files and folders in `exclude` are left out. With `photos_only`, so are the tables in
    folders and zips.
    """
    excluded = frozenset(map(absolute, exclude))
    reader = _InputReader(
        settings, taxonomy or Taxonomy.bundled(), excluded, photos_only, faults=[]
    )
    root = reader.root(absolute(photo_root)) if photo_root else None
    # Readings are kept by name, since a table may be an input and lie in an input folder too.
    readings: dict[str, Reading] = {}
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
class _InputReader:
    """Reads inputs of any kind with one set of settings, and collects the faults in folders."""

    settings: IntakeSettings
    taxonomy: Taxonomy
    excluded: frozenset[str]
    photos_only: bool
    faults: list[str]
    """These say why each file in a folder that seems to hold reports was not read."""

    def read(self, location: str, photo_root: Root | None) -> list[Reading]:
        """Reads one input, which is a folder, a zip, a photo or a table."""
        if is_folder(location):
            return self._read_inbox(location, photo_root)
        parent, name = split_location(location)
        beside = folder_root(parent, self.excluded)
        document = document_at(location)
        if _is_zip(document):
            return self._read_zip(self._open_zip(document), photo_root, beside)
        if folders.extension(name) and folders.is_photo(name):
            return [folders.read_photos(location, "one photo", [(name, beside.photo(name))])]
        return [self._read_table(document, photo_root or beside)]

    def root(self, location: str) -> Root:
        """Opens the folder or zip that the user gave as the root of the tables' photo paths."""
        if is_folder(location):
            return folder_root(location, self.excluded)
        if _is_zip(document := document_at(location)):
            return self._open_zip(document)
        raise InputError(f"The photo root {location} is neither a folder nor a zip.")

    def _open_zip(self, document: Document) -> ZipRoot:
        """Opens a zip. Raises `InputError` if it or one of its photos can't be unpacked."""
        return open_zip(document, self.settings, folders.is_named_as_photo)

    def _read_table(
        self, document: Document, root: Root, beside: NeighbouringFiles | None = None
    ) -> Reading:
        """Reads a table or export with the reader that fits it. Its photo paths start from `root`.

        `beside` has the other files of its folder, which a reader may need too.
        """
        reading = mosquito_alert_api.read_saved_json(document, root, self.taxonomy, self.settings)
        if reading is None:
            table = recognise_table(document, list(_TABLE_READERS), self.settings)
            table.beside = beside or {}
            [read] = [f for layout, f in _TABLE_READERS.items() if layout.name == table.layout]
            reading = read(table, root, self.taxonomy)
        reading.sha256 = document.sha256()
        return reading

    def _read_inbox(self, location: str, photo_root: Root | None) -> list[Reading]:
        """Reads an inbox: photos, and tables, exports and zips at any depth.

        One volunteer's faulty file must not stop the night, so it is only noted in `faults`.
        """
        root = folder_root(location, self.excluded)
        found = self._read_contents(root, photo_root)
        photos = folders.read_photos(location, "a folder", found.other_files.items())
        photos.submissions += [
            folders.broken_zip_row(location, *z) for z in found.broken_zips.items()
        ]
        photos.notes += [*found.broken_zips.values(), *found.notes_on_skipped_tables()]
        self.faults.extend(str(each.error) for each in found.refusals if each.costs_reports)
        self.faults.extend(
            f"{location}/{path} is a zip inside a zip, which is not opened. Unpack the outer one."
            for path in found.other_files
            if folders.extension(path) == ".zip"
        )
        for table in found.tables:
            table.is_in_folder = True
        return found.readings(photos)

    def _read_zip(self, archive: ZipRoot, photo_root: Root | None, beside: Root) -> list[Reading]:
        """Reads a zip that is an input by itself, so a fault in one of its tables stops the run."""
        found = self._read_contents(archive, photo_root, beside)
        has_photos = any(map(is_photo, found.other_files))
        for refusal in found.refusals:
            if refusal.costs_reports or not (found.tables or has_photos):
                raise refusal.error
        photos = folders.read_photos(archive.location, "a zip", found.other_files.items())
        photos.notes += found.notes_on_skipped_tables()
        return found.readings(photos)

    def _read_contents(
        self, root: Root, photo_root: Root | None, beside: Root | None = None
    ) -> FolderContents:
        """Reads the tables of a folder or a zip, the oldest first, and sets its other files apart.

        `beside` is a zip's own folder, where its tables' photos are if it holds none.
        """
        files = files_in(root)
        found, neighbours = FolderContents(other_files=files), _documents_by_folder(root, files)
        if beside and not any(map(is_photo, files)):
            photo_root = photo_root or beside
        # This is cached, since a photo library's export has a JSON file for each photo.
        subfolder = cache(partial(self._subfolder, root))
        for path in self._documents_in(root, found):
            folder = posixpath.dirname(path)
            if folders.extension(path) == ".zip":
                self._add_zip(found, root, path, photo_root, subfolder(folder))
            elif not self.photos_only:
                photos = photo_root or subfolder(folder)
                self._add_table(found, root, path, photos, neighbours[folder])
        for export in filter(forms.is_export, found.tables):
            found.leave_out_rest_of(export, root.location, is_whole_zip=isinstance(root, ZipRoot))
        return found

    def _subfolder(self, root: Root, folder: str) -> Root:
        """Returns a folder inside a folder or zip, as a root of its own."""
        if isinstance(root, ZipRoot):
            return root.within(folder)
        return folder_root(f"{root.location}/{folder}".rstrip("/"), self.excluded)

    def _documents_in(self, root: Root, found: FolderContents) -> list[str]:
        """Returns the paths of the archives, zips and tables, in the order of their last change.

        An archive is read through its descriptor, so its other parts are taken out of `found`.
        """
        files, is_zip = found.other_files, isinstance(root, ZipRoot)
        paths = [
            path
            for path in files
            if posixpath.basename(path) == DESCRIPTOR and not is_stray_xml(root, path, files)
        ]
        for folder in map(posixpath.dirname, paths):
            for part in archive_parts(self._subfolder(root, folder)):
                if posixpath.join(folder, part) not in paths:
                    files.pop(posixpath.join(folder, part), None)
        excluded = {place if is_s3(place) else os.path.realpath(place) for place in self.excluded}
        kinds = folders.TABLES if is_zip else {*folders.TABLES, ".zip", ".txt"}
        paths += [
            path
            for path, source in files.items()
            if (folders.extension(path) in kinds or is_occurrence_file(path))
            and not (is_companion(path) and folders.extension(path) == ".txt")
            and source.address not in excluded
        ]
        if isinstance(root, ZipRoot):
            return sorted(paths, key=lambda path: (root.modified_at(path), path))
        return sorted(paths, key=lambda path: (modified_at(files[path].address), path))

    def _add_zip(
        self, found: FolderContents, root: Root, path: str, photo_root: Root | None, beside: Root
    ) -> None:
        """Reads a zip that lies in a folder and adds its contents to `found`, or notes it as
        broken."""
        del found.other_files[path]
        try:
            archive = self._open_zip(root.document(path))
        except InputError as error:
            found.broken_zips[path] = str(error)
        else:
            found.add(self._read_contents(archive, photo_root, beside), f"{path}/")

    def _add_table(
        self,
        found: FolderContents,
        root: Root,
        path: str,
        photos: Root,
        neighbours: NeighbouringFiles,
    ) -> None:
        """Reads one file of a folder or a zip as a table or an archive, or notes why it can't."""
        folder, name = posixpath.split(path)
        document = None
        try:
            document = root.document(path)
            if name == DESCRIPTOR:
                archive = self._subfolder(root, folder)
                found.tables.append(read_archive(archive, photos, self.settings, self.taxonomy))
            else:
                found.tables.append(self._read_table(document, photos, neighbours))
            del found.other_files[path]
        except InputError as error:
            # In an inbox, a spreadsheet that doesn't open may well hold reports.
            is_spreadsheet = folders.extension(path) in folders.BINARY_TABLES
            fails_to_open = is_spreadsheet and not isinstance(error, UnknownTableError)
            costs_reports = (
                not document
                or name == DESCRIPTOR
                or (fails_to_open and not isinstance(root, ZipRoot))
                or seems_meant_as_reports(document, error, self.settings)
            )
            found.refusals.append(RefusedTable(f"{root.location}/{path}", error, costs_reports))
            if costs_reports:  # It is named as a fault, and so is not among the skipped files.
                del found.other_files[path]


def _documents_by_folder(root: Root, paths: Iterable[str]) -> Mapping[str, NeighbouringFiles]:
    """Returns a function that opens each file that is no photo, by its folder and then its name."""
    by_folder: dict[str, dict[str, Callable[[], Document]]] = defaultdict(dict)
    for path in paths:
        if not is_photo(path):
            folder, name = posixpath.split(path)
            by_folder[folder][name] = partial(root.document, path)
    return by_folder


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Turns Python's garbage collector off while an input is read.

    The collector would search the growing heap of rows again and again, and find nothing. That
    is a sixth of the time of a dry run on 300,000 rows.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS:
            # Freezing keeps the collector from searching these rows later, too.
            gc.freeze()
        if was_on:
            gc.enable()


def folder_root(location: str, excluded: frozenset[str] = frozenset()) -> Root:
    """Returns the `Root` for a folder on a disk or on S3, whose listing skips `excluded`."""
    if is_s3(location):
        return S3Root(location, excluded)
    return DiskRoot(os.path.realpath(location), frozenset(map(os.path.realpath, excluded)))


def files_in(root: Root) -> dict[str, PhotoSource]:
    """Returns the files of a folder or zip by path, without the clutter that systems add."""
    return {path: source for path, source in root.files() if not is_clutter(path)}


def absolute(location: str) -> str:
    """Returns an input's absolute path or s3:// address. Raises `InputError` for any other URL."""
    if is_s3(location):
        return location.rstrip("/")
    if "://" in location:
        raise InputError(f"An input is a file, a folder or an s3:// address, not {location}.")
    return str(Path(location).absolute())


def is_folder(location: str) -> bool:
    """Says whether a path or s3:// address is a folder."""
    return bool(s3().isdir(location)) if is_s3(location) else os.path.isdir(location)


def _is_zip(document: Document) -> bool:
    """Says whether a file starts as a zip does, and is not a workbook, which is zipped too."""
    return document.head().startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_workbook(document)
