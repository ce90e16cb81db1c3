-- One row per region, group of diseases and run of periods in which the level of any of them is
-- high. Runs in which the level is moderate but its interval reaches high have rows too, since they
-- keep an alert from being retracted.

with settled as not materialized (
    from risk where period_start not in (select start_of(period) from just_begun)
),

scored as not materialized (
    select
        settled.*,
        period_of(period_start) as period,
        position,
        vector_group,
        struct_pack(*columns(
            '^(disease|score.*|basis|pooled_reports|caution|vector|vector_reports|effort|.*_factor)$'
        )) as figures
    from settled
    join vector_groups using (disease)
    where score is not null
),

-- One disease, the `speaker`, represents its group in each period. It is one that circulates, or
-- else the first in the table of diseases.
levels as (
    select
        region,
        vector_group,
        period,
        level = 'high' as is_high,
        arg_min(figures, (circulates is not true, position)) as speaker,
        list(disease) filter (circulates) as circulating
    from scored
    where level = 'high' or (
        level = 'moderate' and score_high >= getvariable('high')
        and region in (select region from record_alert_events)
    )
    group by all
),

-- A group is covered where a narrower group with a shared vector is high too, since that group's
-- alert already warns of the vector.
covered as (
    select distinct own.region, own.vector_group, own.period, true as is_covered
    from levels as own
    join (select distinct vector_group, unnest(yields_to) as narrower from vector_groups) using (vector_group)
    join levels as other
        on (other.region, other.vector_group, other.period) = (own.region, narrower, own.period)
    where other.is_high
),

numbered as (
    select *, count(*) filter (gap > getvariable('quiet_periods')) over in_order as episode
    from (
        select *, period - lag(period) over (partition by region, vector_group, is_high order by period) as gap
        from levels
        left join covered using (region, vector_group, period)
    )
    window in_order as (partition by region, vector_group, is_high order by period)
),

episodes as (
    select
        region,
        vector_group,
        is_high,
        min(period) as first,
        max(period) as last,
        arg_min(speaker, period) as at_first,
        arg_max(speaker, period) as at_last,
        flatten(list(circulating) filter (circulating is not null)) as circulating,
        is_high and count(is_covered) < count(*) as can_raise,
        arg_max(is_covered is not null, period) as is_covered
    from numbered
    group by region, vector_group, is_high, episode
),

last_scores as (
    select region, vector_group, max(period) as last_scored from scored group by all
),

after_lower as (
    select distinct episodes.region, episodes.vector_group, first, figures as before
    from episodes
    join scored on scored.region = episodes.region and scored.disease = at_first.disease
        and period = first - 1
    where level != 'high'
)

select
    region,
    members,
    first,
    last,
    start_of(first) as period_start,
    at_first,
    at_last,
    list_filter(members, lambda member: list_contains(circulating, member)) as circulating,
    can_raise,
    is_covered,
    before,  -- This is null unless the period before had a lower score.
    -- This is null once a later period has a lower score.
    if(is_high and last = last_scored, (select period_of(max(period_start)) from settled) - last, null)
        as periods_without_score
from episodes
join (select distinct vector_group, members from vector_groups) using (vector_group)
join last_scores using (region, vector_group)
left join after_lower using (region, vector_group, first)
