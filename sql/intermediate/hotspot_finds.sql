-- One row per report that `hotspots` counts, with its cell and that cell's nearest town.

select recent_finds.*, cell, centre_latitude, centre_longitude, place, place_km
from recent_finds
join point_cells using (latitude, longitude)
where age < 7 * getvariable('hotspots').weeks and coalesce(uncertainty_m, 0) <= radius_m
