-- One row per encounter in a small area that is held back until more people report there. New
-- reports are let in only once they come from enough people, so that comparing two nights' pages
-- never shows what one person sent.

with arrived as not materialized (
    select
        encounter_id,
        region,
        coalesce(reported, if(subject = 'skin', 'bite', subject)) as feed,
        night,
        person_of(reporter, encounter_id) as person
    from encounters
    semi join small_areas using (region)
    where left_off is null
),

nights as (
    select region, feed, night::bigint as night, list(distinct person) as people
    from arrived
    group by all
),

-- This adds up the people night by night. Once they are enough, their reports are let in and the
-- count starts again.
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
