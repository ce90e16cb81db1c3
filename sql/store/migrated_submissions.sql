-- One row per submission of a store of format 1, in the form of an input's row, so that it can be
-- matched to a report. Each night's rows count as one input.

with described as (
    select
        submissions.* replace (
            -- Format 1 had the publisher only in the credit, before the record's id or link.
            if(
                platform in ('gbif', 'darwin_core'),
                nullif(regexp_extract(attribution, '^(.*?), (https://www.gbif.org/|' || regexp_escape(report_id) || '(;|$))', 1), ''),
                null
            ) as publisher
        ),
        -- Format 1 stored no repeats, so only their ids show that equal rows are separate reports.
        coalesce(regexp_full_match(report_id, 'row-[0-9a-f]{16}-\d+'), false) as is_made_up,
        if(observed_on = try_cast(taken_at[:10] as date), null, observed_on) as stated_on
    from submissions
    left join inspections using (sha256)
)

select
    * exclude (line),
    if(is_made_up, 0, dense_rank() over (order by commit_number, night)) as origin,
    if(
        platform in ('table', 'folder'),
        row_number() over (order by submission_id),
        dense_rank() over (order by platform, report_id, revision)
    ) as line
from described
order by origin, submission_id
