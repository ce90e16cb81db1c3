"""Pulls observations, bites and breeding sites from Mosquito Alert's API v1."""

import math
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from bitesurv.intake.feeds.client import Client
from bitesurv.intake.feeds.feed import Feed, FeedError, Page, instant_of, single_taxon_id
from bitesurv.intake.platforms import mosquito_alert, mosquito_alert_api
from bitesurv.intake.platforms.api_records import dig
from bitesurv.settings.feeds import MosquitoAlertKind, MosquitoAlertSettings

PAGE_SIZE = 100  # the most that the API allows

_KM_A_DEGREE = 111
_MAX_NUMBERED_PAGES = 200  # the most pages that are read for one time of receipt, or of taxa
_MAX_CONFIRMATIONS = 1_000  # each takes a request, so the rest wait for the next night


class MosquitoAlertFeed(Feed):
    """One of Mosquito Alert's lists: its observations, its bites or its breeding sites."""

    platform = mosquito_alert.PLATFORM
    read_rows = staticmethod(mosquito_alert_api.read_rows)

    def __init__(
        self, client: Client, settings: MosquitoAlertSettings, kind: MosquitoAlertKind
    ) -> None:
        self._client, self._settings = client, settings
        self._taxa = settings.taxa if kind == "observations" else ()
        self._place: dict[str, Any] = {"country_id": settings.country_id}
        if settings.radius_km:
            point = f"{settings.longitude},{settings.latitude}"
            distance = _distance_to_ask(settings.latitude or 0, settings.radius_km)
            self._place |= {"point": point, "dist": distance}
        # Nobody validates a bite, and it is published at once.
        overlap_days = min(settings.overlap_days, 1) if kind == "bites" else settings.overlap_days
        path = f"{kind.replace('_', '-')}/"
        super().__init__(settings.url, path, {"taxa": self._taxa, **self._place}, overlap_days)

    def pages(self, changed_since: datetime | None, resume_at: str | None) -> Iterator[Page]:
        """Yields the pages of matching reports, in the order in which they were received.

        Each page starts at the time of receipt at which the last one ended, so no deletion shifts
        it. Page numbers are used only where a whole page was received at one time.
        """
        query = self._query | {"order_by": "received_at", "page_size": PAGE_SIZE}
        if changed_since:
            query["updated_at_after"] = _api_time(changed_since)
        start, page_number, total, pages_at_start = instant_of(resume_at), 1, 0, 0
        while pages_at_start < _MAX_NUMBERED_PAGES:
            where = {"received_at_after": start and _api_time(start), "page": page_number}
            reply = self._client.get(self.path, query | where, _is_page_of_reports)
            results = reply.body["results"]
            received = [*filter(None, [start, *(instant_of(r["received_at"]) for r in results)])]
            if received != sorted(received):
                raise FeedError("its pages are not in the order that was asked for")
            inside = filter(self._is_in_circle, results)
            rows = {report["uuid"]: mosquito_alert_api.flattened(report) for report in inside}
            has_shifted, total = (
                page_number > 1 and reply.body["count"] < total,
                reply.body["count"],
            )
            following = max(1, total - page_number * PAGE_SIZE)
            if has_shifted:
                yield Page(rows, following, None, reply.served_at)
                page_number, pages_at_start = 1, pages_at_start + 1
            elif not reply.body["next"]:
                yield Page(rows, 0, None, reply.served_at)
                return
            elif received[-1] != start:
                start, page_number, pages_at_start = received[-1], 1, 0
                yield Page(rows, following, _api_time(start), reply.served_at)
            else:
                yield Page(rows, following, None, reply.served_at)
                page_number, pages_at_start = page_number + 1, pages_at_start + 1
        raise FeedError("its pages lead no further")

    def unlisted(self, ids: Collection[str]) -> set[str]:
        """Returns those of the ids that are missing from the list behind Mosquito Alert's map.

        The API simply leaves a withdrawn report out, and that list gives all the others in one
        request.
        """
        points = self._client.get(f"{self.path}geo/", self._query, _has_uuids).body
        return set(ids) - {point["uuid"] for point in points if self._is_in_circle(point)}

    def confirmed(self, unlisted: Collection[str]) -> Iterator[str]:
        """Searches for each id, and yields those that are really gone.

        The map's list alone is not enough, since it may be three hours old.
        """
        for uuid in list(unlisted)[:_MAX_CONFIRMATIONS]:
            reply = self._client.get(self.path, self._query | {"search": uuid}, _is_page_of_reports)
            if not any(map(self._is_in_circle, reply.body["results"])):
                yield uuid

    def _is_in_circle(self, report: Any) -> bool:
        """Says whether a report lies in the settings' circle. One with no usable point is kept."""
        circle, point = self._settings, dig(report, "location.point") or dig(report, "point")
        latitude, longitude = dig(point, "latitude"), dig(point, "longitude")
        if not (circle.radius_km and {type(latitude), type(longitude)} <= {int, float}):
            return True
        import h3

        centre = circle.latitude, circle.longitude
        return bool(h3.great_circle_distance(centre, (latitude, longitude)) <= circle.radius_km)

    @cached_property
    def _query(self) -> dict[str, Any]:
        """The search parameters for the place and the taxa, with taxon names turned into ids."""
        if not self._taxa:
            return self._place
        ids = [self._taxon_id(taxon) if isinstance(taxon, str) else taxon for taxon in self._taxa]
        within = {"identification_taxon_ids": ids, "identification_taxon_ids_lookup": "is_tree_of"}
        return self._place | within

    def _taxon_id(self, name: str) -> int:
        """Looks up Mosquito Alert's id for a taxon's scientific name."""
        named = (t for t in self._all_taxa if str(dig(t, "name")).casefold() == name.casefold())
        return single_taxon_id(
            name, {id_ for taxon in named if isinstance(id_ := dig(taxon, "id"), int)}
        )

    @cached_property
    def _all_taxa(self) -> list[Any]:
        taxa = []
        for number in range(1, _MAX_NUMBERED_PAGES):
            page = self._client.get(
                "taxa/", {"page": number, "page_size": PAGE_SIZE}, _is_page
            ).body
            taxa += page["results"]
            if not page["next"]:
                break
        return taxa


def open_feeds(client: Client, settings: MosquitoAlertSettings) -> list[Feed]:
    """Returns a feed for each kind of report that the settings ask for."""
    return [MosquitoAlertFeed(client, settings, kind) for kind in dict.fromkeys(settings.kinds)]


def _distance_to_ask(latitude: float, radius_km: float) -> int:
    """Returns the metres to ask for, so that the API's search covers a circle.

    The API turns metres into one radius in degrees for both axes. That makes an oval, which falls
    short to the east and west, and most at the circle's edge nearest the pole.
    """
    poleward = min(abs(latitude) + radius_km / _KM_A_DEGREE, 89)
    centre, edge = (math.cos(math.radians(each)) for each in (latitude, poleward))
    return math.ceil(1010 * radius_km * (1 + centre) / (2 * edge))


def _api_time(moment: datetime) -> str:
    """Writes a time in UTC as the API expects it."""
    return f"{moment.isoformat()}Z"


def _is_page(body: Any) -> bool:
    """Says whether an answer is a well-formed page of results.

    An empty page that counts records or has a next page is a fault: it is not the end of the list,
    and can't be stepped over.
    """
    results, total = dig(body, "results"), dig(body, "count")
    return (
        isinstance(results, list)
        and isinstance(total, int)
        and "next" in body
        and bool(results or not (total or body["next"]))
    )


def _has_uuids(records: Any) -> bool:
    return isinstance(records, list) and all(isinstance(dig(r, "uuid"), str) for r in records)


def _is_page_of_reports(body: Any) -> bool:
    """Says whether an answer is a page whose results all have an id and a time of receipt."""
    return (
        _is_page(body)
        and _has_uuids(body["results"])
        and all(instant_of(report.get("received_at")) for report in body["results"])
    )
