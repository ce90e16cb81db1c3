-- One row per report that no longer counts, because another report has replaced it.

-- Mosquito Alert's yearly files give each version of a report an id of its own, and the version
-- received last is used. Its API, whose revisions are above 2, has one record for each report. That
-- record replaces all the versions. It is itself never replaced, since two people may send reports
-- in the same millisecond, and those would look like versions of one report.
with versions as (
    select report, version_of, min(night) as night, max(revision) > 2 as is_from_api
    from standing_submissions
    where version_of is not null
    group by version_of, report
    having is_from_api or bool_or(rejection is distinct from 'withdrawn')
)

select report
from versions
qualify not is_from_api and (
    bool_or(is_from_api) over (partition by version_of)
    or night < max(night) over (partition by version_of)
)
union all
-- A photo from a folder is replaced by the row of a table that names it.
select report
from record_submissions
where platform = 'folder' and submission_id in (
    select submission_id from record_submissions where platform != 'folder' and sha256 is not null
)
