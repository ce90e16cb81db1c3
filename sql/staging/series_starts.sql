-- One row per feed, `reports` or `traps`: the day on which its time series starts. Earlier dates
-- are taken for typing errors, such as 1919 for 2019, which would add thousands of empty periods.

with days as (
    select 'reports' as feed, observed_on as day, count(distinct report) as records
    from reviewed
    where day is not null and latitude is not null
        and coalesce(label, expert_label, reported) is not null
    group by day
    union all
    select 'traps', collected_on, count(distinct (region, trap))
    from record_traps
    group by collected_on
),

gaps as (
    select *, (lead(day) over (partition by feed order by day) - day) / 365.25 as empty_years
    from days
),

-- The days are split into stretches wherever over five years have no record. The last stretch has
-- no gap after it, so it is always believed.
stretches as (
    select
        feed,
        min(day) as first_day,
        sum(records) as records,
        arg_max_null(empty_years, day) as empty_years,
        sum(sum(records)) over (partition by feed order by first_day desc) - sum(records) as later_records
    from (
        select *, count(*) filter (empty_years > 5) over (partition by feed order by day desc) as stretch
        from gaps
    )
    group by feed, stretch
)

-- A stretch is not believed if it has fewer records than there are empty years after it, and either
-- has no more records than all later stretches or is followed by over 20 empty years.
select feed, min(first_day) as first_day
from stretches
where (records < empty_years and (records <= later_records or empty_years > 20)) is not true
group by feed
