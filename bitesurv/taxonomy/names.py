"""Works out the label and taxon that a typed name, or a platform's record, refers to."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from weakref import WeakKeyDictionary

from bitesurv.taxonomy import words as w
from bitesurv.taxonomy.taxa import BITE_LABELS, SKIN_LABELS, Subject, Taxonomy

_CACHED_NAMES = 20_000
_LONGEST_NAME = 7  # words
_IGNORED = w.FILLER | w.STAGE_WORDS | w.NO_SPECIES | w.BROAD_SENSE
_NO_SINGLE_SPECIES = w.BROAD_SENSE | {"/", "x"}  # with these a name means no single species
_SUBGENUS = re.compile(r"^(\s*\w+\.?)[\s_]*[(\[]\s*(\w+)\.?\s*[)\]](?=[\s_]*[a-z])", re.IGNORECASE)
_BINOMIAL = re.compile(r"([A-Z][a-z]+) (?:\([A-Z][a-z]+\) )?([a-z]{3,})(?: |$)")


@dataclass(frozen=True)
class Identification:
    """What a name says about a report: its label and taxon, or why it confirms nothing."""

    subject: Subject | None = None
    """This is None without a label, and for a bare "tick", which is a label of both subjects."""
    label: str | None = None
    """This is None if the text confirms nothing."""
    taxon: str | None = None
    """The most specific taxon in the table that the text fits."""
    species: str | None = None
    life_stage: w.LifeStage | None = None
    problem: str | None = None
    """What is wrong with the text, in words that follow its quotation in a message."""

    def detail(self, taxonomy: Taxonomy) -> str | None:
        """Returns `taxon` if it says more than the label and the species do, or else None."""
        implied = (self.species, self.label and self.taxon and taxonomy.root(self.label))
        return None if self.taxon in implied or not self.label else self.taxon


_NOTHING = Identification()
_UNKNOWN = Identification(problem="is none of our labels, and no taxon that we know")
_DOUBTFUL = Identification(problem="is in doubt or denied, so it confirms nothing")
_TOO_LONG = Identification(problem="is too long to be a name")

# The keys are weak, so that a server doesn't keep every table of taxa that it has read.
_identifications: WeakKeyDictionary[Taxonomy, dict[object, Identification]] = WeakKeyDictionary()


def identify(text: str, taxonomy: Taxonomy) -> Identification:
    """Identifies what a person typed: a label, a bite, or the name of an animal.

    It gives a species only if the table of taxa has it.
    """
    if len(text) > w.MAX_CHARS:
        return _TOO_LONG
    return _cached(
        taxonomy, text, lambda: _identify_skin(text, taxonomy) or _identify_animal(text, taxonomy)
    )


def identify_record(
    name: str, lineage: tuple[str, ...], species_field: str | None, taxonomy: Taxonomy
) -> Identification:
    """Identifies a platform's record by its scientific name, higher taxa and species field.

    A record of something else, such as a bird, gets no label and no `problem`. Nor does one of a
    family whose members have several labels.
    """
    if max(len(name), len(species_field or "")) > w.MAX_CHARS:
        return _TOO_LONG
    record = (name, lineage, species_field)
    return _cached(taxonomy, record, lambda: _identify_record_uncached(*record, taxonomy))


def _cached(taxonomy: Taxonomy, key: object, read: Callable[[], Identification]) -> Identification:
    """Returns the identification that is remembered under `key`, and calls `read` if none is."""
    cache = _identifications.setdefault(taxonomy, {})
    if (found := cache.get(key)) is None:
        if len(cache) >= _CACHED_NAMES:
            cache.clear()
        found = cache[key] = read()
    return found


def _identify_skin(text: str, taxonomy: Taxonomy) -> Identification | None:
    """Identifies text that is a skin label, such as "flea bite". Other text gives None."""
    name = "".join(w.split(text))
    for label in SKIN_LABELS:
        bare = label.replace("_", "")
        if label in taxonomy.labels["insect"] and name in (bare, f"{bare}s"):
            return Identification(None, label, taxonomy.root(label))
        if name == bare or (label in BITE_LABELS and name in (f"{bare}bite", f"{bare}bites")):
            return Identification("skin", label)
    return None


@dataclass
class _ParsedName:
    """The taxa that one text names, and the words that are left over."""

    alternatives: list[list[str]] = field(
        default_factory=lambda: [[]]
    )  # taxa, split at "/" and "x"
    rest: list[str] = field(default_factory=list)  # the words that are in no name
    genus: str | None = None  # the genus named last, to which a following epithet belongs
    epithet: tuple[str, str] | None = None  # a genus, and the unknown word that follows it
    has_unknown_words: bool = False  # unknown words that can be no epithet, author or subspecies


def _parse_name(text: str, taxonomy: Taxonomy) -> _ParsedName:
    """Goes through a text word by word, and collects the taxa that it names."""
    words, parsed = w.split(text), _ParsedName()
    at, after_latin = 0, False
    while at < len(words):
        word, alternative = words[at], parsed.alternatives[-1]
        if named := _name_at(words[at:], text, parsed.genus, taxonomy):
            taxon, length, is_latin = named
            alternative.append(taxon)
            parsed.genus = taxonomy.genus(taxon) or parsed.genus
            at, after_latin = at + length, after_latin or is_latin
            continue
        at += 1
        # Before any name, "of" is English, as in "larvae of". After one it is Dutch for "or".
        if word == "of" and not any(parsed.alternatives):
            continue
        parsed.rest.append(word)
        if word in ("/", "x"):
            parsed.alternatives.append([])
        elif word in _IGNORED or word[0].isdigit():
            if word in w.NO_SPECIES and parsed.genus:
                alternative.append(parsed.genus)
        elif not after_latin or (not alternative and parsed.alternatives[0][-1:] == [parsed.genus]):
            # After "genus/" comes another genus, and not an epithet.
            parsed.has_unknown_words = True
        elif parsed.genus and set(alternative) <= set(taxonomy.lineage(parsed.genus)):
            alternative.append(parsed.genus)
            parsed.epithet = parsed.epithet or (parsed.genus, word)
    return parsed


def _name_at(
    words: list[str], text: str, genus: str | None, taxonomy: Taxonomy
) -> tuple[str, int, bool] | None:
    """Returns the taxon that the first words name, their number, and whether they are Latin."""
    first = words[0]
    abbreviated_taxon = taxonomy.abbreviated(first)
    if species := taxonomy.epithets(genus).get(w.genderless(first)):
        return species, 1, True
    for length in range(min(len(words), _LONGEST_NAME), 0, -1):
        name = " ".join(words[:length])
        in_full = (
            length > 1
            and abbreviated_taxon
            and " ".join([w.key(abbreviated_taxon), *words[1:length]])
        )
        if taxon := taxonomy.scientific(in_full or name) or taxonomy.scientific(name):
            return taxon, length, True
        if taxon := taxonomy.common(name):
            return taxon, length, False
    second = words[1] if len(words) > 1 else ""
    is_dotted = re.search(rf"\b{re.escape(first)}\.", text, re.IGNORECASE)
    # "A. albopictus": the start of a genus is enough where the epithet leaves one species.
    if is_dotted or first not in w.DOUBT:
        genera = {abbreviated_taxon} if abbreviated_taxon else taxonomy.genera(first)
        found = {taxonomy.epithets(each).get(w.genderless(second)) for each in genera} - {None}
        if len(found) == 1 and (species := found.pop()):
            return species, 2, True
    # Without its dot an abbreviation may be an ordinary word, as in "an ant". "Cx" is none.
    is_no_word = second.isalpha() and first not in w.FILLER | w.DOUBT
    is_label = (
        abbreviated_taxon
        and not second
        and first not in w.FILLER
        and taxonomy.common(w.key(abbreviated_taxon))
    )
    if abbreviated_taxon and (is_dotted or second in ("sp", "spp") or is_label or is_no_word):
        return abbreviated_taxon, 1, True
    return None


def _identify_animal(text: str, taxonomy: Taxonomy) -> Identification:
    """Identifies the name of an animal.

    If the text names several, their common ancestor is used.
    """
    text = w.unaccented(text)
    if (subgenus := _SUBGENUS.match(text)) and w.key(subgenus[2]) not in w.DOUBT | _IGNORED:
        genus = taxonomy.scientific(w.key(subgenus[1])) or taxonomy.abbreviated(w.key(subgenus[1]))
        if genus and w.genderless(w.key(subgenus[2])) not in taxonomy.epithets(genus):
            text = f"{subgenus[1]} {text[subgenus.end() :]}"
    parsed = _parse_name(text, taxonomy)
    rest = set(parsed.rest)
    if any(parsed.alternatives) and rest & {*w.DOUBT, "0"}:
        return _DOUBTFUL
    if not any(parsed.alternatives) or parsed.has_unknown_words or rest & w.BITES:
        return _UNKNOWN
    named = [
        taxon for alternative in parsed.alternatives for taxon in _narrowest(alternative, taxonomy)
    ]
    taxon = _common_ancestor(named, taxonomy)
    if taxon is None or taxonomy.taxa[taxon].label is None:
        if len(set(named)) > 1:
            return Identification(problem="names several taxa, so it confirms none")
        return Identification(taxon=taxon, problem="is too broad to have one of our labels")
    if taxonomy.taxa[taxon].rank == "species" and rest & w.BROAD_SENSE:
        taxon = taxonomy.taxa[taxon].parent or taxon
    found = replace(_identification_of(taxon, taxonomy), life_stage=w.stage_among(parsed.rest))
    if parsed.epithet and not found.species and not _is_author(parsed.epithet[1], text):
        genus, epithet = parsed.epithet
        problem = f"is no species that we know, so it counts as {taxonomy.words(taxon)}"
        known = {species.split()[-1]: species for species in taxonomy.epithets(genus).values()}
        for close in get_close_matches(epithet, known, n=1, cutoff=0.8):
            problem += f" (it may be a slip for {known[close]})"
        return replace(found, problem=problem)
    return found


def _narrowest(taxa: list[str], taxonomy: Taxonomy) -> list[str]:
    """Drops each taxon that holds another of the list, as in "hard tick (Ixodes ricinus)"."""
    wider = {above for taxon in taxa for above in taxonomy.lineage(taxon)[1:]}
    return [taxon for taxon in taxa if taxon not in wider]


def _common_ancestor(taxa: list[str], taxonomy: Taxonomy) -> str | None:
    """Returns the narrowest taxon that holds all of these, or None if there is none."""
    first, *others = map(taxonomy.lineage, taxa)
    return next((taxon for taxon in first if all(taxon in other for other in others)), None)


def _is_author(word: str, text: str) -> bool:
    """Says whether a word after a genus is the name of its author, and not an epithet.

    Only a year after it shows that, since people capitalise both.
    """
    year = r"(1[789]|20)\d\d\b"
    initial, others = re.escape(word[0].upper()), re.escape(word[1:])
    return bool(re.search(rf"\b({initial}(?i:{others})\b.*|{re.escape(word)},\s*){year}", text))


def _identification_of(taxon: str, taxonomy: Taxonomy) -> Identification:
    """Returns the identification of a report that names exactly this taxon."""
    row = taxonomy.taxa[taxon]
    species = taxon if row.rank == "species" else None
    return Identification("insect" if row.label else None, row.label, taxon, species)


def _identify_record_uncached(
    name: str, lineage: tuple[str, ...], species_field: str | None, taxonomy: Taxonomy
) -> Identification:
    """Does the work of `identify_record`. An unknown name falls back on the higher taxa."""
    higher = [taxon for each in lineage if (taxon := taxonomy.scientific(w.key(each)))]
    found = _identify_animal(name, taxonomy)
    if species_field and found is not _DOUBTFUL and _NO_SINGLE_SPECIES.isdisjoint(w.split(name)):
        stated = _stated_species(species_field, taxonomy)
        if stated.species or (found is _UNKNOWN and stated.taxon):
            found = stated
    # Plants share some genus names with mosquitoes.
    if any(lineage) and not higher and found.species not in taxonomy.taxa:
        return _NOTHING
    if found.taxon and not found.label:
        return _identification_of(found.taxon, taxonomy)
    if found.problem and found.label and re.match(r"\S+\s+\(?[A-Z][a-z.]", w.unaccented(name)):
        return replace(found, problem=None)  # a platform capitalises authors, and never epithets
    if found is not _UNKNOWN:
        return found
    if not higher:
        return _NOTHING
    nearest = taxonomy.taxa[max(higher, key=lambda taxon: len(taxonomy.lineage(taxon)))]
    if nearest.label:
        return _identification_of(nearest.taxon, taxonomy)
    # An unknown genus in the mosquitoes' family may be a new name for a known one.
    if nearest.rank in ("family", "subfamily", "tribe") or not (name.strip() or species_field):
        return _NOTHING
    top = taxonomy.lineage(nearest.taxon)[-1]
    others = (row for row in taxonomy.taxa.values() if row.rank == "label" and row.parent == top)
    return next((_identification_of(row.taxon, taxonomy) for row in others), _NOTHING)


def _stated_species(text: str, taxonomy: Taxonomy) -> Identification:
    """Identifies a platform's species field, and accepts an unknown species of a known genus.

    The platform has checked the name against its own list, so ours need not have it.
    """
    found = _identify_animal(text, taxonomy)
    binomial = _BINOMIAL.match(" ".join(w.unaccented(text).split()))
    if not binomial or not found.problem or not _NO_SINGLE_SPECIES.isdisjoint(w.split(text)):
        return found
    genus = taxonomy.scientific(w.key(binomial[1]))
    if genus is None or genus != found.taxon or not found.label or binomial[2] in _IGNORED:
        return found
    return replace(found, species=f"{genus} {binomial[2]}", problem=None)
