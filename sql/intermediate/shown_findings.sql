-- One row per open alert, and per first record of the past year, as the report may show it. A
-- record or a case may be one person's, so in a small area it loses its region, its period and its
-- id, which is a hash of both. No alert's message is shown, since comparing an earlier night's
-- message with today's counts could give a single report away.

with findings as (
    select alert_id, kind, region, taxon, disease, period_of(period_start) as period
    from alerts
    where status = 'open'
    union all by name
    select 'first_record' as kind, region, taxon, period_of(observed_on) as period
    from first_records
    where introduced and period >= period_of((select max(period_start) from periods) - 364)
),

judged as (
    select
        *,
        kind in ('high_risk', 'unusual_count') or area_km2 >= getvariable('min_area_km2') as is_named
    from findings
    left join regions using (region)
)

select kind, taxon, disease, if(is_named, columns(['alert_id', 'region', 'region_number', 'period']), null)
from judged
