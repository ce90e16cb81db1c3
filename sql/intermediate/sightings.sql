-- One row per encounter on the map that is an insect or a photo of skin, in the form that estimates
-- need. Breeding sites and other bites may come from feeds of their own, so they measure no effort.

with mapped as (
    select
        encounter_id,
        region_number,
        period_of(period_start) as period,
        person_of(reporter, encounter_id) as person,
        -- Eggs and mosquito larvae bite nobody, so they are in no share or risk.
        subject = 'insect' and coalesce(
            life_stage in ('nymph', 'adult') or (life_stage = 'larva' and larvae_bite), true
        ) as is_insect,
        case
            when status != 'classified' then null
            when list_contains(getvariable('labels'), encounters.label) then encounters.label
            -- The encounter's label has since been taken out of the table of taxa.
            else getvariable('catch_alls')[-1]
        end as label,
        if(status = 'classified', species, null) as species,
        if(status = 'classified', finest_taxon, null) as taxon,
        labelled_by,
        models_version,
        platform,
        -- These two say what the model made of the photo, where a review gave the label.
        model_label,
        reviewed_version,
        encounter_id in (select encounter_id from waiting_reports) as is_waiting
    from encounters
    join regions using (region)
    left join reviewed_answers using (submission_id)
    left join taxon_list on taxon_list.taxon = finest_taxon
    where left_off is null and if(subject = 'skin', photos > 0, reported is null)
),

-- Each person's reports have a capped total weight, so that one keen reporter does not look like an
-- outbreak. For the score, each taxon that a person named has its own cap, so that their Culex take
-- nothing from their Aedes. The model's answers share one, since their errors are corrected together.
grouped as not materialized (
    select
        *,
        hash(region_number, period, person, is_insect, is_waiting) as of_person,
        hash(of_person, if(coalesce(models_version, reviewed_version) is null, taxon, null)) as of_taxon
    from mapped
),

over_the_cap as (
    select of_person, getvariable('max_reports_per_reporter') / count(*) as weight
    from grouped
    group by of_person
    having weight < 1
),

over_a_taxons_cap as (
    select of_taxon, getvariable('max_reports_per_reporter') / count(*) as score_weight
    from grouped
    group by of_taxon
    having score_weight < 1
)

select
    grouped.* exclude (of_person, of_taxon),
    coalesce(weight, 1) as weight,
    coalesce(score_weight, 1) as score_weight
from grouped
left join over_the_cap using (of_person)
left join over_a_taxons_cap using (of_taxon)
