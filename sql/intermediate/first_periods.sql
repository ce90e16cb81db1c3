-- One row per region with released insect reports, with the period of the first.

select region_number, min(released_in) as first_period from evidence group by region_number
