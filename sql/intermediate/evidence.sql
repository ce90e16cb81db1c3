-- One row per region, period and kind of identification among insect encounters.
-- `released_in` is null while too few people have reported for them to be shown.

with counted as (
    select
        region_number,
        period,
        platform,
        coalesce(models_version, reviewed_version) as version,
        model_label,
        label,
        species,
        taxon,
        is_waiting,
        count(*) as reports,
        count(*) filter (labelled_by != 'model') as confirmed,
        sum(weight) as weight,
        sum(score_weight) as score_weight
    from sightings
    where is_insect
    group by all
)

select
    region_number,
    period,
    if(is_waiting, null, released_in) as released_in,
    kind,
    counted.label,
    reports,
    confirmed,
    weight,
    score_weight
from counted
join evidence_kinds as kinds
    on (kinds.platform, kinds.models_version, kinds.model_label, kinds.label, kinds.species, kinds.taxon)
        is not distinct from
        (counted.platform, version, counted.model_label, counted.label, counted.species, counted.taxon)
left join releases using (region_number, period)
