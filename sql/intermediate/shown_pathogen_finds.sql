-- One row per region, disease, period and year with cases or positive pools. A row of cases counts
-- when it ends. A few cases may be known to their neighbours, so a small region has only a 1 to say
-- that there were some, and a small area has no cases.

with finds as (
    select
        region,
        disease,
        greatest(first_day, least(last_day, getvariable('today'))) as day,
        if(not imported, cases, 0) as local_cases,
        if(imported is null, cases, 0) as other_cases
    from record_cases
    anti join small_areas using (region)
    where cases > 0 and imported is not true
    union all by name
    select region, disease, period_start as day, positive_pools from trap_counts where positive_pools > 0
)

select
    region_number,
    disease,
    period_of(day) as period,
    year(day) as year,
    least(ceil(coalesce(sum(columns('_cases$')), 0)), if(has_true_counts, 1e9, 1))::integer,
    coalesce(sum(positive_pools), 0)::integer as positive_pools
from finds
join regions using (region)
where period >= getvariable('first_shown') - getvariable('pathogen_periods')
group by region_number, has_true_counts, disease, period, year
