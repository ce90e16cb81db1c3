-- One row per period with an insect encounter anywhere, and the part of it that had `passed` by the
-- latest run. Any other period is a gap in the feed.

with latest as (
    select max(started_at)::date as today
    from record_runs
    where submissions is not null and undone_at is null  -- a change of settings reads no input
)

select
    period,
    if(
        period = period_of(today),
        (today + 1 - start_of(period)) / (start_of(period + 1) - start_of(period)),
        1
    )::double as passed
from (select distinct period from evidence)
cross join latest
