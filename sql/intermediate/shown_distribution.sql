-- One row per region and species with a status that the report may show. A small area has the
-- status of the user's ranges until a trap, or enough people, have recorded the species there.

with vouched as (
    select region, species
    from encounters
    semi join small_areas using (region)
    where species is not null and labelled_by != 'model' and status = 'classified' and not is_sample
        and not is_probable and left_off is distinct from 'implausible_date'
    group by region, species
    having count(distinct person_of(reporter, encounter_id)) >= getvariable('min_reporters')
    union
    select region, taxon from confirmed_days where in_traps
),

judged as (
    select
        *,
        region in (select region from small_areas)
            and (region, species) not in (select (region, species) from vouched) as is_hidden
    from distribution
)

select
    region_number,
    species,
    if(is_hidden, listed_as, status) as shown_status,
    if(is_hidden, 'ranges', source) as source
from judged
join regions using (region)
where shown_status != 'no_data'
