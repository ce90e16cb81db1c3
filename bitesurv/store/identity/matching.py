"""Finds the stored report that each of tonight's versions belongs to.

`comparison.py` judges one version against one report. This module picks the reports to compare, and
judges an input's numbering as a whole.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from bitesurv.platforms import DARWIN_CORE
from bitesurv.store.identity.comparison import Match, Report, Version, compare

# Only this many reports are compared for each look-up key, so a sheet with the same id on every
# row takes no longer than another.
_MOST_COMPARED = 50


class ReportMatcher:
    """Assigns the versions in tonight's inputs to reports, one input at a time.

    It starts from the stored reports that share an id with one of tonight's, and adds new ones. Its
    methods pass around `taken`: the reports that already have a version from the current input.
    """

    def __init__(self, stored: Iterable[Version], *, allow_moves: bool = True) -> None:
        self._allow_moves = allow_moves
        self.by_number: dict[int, Report] = {}
        self._by_unique_name: dict[str, Report] = {}
        self._by_row: dict[tuple[object, ...], Report] = {}
        self._by_digest: dict[int, list[Report]] = defaultdict(list)
        self._by_lookup_key: dict[tuple[object, ...], list[Report]] = defaultdict(list)
        self._unindexed: list[Version] = []
        self._owners_who_moved: dict[str, set[str | None]] = defaultdict(set)
        for version in stored:
            self._add(version, version.report or version.number)

    def match(
        self,
        versions: Sequence[Version],
        unchanged: Counter[str | None],
        reused_ids: Collection[str] = (),
    ) -> None:
        """Sets the `report` of each version of one input. Two of them never correct one report.

        `unchanged` counts, by owner, the input's other versions, which repeat stored ones. Under
        the names in `reused_ids`, a version with another date or place is known to be no
        correction.
        """
        taken: set[int] = set()
        undecided = [version for version in versions if not self._add_if_known(version, taken)]
        matches = {version.number: self._matches(version, taken) for version in undecided}
        renumbered = _owners_numbering_anew(versions, matches, unchanged)
        undecided.sort(
            key=lambda version: min(matches[version.number].values(), default=Match.UNRELATED)
        )
        for version in undecided:
            found = {n: match for n, match in matches[version.number].items() if n not in taken}
            best = min(found.values(), default=Match.UNRELATED)
            closest = [number for number, match in found.items() if match == best]
            is_numbered_anew = version.owner in renumbered or version.name in reused_ids
            is_move = self._allow_moves and best == Match.MOVES and not is_numbered_anew
            if best == Match.AGREES or (len(closest) == 1 and (best == Match.CORRECTS or is_move)):
                self._add(version, min(closest), taken)
                if is_move:
                    self._owners_who_moved[version.name].add(version.owner)
        for version in sorted(undecided, key=lambda version: version.number):
            if version.report is None and not self._add_if_known(version, taken):
                self._add_as_new_report(version, taken)

    @property
    def reused_ids(self) -> set[str]:
        """The names of the ids under which several people's reports changed date or place.

        Each of those people may have sent a sheet of their own. They are taken to be numbering from
        1 again, since they would hardly all correct the same id at once.
        """
        return {name for name, owners in self._owners_who_moved.items() if len(owners) > 1}

    def _add_if_known(self, version: Version, taken: set[int]) -> bool:
        """Adds a version to its report if that is known without comparing, and says whether it is.

        The report is known if it has an equal version or the same unique id, or if this very row
        was given before, perhaps with photos that are gone now.
        """
        known = self._by_digest.get(version.digest, [])
        report = next((report for report in known if report.number not in taken), None)
        for name in version.unique_names:
            report = report or self._by_unique_name.get(name)
        if not report and (same_row := self._by_row.get(version.row_key)):
            report = same_row if same_row.photos.issuperset(version.photos) else None
        if report:
            self._add(version, report.number, taken)
        return report is not None

    def _add_as_new_report(self, version: Version, taken: set[int]) -> None:
        """Starts a new report for a version that corrects none, and notes any `rival` report.

        A Darwin Core record that is only listed twice joins the report of its first listing
        instead.
        """
        found = self._matches(version, set())
        if (
            version.has_made_up_id or version.report_id is None
        ):  # similar rows of a sheet are no rivals
            found = {number: match for number, match in found.items() if number not in taken}
        agreeing = [number for number, match in found.items() if match == Match.AGREES]
        if agreeing and version.platform in DARWIN_CORE:  # one record, listed twice
            self._add(version, agreeing[0], taken)
            return
        version.rival = max(found, default=None)
        self._add(version, version.number, taken)

    def _matches(self, version: Version, taken: set[int]) -> dict[int, Match]:
        """Returns how a version matches each report that it may belong to, by report number."""
        # Indexing waits until now, because most nights only repeat rows and compare none.
        for added in self._unindexed:
            report = self.by_number[added.report or added.number]
            for key in _lookup_keys(added, [("owner", added.owner), ("anyone",)]):
                self._by_lookup_key[key].append(report)
        self._unindexed.clear()
        owners = [("owner", version.owner), ("owner", None)] if version.owner else [("anyone",)]
        likely = {
            report.number: report
            for key in _lookup_keys(version, owners)
            for report in self._by_lookup_key.get(key, [])[-_MOST_COMPARED:]
            if report.number not in taken
        }
        matches = {number: compare(version, report) for number, report in likely.items()}
        return {number: match for number, match in matches.items() if match != Match.UNRELATED}

    def _add(self, version: Version, number: int, taken: set[int] | None = None) -> None:
        """Adds a version to the report with this number, which is created if it is new.

        `taken` is None for a stored version.
        """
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


def _lookup_keys(
    version: Version, owners: Sequence[tuple[object, ...]]
) -> Iterator[tuple[object, ...]]:
    """Yields the keys under which the reports that are worth comparing with a version are indexed.

    Each key joins one of the version's names with a photo, a data set, an owner, or an owner and a
    date.
    """
    for name in filter(None, (version.name, version.alias)):
        yield from ((name, "photo", photo) for photo in version.photos)
        if version.platform in DARWIN_CORE:
            yield name, "dataset", version.dataset
        for owner in owners:
            yield name, *owner
            yield name, *owner, version.day


def _owners_numbering_anew(
    versions: Sequence[Version],
    matches: dict[int, dict[int, Match]],
    unchanged: Counter[str | None],
) -> set[str | None]:
    """Returns the owners who number from 1 again: several known ids moved, and few stayed."""
    moved: Counter[str | None] = Counter()
    stayed = unchanged.copy()
    for version in versions:
        if version.report is not None:
            stayed[version.owner] += version.report != version.number
        elif found := matches[version.number]:
            (moved if min(found.values()) >= Match.MOVES else stayed)[version.owner] += 1
    if moved.total() > max(1, 4 * stayed.total()):  # each owner may have sent just one row
        return set(moved)
    return {owner for owner, count in moved.items() if count > max(1, 4 * stayed[owner])}
