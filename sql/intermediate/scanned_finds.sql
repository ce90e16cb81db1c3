-- One row per report of a vector or a bite that the scan for clusters may use. `draw` puts them in
-- an order that looks random, and is the same on every night.

select *, md5(encounter_id) as draw
from recent_finds
where kind != 'breeding_site' and age < 7 * getvariable('clusters').weeks
    and coalesce(uncertainty_m, 0) <= getvariable('clusters').max_uncertainty_m
