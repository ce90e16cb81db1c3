-- One row per submission of format 1, as a row of an input. Each night's rows are one input.

with described as (
    select
        submissions.* replace (
            -- It stood only in the credit, before the record's id or link.
            if(
                platform in ('gbif', 'darwin_core'),
                nullif(regexp_extract(attribution, '^(.*?), (https://www.gbif.org/|' || regexp_escape(report_id) || '(;|$))', 1), ''),
                null
            ) as publisher
        ),
        -- Format 1 stored no repeats, so only their ids show that like rows are different reports.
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
