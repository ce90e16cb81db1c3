-- One row per feed, thing counted and period that the bulletin may compare, with the released reports
-- of all regions. Where the count is not known, `missing` says why.

with compared as (
    select unnest(range(getvariable('first_compared'), getvariable('last_compared') + 1)) as period
),

counted as (
    select 'insects' as feed, label as item, period, reports from released_counts where label is not null
    union all
    select 'insects', 'insects', period, reports from released_counts
    union all
    select kind, kind, period, reports from released_bites_and_sites
    union all
    select 'traps', disease, period_of(period_start), vectors from trap_counts
),

totals as (
    select feed, item, period, sum(reports)::bigint as reports
    from counted
    semi join compared using (period)
    group by all
),

-- A label's count is a true zero only if a source that covers it brought reports then.
looked_for as (
    select distinct covered_labels.label as item, released_in as period
    from evidence
    join (select kind, platform from evidence_kinds) using (kind)
    join region_list using (region_number)
    join covered_labels using (platform)
    where country = country_of(bundled, area_number) and released_in >= since
)

select
    feed,
    item,
    period,
    case
        when reports is not null then null
        when newest_on is null then 'gap'
        when (feed, period) not in (select (feed, period) from totals) then 'held_back'
        when (item, period) not in (select (item, period) from looked_for) then 'not_covered'
    end as missing,
    coalesce(reports, 0) as reports
from (select distinct feed, item from totals)
cross join compared
left join totals using (feed, item, period)
left join feed_periods using (feed, period)
