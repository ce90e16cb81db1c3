-- One row per region, kind and period in which bites or breeding sites were released.

select region_number, kind, released_in as period, count(*) as reports
from countable_bites_and_sites
join release_batches using (kind, region_number, period)
group by all
