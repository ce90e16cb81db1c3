-- One row per region.

select
    region,  -- The name that all tables use.
    region_number,  -- Its position in this table, which changes with the regions.
    code,  -- Its code in the boundary file.
    wider_area,  -- The area that its small counts lean on.
    coalesce(given.population, listed.population) as population,  -- Inhabitants, where known.
    area_km2,  -- Its area.
    latitude,  -- Of a point inside it.
    longitude,  -- Of that point.
    geometry,  -- Its outline as WKB, in longitude and latitude.
    coalesce(
        coalesce(given.population, listed.population) >= getvariable('true_counts').min_population,
        area_km2 >= getvariable('true_counts').min_area_km2
    ) as has_true_counts  -- If not, it is so small that `risk` counts its reports in batches, for privacy.
from region_list as listed
left join record_populations as given using (region)
order by region_number
