-- One row per alert and first detection, as the report may show it. A record or a case may be one
-- person's, so in a small area it loses its region and its period. No alert's message is shown, since
-- comparing an earlier night's message with today's counts could give a single report away.

with introduced as (
    select region, species as taxon, source
    from shown_distribution
    join regions using (region_number)
    where shown_status = 'introduced'
),

maybe_native as (
    select (region, species) from shown_distribution join regions using (region_number)
    where shown_status = 'present'
),

findings as (
    select
        if(kind = 'introduced' and (region, taxon) in (from maybe_native), 'confirmed', kind) as kind,
        region,
        taxon,
        disease,
        period_of(period_start) as period,
        status = 'open' as is_open,
        alerts.kind in ('high_risk', 'unusual_count') as pools_people
    from alerts
    where status = 'open' or (status != 'retracted' and period >= getvariable('first_shown'))
    union all by name
    -- Whatever the map shows as introduced is listed, however long ago it was found.
    select
        'first_record' as kind,
        region,
        taxon,
        if(region in (select region from small_areas), null, period_of(observed_on)) as period,
        true as is_open,
        true as pools_people
    from introduced
    left join first_records using (region, taxon)
    union all by name
    select 'first_record' as kind, region, taxon, period_of(observed_on) as period, true as is_open
    from first_records
    anti join (
        from introduced where source = 'records' or region not in (select region from small_areas)
    ) using (region, taxon)
    where introduced and period >= period_of((select max(period_start) from periods) - 364)
),

judged as (
    select *, pools_people is true or region not in (select region from small_areas) as is_named
    from findings
    left join regions using (region)
)

select kind, taxon, disease, is_open, if(is_named, columns(['region', 'region_number', 'period']), null)
from judged
where is_named or is_open
