-- One row per submission: the encounter that its report is part of, numbered by the `arrival` of its
-- first submission. Reports are one encounter if they have the same photos and no others, and their
-- places and dates agree or are missing.

with pictures as not materialized (
    select report, coalesce(duplicate_of_id, submission_id) as picture, duplicate_of_id
    from reviewed
    where status != 'rejected' and (sha256 is not null or reported is not null)
),

copied as (
    select
        report,
        -- Reports that have the same pictures get one number, since lists are slow to sort.
        min(report) over (partition by list_sort(list(distinct picture))) as pictures,
        count(duplicate_of_id) as copies
    from pictures
    where report in (
        select report from pictures where picture in (select duplicate_of_id from pictures)
    )
    group by report
),

described as (
    select
        report,
        any_value(pictures) as pictures,
        min(arrival) as first_arrival,
        -- The report with the fewest copied photos takes precedence, and then the earliest.
        (any_value(copies), first_arrival) as precedence,
        arg_min(latitude, arrival) as latitude,
        arg_min(longitude, arrival) as longitude,
        arg_min(observed_on, arrival) as day
    from reviewed
    join copied using (report)
    group by report
),

-- Places are told apart by gaps of a kilometre: first from south to north, then from west to east.
bands as (
    select *, count_if(gap > 0.01) over (partition by pictures order by latitude) as band
    from (
        select *, latitude - lag(latitude) over (partition by pictures order by latitude) as gap
        from described
    )
),

sites as (
    select
        * exclude (gap, east_gap),
        if(
            latitude is null,
            null,
            (band, count_if(east_gap > 0.01) over (partition by pictures, band order by longitude))
        ) as own_site
    from (
        select
            *,
            longitude - lag(longitude) over (partition by pictures, band order by longitude) as east_gap
        from bands
    )
),

-- A report without a place or a date takes it from the first report with the same pictures that it
-- does not contradict.
placed as (
    select
        *,
        coalesce(
            own_site,
            arg_min(own_site, precedence) filter (day is not null) over (partition by pictures, day),
            if(day is null, arg_min(own_site, precedence) over (partition by pictures), null),
            arg_min(own_site, precedence) filter (day is null) over (partition by pictures)
        ) as site
    from sites
),

dated as (
    select *, coalesce(day, arg_min(day, precedence) over (partition by pictures, site)) as its_day
    from placed
),

linked as (
    select
        report,
        min(first_arrival) over alike as encounter,
        precedence != min(precedence) over alike as copies_another
    from dated
    window alike as (partition by pictures, site, its_day)
),

reports as (
    select report, min(arrival) as first_arrival, count(*) as submissions
    from reviewed
    group by report
)

select
    arrival,
    coalesce(linked.encounter, first_arrival) as encounter,
    coalesce(copies_another, false) as copies_another,
    -- Most submissions are a whole encounter alone, and need not be compared with any other.
    submissions = 1 and linked.report is null as stands_alone
from reviewed
join reports using (report)
left join linked using (report)
