-- One row for photo $1, and one per photo in its region whose decisions the tables may not have
-- yet. `reviews` has a row for each decision and each undo.

with touched as (
    select submission_id, count(*) as reviews
    from (select submission_id from reviews union all select $1)
    group by submission_id
),

-- The tables are up to date on a photo that they call reviewed and that has only one review.
changed as (
    select submission_id, encounter_id, region
    from photos
    join touched using (submission_id)
    where reviews > 1 or not reviewed or submission_id = $1
),

placed as (
    select
        changed.submission_id,
        encounter_id,
        if(encounters.label is null, changed.region, encounters.region) as region,
        left_off
    from changed
    left join encounters using (encounter_id)
)

select * from placed where region = (select region from placed where submission_id = $1)
