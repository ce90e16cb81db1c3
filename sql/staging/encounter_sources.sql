-- One row per encounter: who reported it, where and when. The values come from the report whose
-- photos were kept, and its copies fill in what that one lacks.

with members as not materialized (
    select
        encounter,
        submission_id as encounter_id,
        platform,
        report_id,
        latitude,
        if(latitude is null, null, longitude) as longitude,
        if(latitude is null, null, uncertainty_m) as uncertainty_m,
        observed_on,
        if(observed_on is null, null, observed_until) as observed_until,
        reporter,
        reported,
        if(status in ('classified', 'uncertain') and sha256 is not null, 1, 0)::bigint as photos,
        arrival,
        stands_alone,
        arrival + if(copies_another, 1::bigint << 40, 0) as precedence,
        precedence + if(latitude is null, 1::bigint << 41, 0) as place_precedence,
        precedence + if(observed_on is null, 1::bigint << 41, 0) as date_precedence
    from reviewed
    join report_members using (arrival)
)

select * exclude (arrival, stands_alone, precedence, place_precedence, date_precedence)
from members
where stands_alone
union all by name
select
    encounter,
    arg_min(encounter_id, arrival) as encounter_id,
    arg_min_null(platform, precedence) as platform,
    arg_min_null(report_id, precedence) as report_id,
    arg_min_null(latitude, place_precedence) as latitude,
    arg_min_null(longitude, place_precedence) as longitude,
    arg_min_null(uncertainty_m, place_precedence) as uncertainty_m,
    arg_min_null(observed_on, date_precedence) as observed_on,
    arg_min_null(observed_until, date_precedence) as observed_until,
    arg_min(reporter, precedence) as reporter,
    max(reported) as reported,
    sum(photos)::bigint as photos
from members
where not stands_alone
group by encounter
