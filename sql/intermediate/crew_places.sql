-- One row per hotspot and recent first detection, ranked for crews. A confirmed first detection comes
-- first, since a new species can still be stopped, and then a significant cluster. The rest go by
-- how many people have reported there lately.

with unconfirmed as (
    select encounter_id, taxon
    from review_requests
    join (select submission_id, encounter_id from encounters) using (submission_id)
    where reason = 'first_detection'
),

marks as (
    select
        cell,
        list_sort(list(distinct first.taxon) filter (first.taxon is not null)) as first_detections,
        list_sort(list(distinct unconfirmed.taxon) filter (unconfirmed.taxon is not null)) as to_confirm,
        list_sort(list(distinct clustered.label) filter (clustered.label is not null)) as clusters
    from hotspot_finds
    left join (from first_records where introduced) as first using (encounter_id)
    left join unconfirmed using (encounter_id)
    left join clustered_finds as clustered using (encounter_id)
    where coalesce(first.taxon, unconfirmed.taxon, clustered.label) is not null
    group by cell
),

-- A person counts half as much for each week since their last report.
urgencies as (
    select cell, round(sum(0.5 ** (age / 7)), 6) as recent_people
    from (select cell, min(age) as age from hotspot_finds group by cell, person)
    group by cell
),

-- A first detection may be in no hotspot, since its species carries no disease or its place is rough.
elsewhere as (
    select
        first.region,
        latitude,
        longitude,
        uncertainty_m,
        first.observed_on as last_on,
        1 as reporters,
        [taxon] as first_detections
    from first_records as first
    join encounters using (encounter_id)
    anti join hotspot_finds using (encounter_id)
    where introduced and latitude is not null
        and first.observed_on > (select max(observed_on) from encounters where left_off is null)
            - 7 * getvariable('hotspots').weeks
)

select
    *,
    row_number() over (
        order by first_detections is null, clusters is null, recent_people desc,
            vectors + bites + breeding_sites desc, confirmed_vectors desc, last_on desc, latitude, longitude
    ) as rank
from (
    select * exclude (place, place_km) from hotspots join urgencies using (cell) left join marks using (cell)
    union all by name
    from elsewhere
)
