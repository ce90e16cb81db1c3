-- One row per row of an undone run in which a platform's user took a record down, if the store
-- keeps other versions of that record. The row stays, and now belongs to the run that brought the
-- last of those versions. Without it, the next old export would bring back the place.

with heirs as (
    select report, arg_max({night: night, run_id: run_id, received_at: received_at}, version) as heir
    from staying
    where report in (select report from gone)
    group by report
)

select gone.* replace (heir.night as night, heir.run_id as run_id, heir.received_at as received_at)
from gone
join heirs using (report)
semi join (from platform_list where has_accounts) using (platform)
where rejection = 'withdrawn' or geoprivacy is not null
order by version, submission_id
