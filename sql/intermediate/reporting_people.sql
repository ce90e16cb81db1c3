-- One row per kind of report, region, period and person who sent one that may be shown.

select distinct 'insect' as kind, region_number, period, person
from sightings
where is_insect and not is_waiting
union all
select distinct kind, region_number, period, person from countable_bites_and_sites
