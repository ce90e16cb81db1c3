-- One row per region and taxon of which the table of ranges says something. Where a species is
-- established its label is too, and where a genus is absent so are its species.

with given as (
    select
        * exclude (status),
        -- In a table that was stored without statuses, absent can't be told from unknown.
        coalesce(status, if(known, 'established', 'no_data')) as status
    from record_ranges
),

implied as (
    select region, found_as(label, taxon, species) as taxon, status, 1 as precedence from given
    union all
    select region, label, status, 0 from given where status = 'established'
    union all
    select region, lineages.taxon, status, 2
    from given
    join lineages on ancestor = given.taxon
    where status = 'absent' and species is null
)

select
    region,
    taxon,
    arg_min(status, (precedence, list_position(['established', 'introduced', 'absent'], status)))
        as listed_as
from implied
group by region, taxon
having listed_as != 'no_data'
