-- One row per kind of report, region and period whose counts may be shown, and from which period
-- on. A large region's are shown at once. Elsewhere they wait until enough people have reported to
-- hide any one of them, and are then released as a batch. What has waited a whole window is dropped.

with spans as (
    -- A person's report `lasts` until they send the next one or it leaves the window, so that
    -- nobody is counted twice.
    select kind, region_number, period, lasts, count(*) as people
    from (
        select
            *,
            least(
                lead(period) over (partition by kind, region_number, person order by period)
                    - period,
                getvariable('window_periods')
            ) as lasts
        from reporting_people
        semi join (from regions where not has_true_counts) using (region_number)
    )
    group by all
),

periods_with_reports as (
    select distinct kind, region_number, period as now from spans
),

-- This counts the people who have reported from each `period` up to `now`.
gathered as (
    select
        kind,
        region_number,
        now,
        period,
        sum(sum(people) filter (now - period < lasts)) over (
            partition by kind, region_number, now order by period desc
        ) as people
    from (
        select spans.*, period + age as now
        from spans
        cross join range(getvariable('window_periods')) as ages (age)
    )
    semi join periods_with_reports using (kind, region_number, now)
    group by kind, region_number, now, period
),

-- `reaches_back_to` is the latest period from which there are enough people. A batch is due `now`,
-- unless an earlier batch has already taken that period's reports.
candidates as (
    select kind, region_number, now, max(period) as reaches_back_to
    from gathered
    where people >= getvariable('min_reporters')
    group by all
),

-- Most candidates are due whatever came before them. Each of those starts a short chain of
-- candidates that depend on one another, which `due` goes through in order.
chains as (
    select *, count(*) filter (is_due) over (partition by kind, region_number order by now) as chain
    from (
        select
            *,
            (reaches_back_to <= lag(now) over (partition by kind, region_number order by now))
                is not true as is_due
        from candidates
    )
),

due as (
    select
        kind,
        region_number,
        unnest(list_reduce(
            list([{now: now, reaches_back_to: reaches_back_to}] order by now),
            lambda batches, next:
                if(next[1].reaches_back_to > batches[-1].now, batches || next, batches)
        )).now as now
    from chains
    group by kind, region_number, chain
),

batches as (
    select *, lag(now) over (partition by kind, region_number order by now) as previous from due
)

select kind, region_number, period, now as released_in
from gathered
join batches using (kind, region_number, now)
where (period > previous) is not false
union all
select distinct kind, region_number, period, period
from reporting_people
semi join (from regions where has_true_counts) using (region_number)
