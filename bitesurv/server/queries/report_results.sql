-- One row per report with the id $1, the newest first. If a report has no label, its row says why.

with reports as (
    select
        encounter_id,
        platform,
        min(observed_on) as observed_on,
        max(received_at) as received_at,
        if(bool_or(status = 'duplicate'), 'duplicate', 'rejected') as status,
        arg_max(reason, (received_at, submission_id)) as reason
    from photos
    where report_id = $1 and platform = coalesce($2, platform)
    group by encounter_id, platform
)

select
    reports.platform,
    reports.observed_on,
    coalesce(encounters.status, reports.status) as status,
    if(label is null and reports.status = 'rejected', reason, null) as reason,
    subject,
    label,
    species,
    finest_taxon as taxon,
    life_stage,
    confidence,
    labelled_by
from reports
left join encounters using (encounter_id)
order by received_at desc, reports.observed_on desc, encounter_id
