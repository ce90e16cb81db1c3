"""Lists what a reviewer can say of a photo, and which of those answers may raise an alert."""

from bitesurv.server.labels import label_in_words
from bitesurv.server.problems import ApiModel
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import RANGES
from bitesurv.store.settings import stored_settings
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy
from bitesurv.taxonomy import LifeStage, Subject, identify


class Choices(ApiModel):
    """The labels and names that a reviewer can give a photo."""

    labels: dict[Subject, dict[str, str]]
    """Each label, and its name in words."""
    species: list[str]
    """The genera, complexes and species in the table of taxa."""
    other_names: dict[str, list[str]]
    """The synonyms and common names of each name in `species`."""
    life_stages: dict[str, list[LifeStage]]
    """The stages that each name in `species`, and each insect label, goes through."""
    watched: list[str]
    """The names and labels whose first confirmed record in a region may raise an alert."""


def list_choices(store: Store, settings: Settings) -> Choices:
    """Returns the choices under the store's table of taxa."""
    taxonomy = current_taxonomy(settings, store)
    named = [row for row in taxonomy.taxa.values() if row.rank in ("genus", "complex", "species")]
    taxa = {row.taxon: row.taxon for row in named} | {
        x: taxonomy.root(x) for x in taxonomy.labels["insect"]
    }
    roots = {identify(name, taxonomy).taxon for name in stored_settings(store).alerts.watched_taxa}
    ranges = store.read(RANGES, ["taxon", "species"]).to_pydict()
    listed = {species or taxon for taxon, species in zip(*ranges.values(), strict=True)}
    return Choices(
        labels={
            subject: {label: label_in_words(subject, label) for label in labels}
            for subject, labels in taxonomy.labels.items()
        },
        species=sorted(row.taxon for row in named),
        other_names={row.taxon: [*row.synonyms, *row.common_names] for row in named},
        life_stages={name: [*taxonomy.life_stages(taxon)] for name, taxon in taxa.items()},
        watched=[
            x for x, taxon in taxa.items() if taxon in listed or roots & {*taxonomy.lineage(taxon)}
        ],
    )
