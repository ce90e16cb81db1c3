-- One row per region, disease and period with cases that are not known to be imported.

with spans as (
    select
        region_number,
        disease,
        first_day,
        last_day,
        imported is not null as known_local,
        1e5 * cases / coalesce(population, getvariable('typical_population')) as incidence,
        unnest(range(period_of(first_day), period_of(last_day) + 1)) as period
    from record_cases
    join regions using (region)
    where cases > 0 and imported is not true
),

shares as (
    select
        *,
        least(last_day + 1, start_of(period + 1)) - greatest(first_day, start_of(period)) as days,
        period = period_of(last_day) as ends_here
    from spans
)

select
    region_number,
    disease,
    period,
    -- `spread` shares out each row's incidence evenly over its days.
    sum(incidence * days / (last_day - first_day + 1)) as spread,
    -- `ended` counts it all in the period of its last day, since a total is not known before then.
    -- `timely` does the same, but only for rows that cover at most a month.
    sum(if(ends_here, incidence, 0)) as ended,
    sum(if(ends_here and last_day - first_day < 31, incidence, 0)) as timely,
    count(*) filter (ends_here and known_local) as local_rows
from shares
group by region_number, disease, period
