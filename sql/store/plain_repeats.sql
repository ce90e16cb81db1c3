-- One row per given version that says just what a stored report says now, where no other given
-- version could belong to that report. Most rows of a growing export are such repeats, and need no
-- further comparing.

with in_force as (
    select report, arg_max(number, (revision, number)) as repeats, arg_max(digest, (revision, number)) as digest
    from versions
    where origin is null
    group by report
),

repeating as (
    select number, repeats, in_force.report, origin, owner
    from versions
    join in_force using (digest)
    where origin is not null
    qualify count(*) over (partition by digest) = 1
),

open_names as (
    select unnest([name, alias]) as name
    from versions
    anti join repeating using (number)
    where origin is not null
),

contested as (
    select report
    from (select report, unnest([name, alias]) as name from versions where origin is null)
    semi join open_names using (name)
)

select * from repeating anti join contested using (report)
