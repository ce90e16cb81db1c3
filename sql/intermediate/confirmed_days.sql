-- One row per region, taxon and day on which a person or a trap recorded a watched taxon or a
-- vector. A record of a species also counts as a record of its label. A season runs from midwinter
-- to midwinter.

with under_each_name as (
    select
        * exclude (taxon),
        unnest(
            if(taxon = label or list_contains(getvariable('catch_alls'), label), [taxon], [taxon, label])
        ) as taxon
    from daily_records
    where confirmed > 0 and (is_watched or is_vector)
)

select
    region,
    taxon,
    label,
    day,
    season_of(day, latitude) as season,
    sum(confirmed)::bigint as records,
    bool_or(taxon = species) is true as is_species,
    bool_or(is_watched) as is_watched,
    bool_or(is_vector) as is_vector,
    bool_or(immature) is true as immature,
    bool_or(by_review) is true as by_review,
    bool_or(in_traps) as in_traps,
    min(live_night) as live_night,
    min(first_night) as first_night
from under_each_name
join regions using (region)
group by region, taxon, label, day, season
