-- One row per taxon: the bundled ones, and those of your own table.

select
    taxon,  -- Its scientific name. Two catch-alls, such as other_insect, have the rank `label`.
    rank,  -- species, complex, genus, family and so on.
    parent,  -- The taxon above it.
    label,  -- The insect label that it rolls up to. Null where it holds several.
    words,  -- How the map page and alerts write it.
    synonyms,  -- Other scientific names and abbreviations that are read as it.
    common_names,  -- Also read as it.
    larvae_bite,  -- If not, its larvae count toward no share or risk.
    summer_peak  -- Whether a first year's season is guessed from latitude.
from taxon_list
order by taxon
