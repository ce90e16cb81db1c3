-- The newest period, if it has only begun and its scores don't yet stand for it. The report and the
-- alerts of high risk then stay with the period before. There is no row where a score pools several
-- periods, since the first days then change little.

with newest as (
    select max(period) as period, max(newest_on) as newest_on, count(distinct period) > 1 as has_earlier
    from feed_periods
    where feed in ('insects', 'traps') and getvariable('window_periods') = 1
),

scored as (
    select period_of(period_start) as period, count(distinct region) as regions, bool_or(level = 'high') as is_high
    from risk
    where score is not null and getvariable('window_periods') = 1
    group by period_start
)

select period
from newest
left join scored using (period)
where has_earlier
    and (
        getvariable('today') < start_of(period + 1)
        or newest_on - start_of(period) <= (start_of(period + 1) - 1 - start_of(period)) / 3
    )
    -- A high level is never kept waiting.
    and is_high is not true
    and coalesce(regions, 0) < (select arg_max(regions, period) from scored as earlier where earlier.period < newest.period) / 2
