-- One row per submission that still counts: those of each report's newest version, and the report's
-- earlier photos, which take the newest label, place and date. Reports that another one has
-- replaced are left out.

-- A report's rival is another report with its id, which it may have been meant to correct.
with rivals as (
    select distinct report, rival from record_submissions where rival is not null
),

ambiguous as (
    select distinct unnest([report, rival]) as report
    from rivals
    where rival in (select report from record_submissions)
)

select
    standing.* replace (
        if(
            ambiguous.report is null,
            problems,
            list_append(
                problems,
                'another report has this id, and one may be a correction of the other; both count'
            )
        ) as problems
    )
from standing_submissions as standing
anti join superseded_reports using (report)
left join ambiguous using (report)
