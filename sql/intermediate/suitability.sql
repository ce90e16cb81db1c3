-- One row per region, disease and period with temperatures: thermal suitability from 0 to 1, as a
-- sum over days. Of several vector species that are present, it takes the best suited.

with limits as (
    select * from vectors where best_c is not null
),

-- The first choice is the temperature limits of the vector species that have been named in the
-- region by then. The second is those named in its wider area, and the third is those of all the
-- disease's vectors.
candidates as (
    select region_number, disease, since, 1 as choice, min_c, best_c, max_c
    from species_present
    join limits using (taxon)
    union all
    select region_list.region_number, disease, min(since), 2, min_c, best_c, max_c
    from species_present
    join limits using (taxon)
    join region_list using (area_number)
    where wider_area is not null and region in (select region from record_temperatures)
    group by all
    union all
    select distinct region_number, disease, 0, 3, min_c, best_c, max_c
    from (from regions where region in (select region from record_temperatures))
    cross join limits
),

-- This picks the limits that apply, from each period in which they change.
chosen as (
    select region_number, disease, since, list(distinct curve) as curves
    from (
        select
            region_number,
            disease,
            changes.since,
            {'min_c': min_c, 'best_c': best_c, 'max_c': max_c} as curve
        from (select distinct region_number, disease, since from candidates) as changes
        join candidates using (region_number, disease)
        where candidates.since <= changes.since
        qualify choice = min(choice) over (partition by region_number, disease, changes.since)
    )
    group by all
),

in_force as (
    select *, lead(since) over (partition by region_number, disease order by since) as replaced_in
    from chosen
)

-- Suitability is a curve that is 0 at the published minimum and maximum, and 1 at the best
-- temperature.
select
    region_number,
    disease,
    period,
    list_sum([
        reading.days * list_max([
            case
                when reading.celsius > c.min_c and reading.celsius < c.max_c then
                    pow(
                        (reading.celsius - c.min_c) / (c.best_c - c.min_c),
                        (c.best_c - c.min_c) / (c.max_c - c.best_c)
                    ) * (c.max_c - reading.celsius) / (c.max_c - c.best_c)
                else 0
            end
            for c in curves
        ])
        for reading in readings
    ]) as suitable_days,
    days::double as days,
    degree_days,
    if(is_normal, days, 0)::double as normal_days
from weather
left join first_periods using (region_number)
join in_force using (region_number)
where named_until(period, first_period) between since and coalesce(replaced_in - 1, period)
