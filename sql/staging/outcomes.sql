-- One row per current submission: what the night made of it, before any review.

with judged as (
    select
        with_originals.*,
        verdicts.* exclude (sha256, detail, predictions, hashes),
        verdicts.detail as verdict_detail,
        kept.submission_id as kept_id,
        kept.file as kept_file,
        -- The sender's word is taken where there is no photo. It is also taken for a photo of a
        -- breeding site, since no model or gate can recognise one.
        coalesce(
            (reported is not null and with_originals.file = '')
            or (
                of_site and verdicts.status is not null
                and coalesce(verdicts.reason in ('irrelevant', 'blurred', 'badly_exposed'), true)
            ),
            false
        ) as is_as_reported,
        -- A report that came with an expert's label needs no photo.
        coalesce(rejection = 'no_photo' and expert_label is not null and not is_as_reported, false)
            as is_as_validated,
        coalesce(
            (is_as_reported or verdicts.status != 'rejected') and kept_id != with_originals.submission_id,
            false
        ) as is_copy,
        not is_copy and not is_as_reported and not is_as_validated as is_as_modelled
    from with_originals
    left join record_verdicts as verdicts on verdicts.sha256 = with_originals.original
    left join kept_submissions as kept using (original, of_site)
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
    case
        when is_copy then 'duplicate'
        when is_as_reported or is_as_validated then 'classified'
        when sha256 is null then 'rejected'
        else status
    end as status,
    if(is_as_reported or is_as_validated, null, coalesce(rejection, reason)) as reason,
    if(is_as_reported or is_as_validated, null, coalesce(detail, verdict_detail)) as detail,
    if(is_copy, kept_file, null) as duplicate_of,
    if(is_copy, kept_id, null) as duplicate_of_id,
    case
        when is_as_modelled then subject
        when is_as_validated then coalesce(expert_subject, 'insect')
        when not is_copy then if(reported = 'bite', 'skin', reported)
    end as subject,
    case when is_as_modelled then label when is_as_validated then expert_label when not is_copy then reported end
        as label,
    if(is_as_modelled, label, null) as model_label,
    case when is_as_modelled then species when is_as_validated then expert_species end as species,
    if(is_as_modelled, confidence, null) as confidence,
    if(is_as_modelled, rule, null) as rule,
    if(is_as_modelled, model, null) as model,
    -- The box is given only for the original picture, since a copy may be cropped or mirrored.
    if(is_as_modelled and sha256 = original, box, null) as box,
    if(is_as_modelled, insects, null) as insects,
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
    is_probable,
    is_trap_catch,
    reported,
    guess,
    absent,
    licence,
    photo_licence,
    attribution,
    problems,
    night,
    run_id,
    received_at
from judged
