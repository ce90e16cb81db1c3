-- One row per region that is so small, and has so few people, that its name is nearly an address.

select region, region_number
from regions
where area_km2 < getvariable('min_area_km2') and not has_true_counts
