-- One row per feed, thing counted and period that the bulletin compares, with the released reports
-- of all regions. The count is null where the feed has a gap, or where all that it brought is held
-- back for privacy.

with compared as (
    select unnest(getvariable('compared_periods')) as period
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
)

select
    feed,
    item,
    period,
    newest_on is null as is_gap,
    if((feed, period) in (select (feed, period) from totals), coalesce(reports, 0), null) as reports
from (select distinct feed, item from totals)
cross join compared
left join totals using (feed, item, period)
left join feed_periods using (feed, period)
