"""Words the alerts' messages, in the report's language."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from bitesurv.language.words import Words, capitalised, words_in
from bitesurv.surveillance.regions.names import readable_names
from bitesurv.surveillance.risk.exposure import RATE_EXPONENT
from bitesurv.surveillance.workspace import Workspace

Row = Mapping[str, Any]

# A cause of a rise is named if it did at least this part of what the strongest one did.
_LEAST_PART = 0.25


@dataclass(frozen=True)
class AlertWording:
    """Writes the message of each kind of alert."""

    workspace: Workspace
    words: Words
    places: Mapping[str, str]

    @classmethod
    def about(cls, workspace: Workspace, regions: Collection[str]) -> Self:
        """Prepares the messages about these regions."""
        words = words_in(workspace.settings.report.language)
        rows = workspace.table(
            "select region, latitude, longitude from regions "
            "where region in (select unnest(?::text[]))",
            list(regions),
        )
        return cls(workspace, words, readable_names(rows, words))

    def high_risk(self, episode: Row, shown: Row, *, still: bool) -> str:
        """Words a row of `high_risk_episodes`, with the figures of the period in `shown`."""
        _, number = self.words.gettext, self.words.number
        first, before = episode["at_first"], episode["before"]
        values = {
            "vector": self._vector(first["disease"]),
            "place": self.places[episode["region"]],
        }
        if before is None:
            opening = _("Exposure to %(vector)s is high in %(place)s", **values)
        elif still:
            opening = _("Exposure to %(vector)s rose to high in %(place)s, and still is", **values)
        else:
            opening = _("Exposure to %(vector)s rose to high in %(place)s", **values)
        figures = {name: number(shown[name], 2) for name in ("score", "score_low", "score_high")}
        score = (
            _("score %(score)s (%(score_low)s to %(score_high)s), from traps.", **figures)
            if shown["basis"] == "traps"
            else _(
                "score %(score)s (%(score_low)s to %(score_high)s), from %(count)s insect reports.",
                count=number(shown["pooled_reports"]),
                **figures,
            )
        )
        sentences = [f"{opening}: {score}"]
        if before:
            sentences.append(_("What moved: %(causes)s.", causes=self._causes(before, first)))
        if caution := first["caution"] or shown["caution"]:
            sentences.append(caution_in_words(self.words)[caution])
        sentences += (
            capitalised(_("%(disease)s circulates there.", disease=self._disease(name)))
            for name in episode["circulating"]
        )
        return " ".join(sentences)

    def _causes(self, before: Row, now: Row) -> str:
        """Returns what raised a score from one period to the next, the strongest cause first."""
        _ = self.words.gettext

        def rise(name: str, added: float = 1e-9) -> float:
            old, new = (1 if row[name] is None else row[name] for row in (before, now))
            return math.log((new + added) / (old + added))

        causes = {
            _("the temperature"): rise("temperature_factor"),
            _("cases or infected pools"): rise("pathogen_factor") + rise("circulation_factor"),
        }
        season = rise("season_factor")
        if now["basis"] != before["basis"]:
            causes[_("a switch between reports and traps")] = rise("vector")
        elif now["basis"] == "traps":
            causes[_("larger catches in traps")] = rise("vector")
        else:
            old, new = (round(row["vector_reports"]) for row in (before, now))
            by_count = RATE_EXPONENT * rise("vector_reports", 0.5)
            by_effort = -RATE_EXPONENT * rise("effort")
            more = _("more reports of the vector (%(new)s, up from %(old)s)", new=new, old=old)
            causes[more] = by_count * (new > old)
            causes[_("a fall in the effort that the count is compared with")] = by_effort
            # The rest comes from a small count's leaning toward the usual one for the season.
            season += rise("vector") - by_count - by_effort
        causes[_("the season")] = season
        strongest = max(causes.values())
        named = [c for c in causes if causes[c] > 0 and causes[c] >= _LEAST_PART * strongest]
        ranked = sorted(named, key=causes.__getitem__, reverse=True)
        return self.words.listed(ranked or [_("small changes only")])

    def unusual_count(self, found: Row) -> str:
        _, number = self.words.gettext, self.words.number
        span, values = found["span"], {x: number(found[x]) for x in ("count", "total", "expected")}
        if self.workspace.calendar.unit == "week":
            periods, recent = _("one week") if span == 1 else _("two weeks"), _("recent weeks")
        else:
            periods, recent = _("one month") if span == 1 else _("two months"), _("recent months")
        message = _(
            "Unusually many reports of %(vector)s in %(place)s: %(count)s of %(total)s insect "
            "reports in %(span)s, where %(baseline)s suggest %(expected)s.",
            vector=self._taxon(found["label"]),
            place=self.places[found["region"]],
            span=periods,
            baseline=_("earlier years") if found["by_farrington"] else recent,
            **values,
        )
        if found["model_changed"]:
            message += " " + _("The model changed at this time, which may be the cause.")
        return message

    def arrival(self, found: Row) -> str:
        """Words an arrival. A species that is not known to be invasive is not called introduced."""
        _, previous = self.words.gettext, found["previous_on"]
        values = {"vector": self._taxon(found["taxon"]), "place": self.places[found["region"]]}
        if previous:
            values["month"] = self.words.day(previous, "yMMMM")
        if found["may_be_native"]:
            return (
                _("First confirmed record of %(vector)s in %(place)s since %(month)s.", **values)
                if previous
                else _("First confirmed record of %(vector)s in %(place)s.", **values)
            )
        return capitalised(
            _(
                "%(vector)s introduced again in %(place)s: first confirmed record since %(month)s.",
                **values,
            )
            if previous
            else _("%(vector)s introduced in %(place)s: first confirmed record.", **values)
        )

    def local_cases(self, episode: Row) -> str:
        _, vector = self.words.gettext, self._vector(episode["disease"])
        statuses = {
            "established": _("The vector (%(vector)s) is established there.", vector=vector),
            "recorded": _(
                "The vector (%(vector)s) has been recorded there, and is not known to be "
                "established.",
                vector=vector,
            ),
            "unconfirmed": _(
                "The vector (%(vector)s) may be there: it is reported, but no person has confirmed "
                "a species that carries the disease.",
                vector=vector,
            ),
            "not_recorded": _("The vector (%(vector)s) is not recorded there.", vector=vector),
            "no_data": _("There are no data on the vector (%(vector)s) there.", vector=vector),
        }
        cases = self.words.ngettext(
            "%(count)s locally acquired case of %(disease)s in %(place)s.",
            "%(count)s locally acquired cases of %(disease)s in %(place)s.",
            math.ceil(episode["cases"]),
            disease=self._disease(episode["disease"]),
            place=self.places[episode["region"]],
        )
        return f"{cases} {statuses[episode['vector']]}"

    def _vector(self, disease: str) -> str:
        return self.words.name(self.workspace.diseases.vector_words(disease))

    def _disease(self, disease: str) -> str:
        return self.words.name(self.workspace.diseases.words(disease))

    def _taxon(self, taxon: str) -> str:
        return self.words.name(self.workspace.taxonomy.words(taxon))


def caution_in_words(words: Words) -> dict[str, str]:
    """Returns the warning that goes with each value of `risk.caution`."""
    _ = words.gettext
    return {
        "all_reports_rose": _(
            "Reports of all insects are up alike, so this may be a campaign and not more vectors."
        ),
        "all_reports_fell": _(
            "Reports of all insects are down alike, so this may be fewer people reporting and not "
            "fewer vectors."
        ),
    }
