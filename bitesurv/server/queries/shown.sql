-- One row per photo at the head of a list, with all that a reviewer sees. Its coordinates and its
-- reporter are left out.

with chosen as (
    select listed.* exclude (list), photos.* exclude (submission_id)
    from (from listed where list = $list order by priority, place limit $limit) as listed
    join photos using (submission_id)
    -- Tables that an earlier release built lack these two columns until the next run.
    union all by name
    select null as box, null as insects where false
),

-- The models never judge a duplicate, so it is shown with the results of the photo that it copies.
judged as (
    select chosen.submission_id, photos.* exclude (submission_id)
    from chosen
    join photos on photos.submission_id = coalesce(chosen.duplicate_of_id, chosen.submission_id)
),

guesses as (
    select
        submission_id,
        list({'label': class, 'probability': probability} order by probability desc) as guesses
    from judged
    join predictions using (sha256, model)
    where model_label is not null
    group by submission_id
),

others as (
    select
        chosen.submission_id,
        list(
            {'sha256': other.sha256, 'kept': is_kept} order by is_kept desc, other.file
        )[:12] as others
    from chosen
    join photos as other using (encounter_id)
    cross join (select other.submission_id is not distinct from chosen.duplicate_of_id as is_kept)
    where other.submission_id != chosen.submission_id and other.sha256 is not null
    group by chosen.submission_id
)

select
    submission_id,
    chosen.kind,
    chosen.taxon,
    alerts.message as alert,
    chosen.sha256,
    chosen.file,
    chosen.report_id,
    chosen.region,
    chosen.observed_on,
    chosen.status,
    chosen.detail,
    chosen.expert_label,
    chosen.attribution,
    chosen.box,
    chosen.insects,
    judged.rule,
    if(judged.reviewed, null, judged.species) as species,
    coalesce(guesses, []) as guesses,
    coalesce(others, []) as others,
    if(standing.review_id is null, null, standing) as review
from chosen
join judged using (submission_id)
left join guesses using (submission_id)
left join others using (submission_id)
left join standing using (submission_id)
left join alerts using (alert_id)
order by priority, place
