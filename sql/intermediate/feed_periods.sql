-- One row per feed and period in which it brought anything, with its newest day. Any other period
-- is a gap in that feed, whatever the other feeds brought.

select 'insects' as feed, period_of(period_start) as period, max(observed_on) as newest_on
from encounters
where subject = 'insect' and reported is null
group by period_start
having period in (select period from active_periods)
union all
select 'traps', period_of(collected_on) as period, max(collected_on) from record_traps group by all
union all
select kind, period_of(period_start) as period, max(observed_on)
from bite_and_site_reports
where is_certain
group by all
