-- One row per submission: its report, and the encounter that copies join that report to.
-- Both are numbered by the `arrival` of their first submission.

with recursive shared_ids as (
    select arrival, platform, report_id, night, reporter, latitude, longitude, observed_on
    from reviewed
    where report_id is not null
    qualify count(*) over (partition by platform, report_id) > 1
),

-- Spreadsheets number their reports from 1 again. Rows with one id are different reports when
-- they differ in reporter, by a kilometre or more, or in both night and date.
breaks as (
    select
        *,
        row_number() over alike as position,
        coalesce(
            reporter != lag(reporter ignore nulls) over alike
            or abs(latitude - lag(latitude ignore nulls) over alike) > 0.01
            or abs(longitude - lag(longitude ignore nulls) over alike) > 0.01
            or (night != lag(night) over alike and observed_on != lag(observed_on) over alike),
            false
        ) as starts_report
    from shared_ids
    window alike as (
        partition by platform, report_id order by observed_on, reporter, latitude, longitude, arrival
    )
),

numbered as (
    select
        arrival,
        platform,
        report_id,
        sum(starts_report::integer) over (partition by platform, report_id order by position) as use
    from breaks
),

shared_reports as (
    select arrival, min(arrival) over (partition by platform, report_id, use) as report
    from numbered
),

members as (
    select arrival, submission_id, duplicate_of_id, coalesce(report, arrival) as report
    from reviewed
    left join shared_reports using (arrival)
),

copies as (
    select distinct copy.report as copier, kept.report as original
    from members as copy
    join members as kept on kept.submission_id = copy.duplicate_of_id
    where copy.report != kept.report
),

links as (
    select copier as report, original as neighbour from copies
    union
    select original, copier from copies
),

-- The lowest number spreads along the links until nothing changes.
linked (report, encounter) using key (report) as (
    select distinct report, report from links
    union all
    select links.neighbour, min(linked.encounter)
    from linked
    join links using (report)
    join recurring.linked as so_far on so_far.report = links.neighbour
    where linked.encounter < so_far.encounter
    group by links.neighbour
)

select
    arrival,
    report,
    coalesce(linked.encounter, report) as encounter,
    report in (select copier from copies) as copies_another
from members
left join linked using (report)
