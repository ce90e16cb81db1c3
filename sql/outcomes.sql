-- One row per current submission: what the night made of it, before any review.

with submissions as (
    select * from record_submissions
    qualify report_id is null
        or revision = max(revision) over (partition by platform, report_id)
),

-- A row without a file gives way once that photo turns up.
standing as (
    select * from submissions
    qualify sha256 is not null
        or count(sha256) over (partition by platform, report_id, file) = 0
),

-- The submission that stands for each file content.
firsts as (
    select sha256, submission_id, file
    from standing
    where sha256 is not null
    qualify row_number() over (partition by sha256 order by night, file, submission_id) = 1
),

judged as (
    select
        standing.*,
        verdicts.* exclude (sha256, detail, predictions, commit_number),
        verdicts.detail as verdict_detail,
        kept.submission_id as kept_id,
        kept.file as kept_file,
        coalesce(verdicts.status != 'rejected' and kept.submission_id != standing.submission_id, false)
            as is_copy
    from standing
    left join record_verdicts as verdicts using (sha256)
    left join firsts as kept on kept.sha256 = coalesce(verdicts.kept_sha256, standing.sha256)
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
