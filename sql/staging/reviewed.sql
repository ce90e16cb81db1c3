-- One row per current submission, with its latest review that was not undone applied.

with arrivals as (
    select submission_id, row_number() over (order by night, submission_id) as arrival
    from current_submissions
)

select
    outcomes.* replace (
        case action when 'label' then 'classified' when 'reject' then 'rejected' else status end
            as status,
        case action when 'label' then null when 'reject' then 'review' else reason end as reason,
        if(action is null, detail, null) as detail,
        if(action is null, duplicate_of, null) as duplicate_of,
        if(action is null, duplicate_of_id, null) as duplicate_of_id,
        case when action is null then outcomes.subject when action = 'label' then review.subject end
            as subject,
        case when action is null then outcomes.label when action = 'label' then review.label end
            as label,
        case when action is null then outcomes.species when action = 'label' then review.species end
            as species,
        coalesce(review.life_stage, outcomes.life_stage) as life_stage,
        if(action is null, confidence, null) as confidence,
        coalesce(absent, false) as absent
    ),
    if(action = 'label', review.taxon, null) as reviewed_taxon,
    action is not null as reviewed,
    coalesce(review.audit, false) as audited,
    outcomes.status as model_status,
    if(outcomes.sha256 is null, null, outcomes.subject) as model_subject,
    arrival
from outcomes
join arrivals using (submission_id)
left join standing_reviews as review using (submission_id)
