-- One row per region and period with an outcome for a back-test: the share of positive pools, or
-- the incidence of cases. Within the dates that the table of cases covers, a period without a row
-- had no cases.

with covered as (
    select unnest(range(period_of(min(first_day)), period_of(max(last_day)) + 1)) as period
    from record_cases
    where disease = getvariable('disease') and getvariable('against') = 'cases'
),

watched as (
    select distinct region_number
    from risk
    join regions using (region)
    where score is not null
)

select region_number, period_of(period_start) as period, positive_pools / pools as outcome
from trap_counts
join regions using (region)
where disease = getvariable('disease') and getvariable('against') = 'traps' and pools > 0
union all
select region_number, period, coalesce(spread, 0)
from watched
cross join covered
left join (from case_periods where disease = getvariable('disease')) using (region_number, period)
order by region_number, period
