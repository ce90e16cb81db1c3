-- One row per region and period with temperatures. A period without any measured takes the normals.
-- Readings are gathered in a list, so that a daily table is joined to the diseases once a period and
-- not once a day.

with years as (
    select unnest(range(year(min(period_start)) - 1, year(max(period_end)) + 1)) as year from periods
),

-- A table of normals may cover the world, so only the regions that can have a score take them.
scored_regions as (
    select region from regions semi join first_periods using (region_number)
    union
    select region from counted_traps
),

dated as (
    select region, celsius, first_day, last_day, false as is_normal
    from record_temperatures
    where is_normal is not true
    union all
    select region, celsius, make_date(year, month(first_day), 1) as start, last_day(start), true
    from record_temperatures
    semi join scored_regions using (region)
    cross join years
    where is_normal
),

readings as (
    select
        region_number,
        period,
        is_normal,
        least(last_day + 1, start_of(period + 1)) - greatest(first_day, start_of(period)) as days,
        celsius
    from (select *, unnest(range(period_of(first_day), period_of(last_day) + 1)) as period from dated)
    join regions using (region)
)

select
    region_number,
    period,
    is_normal,
    list_sort(list({'celsius': celsius, 'days': days})) as readings,
    sum(days) as days,
    sum(celsius * days) as degree_days
from readings
group by region_number, period, is_normal
qualify is_normal = min(is_normal) over (partition by region_number, period)
