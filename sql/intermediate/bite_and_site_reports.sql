-- One row per encounter on the map that is a bite or a breeding site, or the model's guess of a bite.

select
    encounter_id,
    coalesce(reported, 'bite') as kind,
    status = 'classified' as is_certain,
    region,
    period_start,
    observed_on,
    latitude,
    longitude,
    uncertainty_m,
    photos > 0 as has_photo,
    person_of(reporter, encounter_id) as person
from encounters
where left_off is null
    and if(subject = 'skin', label not in ('no_bite', 'other_skin'), reported is not null)
