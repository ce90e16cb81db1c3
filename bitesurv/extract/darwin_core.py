"""A Darwin Core Archive of the records that a person identified, as GBIF takes them."""

import re
import zipfile
from datetime import date
from importlib import resources
from pathlib import Path

import jinja2

from bitesurv.extract.disclosure import Disclosed, query_named
from bitesurv.extract.options import Dataset, Licence, Publisher
from bitesurv.extract.output import MARK, require_replaceable
from bitesurv.sql_graph.database import set_variables
from bitesurv.store.record.schemas import SUBMISSIONS

_CORE = "occurrence.txt"
_DUBLIN_CORE = ("license", "bibliographicCitation")
_LICENCES = {
    Licence.CC0: (
        "Public Domain (CC0 1.0)",
        "http://creativecommons.org/publicdomain/zero/1.0/legalcode",
        "CC0",
    ),
    Licence.CC_BY: (
        "Creative Commons Attribution (CC-BY) 4.0 License",
        "http://creativecommons.org/licenses/by/4.0/legalcode",
        "CC0|CC-BY",
    ),
    Licence.CC_BY_NC: (
        "Creative Commons Attribution Non Commercial (CC-BY-NC) 4.0 License",
        "http://creativecommons.org/licenses/by-nc/4.0/legalcode",
        "CC0|CC-BY|CC-BY-NC",
    ),
}
"""Each one's title and address, and the licences of the records that it can cover."""
_LEFT_OUT = {
    "no_taxon": "that name no taxon",
    "no_place": "without a place",
    "no_date": "without a date that can be true",
    "licence": "whose licence is missing, or stricter than the archive's",
    **{
        name.value: f"from {name}, which would be published twice (--include {name} adds them)"
        for name in Publisher
    },
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def check_output(out: Path) -> None:
    require_replaceable([out], _is_extract)


def write(tables: Disclosed, path: Path, dataset: Dataset) -> list[str]:
    """Returns lines for the terminal."""
    database, detail = tables.database, tables.detail
    title, address, fitting = _LICENCES[dataset.licence]
    set_variables(
        tables.database,
        left_out_platforms=[name.value for name in Publisher if name not in dataset.included],
        licence=dataset.licence.value,
        fitting_licences=rf"({fitting})(-\d\.\d)?",
        generalised=detail.generalised,
        withheld=detail.withheld,
        identifying=detail.identifying,
    )
    reports = tables.store.read(SUBMISSIONS, ["submission_id", "report", "version", "name"])
    database.register("stored_reports", reports)
    database.execute(query_named("occurrences"))
    core = path.with_name(_CORE)
    occurrences = database.sql('from occurrences order by "occurrenceID"')
    occurrences.to_csv(str(core), sep="\t", quotechar="", header=True)
    [(identifier, first_on, last_on, records)] = database.execute(
        "select rekeyed('archive'), min(observed_on), max(coalesce(observed_until, observed_on)), "
        "count(*) from confirmed where left_out is null"
    ).fetchall()
    values = {
        "core": _CORE,
        "terms": [_address_of(term) for term in occurrences.columns],
        "dataset": dataset,
        "detail": detail,
        "is_demo": tables.is_demo,
        "identifier": identifier,
        "licence": {"title": title, "address": address},
        "today": date.today(),
        "first_on": first_on,
        "last_on": last_on,
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.comment = MARK.encode()
        archive.write(core, _CORE)
        for name in ("meta.xml", "eml.xml"):
            archive.writestr(name, _rendered(name, values))
    left_out = database.execute(
        "select left_out, count(*) from confirmed where left_out is not null group by 1 order by 1"
    ).fetchall()
    lines = [f"Confirmed records: {records:,}"]
    lines += [f"  left out: {count:,} {_LEFT_OUT[why]}" for why, count in left_out]
    lines.append(f"Licence: {dataset.licence}")
    if tables.is_demo:
        lines.append("These are the demo's drawn records. Don't publish them.")
    elif not (dataset.publisher and dataset.contact):
        lines.append("GBIF needs to know who publishes it: give --publisher and --contact.")
    return lines


def _address_of(term: str) -> str:
    space = "http://purl.org/dc/terms/" if term in _DUBLIN_CORE else "http://rs.tdwg.org/dwc/terms/"
    return space + term


def _rendered(name: str, values: dict[str, object]) -> str:
    text = (resources.files("bitesurv.extract") / "templates" / name).read_text("utf-8")
    template = jinja2.Template(
        text,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return _NOT_IN_XML.sub(" ", template.render(values))


def _is_extract(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == MARK.encode() and len(archive.namelist()) == 3
    except zipfile.BadZipFile:
        return False
