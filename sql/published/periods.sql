-- One row per week or month, from the first encounter on the map or trap catch to the last.

with counted as (
    select period, count(*) as encounters, mode(models_version order by models_version) as version
    from sightings
    group by period
),

reported as (
    select
        period_of(period_start) as period,
        sum(reports) filter (kind = 'bite')::bigint as bites,
        sum(reports) filter (kind = 'breeding_site')::bigint as breeding_sites
    from bites_and_sites
    group by period
),

calendar as (
    select unnest(range(min(period), max(period) + 1)) as period
    from (
        select period_of(period_start) as period from encounters where left_off is null
        union all
        select period_of(collected_on) from counted_traps
    )
),

described as (
    select
        period,
        start_of(period) as period_start,
        period_start + 3 as midweek,  -- A week belongs to the year that holds four of its days.
        encounters,
        bites,
        breeding_sites,
        version,
        lag(version ignore nulls) over (order by period) as version_before
    from calendar
    left join counted using (period)
    left join reported using (period)
)

select
    period_start,  -- The first day.
    start_of(period + 1) - 1 as period_end,  -- The last day.
    if(
        getvariable('period') = 'month',
        strftime(period_start, '%Y-%m'),
        printf('%d-W%02d', year(midweek), (dayofyear(midweek) + 6) // 7)
    ) as name,  -- Such as 2019-W32 or 2019-08.
    period,  -- Its number. Consecutive periods have consecutive numbers.
    encounters,  -- Insects and photos of skin on the map. Null where no region has any, which is a gap in the data and not zero.
    period > max(period) over () - getvariable('provisional_periods')
        as provisional,  -- Reports and labels are still arriving for it.
    version as models_version,  -- The models that labelled most of its encounters.
    coalesce(version != version_before, false) as model_changed,  -- They differ from the last ones.
    bites,  -- Reports of bites on the map. Null where no region has any, which may be a gap.
    breeding_sites  -- Reports of breeding sites, in the same way.
from described
order by period
