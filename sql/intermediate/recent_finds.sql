-- One row per recent encounter on the map and what it shows a control team: a vector, a bite or a
-- breeding site. Larvae that an expert named at a breeding site have two rows. `age` counts the days
-- back from the newest report on the map, as far as `hotspots` or `clusters` looks.

with newest as (
    select
        max(observed_on) as newest_on,
        newest_on - 7 * greatest(getvariable('hotspots').weeks, getvariable('clusters').weeks) as last_old_day
    from encounters
    where left_off is null
),

vector_finds as (
    select *
    from encounters
    where left_off is null and observed_on > (select last_old_day from newest)
        and status = 'classified' and not is_sample
        and finest_taxon in (select taxon from vectors where not is_too_broad)
        -- A species that carries nothing is no vector, though its genus may be one.
        and (species is null or finest_taxon in (select taxon from vectors where named > 0))
),

finds as (
    select
        encounter_id,
        'vector' as kind,
        label,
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
    select encounter_id, kind, kind as label, region, observed_on, latitude, longitude, uncertainty_m, person
    from bite_and_site_reports
    where is_certain and observed_on > (select last_old_day from newest)
)

select *, (select newest_on from newest) - observed_on as age from finds
