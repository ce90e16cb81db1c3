-- One row per current submission: what the night made of it, before any review.

-- Joins on a few columns take the place of windows, which would sort every column of every row.
with with_originals as not materialized (
    select standing.*, coalesce(verdicts.kept_sha256, standing.sha256) as original
    from current_submissions as standing
    left join record_verdicts as verdicts using (sha256)
),

shared_originals as (
    select original from with_originals group by original having count(*) > 1
),

-- The first submission of a picture is kept: a copy, if the original's were superseded or undone.
kept as (
    select original, submission_id, file
    from with_originals
    semi join shared_originals using (original)
    qualify row_number() over (
        partition by original order by night, sha256 != original, file, report, submission_id
    ) = 1
),

judged as (
    select
        with_originals.*,
        verdicts.* exclude (sha256, detail, predictions, hashes),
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
    report,
    is_newest,
    line,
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
    -- A copy that stands in for its original may be cropped or mirrored.
    if(is_copy or sha256 != original, null, box) as box,
    if(is_copy, null, insects) as insects,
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
    expert_taxon,
    life_stage,
    is_sample,
    guess,
    absent,
    licence,
    attribution,
    problems,
    night,
    run_id,
    received_at
from judged
