-- One row per region, species and season in which it was looked for and not found: by a record of
-- absence, or by a trap's row that names it with a count of 0. The absence of a genus counts as the
-- absence of each of its species.

with surveys as (
    select region, observed_on as day, expert_label as label, expert_taxon as taxon, expert_species as species
    from reviewed
    join places using (latitude, longitude)
    where absent and coalesce(uncertainty_m, 0) <= radius_m
    union all
    select region, collected_on, label, taxon, species from counted_traps where specimens = 0
),

counted as (
    select
        region,
        surveys.label,
        coalesce(surveys.taxon, root.taxon) as taxon,
        species,
        season_of(day, latitude) as season,
        count(*) as absences,
        max(day) as surveyed_on
    from surveys
    join regions using (region)
    left join taxon_list as root on root.is_root and root.label = surveys.label
    group by all
)

select
    region,
    coalesce(counted.species, lineages.taxon) as species,
    season,
    sum(absences)::bigint as absences,
    max(surveyed_on) as surveyed_on,
    bool_or(counted.species is not null) as is_named
from counted
left join lineages on ancestor = if(counted.species is null, counted.taxon, null)
group by all
