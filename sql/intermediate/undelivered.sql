-- One row per alert whose latest event has not yet reached some recipients on one channel, with
-- that event and those recipients. An empty recipient stands for the channel as a whole.

with latest as (
    select * from record_alert_events
    qualify row_number() over (partition by alert_id order by revision desc) = 1
),

deliveries as (
    select * from record_deliveries where channel = getvariable('channel')
),

audience as (
    select unnest(list_append(getvariable('recipients')::text[], '')) as recipient
),

believed as (
    select
        alert_id,
        recipient,
        arg_max(event, revision) != 'retracted' as stands,
        arg_max(taxon, revision) as taxon
    from deliveries
    join record_alert_events using (alert_id, revision)
    cross join audience
    where state = 'delivered' or list_contains(reached, recipient)
    group by alert_id, recipient
),

behind as (
    select
        alert_id,
        list(recipient order by recipient) filter (recipient != '') as recipients,
        bool_and(stands is true) as have_it,
        bool_and(stands is false) as had_it_retracted
    from latest
    cross join audience
    left join believed using (alert_id, recipient)
    where case
        when event = 'retracted' then stands
        when stands then notify and kind = 'introduced' and believed.taxon != latest.taxon
        else notify and silent is not true
            and alert_id not in (select alert_id from record_acknowledgements)
    end
    group by alert_id
)

select
    latest.*,
    case
        when event = 'retracted' then 'retracted'
        when have_it then 'updated'
        when had_it_retracted then 'reinstated'
        else 'raised'
    end as told_as,
    coalesce(recipients, []) as recipients,
    coalesce(reached, []) as reached
from latest
join behind using (alert_id)
left join (select alert_id, revision, reached from deliveries) using (alert_id, revision)
anti join (
    from deliveries where state = 'sending' and changed_at > getvariable('claimed_after')
) using (alert_id)
order by happened_at, period_start, alert_id
