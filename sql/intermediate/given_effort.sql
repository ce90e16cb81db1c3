-- One row per region and period in the user's table of effort, with its released insect reports.
-- It starts with the first period that has both, before which effort can't be turned into reports.

with released as (
    select region_number, released_in as period, sum(score_weight) as reports
    from evidence
    group by all
)

select region_number, period, effort, coalesce(reports, 0) as reports
from effort_periods
semi join active_periods using (period)
left join released using (region_number, period)
where exists (from record_effort)
qualify period >= min(period) filter (effort > 0 and released.reports > 0) over ()
