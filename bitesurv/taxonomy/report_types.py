"""Reads the words by which people call a report a bite or a breeding site."""

from functools import lru_cache
from typing import Literal

from bitesurv.taxonomy import words as w
from bitesurv.taxonomy.names import identify
from bitesurv.taxonomy.taxa import Taxonomy

ReportType = Literal["bite", "breeding_site"]

_IGNORED = w.FILLER | {"report", "reports", "by", "from", "for", "of", "insect", "insects"}
_IGNORED_AROUND_BITE = _IGNORED | w.NO_SPECIES | {"mark", "marks"}
# Every reported site is only a possible one, so "possible" and "potential" don't count as doubt.
_IGNORED_AROUND_SITE = _IGNORED | {"mosquito", "mosquitos", "mosquitoes", "potential", "possible"}
_BITES = w.BITES | {
    *("bitten", "mosquitobite", "mordedura", "punture", "stiche", "muckenstich", "muckenstiche"),
    *("beten", "muggenbeet", "muggenbeten", "zeckenbiss", "zeckenstich", "tekenbeet"),
}
_SITES = {
    w.singular(name).replace(" ", "")
    for name in (
        *("site", "breeding", "breeding site", "breeding place", "breeding spot"),
        *("breeding ground", "breeding habitat", "larval site", "larval habitat"),
        *("standing water", "stagnant water", "criadero", "criadouro", "lugar cria", "lloc cria"),
        *("sitio cria", "gite", "gite larvaire", "focolaio", "focolaio larvale"),
        *("sito riproduzione", "brutstatte", "brutplatz", "broedplaats"),
    )
}


@lru_cache(maxsize=4096)
def report_type(text: str, taxonomy: Taxonomy) -> ReportType | None:
    """Returns "bite" or "breeding_site" if the text calls a report that.

    Any other text, such as "adult", "no bite" or "dog bite", gives None.
    """
    words = w.split(text) if len(text) <= w.MAX_CHARS else []
    site = " ".join(word for word in words if word not in _IGNORED_AROUND_SITE)
    if w.singular(site).replace(" ", "") in _SITES:
        return "breeding_site"
    if _BITES.isdisjoint(words):
        return None
    biter = " ".join(
        word for word in words if word not in _BITES and word not in _IGNORED_AROUND_BITE
    )
    if not w.DOUBT.isdisjoint(biter.split()):
        return None
    names = (identify(name, taxonomy) for name in (biter, biter.removesuffix("s")))
    return (
        "bite"
        if biter in ("", "bug") or any(found.label or found.taxon for found in names)
        else None
    )
