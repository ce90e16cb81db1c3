-- One row per report whose newest version is withdrawn, private or obscured. When Mosquito Alert's
-- API withdraws a report, its versions in the yearly files count as withdrawn too. Those have a
-- revision of at most 2, and the API's records a higher one.

with newest as (
    select
        report,
        max(revision) as revision,
        arg_max_null(if(rejection = 'withdrawn', 'withdrawn', geoprivacy), (revision, version)) as state,
        arg_max_null(uncertainty_m, (revision, version)) as uncertainty_m,
        max(version_of) as version_of,
        list_distinct(list(name) || list(alias)) as names
    from submissions
    group by report
),

withdrawn_by_api as (
    select version_of, max(revision) as revision
    from newest
    where revision > 2
    group by version_of
    having bool_and(state is not distinct from 'withdrawn')
)

select
    report,
    state,
    revision,
    uncertainty_m,
    list_distinct(list_append(names, if(revision > 2, version_of, null))) as keys
from newest
where state is not null
union all
select report, 'withdrawn', withdrawn_by_api.revision, null, names
from newest
join withdrawn_by_api using (version_of)
where state is null
