-- One row per current submission: what the night made of it, before any review.

with newest_revisions as (
    select * from record_submissions
    qualify report_id is null
        or revision = max(revision) over (partition by platform, report_id)
),

-- Where each version of a report has an id of its own, the one received last holds.
superseded_versions as (
    select platform, report_id
    from newest_revisions
    where version_of is not null and rejection is distinct from 'withdrawn'
    group by platform, version_of, report_id
    qualify min(night) < max(min(night)) over (partition by platform, version_of)
),

-- A row without a file gives way once that photo turns up.
standing as (
    select * from newest_revisions
    anti join superseded_versions using (platform, report_id)
    qualify sha256 is not null
        or count(sha256) over (partition by platform, report_id, file) = 0
),

with_originals as (
    select standing.*, coalesce(verdicts.kept_sha256, standing.sha256) as original
    from standing
    left join record_verdicts as verdicts using (sha256)
),

-- The first submission of the original is kept. If all were superseded, a copy stands in.
kept as (
    select original, submission_id, file
    from with_originals
    where original is not null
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
