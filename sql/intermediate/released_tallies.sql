-- One row per region, kind and period in which bites or breeding sites were released.

select region_number, kind, released_in as period, count(*) as reports
from tallied_reports
join release_batches using (kind, region_number, period)
group by all
