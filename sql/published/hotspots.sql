-- One row per H3 cell with recent reports of vectors, bites or breeding sites, the busiest first.
-- It is for control teams: a cell may be one person's home, so the map page never shows it.

select
    cell,  -- The H3 index.
    mode(region order by region) as region,  -- As in `regions`. On a border, the one with most of the reports.
    centre_latitude as latitude,  -- Of the cell's centre.
    centre_longitude as longitude,  -- Of the cell's centre.
    count(*) filter (kind = 'vector') as vectors,  -- Encounters identified as a taxon of `diseases`, at any life stage.
    count(*) filter (is_confirmed) as confirmed_vectors,  -- Those that a person identified.
    count(*) filter (kind = 'bite') as bites,  -- As in `bites_and_sites`.
    count(*) filter (kind = 'breeding_site') as breeding_sites,  -- As in `bites_and_sites`.
    count(distinct person) as reporters,  -- The people behind them. A report that names nobody counts as a person.
    array_to_string(list_sort(list(distinct taxon) filter (taxon is not null)), ', ') as taxa,  -- Which vectors.
    min(observed_on) as first_on,  -- The date of the earliest of these reports.
    max(observed_on) as last_on,  -- The date of the latest.
    any_value(place) as place,  -- The town nearest to the cell's centre, from GeoNames.
    any_value(place_km) as place_km  -- How far away that town's centre is.
from hotspot_finds
group by cell, centre_latitude, centre_longitude
order by count(*) desc, cell
