-- One row per skin photo and each of its three likeliest conditions. Empty unless that model is
-- switched on. It is no diagnosis, and enters no score.

with ranked as (
    select
        sha256,
        class as condition,
        probability,
        row_number() over (partition by sha256 order by probability desc, class) as rank
    from predictions
    where starts_with(model, 'skin_conditions')
    qualify rank <= 3
)

select
    sha256,  -- The photo's content.
    submission_id,  -- The photo, as in `photos`.
    rank,  -- 1 for the likeliest.
    condition,  -- The class of condition.
    probability,  -- The model's probability for it.
    information  -- General information on such conditions.
from ranked
join photos using (sha256)
left join condition_notes using (condition)
where photos.subject = 'skin'
order by submission_id, rank
