-- One row per alert that was ever raised.

with latest as (
    select * from alert_events
    qualify row_number() over (partition by alert_id order by revision desc) = 1
),

raised as (
    select
        alert_id,
        arg_min(happened_at, revision) as raised_at,
        arg_max(happened_at, revision) filter (event not in ('updated', 'retracted')) as changed_at
    from alert_events
    where event != 'upgraded'
    group by alert_id
),

delivered as (
    select alert_id, min(changed_at) as delivered_at
    from record_deliveries
    where state = 'delivered'
    group by alert_id
),

-- A town is named only on the word of enough people in the alert's own region.
towns as (
    select 'unusual_count' as kind, region, label as taxon, arg_max(note, (statistic, note)) as town_note
    from (
        select region, label, note, statistic
        from clustered_finds
        group by all
        having count(distinct person) >= getvariable('min_reporters')
    )
    group by region, label
),

described as (
    select latest.*, if(notify and event != 'retracted', town_note, null) as cluster_note
    from latest
    left join towns using (kind, region, taxon)
)

select
    alert_id,  -- Stable: a hash of the kind, region, taxon or disease, and period.
    kind,  -- high_risk, unusual_count, introduced or local_cases.
    region,  -- As in `regions`.
    period_start,  -- The period in which the episode began, or of an arrival's first confirmed record.
    taxon,  -- The vector.
    disease,  -- For local_cases, and for high_risk the one that speaks for all that share the vector.
    concat_ws(' ', message, cluster_note) as message,  -- It names a disease only where its pathogen is known to circulate.
    case
        when event = 'retracted' then 'retracted'
        when acknowledged_at is not null then 'acknowledged'
        when notify then 'open'
        else 'past'
    end as status,  -- open, acknowledged, retracted, or past for one that is now history.
    raised_at,  -- In UTC.
    if(event = 'retracted', happened_at, null) as retracted_at,  -- When later data undid it.
    acknowledged_at,  -- In UTC.
    acknowledged_by,  -- As given to `bitesurv alerts acknowledge`.
    note,  -- Left with the acknowledgement.
    delivered_at,  -- When a channel first took it for all its recipients. This lags by one build.
    if(notify, null, changed_at) as closed_at,  -- When it was found to be over. Null while it lasts.
    cluster_note  -- The end of `message` that names the town of a significant cluster, while an unusual count lasts.
from described
join raised using (alert_id)
left join record_acknowledgements using (alert_id)
left join delivered using (alert_id)
order by period_start, kind, region, taxon, alert_id
