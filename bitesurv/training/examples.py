"""Reads labelled photos from class folders, or from a table of labels."""

import hashlib
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from PIL import Image

from bitesurv.errors import InputError, UnusableError
from bitesurv.intake.folders import is_photo
from bitesurv.models.detector import close_up
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.close_ups import CloseUp, close_up_of
from bitesurv.photos.decode import decode_photo, working_pixels
from bitesurv.photos.framing import Pixels, within, without_bars
from bitesurv.settings.night import IntakeSettings, PhotoSettings
from bitesurv.tabular import Column, read_table

MIN_GROUPS_A_CLASS = 10  # This gives each fold two groups.

_COLUMNS = [
    Column("file", ("photo", "path", "image", "filename")),
    Column("label", ("class",)),
    *(
        Column(name, required=False)
        for name in ("species", "group", "source", "setting", "darker_skin")
    ),
]


@dataclass(frozen=True)
class LabelRow:
    """A row of the labels, before its photo is read."""

    path: Path
    label: str
    species: str | None = None
    group: str | None = None
    """Photos of one specimen or person share a group, and are never split."""
    source: str | None = None
    setting: str | None = None
    """How the photo was taken, such as `lab`.

    If any photos are marked `citizen`, only those calibrate and measure the model.
    """
    darker_skin: bool = False


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled photo that has been decoded, and is ready for training or testing."""

    sha256: str
    working_copy: bytes
    label: str
    group: str
    species: str | None = None
    source: str | None = None
    setting: str | None = None
    darker_skin: bool = False
    answer: str | None = None
    """For a store's photo, the night's certain label or `uncertain`."""
    audited: bool = False
    """Whether a store's photo was drawn at random for review."""

    @property
    def pixels(self) -> Pixels:
        """The photo's pixels, without any bars around it. They are decoded on each use."""
        return without_bars(working_pixels(self.working_copy))

    def cut_to(self, box: InsectBox, close_ups: Sequence[CloseUp] = ()) -> Self:
        """Returns this example cut to the close-up of the box, as the night would classify it.

        It is cut from one of the photo's sharper `close_ups`, if any shows the box.
        """
        buffer = io.BytesIO()
        if sharp := close_up_of(box, close_ups):
            pixels = close_up(sharp.pixels, InsectBox(*within(box, sharp.edges)))
        else:
            pixels = close_up(working_pixels(self.working_copy), box)
        Image.fromarray(pixels).save(buffer, "JPEG", quality=95)
        jpeg = buffer.getvalue()
        return replace(self, sha256=hashlib.sha256(jpeg).hexdigest(), working_copy=jpeg)


def read_labels(data: Path, settings: IntakeSettings | None = None) -> list[LabelRow]:
    """Lists the labelled photos of a table, or of a folder that has a subfolder for each class.

    A folder with a `labels.csv` is read through that table, since it may name groups.
    """
    if (data / "labels.csv").is_file():
        data /= "labels.csv"
    if not data.exists():
        raise InputError(f"There is no folder or table at {data}.")
    rows = _from_folders(data) if data.is_dir() else _from_table(data, settings or IntakeSettings())
    if not rows:
        raise InputError(f"{data} has no labelled photos. It needs one folder of photos a class.")
    return rows


def load_examples(rows: Iterable[LabelRow]) -> tuple[list[Example], list[str]]:
    """Decodes the photos, and returns the examples and a message for each photo that failed."""
    examples, problems = [], []
    for row in rows:
        try:
            content = row.path.read_bytes()
            working_copy = decode_photo(content, PhotoSettings()).working_copy
        except (OSError, UnusableError) as error:
            cause = error.detail if isinstance(error, UnusableError) else error.strerror
            problems.append(f"{row.path}: {cause}")
            continue
        sha256 = hashlib.sha256(content).hexdigest()
        known = {key: value for key, value in vars(row).items() if key not in ("path", "group")}
        examples.append(Example(sha256, working_copy, group=row.group or sha256, **known))
    return examples, problems


def check_classes(photos: Sequence[LabelRow] | Sequence[Example]) -> None:
    """Raises `InputError` unless there are at least two classes, each with enough photos."""
    groups = Counter(label for label, _ in {(p.label, p.group or id(p)) for p in photos})
    if len(groups) < 2:
        raise InputError(f"Training needs two classes or more, and found only {list(groups)}.")
    if few := [f"{label} ({n})" for label, n in sorted(groups.items()) if n < MIN_GROUPS_A_CLASS]:
        raise InputError(
            f"Too few distinct photos of {', '.join(few)}. Each class needs {MIN_GROUPS_A_CLASS}; "
            "copies, and photos of one group, count once."
        )


def like_users_photos(examples: Sequence[Example]) -> list[Example]:
    """Returns the photos that are marked as citizens', or all the photos if none is."""
    return [example for example in examples if example.setting == "citizen"] or list(examples)


def _class_name(text: str) -> str:
    """Normalises a class's name, so that "Bed bug" and "bed-bug" are both `bed_bug`."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def _from_folders(root: Path) -> list[LabelRow]:
    """Lists the photos under a folder, each labelled with the name of its top subfolder."""
    files = [path.relative_to(root) for path in sorted(root.rglob("*")) if path.is_file()]
    return [
        LabelRow(root / file, _class_name(file.parts[0]))
        for file in files
        if len(file.parts) > 1
        and is_photo(file.name)
        and not any(part.startswith((".", "__")) for part in file.parts)
    ]


def _from_table(path: Path, settings: IntakeSettings) -> list[LabelRow]:
    """Lists the photos and labels in a table. Its paths are relative to the table's folder."""
    table = read_table(str(path), _COLUMNS, settings)
    optional = [table.words(column.name) for column in _COLUMNS[2:]]
    rows = []
    for number, file, label, *known, darker in zip(
        table.rows, table.text("file"), table.text("label"), *optional, strict=True
    ):
        if not file or not label:
            raise InputError(f"{path}, row {number}: it needs both a file and a label.")
        species, group, source, setting = known
        is_darker = str(darker).lower() in ("1", "1.0", "true", "yes")
        photo = path.parent / file.replace("\\", "/")
        setting = setting and _class_name(setting)
        rows.append(LabelRow(photo, _class_name(label), species, group, source, setting, is_darker))
    table.raise_problems()
    return rows
