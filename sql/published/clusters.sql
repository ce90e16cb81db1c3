-- One row per circle with more recent reports of a vector, or of bites, than its earlier reports and
-- the whole area's trend would bring, the strongest first. A centre may be one person's home, so the
-- map page never shows this table.

with newest as (
    select max(observed_on) as newest_on from encounters where left_off is null
)

select
    label,  -- An insect label such as aedes, or bite.
    place,  -- The town nearest to its centre, from GeoNames.
    region,  -- As in `regions`. On a border, the one with most of the reports.
    round(latitude, 5) as latitude,  -- Of the circle's centre.
    round(longitude, 5) as longitude,  -- Of the circle's centre.
    round(radius_km, 3) as radius_km,  -- The distance to the furthest of its reports.
    newest_on - days::integer + 1 as first_on,  -- The first of its days.
    newest_on as last_on,  -- The last of its days, which is that of the newest report on the map.
    observed,  -- Its reports in those days, counting one for each person at most.
    round(expected, 3) as expected,  -- How many it would have if place and time were unrelated.
    round(p_value, 4) as p_value,  -- How often chance alone gives so strong a cluster, of any label anywhere.
    p_value < getvariable('clusters').significance as is_significant  -- If not, it may well be chance.
from scanned_clusters
cross join newest
where scanned_clusters.p_value < 1
order by statistic desc, label, latitude, longitude
