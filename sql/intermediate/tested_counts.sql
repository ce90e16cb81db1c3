-- One row per region, period and label that is tested for an unusual count. It has the label's
-- released reports, and all those from the sources that cover it. Uncertain photos stay in that
-- total, so that a share means the same however many there are.

with tested as (
    select unnest(getvariable('tested_labels')::text[]) as label
),

sources as (
    select
        region_number,
        released_in as period,
        platform,
        country_of(bundled, area_number) as country,
        tested.label,
        sum(if(evidence.label = tested.label, weight, 0)) as weight,
        sum(if(evidence.label = tested.label, reports, 0)) as reports,
        sum(weight) as all_weight,
        sum(reports) as all_reports
    from evidence
    join (select kind, platform from evidence_kinds) using (kind)
    join region_list using (region_number)
    cross join tested
    where released_in is not null
    group by region_number, released_in, platform, country, tested.label
)

select
    region_number,
    period,
    label,
    has_enough_people,
    sum(if(period >= since, columns('weight|reports$'), 0))::double
from sources
left join covered_labels using (platform, country, label)
join (select region_number, period, has_enough_people from cells) using (region_number, period)
group by all
