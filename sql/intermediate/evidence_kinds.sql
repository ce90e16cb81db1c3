-- One row per source and kind of identification, numbered as `kind`. An uncertain identification
-- has no label, and an expert's has no `models_version`. `model_label` is the model's answer that a
-- review replaced.

with kinds as (
    select distinct
        platform,
        coalesce(models_version, reviewed_version) as models_version,
        model_label,
        label,
        species,
        taxon
    from sightings
    where is_insect
)

select
    *,
    row_number() over (order by models_version, label, species, taxon, model_label, platform) - 1 as kind
from kinds
order by kind
