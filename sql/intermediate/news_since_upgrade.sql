-- One row per kind of alert, region and period with data that the earlier release never saw. An
-- episode that begins there is real news, and not a side effect of the upgrade's new rules.

with last_run as (
    select max(night) as last_night, max(started_at) as last_started_at from earlier_release_runs
),

counts as (
    select region, period_of(period_start) as period
    from encounters
    cross join last_run
    where subject = 'insect' and left_off is null
    group by region, period_start
    having count(*) filter (night > last_night) >= count(*) / 2
),

confirmations as (
    select arrivals.region, period_of(first_on) as period
    from arrivals
    join encounters on encounters.region = arrivals.region and observed_on is not distinct from first_on
        and arrivals.taxon = found_as(encounters.label, finest_taxon, species)
    left join (select submission_id, reviewed_at from standing_reviews) using (submission_id)
    cross join last_run
    where labelled_by != 'model' and (night > last_night or reviewed_at > last_started_at)
),

files as (
    select night, unnest(inputs, recursive := true) from record_runs where night is not null
),

changed_tables as (
    select role
    from files
    cross join last_run
    group by role, sha256
    having bool_and(night > last_night)
),

-- A user's table is replaced whole, so its latest weeks are taken to be what is new in it.
table_rows as (
    select role, region, period
    from (
        select 'cases' as role, region, period_of(first_day) as period from record_cases
        union
        select 'traps', region, period_of(collected_on) from record_traps
    )
    semi join changed_tables using (role)
    qualify period > max(period) over (partition by role) - getvariable('provisional_periods')
)

select unnest(['high_risk', 'unusual_count']) as kind, region, period from counts
union
select 'introduced', region, period from confirmations
union
select unnest(if(role = 'cases', ['local_cases'], ['high_risk', 'introduced'])), region, period
from table_rows
