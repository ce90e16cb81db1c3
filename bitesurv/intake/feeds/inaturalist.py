"""Pulls observations from the search of iNaturalist's API v1."""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from bitesurv.executor.pool import batched
from bitesurv.intake.feeds.client import Client
from bitesurv.intake.feeds.feed import Feed, FeedError, Page, single_taxon_id
from bitesurv.intake.platforms import inaturalist, inaturalist_api
from bitesurv.intake.platforms.api_records import dig
from bitesurv.settings.feeds import INaturalistSettings

PAGE_SIZE = 200  # the most that the API allows

_MAIN_RANKS = ("phylum", "class", "order", "family", "genus", "species")


class INaturalistFeed(Feed):
    """The observations on iNaturalist that match the taxa and place in the settings."""

    platform = inaturalist.PLATFORM
    read_rows = staticmethod(inaturalist_api.read_rows)

    def __init__(self, client: Client, settings: INaturalistSettings) -> None:
        self._client = client
        self._taxa = settings.taxa
        self._place = {"place_id": ",".join(map(str, sorted(set(settings.place_ids)))) or None}
        if settings.radius_km:
            circle = settings.latitude, settings.longitude, settings.radius_km
            self._place |= zip(("lat", "lng", "radius"), map(str, circle), strict=True)
        filters = {"taxa": settings.taxa, **self._place}
        super().__init__(settings.url, "observations", filters, settings.overlap_days)

    def pages(self, changed_since: datetime | None, resume_at: str | None) -> Iterator[Page]:
        """Yields the pages of matching observations in order of id.

        It asks by `id_above`, since page numbers end at 10,000 results, and shift as records
        change.
        """
        query = self._query | {"order_by": "id", "order": "asc", "per_page": PAGE_SIZE}
        if changed_since:
            query["updated_since"] = f"{changed_since:%Y-%m-%dT%H:%M:%SZ}"
        while True:
            reply = self._client.get(self.path, query | {"id_above": resume_at}, _is_page)
            results = reply.body["results"]
            ids = [int(resume_at or 0), *(observation["id"] for observation in results)]
            if ids != sorted(set(ids)):
                raise FeedError("its pages are not in the order that was asked for")
            following = max(0, reply.body["total_results"] - len(results))
            resume_at = str(ids[-1]) if following else None
            rows = {str(each["id"]): inaturalist_api.flattened(each) for each in results}
            yield Page(rows, following, resume_at, reply.served_at)
            if not following:
                return

    def unlisted(self, ids: Collection[str]) -> set[str]:
        """Asks for these observations by id, and returns those that no longer match the query."""
        unlisted = set(ids)
        for batch in batched(ids, PAGE_SIZE):
            query = self._query | {"id": ",".join(batch), "only_id": "true", "per_page": PAGE_SIZE}
            reply = self._client.get(self.path, query, _is_only_page)
            unlisted -= {str(observation["id"]) for observation in reply.body["results"]}
        return unlisted

    @cached_property
    def _query(self) -> dict[str, Any]:
        """The search parameters for the taxa and the place, with taxon names turned into ids."""
        ids = (self._taxon_id(taxon) if isinstance(taxon, str) else taxon for taxon in self._taxa)
        return {"taxon_id": ",".join(map(str, ids)), **self._place}

    def _taxon_id(self, name: str) -> int:
        """Looks up iNaturalist's id for a taxon's scientific name.

        A subgenus or a complex often shares the name of its genus or species, so the main ranks are
        preferred.
        """
        found = self._client.get("taxa", {"q": name, "per_page": PAGE_SIZE}, _is_page).body[
            "results"
        ]
        named = [taxon for taxon in found if str(taxon.get("name")).casefold() == name.casefold()]
        named = [taxon for taxon in named if taxon.get("rank") in _MAIN_RANKS] or named
        return single_taxon_id(name, {taxon["id"] for taxon in named})


def open_feeds(client: Client, settings: INaturalistSettings) -> list[Feed]:
    """Returns iNaturalist's only feed, which lists observations."""
    return [INaturalistFeed(client, settings)]


def _is_page(body: Any) -> bool:
    """Says whether an answer is a well-formed page of results.

    An empty page whose total is not 0 is a fault, and not the end of the list.
    """
    results, total = dig(body, "results"), dig(body, "total_results")
    return (
        isinstance(results, list)
        and isinstance(total, int)
        and bool(results or not total)
        and all(isinstance(dig(result, "id"), int) for result in results)
    )


def _is_only_page(body: Any) -> bool:
    """Says whether an answer is a well-formed page that holds all the results."""
    return _is_page(body) and body["total_results"] <= len(body["results"])
