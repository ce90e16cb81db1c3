-- This file defines the macros and tables that the views of `disclosure.py` use.

-- Returns the centre of the grid square that holds a coordinate, kept between -most and most.
create temporary macro centre(degrees, most) as case when degrees is not null then greatest(-most, least(most,
    round((floor(least(degrees, most - 1e-9) / getvariable('grid')) + 0.5) * getvariable('grid'), 7)
)) end;

-- Returns the metres from a square's centre to its corner at the equator, where that is furthest.
create temporary macro corner_m() as getvariable('grid') * 111700 / sqrt(2);

-- Returns a point's uncertainty with the grid's added. It is rounded up to quarters of `corner_m`,
-- since a phone's exact figure would tell its report from the others.
create temporary macro widened(uncertainty_m) as
    ceil(corner_m() * (1 + ceil(coalesce(uncertainty_m, 0) / corner_m() * 4) / 4));

-- Hashes an id with the store's secret, so that it can't be matched with a public one.
create temporary macro rekeyed(id) as sha256(getvariable('secret') || id)[:24];

-- One row per region that is so small that its name is nearly an address.
create temporary table small_regions as
select region from regions where area_km2 < getvariable('min_area_km2');

-- One row per small region whose outline would give a report away: an H3 cell is listed only
-- because something was reported there.
create temporary table hidden_regions as
select region
from small_regions
anti join (select region from risk where score is not null) using (region)
where getvariable('hexagons');

-- One row per credit that several people's reports share, so that it names none of them.
create temporary table shared_credits as
select attribution as shared
from photos
where attribution is not null
    and not list_contains(getvariable('darwin_core') || getvariable('credited_platforms'), platform)
group by attribution
having count(distinct reporter) >= greatest(2, getvariable('min_reporters'));

-- Returns a photo's credit without the link to its record, and without the name of one person.
create temporary macro credit(platform, attribution, report_id) as case
    when list_contains(getvariable('credited_platforms'), platform) then
        getvariable('credits')[list_position(getvariable('credited_platforms'), platform)]
    when list_contains(getvariable('darwin_core'), platform) then coalesce(
        nullif(regexp_extract(attribution, '^(.*?), https://www.gbif.org/', 1), ''),
        if(contains(attribution, ', ' || report_id), split_part(attribution, ', ' || report_id, 1), null)
    )
    when attribution in (select shared from shared_credits) then attribution
end;
