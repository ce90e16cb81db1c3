-- One row per row of an undone run that a later run gave again. The row stays, and now belongs to
-- the first such run. `own` has the undone run's rows, and `runs` the later runs.

with heirs as (
    select version, min(repeats.night) as heir
    from (select distinct version from own)
    join repeats on version between first_version and last_version
    where repeats.night in (select night from runs)
    group by version
)

select own.* replace (heir as night, runs.run_id as run_id, runs.started_at as received_at)
from own
join heirs using (version)
join runs on runs.night = heir
order by version, submission_id
