-- One row per encounter of one region, as the next tables will have it. The rows come from
-- `published_encounters`, except that those of the photos in `unsettled` are worked out again.
-- These keep their published region, since a decision changes no place or date.

with whereabouts as (
    select photos.encounter_id, any_value(unsettled.region) as region, any_value(left_off) as left_off
    from photos
    -- A label can separate a duplicate from its original's report, which keeps the encounter's id.
    join unsettled on photos.submission_id in (unsettled.submission_id, unsettled.encounter_id)
    group by photos.encounter_id
)

select encounters.* exclude (region, left_off), whereabouts.region, whereabouts.left_off
from encounters
join whereabouts using (encounter_id)
union all by name
select *
from published_encounters
anti join unsettled using (encounter_id)
anti join whereabouts using (encounter_id)
