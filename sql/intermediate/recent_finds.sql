-- One row per recent encounter on the map and what it shows a control team: a vector, a bite or a
-- breeding site. Larvae that an expert named at a breeding site have two rows.

with cutoff as (
    select max(observed_on) - 7 * getvariable('hotspots').weeks as last_old_day
    from encounters
    where left_off is null
),

vector_finds as (
    select *
    from encounters
    where left_off is null and observed_on > (select last_old_day from cutoff)
        and status = 'classified' and not is_sample
        and finest_taxon in (select taxon from vectors where not is_too_broad)
        -- A species that carries nothing is no vector, though its genus may be one.
        and (species is null or finest_taxon in (select taxon from vectors where named > 0))
)

select
    'vector' as kind,
    coalesce(species, finest_taxon) as taxon,
    labelled_by != 'model' and not is_probable as is_confirmed,
    region,
    observed_on,
    latitude,
    longitude,
    uncertainty_m,
    person_of(reporter, encounter_id) as person
from vector_finds
union all by name
select kind, region, observed_on, latitude, longitude, uncertainty_m, person
from bite_and_site_reports
where is_certain and observed_on > (select last_old_day from cutoff)
