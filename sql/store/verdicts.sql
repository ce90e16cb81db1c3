-- One row per photo that was judged tonight: rejected by a gate, a copy, or what the models say.

with judged as (
    select
        photos.sha256,
        fingerprint[:16] as upright_hashes,
        kept_sha256,
        coalesce(defects.reason, if(answers.sha256 is null, 'missing', null)) as reason,
        coalesce(
            defects.detail,
            if(answers.sha256 is null, 'its working copy was lost before it was judged', null)
        ) as detail,
        if(kept_sha256 is null, answers, null) as answer,
        position
    from photos
    left join defects using (sha256)
    left join answers using (sha256)
    left join copies using (sha256)
)

select
    sha256,
    case
        when reason is not null then 'rejected'
        when kept_sha256 is not null then 'duplicate'
        when answer.certain then 'classified'
        else 'uncertain'
    end as status,
    reason,
    detail,
    kept_sha256,
    answer.subject,
    answer.label,
    answer.species,
    answer.confidence,
    answer.rule,
    answer.model,
    answer.predictions,
    answer.box,
    answer.insects,
    if(reason is null, upright_hashes, null) as hashes
from judged
order by position
