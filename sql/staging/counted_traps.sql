-- One row per row of the user's table of traps, except those dated long before all the others,
-- which `series_starts` takes for typing errors.

select *
from record_traps
where collected_on >= (select first_day from series_starts where feed = 'traps')
