-- One row per status and reason among the submissions of the last night that brought any. A reader
-- could subtract the counts on the report's page from these, to learn what is held back for
-- privacy. Where that would give something away, the held-back submissions are left out, and the
-- count is marked `at_least`.

with last_night as (
    select encounter_id, status, reason
    from photos
    where run_id = (select arg_max(run_id, received_at) from photos)
),

unreleased as (
    select encounter_id from sightings anti join releases using (region_number, period) where is_insect
    union all
    select encounter_id from countable_bites_and_sites anti join release_batches using (kind, region_number, period)
    union all
    select encounter_id from waiting_reports
),

held_back as (
    select encounter_id, region, period_start, coalesce(reporter, encounter_id) as person
    from encounters
    semi join (from unreleased semi join last_night using (encounter_id)) using (encounter_id)
),

-- The total would give the held-back reports away if they are all in one region and period, number
-- one or two for each, or come from too few people.
guard as (
    select
        count(distinct (region, period_start)) as cells,
        cells = 1 or count(*) in (cells, 2 * cells)
            or count(distinct person) < getvariable('min_reporters') as guarded
    from held_back
)

select
    status,
    reason,
    guarded and bool_or(held_back.encounter_id is not null) as at_least,
    count(*) filter (not guarded or held_back.encounter_id is null) as submissions
from last_night
left join held_back using (encounter_id)
cross join guard
group by status, reason, guarded
order by list_position(['classified', 'uncertain', 'duplicate'], status), submissions desc, status, reason
