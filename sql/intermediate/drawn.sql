-- One row per region that is drawn on the report's map: all of a user's own, the bundled ones of
-- each country with something to show, or the H3 cells with something to show. `weight` says how
-- much the region counts when the map's opening view is chosen.

with reported as (
    select distinct region_number, 1 as reports from shown_risk
    union all
    select region_number, reports from released_counts where period >= getvariable('first_shown')
    union all
    select region_number, reports from released_bites_and_sites where period >= getvariable('first_shown')
),

shown as (
    select region_number, sum(reports)::double as weight
    from (
        from reported
        union all
        select region_number, 0 from shown_distribution
        union all
        select region_number, 0 from shown_findings
        union all
        select region_number, 0 from shown_pathogen_finds
        union all
        select region_number, 0 from record_pathogens join regions using (region) where circulates
    )
    group by region_number
),

listed as (
    select *, not bundled and not getvariable('hexagons') as is_own
    from region_list
    left join shown using (region_number)
)

select
    row_number() over (order by region_number) - 1 as shape,
    region_number,
    region,
    latitude,
    longitude,
    is_own,
    wider_area,
    geometry,
    coalesce(weight, 0) as weight
from listed
where weight is not null or is_own
    or (bundled and wider_area in (select wider_area from listed where weight is not null))
