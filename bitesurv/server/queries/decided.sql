-- One row per decision that was not withdrawn. `reviews` has every row of the record's table.

with kept as (
    select
        reviews.*,
        row_number() over (order by reviewed_at, commit_number, review_id desc) as position,
        -- A label separates a duplicate from the report of the photo that it copies.
        if(status = 'duplicate', submission_id, encounter_id) as report,
        sha256, file, report_id, region, observed_on, expert_label, expert_species
    from reviews
    join photos using (submission_id)
    where action != 'undo' and review_id not in (select undoes from reviews where undoes is not null)
),

-- A decision replaces the earlier ones on its photo. A label also replaces its report's earlier
-- labels of the same subject.
replacements as (
    select
        earlier.review_id,
        later.review_id as later_id,
        later.ruling,
        earlier.position,
        struct_pack(earlier.subject, earlier.label, earlier.species, earlier.taxon) as named,
        earlier.submission_id = later.submission_id as is_same_photo,
        later.review_id in (select review_id from standing) as later_stands,
        lower(earlier.reviewer) = lower(later.reviewer) as is_own,
        -- Naming a species within the genus that another reviewer gave is no disagreement.
        (earlier.subject, earlier.label) is distinct from (later.subject, later.label)
            or earlier.species != later.species
            or earlier.life_stage != later.life_stage
            or split_part(coalesce(earlier.species, earlier.taxon), ' ', 1)
                != split_part(coalesce(later.species, later.taxon), ' ', 1) as differs
    from kept as earlier
    join kept as later on later.report = earlier.report and later.position > earlier.position
    where (earlier.submission_id = later.submission_id or earlier.subject = later.subject)
        and 'keep' not in (earlier.action, later.action)
),

-- A decision that a ruling or its own reviewer has replaced can't be part of a disagreement.
revised as (
    select review_id from replacements where is_own or ruling
),

disputes as (
    select unnest([review_id, later_id]) as review_id
    from replacements
    where differs and review_id not in (from revised) and later_id not in (from revised)
)

select
    * exclude (before),
    review_id in (select review_id from replacements where is_same_photo or later_stands) as replaced,
    review_id in (select review_id from disputes) as disputed,
    if(review_id not in (select review_id from standing), null, coalesce(
        before,
        if(expert_label is null, null, {subject: null, label: expert_label, species: expert_species, taxon: null})
    )) as brings_back
from kept
left join (select later_id as review_id, arg_max(named, position) as before from replacements group by 1)
    using (review_id)
