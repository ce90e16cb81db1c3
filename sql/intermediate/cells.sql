-- One row per region and period whose window holds an insect encounter. Such a pair is called a
-- cell. A period with no insect report anywhere is a gap in the feed, and has no rows.

with parts as (
    select
        region_number,
        period,
        sum(reports) as reports,
        coalesce(sum(reports) filter (label is null), 0) as uncertain,
        0 as released
    from evidence
    group by region_number, period
    union all
    select region_number, released_in, 0, 0, sum(reports)
    from evidence
    where released_in is not null
    group by region_number, released_in
),

windows as (
    select
        region_number,
        period + age as period,
        sum(if(age = 0, reports, 0))::bigint as reports,
        sum(if(age = 0, uncertain, 0))::bigint as uncertain_reports,
        sum(reports)::bigint as window_reports,
        sum(released)::bigint as pooled_reports
    from parts, range(getvariable('window_periods')) as ages (age)
    group by region_number, parts.period + age
),

-- To tell whether a window has enough people, that many from each period are all that is needed.
some_people as (
    select region_number, released_in, min(distinct person, getvariable('min_reporters')) as people
    from reporting_people
    join releases using (region_number, period)
    where kind = 'insect'
    group by region_number, released_in
),

people as (
    select
        region_number,
        released_in + age as period,
        count(distinct person) >= getvariable('min_reporters') as is_enough
    from (select *, unnest(people) as person from some_people)
    cross join range(getvariable('window_periods')) as ages (age)
    group by region_number, released_in + age
)

select
    windows.*,
    coalesce(effort.total, 0) as effort,
    coalesce(is_enough, false) as has_enough_people
from windows
semi join active_periods using (period)
left join people using (region_number, period)
left join (
    select region_number, period + age as period, sum(effort) as total
    from effort_periods, range(getvariable('window_periods')) as ages (age)
    group by region_number, effort_periods.period + age
) as effort using (region_number, period)
order by region_number, period
