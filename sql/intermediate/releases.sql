-- One row per region and period whose insect reports may be shown, and from which period on.

select region_number, period, released_in from release_batches where kind = 'insect'
