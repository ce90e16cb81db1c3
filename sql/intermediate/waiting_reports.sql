-- One row per encounter in a small area that waits for others. What nights bring there is let in
-- only when it comes from enough people, so that two nights' reports never differ by one person.

with arrived as not materialized (
    select
        encounter_id,
        region,
        coalesce(reported, if(subject = 'skin', 'bite', subject)) as feed,
        night,
        person_of(reporter, encounter_id) as person
    from encounters
    semi join (from regions where area_km2 < getvariable('min_area_km2')) using (region)
    where left_off is null
),

nights as (
    select region, feed, night::bigint as night, list(distinct person) as people
    from arrived
    group by all
),

-- Night by night, people gather until they are enough. Then the count starts again.
admitted as (
    select
        region,
        feed,
        list_reduce(
            list({night: night, people: people} order by night),
            lambda so_far, tonight: if(
                list_unique(so_far.people || tonight.people) >= getvariable('min_reporters'),
                {night: tonight.night, people: []::ubigint[]},
                {night: so_far.night, people: list_distinct(so_far.people || tonight.people)}
            ),
            {night: -1::bigint, people: []::ubigint[]}
        ).night as last_night
    from nights
    group by region, feed
)

select encounter_id
from arrived
join admitted using (region, feed)
where night > last_night
