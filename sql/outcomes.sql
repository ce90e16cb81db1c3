-- One row per current submission: what the night made of it, before any review.

-- Joins on a few columns take the place of windows, which would sort every column of every row.
with revised_reports as (
    select platform, report_id, max(revision) as newest
    from record_submissions
    where report_id is not null
    group by platform, report_id
    having min(revision) < newest
),

newest_revisions as not materialized (
    select submissions.*
    from record_submissions as submissions
    left join revised_reports using (platform, report_id)
    where newest is null or revision = newest
),

-- Where each version of a report has an id of its own, the one received last holds.
superseded_versions as (
    select platform, report_id
    from newest_revisions
    where version_of is not null and rejection is distinct from 'withdrawn'
    group by platform, version_of, report_id
    qualify min(night) < max(min(night)) over (partition by platform, version_of)
),

latest_versions as not materialized (
    select * from newest_revisions anti join superseded_versions using (platform, report_id)
),

-- A row without a file gives way once that photo turns up.
given_way as (
    select lacking.submission_id
    from latest_versions as lacking
    semi join latest_versions as found
        on found.sha256 is not null
        and found.platform = lacking.platform
        and found.file = lacking.file
        and found.report_id is not distinct from lacking.report_id
    where lacking.sha256 is null
),

with_originals as not materialized (
    select standing.*, coalesce(verdicts.kept_sha256, standing.sha256) as original
    from latest_versions as standing
    anti join given_way using (submission_id)
    left join record_verdicts as verdicts using (sha256)
),

shared_originals as (
    select original from with_originals group by original having count(*) > 1
),

-- The first submission of the original is kept. If all were superseded, a copy stands in.
kept as (
    select original, submission_id, file
    from with_originals
    semi join shared_originals using (original)
    qualify row_number() over (
        partition by original order by sha256 != original, night, file, submission_id
    ) = 1
),

judged as (
    select
        with_originals.*,
        verdicts.* exclude (sha256, detail, predictions, hashes, commit_number),
        verdicts.detail as verdict_detail,
        kept.submission_id as kept_id,
        kept.file as kept_file,
        coalesce(verdicts.status != 'rejected' and kept_id != with_originals.submission_id, false)
            as is_copy
    from with_originals
    left join record_verdicts as verdicts on verdicts.sha256 = with_originals.original
    left join kept using (original)
)

select
    submission_id,
    platform,
    report_id,
    file,
    sha256,
    case when sha256 is null then 'rejected' when is_copy then 'duplicate' else status end as status,
    coalesce(rejection, reason) as reason,
    coalesce(detail, verdict_detail) as detail,
    if(is_copy, kept_file, null) as duplicate_of,
    if(is_copy, kept_id, null) as duplicate_of_id,
    if(is_copy, null, subject) as subject,
    if(is_copy, null, label) as label,
    if(is_copy, null, species) as species,
    if(is_copy, null, confidence) as confidence,
    if(is_copy, null, rule) as rule,
    if(is_copy, null, model) as model,
    models_version,
    latitude,
    longitude,
    uncertainty_m,
    observed_on,
    observed_until,
    reporter,
    expert_subject,
    expert_label,
    expert_species,
    guess,
    absent,
    licence,
    attribution,
    problems,
    night,
    run_id,
    received_at
from judged
