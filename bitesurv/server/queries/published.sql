-- One row per row of `asked`, with the store's published risk but no counts. A period that is held
-- back for privacy looks the same as one without reports.

with dated as (
    select
        position,
        region,
        disease,
        if(period_start - last between 0 and $recent_days, last, period_start) as period_start
    from asked
    cross join (select max(period_start) as last from risk)
)

select period_start, coalesce(level, 'too_few_reports') as level, score, score_low, score_high
from dated
left join risk using (region, period_start, disease)
order by position
