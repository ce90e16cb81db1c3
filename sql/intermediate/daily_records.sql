-- One row per region, day and identification, from reports and from traps. A trap that caught
-- nothing has no label. The day is null for reports without a date.

with plausible as not materialized (
    -- An expert's "probably" confirms no more than a model's answer does.
    select * replace (if(is_probable, 'model', labelled_by) as labelled_by)
    from encounters
    where left_off is distinct from 'implausible_date'
),

-- A report that is dated long before the newest one of earlier nights is part of a loaded history.
progress as (
    select
        night,
        max(max(observed_on)) over (order by night rows between unbounded preceding and 1 preceding)
            - getvariable('current_days') as history_until
    from plausible
    group by night
),

reported as (
    select
        region,
        observed_on as day,
        label,
        finest_taxon,
        species,
        count(*) filter (labelled_by != 'model') as confirmed,
        count(*) filter (labelled_by = 'model') as unconfirmed,
        bool_or(labelled_by != 'model' and life_stage in ('egg', 'larva', 'pupa')) as immature,
        bool_or(labelled_by = 'review') as by_review,
        min(night) filter (labelled_by = 'expert' and observed_on > history_until) as live_night,
        min(night) filter (labelled_by = 'expert') as first_night
    from plausible
    left join progress using (night)
    where subject = 'insect' and status = 'classified' and region is not null and not is_sample
    group by all
),

trapped as (
    select
        region,
        collected_on as day,
        if(specimens > 0, label, null) as label,
        if(specimens > 0, taxon, null) as finest_taxon,
        if(specimens > 0, species, null) as species,
        count(distinct trap) as confirmed,
        0 as unconfirmed
    from counted_traps
    semi join regions using (region)
    group by all
)

select
    *,
    found_as(label, finest_taxon, species) as taxon,
    coalesce(
        finest_taxon in (select taxon from watched_lineages)
            or found_as(label, finest_taxon, species)
                in (select found_as(label, taxon, species) from record_ranges),
        false
    ) as is_watched,
    coalesce(finest_taxon in (select taxon from vectors where named > 0), false) as is_vector
from (
    select *, false as in_traps from reported
    union all by name
    select *, true as in_traps from trapped
)
