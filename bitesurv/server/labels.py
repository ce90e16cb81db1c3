"""Checks the labels that callers send to the API, and gives each label its name in words."""

import re
import tomllib
from pathlib import Path
from typing import Any

from bitesurv.errors import InputError
from bitesurv.language.words import capitalised
from bitesurv.taxonomy import Identification, Subject, Taxonomy, identify

WORDING: dict[str, Any] = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))


def label_in_words(subject: str, label: str) -> str:
    """Returns a label's name for readers, such as "Aedes mosquito". A label that `wording.toml`
    lacks, such as a breeding site or one that the user added, is just spelt out."""
    name = WORDING.get(subject, {}).get(label, {}).get("name")
    return name or capitalised(label.replace("_", " "))


def public_words(
    subject: str | None, label: str | None, *, is_certain: bool
) -> dict[str, str | None]:
    """Returns the `name`, `advice` and `information` that a sender gets for an answer.

    A guess about skin names no bite, since its advice would mislead someone with a rash.
    """
    if not (subject and label):
        return dict.fromkeys(("name", "advice", "information"))
    is_vague = subject == "skin" and not is_certain
    words = WORDING["any_mark"] if is_vague else WORDING.get(subject, {}).get(label, {})
    return {
        "name": words.get("name") or label_in_words(subject, label),
        "advice": words.get("advice") if is_certain else WORDING["uncertain"][subject],
        "information": words.get("information"),
    }


def common_name(species: str | None) -> str | None:
    """Returns a species' first common name, such as "tiger mosquito", if it has one."""
    taxon = Taxonomy.bundled().taxa.get(species or "")
    return taxon.common_names[0] if taxon and taxon.common_names else None


def checked_label(
    subject: Subject | None, label: str | None, species: str | None, taxonomy: Taxonomy
) -> dict[str, Any]:
    """Returns the subject, label, species and taxon that a caller's names imply. `tick` without a
    subject means the animal. Raises `InputError` if a name is unknown or the names conflict."""
    found = identify(label, taxonomy) if label else Identification()
    if label and found.problem and found.label:
        raise _name_error(label, found.problem)
    if species:
        named = identify(species, taxonomy)
        if named.problem or not named.taxon:
            raise _name_error(species, named.problem or "is not the name of an animal")
        if "skin" in (subject, found.subject) or (label and found.label != named.label):
            raise InputError(f"{named.taxon} needs the insect label {named.label}")
        found = named
    allowed = [taxonomy.labels[subject]] if subject else taxonomy.labels.values()
    subject = subject or found.subject or "insect"
    if found.label not in taxonomy.labels[subject]:
        known = dict.fromkeys(known for labels in allowed for known in labels)
        raise InputError(f"the label must be one of {', '.join(known)}")
    taxon = found.detail(taxonomy) if subject == "insect" else None
    return {"subject": subject, "label": found.label, "species": found.species, "taxon": taxon}


def _name_error(name: str, problem: str) -> InputError:
    """Returns the error for a name that can't be used. It drops the words "so it counts as", which
    are true of a night: that counts an unknown species as its genus, but the API refuses it."""
    return InputError(f"{name!r} {re.sub(r', so it counts as [^(]*', ' ', problem).strip()}")
