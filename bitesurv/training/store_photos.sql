-- One row per photo that a person has labelled as of the subject $1, a reviewer's before an expert's,
-- and otherwise in a fixed random order. A reviewer's word on a report sets aside the expert's.

with labelled as (
    select *, label as truth, species as true_species
    from reviewed
    where reviewed and status = 'classified' and subject = $1
    union all
    -- An expert labels a whole report, so a photo counts only if it shows that subject.
    select *, expert_label, expert_species
    from reviewed
    where expert_label is not null and coalesce(expert_subject, 'insect') = $1 and subject = $1
        and status in ('classified', 'uncertain') and not absent and is_probable is not true
        and report not in (select report from reviewed where reviewed)
)

select
    sha256,
    truth as label,
    true_species as species,
    -- One reporter's photos share a camera and often a specimen, so they are one group.
    coalesce(reporter, if(report_id is null, sha256, report::text)) as "group",
    if(reviewed, 'reviewed', 'expert') as source,
    if(model_subject = $1, case model_status when 'classified' then model_label when 'uncertain' then 'uncertain' end, null)
        as answer,
    audited,
    box
from labelled
-- The models judge the stages that bite, and a mosquito's larva looks nothing like it.
where sha256 is not null
    and coalesce(life_stage in ('adult', 'nymph') or (life_stage = 'larva' and truth = 'tick'), true)
order by not reviewed, md5(submission_id)
