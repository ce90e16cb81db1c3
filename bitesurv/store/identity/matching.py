"""Which report a version belongs to: is it a correction, or a new report under a reused id?

`docs/reports.md` states these rules. Where they can't tell, both reports stay.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from pathlib import PureWindowsPath
from typing import Self

from bitesurv.platforms import DARWIN_CORE
from bitesurv.store.identity.names import MADE_UP_ID, unique_names

SAME_PLACE_DEGREES = 0.01  # about a kilometre

_URI = re.compile(r"https?://|urn:", re.IGNORECASE)
_MOST_COMPARED = 50  # of the reports under one id, so that an id on every row takes no longer


@dataclass(slots=True)
class Version:
    """What one input says about one report: a row of `sql/versions.sql`."""

    number: int
    origin: int | None
    """Which of tonight's inputs it is from. None for a stored one."""
    report: int | None
    platform: str
    report_id: str | None
    name: str
    alias: str | None
    occurrence_id: str | None
    dataset: str | None
    owner: str | None
    """Whose numbering its id is part of: a table's reporter, or a data set's publisher."""
    revision: int
    day: date | None
    latitude: float | None
    longitude: float | None
    label: str | None
    kind: str | None
    """bite, breeding_site or other. None where it says nothing."""
    photos: Sequence[str]
    """The checksums of those of its `files` that could be read."""
    files: Sequence[str]
    digest: int
    line: int | None
    sheet: str | None
    """Stands for the address of the input that it came in."""
    sheet_title: str | None
    """Stands for that input's name, without its folder and its numbers."""
    read_order: int
    """When the store first read that input's content."""
    rival: int | None = None

    @property
    def precedence(self) -> tuple[int, int]:
        return self.revision, self.number

    @property
    def statement(self) -> tuple[object, ...]:
        """What its row says, whatever became of its photos."""
        return self.label, self.kind, self.day, self.latitude, self.longitude, sorted(self.files)

    @property
    def sheets(self) -> list[str]:
        """What its table is known by from night to night, although its content changes."""
        return list(filter(None, (self.sheet, self.sheet_title)))

    @property
    def row_key(self) -> tuple[object, ...]:
        """The same each time that one row of one table is read."""
        return self.read_order, self.line, self.name, self.owner

    @property
    def unique_names(self) -> list[str]:
        return unique_names(self.platform, self.report_id, self.occurrence_id)

    @property
    def is_made_up(self) -> bool:
        return bool(MADE_UP_ID.fullmatch(self.report_id or ""))


@dataclass(slots=True, eq=False)
class Report:
    number: int
    versions: list[Version] = field(default_factory=list)

    @property
    def newest(self) -> Version:
        return max(self.versions, key=lambda version: version.precedence)

    @property
    def photos(self) -> set[str]:
        return {photo for version in self.versions for photo in version.photos}

    def datasets(self, platform: str) -> set[str]:
        return {v.dataset for v in self.versions if v.dataset and v.platform == platform}


class Match(IntEnum):
    """How a version stands to a report with the same id, the closest first."""

    AGREES = 0
    CORRECTS = 1
    MOVES = 2
    """A correction, unless most of its input moves too, and so has been numbered anew."""
    AMBIGUOUS = 3
    UNRELATED = 4


@dataclass(frozen=True, slots=True)
class Differences:
    """Between a version and a report. What either of them lacks is no difference."""

    day: bool
    place: bool
    label: bool
    kind: bool
    photos: bool
    dataset: bool
    keeps_photos: bool
    """They have a photo in common, and one of them has no other."""
    keeps_file: bool

    @classmethod
    def between(cls, version: Version, report: Report) -> Self:
        earlier, photos, given = report.newest, report.photos, set(version.photos)
        # One picture in common is not enough where each has its own too: it may be from the web.
        keeps_photos = bool(photos and given) and (
            given <= photos or given >= set(earlier.photos or photos)
        )
        keeps_file = not _stems(version).isdisjoint(_stems(earlier))
        day = _differ(version.day, earlier.day)
        if photos and given:
            other_photos = not keeps_photos
        else:  # a file that could not be read may only be mistyped, if the date is the same
            other_photos = bool(version.files and earlier.files) and not keeps_file and day
        datasets = report.datasets(version.platform)
        return cls(
            day,
            _far_apart(version, earlier),
            _differ(version.label, earlier.label),
            _differ(version.kind, earlier.kind)
            and not (
                keeps_photos or keeps_file or (version.label and version.label == earlier.label)
            ),
            other_photos,
            bool(version.dataset and datasets) and version.dataset not in datasets,
            keeps_photos,
            keeps_file,
        )

    @property
    def count(self) -> int:
        return self.day + self.place + self.label + self.photos


def compare(version: Version, report: Report) -> Match:
    differ = Differences.between(version, report)
    if version.platform in DARWIN_CORE:
        return _compare_occurrence(version, report, differ)
    earlier = report.newest
    if _differ(version.owner, earlier.owner):
        return Match.UNRELATED
    if differ.kind:  # bites, sites and insects may each have a sheet that is numbered from 1
        return Match.AMBIGUOUS if version.report_id else Match.UNRELATED
    if not differ.count:
        return Match.AGREES
    if differ.keeps_photos:
        is_unsigned = version.report_id is None and not version.owner
        return Match.AMBIGUOUS if is_unsigned and differ.count == 3 else Match.CORRECTS
    if version.report_id is None and (differ.photos or differ.day or differ.count > 1):
        return Match.UNRELATED  # cameras reuse file names
    if differ.dataset and (differ.label or version.is_made_up):
        return Match.AMBIGUOUS
    if version.owner and earlier.owner and version.day and version.day == earlier.day:
        if differ.place and differ.label and not differ.keeps_file:
            return Match.AMBIGUOUS
        is_another = differ.photos and differ.place and not differ.keeps_file
        return Match.MOVES if is_another else Match.CORRECTS
    if differ.count > 1 or (differ.place and version.owner != earlier.owner):
        return Match.AMBIGUOUS
    return Match.MOVES if differ.day or differ.place else Match.CORRECTS


def _compare_occurrence(version: Version, report: Report, differ: Differences) -> Match:
    is_uri = _URI.match(version.occurrence_id or "")
    if is_uri and not (version.platform == "gbif" and differ.dataset):
        return Match.CORRECTS if differ.count else Match.AGREES
    same_dataset = version.dataset in report.datasets(version.platform)
    if not same_dataset and _differ(version.owner, report.newest.owner):
        return Match.UNRELATED
    if not differ.count:
        return Match.AGREES
    if same_dataset:  # but a yearly export may keep its title, and start from 1 again
        return Match.MOVES if differ.day or differ.count > 1 else Match.CORRECTS
    if differ.dataset:
        return Match.UNRELATED
    if differ.keeps_photos:
        return Match.CORRECTS
    return Match.AMBIGUOUS if differ.count > 1 else Match.MOVES


def _stems(version: Version) -> set[str]:
    """Its files' names, without folder and extension. Those of URLs say too little."""
    return {file if "://" in file else PureWindowsPath(file).stem.lower() for file in version.files}


def _differ(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other


def _far_apart(one: Version, other: Version) -> bool:
    pairs = ((one.latitude, other.latitude), (one.longitude, other.longitude))
    return any(
        a is not None and b is not None and abs(a - b) > SAME_PLACE_DEGREES for a, b in pairs
    )


class ReportMatcher:
    """The reports that share an id with one of tonight's, as each input is matched to them."""

    def __init__(self, stored: Iterable[Version], *, moves_correct: bool = True) -> None:
        self._moves_correct = moves_correct
        self.by_number: dict[int, Report] = {}
        self._by_unique_name: dict[str, Report] = {}
        self._by_row: dict[tuple[object, ...], Report] = {}
        self._by_digest: dict[int, list[Report]] = defaultdict(list)
        self._by_clue: dict[tuple[object, ...], list[Report]] = defaultdict(list)
        self._unindexed: list[Version] = []
        self._movers: dict[str, set[str | None]] = defaultdict(set)
        for version in stored:
            self._add(version, version.report or version.number)

    def match(
        self,
        versions: Sequence[Version],
        unchanged: Counter[str | None],
        reused_ids: Collection[str] = (),
    ) -> None:
        """Sets the `report` of each version of one input. Two of them never correct one report.

        `unchanged` counts, by owner, the input's other versions, which repeat stored ones.
        `reused_ids` are the names under which a move is known to be no correction.
        """
        taken: set[int] = set()
        open_ = [version for version in versions if not self._settle_if_known(version, taken)]
        matches = {version.number: self._matches(version, taken) for version in open_}
        renumbered = _renumbered(versions, matches, unchanged)
        open_.sort(
            key=lambda version: min(matches[version.number].values(), default=Match.UNRELATED)
        )
        for version in open_:
            found = {n: match for n, match in matches[version.number].items() if n not in taken}
            best = min(found.values(), default=Match.UNRELATED)
            closest = [number for number, match in found.items() if match == best]
            is_numbered_anew = version.owner in renumbered or version.name in reused_ids
            is_move = self._moves_correct and best == Match.MOVES and not is_numbered_anew
            if best == Match.AGREES or (len(closest) == 1 and (best == Match.CORRECTS or is_move)):
                self._add(version, min(closest), taken)
                if is_move:
                    self._movers[version.name].add(version.owner)
        for version in sorted(open_, key=lambda version: version.number):
            if version.report is None and not self._settle_if_known(version, taken):
                self._add_new(version, taken)

    @property
    def reused_ids(self) -> set[str]:
        """The names under which several people's reports moved. Each of those may have come in a
        sheet of its own, but they are numbering from 1 again, and not correcting all at once."""
        return {name for name, owners in self._movers.items() if len(owners) > 1}

    def _settle_if_known(self, version: Version, taken: set[int]) -> bool:
        """By an id that is unique, or as a row that was given before, whose photos may be gone."""
        known = self._by_digest.get(version.digest, [])
        report = next((report for report in known if report.number not in taken), None)
        for name in version.unique_names:
            report = report or self._by_unique_name.get(name)
        if not report and (same_row := self._by_row.get(version.row_key)):
            report = same_row if same_row.photos.issuperset(version.photos) else None
        if report:
            self._add(version, report.number, taken)
        return report is not None

    def _add_new(self, version: Version, taken: set[int]) -> None:
        found = self._matches(version, set())
        if version.is_made_up or version.report_id is None:  # like rows of one sheet are no rivals
            found = {number: match for number, match in found.items() if number not in taken}
        agreeing = [number for number, match in found.items() if match == Match.AGREES]
        if agreeing and version.platform in DARWIN_CORE:  # one record, listed twice
            self._add(version, agreeing[0], taken)
            return
        version.rival = max(found, default=None)
        self._add(version, version.number, taken)

    def _matches(self, version: Version, taken: set[int]) -> dict[int, Match]:
        """The reports that it may correct."""
        for added in self._unindexed:  # only now, since most nights repeat rows and compare none
            report = self.by_number[added.report or added.number]
            for clue in _clues(added, [("owner", added.owner), ("anyone",)]):
                self._by_clue[clue].append(report)
        self._unindexed.clear()
        owners = [("owner", version.owner), ("owner", None)] if version.owner else [("anyone",)]
        likely = {
            report.number: report
            for clue in _clues(version, owners)
            for report in self._by_clue.get(clue, [])[-_MOST_COMPARED:]
            if report.number not in taken
        }
        matches = {number: compare(version, report) for number, report in likely.items()}
        return {number: match for number, match in matches.items() if match != Match.UNRELATED}

    def _add(self, version: Version, number: int, taken: set[int] | None = None) -> None:
        version.report = number
        report = self.by_number.setdefault(number, Report(number))
        report.versions.append(version)
        if taken is not None:
            taken.add(number)
        elif version.line and version.sheet and version.report_id:
            self._by_row[version.row_key] = report
        if report not in self._by_digest[version.digest]:
            self._by_digest[version.digest].append(report)
            self._unindexed.append(version)
        for name in version.unique_names:
            self._by_unique_name.setdefault(name, report)


def _clues(version: Version, owners: Sequence[tuple[object, ...]]) -> Iterator[tuple[object, ...]]:
    for name in filter(None, (version.name, version.alias)):
        yield from ((name, "photo", photo) for photo in version.photos)
        if version.platform in DARWIN_CORE:
            yield name, "dataset", version.dataset
        for owner in owners:
            yield name, *owner
            yield name, *owner, version.day


def _renumbered(
    versions: Sequence[Version],
    matches: dict[int, dict[int, Match]],
    unchanged: Counter[str | None],
) -> set[str | None]:
    """The owners who number from 1 again: several known ids moved, and hardly any stayed."""
    moved: Counter[str | None] = Counter()
    stayed = unchanged.copy()
    for version in versions:
        if version.report is not None:
            stayed[version.owner] += version.report != version.number
        elif found := matches[version.number]:
            (moved if min(found.values()) >= Match.MOVES else stayed)[version.owner] += 1
    if moved.total() > max(1, 4 * stayed.total()):  # each of them may have sent just one row
        return set(moved)
    return {owner for owner, count in moved.items() if count > max(1, 4 * stayed[owner])}
