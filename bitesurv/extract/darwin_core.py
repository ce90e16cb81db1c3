"""Writes the records that a person identified as a Darwin Core Archive, which GBIF can take."""

import re
import zipfile
from datetime import date
from importlib import resources
from pathlib import Path

import jinja2

from bitesurv.extract.disclosure import DisclosedTables, query_named
from bitesurv.extract.options import Dataset, Licence, Publisher
from bitesurv.extract.output import MARK, require_replaceable
from bitesurv.sql_graph.database import set_variables
from bitesurv.store.record.schemas import SUBMISSIONS

_CORE_FILE = "occurrence.txt"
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
"""For each licence, this gives its title, its address, and the licences of the records that an
archive under it may hold."""
_REASONS_LEFT_OUT = {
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
    """Raises `InputError` if something other than an earlier extract is at `out`."""
    require_replaceable([out], _is_extract)


def write(tables: DisclosedTables, path: Path, dataset: Dataset) -> list[str]:
    """Writes the archive to `path`, and returns lines for the terminal that say what it holds and
    what was left out."""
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
    core = path.with_name(_CORE_FILE)
    occurrences = database.sql('from occurrences order by "occurrenceID"')
    occurrences.to_csv(str(core), sep="\t", quotechar="", header=True)
    [(identifier, first_on, last_on, records)] = database.execute(
        "select rekeyed('archive'), min(observed_on), max(coalesce(observed_until, observed_on)), "
        "count(*) from confirmed where left_out is null"
    ).fetchall()
    values = {
        "core": _CORE_FILE,
        "terms": [_term_uri(term) for term in occurrences.columns],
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
        archive.write(core, _CORE_FILE)
        for name in ("meta.xml", "eml.xml"):
            archive.writestr(name, _render_xml(name, values))
    left_out = database.execute(
        "select left_out, count(*) from confirmed where left_out is not null group by 1 order by 1"
    ).fetchall()
    lines = [f"Confirmed records: {records:,}"]
    lines += [f"  left out: {count:,} {_REASONS_LEFT_OUT[why]}" for why, count in left_out]
    lines.append(f"Licence: {dataset.licence}")
    if tables.is_demo:
        lines.append("These are the demo's drawn records. Don't publish them.")
    elif not (dataset.publisher and dataset.contact):
        lines.append("GBIF needs to know who publishes it: give --publisher and --contact.")
    return lines


def _term_uri(term: str) -> str:
    """Returns the URI that identifies a column's Darwin Core or Dublin Core term."""
    space = "http://purl.org/dc/terms/" if term in _DUBLIN_CORE else "http://rs.tdwg.org/dwc/terms/"
    return space + term


def _render_xml(name: str, values: dict[str, object]) -> str:
    """Fills in one of the XML templates, and blanks the characters that XML does not allow."""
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
    """Says whether the file is an archive that `bitesurv extract` wrote, with no file added."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == MARK.encode() and len(archive.namelist()) == 3
    except zipfile.BadZipFile:
        return False
