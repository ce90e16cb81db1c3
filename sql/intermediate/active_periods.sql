-- One row per period with an insect encounter anywhere, and the part of it that had `passed` by the
-- latest run. Any other period is a gap in the feed.

with latest as (
    select max(started_at)::date as today
    from record_runs
    -- A run that only changed the settings read no input, so it does not count.
    where submissions is not null and undone_at is null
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
