-- One row per day in the table of traps that lies before the start of its series.

select distinct collected_on
from record_traps
where collected_on < (select first_day from series_starts where feed = 'traps')
order by collected_on
