"""Writes words, numbers and dates in the report's language. The translations come from the
catalogues in `locales/`."""

from datetime import date
from functools import cache, lru_cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from babel import Locale
from babel.dates import format_skeleton
from babel.lists import format_list
from babel.numbers import format_decimal, format_percent

LOCALES = Path(__file__).parent / "locales"
# The catalogues keep the names of taxa and diseases under this gettext context.
NAMES = "name"
# Natural Earth spells these countries otherwise than Babel does.
_OTHER_SPELLINGS = {
    "Aland": "AX", "Antigua and Barbuda": "AG", "Bosnia and Herzegovina": "BA",
    "Czech Republic": "CZ", "Democratic Republic of the Congo": "CD", "East Timor": "TL",
    "Federated States of Micronesia": "FM", "French Southern and Antarctic Lands": "TF",
    "Guinea Bissau": "GW", "Heard Island and McDonald Islands": "HM", "Hong Kong S.A.R.": "HK",
    "Ivory Coast": "CI", "Macau S.A.R": "MO", "Macedonia": "MK", "Myanmar": "MM",
    "Republic of Serbia": "RS", "Republic of the Congo": "CG", "S. Sudan": "SS",
    "Saint Barthelemy": "BL", "Saint Helena": "SH", "Saint Kitts and Nevis": "KN",
    "Saint Lucia": "LC", "Saint Martin": "MF", "Saint Pierre and Miquelon": "PM",
    "Saint Vincent and the Grenadines": "VC", "Sao Tome and Principe": "ST",
    "South Georgia and the Islands": "GS", "Swaziland": "SZ", "The Bahamas": "BS",
    "Trinidad and Tobago": "TT", "Turkey": "TR", "Turks and Caicos Islands": "TC",
    "United Republic of Tanzania": "TZ", "United States Minor Outlying Islands": "UM",
    "United States of America": "US", "United States Virgin Islands": "VI",
    "Wallis and Futuna": "WF",
}  # fmt: skip

# Babel is slow, and thousands of alerts have the same few numbers and names.
_format_decimal = lru_cache(maxsize=4096)(format_decimal)
_format_list = lru_cache(maxsize=4096)(format_list)


def capitalised(text: str) -> str:
    """Returns the text with its first letter in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]


@cache
def words_in(language: str) -> "Words":
    """Returns the words of a language, and reads its catalogue only once."""
    return Words(language)


@cache
def _country_codes() -> dict[str, str]:
    return {name: code for code, name in Locale("en").territories.items()} | _OTHER_SPELLINGS


class Words:
    """Translates and formats text for one language. Messages are written in English where they are
    used, with placeholders such as `%(name)s`."""

    def __init__(self, language: str) -> None:
        # British English puts the day before the month.
        self.tag = "en-GB" if language == "en" else language
        self.is_english = language == "en"
        self._locale = Locale.parse(self.tag, sep="-")
        self._translations = NullTranslations()
        self.messages: dict[str, object] = {}
        """For the scripts: each English message's translation, or its singular and plural."""
        if not self.is_english:
            self._load_catalogue(LOCALES / f"{language}.po")

    def _load_catalogue(self, path: Path) -> None:
        """Reads the translations in a .po file, both for Python and for the page's scripts."""
        from babel.messages.mofile import write_mo
        from babel.messages.pofile import read_po

        catalogue, compiled = read_po(BytesIO(path.read_bytes())), BytesIO()
        write_mo(compiled, catalogue)
        self._translations = GNUTranslations(BytesIO(compiled.getvalue()))
        self.messages = {
            str(message.id[0] if message.pluralizable else message.id): message.string
            for message in catalogue
            if message.id and not message.context
        }

    def gettext(self, message: str, /, **values: object) -> str:
        """Returns the message's translation, with its placeholders filled in."""
        return self._translations.gettext(message) % values

    def ngettext(self, one: str, many: str, count: int, /, **values: object) -> str:
        """Returns the translated singular or plural that fits `count`, which also fills
        `%(count)s`."""
        values["count"] = self.number(count)
        return self._translations.ngettext(one, many, count) % values

    def name(self, english: str) -> str:
        """Translates the name of a disease, or of taxa joined by "and". A name that the catalogue
        lacks, such as a user's own, stays as it is."""
        names = [self._translations.pgettext(NAMES, part) for part in english.split(" and ")]
        return self.listed(names)

    def country(self, english: str) -> str:
        """Translates a country's name, as the bundled regions give it."""
        if self.is_english:
            return english
        return str(self._locale.territories.get(_country_codes().get(english, ""), english))

    def listed(self, items: list[str]) -> str:
        """Joins the items as the language does, such as "a, b and c"."""
        return _format_list(tuple(items), locale=self._locale)

    def number(self, value: float, decimals: int = 0) -> str:
        """Writes a number with the language's separators for thousands and decimals."""
        pattern = f"#,##0.{'0' * decimals}".rstrip(".")
        return _format_decimal(round(value, decimals), pattern, self._locale)

    def percent(self, share: float) -> str:
        return format_percent(share, locale=self._locale)

    def day(self, day: date, parts: str = "yMMMMd") -> str:
        """Writes a date in the language. `parts` is a CLDR skeleton that says which parts to show,
        such as `yMMMM` for the year and month."""
        return format_skeleton(parts, day, locale=self._locale)
