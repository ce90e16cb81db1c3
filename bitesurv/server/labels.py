"""Labels as the API checks and words them."""

import re
import tomllib
from pathlib import Path
from typing import Any

from bitesurv.errors import InputError
from bitesurv.surveillance.alerts.signals import capitalised
from bitesurv.taxonomy import Identification, Subject, Taxonomy, identify

WORDING: dict[str, Any] = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))


def name_of(subject: str, label: str) -> str:
    """A breeding site has no wording of its own, nor has a label that the user's table adds."""
    name = WORDING.get(subject, {}).get(label, {}).get("name")
    return name or capitalised(label.replace("_", " "))


def checked_label(
    subject: Subject | None, label: str | None, species: str | None, taxonomy: Taxonomy
) -> dict[str, Any]:
    """The subject, label, species and taxon that these imply. A bare `tick` is the animal."""
    found = identify(label, taxonomy) if label else Identification()
    if label and found.problem and found.label:
        raise _refusal(label, found.problem)
    if species:
        named = identify(species, taxonomy)
        if named.problem or not named.taxon:
            raise _refusal(species, named.problem or "is not the name of an animal")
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


def _refusal(name: str, problem: str) -> InputError:
    """A night counts an unknown species as its genus, and says so. Here nothing is counted."""
    return InputError(f"{name!r} {re.sub(r', so it counts as [^(]*', ' ', problem).strip()}")
