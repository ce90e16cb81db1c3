"""Stand-ins for the two APIs, with the parameters, limits and shapes of their own source code."""

import json
import uuid
import zlib
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from urllib.parse import parse_qs, urlsplit

from tests.demo.nights import drawing

CALIFORNIA = timezone(timedelta(hours=-7))
TAXA = {  # each one's id, rank and parent
    "Insecta": (1, "class", None),
    "Culicidae": (2, "family", "Insecta"),
    "Aedes": (3, "genus", "Culicidae"),
    "Aedes albopictus": (4, "species", "Aedes"),
    "Culex pipiens": (5, "species", "Culicidae"),
    "Tipula": (6, "genus", "Insecta"),
    "Ixodida": (7, "order", None),
}


def taxon(name):
    return {"id": TAXA[name][0], "name": name, "rank": TAXA[name][1]}


def is_within(name, ids):
    return bool(name) and (str(TAXA[name][0]) in ids or is_within(TAXA[name][2], ids))


def since(text, bounds):
    return not bounds or datetime.fromisoformat(text) >= datetime.fromisoformat(bounds[0])


class Platform:
    """Its clock is its own, and years from the machine's. Records are added by their number."""

    def __init__(self):
        self.now = datetime(2021, 7, 1, 12, tzinfo=UTC)
        self.records, self.asked = {}, []
        self.mishaps = {}
        """By the number of a request for records: a function that may answer in our place."""
        self.url = None

    def wait(self, **span):
        self.now += timedelta(**span)

    def after(self, requests, mishap):
        self.mishaps[len(self.asked) + requests] = mishap

    def __call__(self, request):
        url = urlsplit(request.path)
        if url.path.startswith("/photos/"):
            return request.reply(body=drawing(zlib.crc32(url.path.encode())))
        query = parse_qs(url.query)
        if "taxa" not in url.path:
            mishap = self.mishaps.pop(len(self.asked), None)
            self.asked.append(query)
            if mishap and mishap(request):
                return None
        status, body = self.answer(url.path.removeprefix("/v1/"), query)
        request.date_time_string = lambda: format_datetime(self.now, usegmt=True)
        return request.reply(status, json.dumps(body).encode())


def answering(status, body=b"", **headers):
    return lambda request: request.reply(status, body, **headers) or True


class INaturalist(Platform):
    name, window = "inaturalist", 10_000
    empty_page = b'{"total_results": 9, "page": 1, "per_page": 200, "results": []}'

    def add(self, number, name="Aedes albopictus", expert=True, photos=0, **fields):
        self.records[number] = {
            "id": number,
            "observed_on": f"2021-06-{1 + number % 28:02}",
            "geojson": {"type": "Point", "coordinates": [2.1, 41.5 + number / 10_000]},
            "place_ids": [7],
            "user": {"id": number % 5, "login": f"user{number % 5}"},
            "license_code": "cc-by",
            "photos": [{"url": f"{self.url}/photos/{number}{n}/square.jpg"} for n in range(photos)],
        } | fields
        self.identify(number, name, expert)

    def identify(self, number, name, expert=True, dated=True):
        record = self.records[number]
        record["taxon"] = taxon(name) | {"iconic_taxon_name": "Insecta"}
        record["quality_grade"] = "research" if expert else "needs_id"
        if dated:
            record["updated_at"] = self.now.astimezone(CALIFORNIA).isoformat(timespec="seconds")

    def id_of(self, number):
        return str(number)

    def answer(self, path, query):
        if path == "taxa":
            found = [taxon(name) for name in TAXA if name.lower().startswith(query["q"][0].lower())]
            found += [{"id": 99, "name": "Aedes", "rank": "subgenus"}]
            return 200, {"total_results": len(found), "results": found}
        if path != "observations":
            return 404, {"error": "Not found"}
        listed = {key: query[key][0].split(",") for key in query}
        found = [
            record
            for number, record in sorted(
                self.records.items(), reverse=query.get("order") != ["asc"]
            )
            if is_within(record["taxon"]["name"], listed["taxon_id"])
            and ("place_id" not in query or str(record["place_ids"][0]) in listed["place_id"])
            and ("id" not in query or str(number) in listed["id"])
            and number > int(query.get("id_above", [0])[0])
            and since(record["updated_at"], query.get("updated_since"))
        ]
        size, page = min(200, int(query.get("per_page", [30])[0])), int(query.get("page", [1])[0])
        if size * page > self.window:
            return 403, {"error": "Result window is too large"}
        results = found[size * (page - 1) : size * page]
        results = [{"id": record["id"]} for record in results] if "only_id" in query else results
        return 200, {"total_results": len(found), "page": page, "results": results}


class MosquitoAlert(Platform):
    name = "mosquito_alert"
    empty_page = b'{"count": 9, "next": "http://127.0.0.1/", "previous": null, "results": []}'

    def __init__(self):
        super().__init__()
        self.stale_map = None

    def add(self, number, name="Aedes albopictus", expert=True, photos=0, **fields):
        point = {"latitude": 41.5 + number / 10_000, "longitude": 2.1}
        self.records[number] = {
            "uuid": self.id_of(number),
            "user_uuid": f"user{number % 5}",
            "created_at": f"2021-06-{1 + number % 28:02}T10:00:00.{number:03}000Z",
            "received_at": (self.now + timedelta(microseconds=number)).isoformat(),
            "updated_at": self.now.isoformat(),
            "location": {"source": "auto", "point": point, "country": {"id": 7}},
            "published": True,
        } | fields
        if self.kind(self.records[number]) == "observations":
            urls = [{"url": f"{self.url}/photos/{number}{n}.jpg"} for n in range(photos)]
            chosen = {"photo": urls[0] if urls else None}
            self.records[number] |= {"photos": urls, "identification": chosen}
            self.identify(number, name, expert)

    def identify(self, number, name, expert=True, dated=True):
        record = self.records[number]
        result = {"source": "expert" if expert else "ai", "taxon": taxon(name), "confidence": 1}
        record["identification"]["result"] = result
        if dated:
            record["updated_at"] = self.now.isoformat()

    def id_of(self, number):
        return str(uuid.UUID(int=number))

    def kind(self, record):
        is_site = "site_type" in record
        return "breeding-sites" if is_site else "bites" if "counts" in record else "observations"

    def answer(self, path, query):
        kind, _, action = path.partition("/")
        if kind == "taxa":
            return self.page([taxon(name) for name in TAXA], query)
        if not path.endswith("/"):
            return 301, {}
        ids = query.get("identification_taxon_ids")
        assert not ids or query["identification_taxon_ids_lookup"] == ["is_tree_of"]
        found = [
            record
            for record in self.records.values()
            if self.kind(record) == kind
            and (not ids or is_within(record["identification"]["result"]["taxon"]["name"], ids))
            and query.get("country_id") in (None, [str(record["location"]["country"]["id"])])
            and query.get("search") in (None, [record["uuid"]])
            and since(record["updated_at"], query.get("updated_at_after"))
            and since(record["received_at"], query.get("received_at_after"))
        ]
        if action == "geo/":
            points = [{"uuid": r["uuid"], "point": r["location"]["point"]} for r in found]
            return 200, points if self.stale_map is None else self.stale_map
        found.sort(
            key=lambda record: datetime.fromisoformat(record["received_at"]),
            reverse=query.get("order_by") != ["received_at"],
        )
        return self.page(found, query)

    def page(self, found, query):
        size, page = min(100, int(query.get("page_size", [20])[0])), int(query.get("page", [1])[0])
        results = found[size * (page - 1) : size * page]
        if page > 1 and not results:
            return 404, {"detail": "Invalid page."}
        following = f"{self.url}/?page={page + 1}" if size * page < len(found) else None
        return 200, {"count": len(found), "next": following, "previous": None, "results": results}
