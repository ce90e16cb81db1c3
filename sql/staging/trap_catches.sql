-- One row per catch and each disease that it bears on. Where nothing that carries a disease was
-- caught, the trap night still counts, with no specimens.

with catches as (
    select
        traps.* exclude (taxon),
        carried.disease as carried,
        coalesce(if(species is null, bare, named), 0) as weight,
        -- A test result that names no disease is taken to be for the first disease in the table of
        -- diseases that the taxon carries.
        coalesce(
            traps.disease,
            arg_min(carried.disease, position) filter (weight > 0) over (partition by traps.taxon, species)
        ) as tested_for
    from counted_traps as traps
    -- A programme that only ever lists Culex says nothing about ticks.
    cross join (
        select distinct disease from diseases
        where weight > 0 and label in (select label from record_traps)
    ) as carried
    left join (select disease as vector_of, * exclude (disease) from vectors) as vector
        on vector_of = carried.disease and vector.taxon = traps.taxon
    -- A tick of no named species is no evidence for Lyme disease, or against it.
    where is_too_broad is not true
)

select
    region_number,
    period_of(collected_on) as period,
    carried as disease,
    trap,
    collected_on,
    nights,
    specimens,
    -- A pool has a row for each virus that it was tested for, and was caught only once.
    if(is_further_test, 0, specimens * weight) as vectors,
    if(tested_for = carried and specimens > 0, positive, null) as positive
from catches
join regions using (region)
