-- One row per row of an input that no later row of that input replaces, with the number of its
-- version. A record of an export is one version. In a table, rows with one id are one version,
-- unless they differ in reporter, in date, or by a kilometre or more.

with keyed as (
    select
        given.*,
        hash(
            origin, platform, report_id,
            if(report_id is null, (file, sha256), null),
            -- Each row with neither an id nor a readable photo is a report of its own, and so is
            -- each record of a platform's export.
            if((report_id is null and sha256 is null) or is_own is false, line, null)
        ) as id
    from given
    left join platform_list using (platform)
),

sharing as (
    select position, id, line, report_id, file, sha256, reporter, stated_on, latitude, longitude
    from keyed
    where id in (select id from keyed group by id having count(*) > 1)
    -- The same photo again, under the same id, is a correction.
    qualify report_id is null or sha256 is null
        or position = max(position) over (partition by id, reporter, file, sha256)
),

-- A sheet may give the reporter, date and place on only one of a report's rows, so they are copied
-- to its other rows. The photos of one row get one place, so that they stay together.
filled as (
    select
        position, id, file, sha256,
        coalesce(last(reporter ignore nulls) over so_far, first(reporter ignore nulls) over every_row)
            as reporter,
        coalesce(last(stated_on ignore nulls) over so_far, first(stated_on ignore nulls) over every_row)
            as day,
        coalesce(last(place ignore nulls) over so_far, first(place ignore nulls) over every_row)
            as place
    from (
        select
            *,
            arg_min(if(latitude is null, null, [latitude, longitude]), position)
                over (partition by id, line) as place
        from sharing
    )
    window
        so_far as (partition by id order by position),
        every_row as (so_far rows between unbounded preceding and unbounded following)
),

breaks as (
    select
        *,
        coalesce(
            abs(place[1] - lag(place[1]) over alike) > 0.01
            or abs(place[2] - lag(place[2]) over alike) > 0.01,
            false
        ) as is_elsewhere
    from filled
    window alike as (partition by id, reporter, day order by place, position)
),

sites as (
    select
        *,
        count_if(is_elsewhere) over (partition by id, reporter, day order by place, position) as site
    from breaks
),

grouped as (
    select position, min(position) over (partition by id, reporter, day, site) as first_position
    from sites
    qualify position = max(position) over (partition by id, reporter, day, site, file, sha256)
    union all
    select position, position from keyed anti join sharing using (id)
)

select position, dense_rank() over (order by first_position) - 1 as version
from grouped
order by position
