"""How taxa and diseases are written for readers."""

from collections.abc import Iterable

_TAXA = {
    "aedes": "Aedes",
    "anopheles": "Anopheles",
    "culex": "Culex",
    "other_mosquito": "other mosquitoes",
    "tick": "ticks",
    "other_insect": "other insects",
}
_DISEASES = {"west_nile": "West Nile virus", "tick_borne": "tick-borne disease"}


def taxon_name(taxon: str) -> str:
    return _TAXA.get(taxon, taxon)


def taxa_name(taxa: Iterable[str]) -> str:
    return " and ".join(map(taxon_name, taxa))


def disease_name(disease: str) -> str:
    return _DISEASES.get(disease, disease.replace("_", " "))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
