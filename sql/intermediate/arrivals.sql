-- One row per arrival of a watched taxon in a region: a run of confirmed records with no long gap.
-- Records without a date make an arrival only where there are no dated ones.

with days as (
    select *, lag(day) over (partition by region, taxon order by day) as previous_on
    from confirmed_days
    where is_watched
    qualify day is not null or previous_on is null
),

numbered as (
    select
        *,
        count(*) filter (
            previous_on is null
                or day - previous_on > 7 * getvariable('distribution').new_arrival_after_weeks
        ) over (partition by region, taxon order by day) as arrival
    from days
),

runs_of_records as (
    select
        region,
        taxon,
        label,
        arrival,
        min(day) as first_on,
        max(day) as last_on,
        min(day) - 548 as recent_from,  -- These 18 months cover this season and the last.
        min(season) as season,
        first(previous_on order by day) as previous_on,
        bool_or(is_species) as is_species,
        bool_or(is_vector) as is_vector,
        list_contains(getvariable('distribution').usual_species::text[], taxon) as is_usual,
        -- An arrival is confirmed lately if a night's feed or a review brought it, and no loaded
        -- history had it before.
        coalesce(min(live_night) = min(first_night), min(first_night) is null and bool_or(by_review))
            and not first(in_traps and first_night is null and not by_review order by day)
            as confirmed_lately
    from numbered
    group by region, taxon, label, arrival
),

-- This pairs each arrival with the region's earlier records.
compared as (
    select
        run.region,
        run.taxon,
        arrival,
        other.taxon = run.taxon or other.label = run.taxon as is_same,
        other.label = run.label as is_kin,
        other.taxon = run.label as is_bare,
        other.species is not null and is_kin as is_named_kin,
        day >= recent_from as is_recent,
        -- Confirmed records from the first day on belong to the arrival itself.
        if(day < first_on, confirmed, 0) as confirmed_before,
        confirmed_before + unconfirmed as reports,
        day < first_on and (day > previous_on or previous_on is null) as is_in_gap,
        -- Few people name a harmless species, so reports with its label don't show that it was
        -- missing.
        is_kin is not true or (run.is_vector and not is_same and not (is_bare and is_usual)) as is_other
    from runs_of_records as run
    join daily_records as other on other.region = run.region
    where day <= first_on and (day >= recent_from or day > previous_on or previous_on is null)
),

earlier as (
    select
        region,
        taxon,
        arrival,
        sum(if(is_recent, reports, 0)) as all_reports,
        sum(if(is_recent and is_same, reports, 0)) as own_reports,
        sum(if(is_recent and is_same, confirmed_before, 0)) as own_records,
        sum(if(is_recent and is_bare, reports, 0)) as bare_reports,
        bool_or(is_named_kin and not is_same and is_recent and confirmed_before > 0) is true as has_other_species,
        sum(if(is_in_gap and is_other, reports, 0)) as reports_without
    from compared
    group by region, taxon, arrival
),

-- The arrival of a whole label, such as aedes, is news only if none of its species has been
-- confirmed during that arrival or in the 18 months before.
named as (
    select run.region, run.taxon, run.arrival, true as is_named
    from runs_of_records as run
    join runs_of_records as species on (species.region, species.label) = (run.region, run.taxon)
    where species.is_species
        and (species.first_on <= run.last_on and species.last_on >= run.recent_from) is not false
    group by all
),

judged as (
    select
        *,
        getvariable('distribution').routine_reports as enough,
        coalesce(own_reports + if(is_usual and not has_other_species, bare_reports, 0), 0) as alike,
        coalesce(own_records, 0) >= enough
            -- A taxon with under a tenth of all reports is not routine, since those could be the
            -- model's mistakes.
            or (alike >= enough and alike >= all_reports / 10 and listed_as is distinct from 'absent')
            as is_routine,
        listed_as = 'absent' or (
            listed_as is null and taxon in (select found_as(label, taxon, species) from record_ranges)
        ) as is_outside_range
    from runs_of_records
    left join earlier using (region, taxon, arrival)
    left join named using (region, taxon, arrival)
    left join listed_ranges using (region, taxon)
    join (select region, taxon, established_in from recorded_taxa) using (region, taxon)
)

select
    region,
    taxon,
    label,
    arrival,
    first_on,
    last_on,
    previous_on,
    is_species,
    confirmed_lately,
    is_named is null and not is_routine and listed_as is distinct from 'established'
        and (season > established_in) is not true
        and (
            confirmed_lately
            or is_outside_range is true
            or coalesce(reports_without, 0) >= getvariable('min_reports_before_introduction')
        ) as is_new,
    -- This is true if the few earlier reports of its label were probably of this species too.
    is_species and coalesce(bare_reports, 0) < enough and has_other_species is not true
        as names_its_label,
    arrival < max(arrival) over (partition by region, taxon)
        or established_in is not null or listed_as is not distinct from 'established' as is_over
from judged
