-- One row per region, period and disease whose vectors are trapped.

with collections as (
    select
        region_number,
        period,
        disease,
        max(nights) as nights,
        sum(vectors) as vectors,
        count(positive) as pools,
        count(*) filter (positive) as positive_pools
    from trap_catches
    group by region_number, period, disease, trap, collected_on
),

totals as (
    select
        region_number,
        period,
        disease,
        sum(nights) as trap_nights,
        sum(vectors) as vectors,
        sum(vectors * vectors / nights) as squares,
        count(*) as collections,
        sum(pools)::bigint as pools,
        sum(positive_pools)::bigint as positive_pools
    from collections
    group by region_number, period, disease
)

select
    region,  -- As in `regions`.
    start_of(period) as period_start,  -- The period's first day.
    disease,  -- As in `risk`.
    collections,  -- Times that a trap was emptied.
    trap_nights,  -- The nights that those traps ran.
    vectors,  -- Specimens, weighted as in `diseases`.
    vectors / trap_nights as abundance,  -- Vectors per trap night.
    greatest(1, (squares / nullif(abundance, 0) - vectors) / nullif(collections - 1, 0))
        as dispersion,  -- How many times more the catches vary than chance alone would make them.
    pools,  -- Pools tested for the disease.
    positive_pools,  -- Those that were positive.
    infection_rate,  -- Infected per 1,000, by maximum likelihood, which allows for pool size.
    infection_rate_low,  -- The lower end of its 95% interval.
    infection_rate_high  -- The upper end.
from totals
join regions using (region_number)
left join infection_rates using (region_number, period, disease)
order by region_number, period, disease
