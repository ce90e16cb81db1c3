-- One row per region and watched taxon that a person has confirmed there and that the table of
-- ranges does not list as established: its earliest record.

-- A label has a row only while none of its species has one.
with firsts as (
    select *
    from arrivals
    anti join (from listed_ranges where listed_as = 'established') using (region, taxon)
    where arrival = 1
        and (region, taxon) not in (select (region, label) from arrivals where is_species)
),

records as (
    select
        firsts.region,
        taxon,
        min(encounter_id) as encounter_id,
        arg_min(labelled_by, encounter_id) as labelled_by
    from firsts
    join encounters on encounters.region = firsts.region and observed_on is not distinct from first_on
        and found_as(encounters.label, finest_taxon, species) = taxon
    where labelled_by != 'model' and not is_sample and not is_probable
    group by firsts.region, taxon
)

select
    region,  -- As in `regions`.
    taxon,  -- A binomial, or else a label or genus where the species is unknown.
    label,  -- The insect label that the taxon belongs to.
    first_on as observed_on,  -- The date of the record.
    encounter_id,  -- The record. Null for a catch in your table of traps.
    coalesce(labelled_by, 'trap') as labelled_by,  -- review, expert or trap.
    confirmed_lately,  -- A review or a later night's input brought it, not a loaded history.
    is_new as introduced  -- It was new to the region. If not, it was there when watching began.
from firsts
left join records using (region, taxon)
order by region, taxon
