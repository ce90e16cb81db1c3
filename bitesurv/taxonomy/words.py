"""Splits text into comparable words, and lists the words that people write around a name.

The lists cover English, Spanish, Catalan, Portuguese, French, Italian, German and Dutch.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

LifeStage = Literal["egg", "larva", "pupa", "nymph", "adult"]

MAX_CHARS = 300  # a name with all of its authors is far shorter


def _set(text: str) -> frozenset[str]:
    """Returns the set of words in a text, so that the long lists below need no quotation marks."""
    return frozenset(text.split())


DOUBT = _set("""? ~ or either cf cfr aff nr near like alike lookalike similar resembles not no non
    nor never none isn doesn unconfirmed unverified unsure uncertain unclear doubt doubtful dubious
    maybe perhaps probably probable prob possibly possible poss likely unlikely presumably presumed
    suspect suspected tentative putative guess think might could pending absent negative wrong
    false rejected misidentified excluded ruled except vs versus o quiza quizas talvez vez acaso
    probablemente posible posiblemente dudoso dudosa duda sospecha sin ausente descartado parece
    potser probablement possiblement dubtos dubte sembla sense ou nao provavel provavelmente
    possivel possivelmente duvidoso suspeito sem peut pas douteux incertain oppure forse probabile
    probabilmente possibile dubbio incerto assente oder nicht kein keine vielleicht wahrscheinlich
    vermutlich moglicherweise evtl eventuell unsicher unbestatigt fraglich verdacht of niet geen
    misschien waarschijnlijk mogelijk vermoedelijk onzeker onbevestigd""")
BITES = _set("bite bites picadura picaduras picada picadas piqure piqures puntura stich biss beet")
NO_SPECIES = _set("sp spp spec species indet unknown unidentified undetermined other genus")
BROAD_SENSE = _set("sl complex group agg complejo complexo complexe complesso komplex grupo groupe")
SEXES = _set("""♀ ♂ female females male males hembra hembras macho machos femella femelles mascle
    mascles femea femeas femelle femmina femmine maschio maschi weibchen mannchen vrouwtje
    vrouwtjes mannetje mannetjes""")
FILLER = SEXES | _set("""a an the one two three several many un una uno une um uma el la le il ein
    eine een de del di da van von der and y e i et und en with f m ss specimen specimens instar
    stage confirmed invasive engorged fed unfed gravid dead live""")
# The stages are listed in the order of life.
_STAGES: dict[LifeStage, frozenset[str]] = {
    "egg": _set("egg eggs huevo huevos ous ovo ovos oeuf oeufs œuf œufs uovo uova ei eier eieren"),
    "larva": _set("larva larvae larvas larval larve larves larven l1 l2 l3 l4"),
    "pupa": _set("pupa pupae pupas pupal pupe pupes puppe puppen pop poppen"),
    "nymph": _set("""nymph nymphs nymphal ninfa ninfas ninfe nimfa nimfes nymphe nymphes nymphen
        nimf nimfen"""),
    "adult": _set("""adult adults adulto adultos adulta adultas adulte adultes adulti imago
        imagines volwassen"""),
}
STAGE_WORDS = frozenset[str]().union(*_STAGES.values())

# This matches the x of "x3", a number, a word or a sign. O'Meara stays one word, so that its O is
# not taken for the Spanish "or".
_WORD = re.compile(r"x(?=\d+\b)|\d+(?:[.,]\d+)?|(?:o['\u2019])?[^\W_]+|[/?~♀♂]")
_SENSU = re.compile(r"\bs(?:ensu|ens)?[\s._]+(?:(l)(?:ato|at)?|(s)(?:tricto|tr)?)\b")
_SIGNS = str.maketrans({"¿": "?", "\N{MULTIPLICATION SIGN}": " x ", "\\": "/"})


def unaccented(text: str) -> str:
    """Returns text without accents and invisible characters, and with no full-width letters."""
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))


def split(text: str) -> list[str]:
    """Splits text into lower-case words, numbers and meaningful signs. "s.l." becomes "sl"."""
    text = unaccented(text).casefold().translate(_SIGNS).replace("_", " ")
    return _WORD.findall(_SENSU.sub(r"s\1\2", text))


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Returns a name in the form that is compared: lower-case words with single spaces."""
    return " ".join(split(text))


def singular(name: str) -> str:
    """Returns a key that is the same for a common name and its plural in -s or -es."""
    return " ".join(word.removesuffix("s").removesuffix("e") or word for word in name.split())


def genderless(epithet: str) -> str:
    """Returns a species' epithet with one ending for all genders: -us and -um become -a.

    The ending follows the gender of the genus, so it changes when the species is moved to another.
    """
    return epithet[:-2] + "a" if epithet.endswith(("us", "um")) else epithet


def stage_among(words: Sequence[str]) -> LifeStage | None:
    """Returns the latest life stage that the words name, or None.

    A sex implies an adult, unless the words name a larva, pupa or nymph.
    """
    stages = [stage for stage, names in _STAGES.items() if not names.isdisjoint(words)]
    if stages in ([], ["egg"]) and not SEXES.isdisjoint(words):
        return "adult"
    return stages[-1] if stages else None


def life_stage(text: str) -> LifeStage | None:
    """Returns the life stage that a cell names, or None if it names none or is in doubt."""
    words = split(text) if len(text) <= MAX_CHARS else []
    return stage_among(words) if DOUBT.isdisjoint(words) else None
