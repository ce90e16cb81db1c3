-- One row per seemingly new report that is a stored one under another id or reporter. That happens
-- when a sheet gains a column of ids, or when the settings name other columns for an old sheet.

with versions as (
    select
        is_given,
        any_value(report) as report,
        any_value(sheet) as sheet,
        any_value(sheet_title) as sheet_title,
        any_value(read_order) as read_order,
        min(line) as line,
        min(reporter) as reporter,
        bool_or(not regexp_full_match(report_id, 'row-[0-9a-f]{16}-\d+')) is true as has_id,
        (
            min(observed_on), min(latitude), min(longitude), min(file),
            min(coalesce(expert_species, expert_label, reported))
        )::text as sighting
    from (select *, true as is_given from given union all by name select *, false as is_given from stored)
    where platform = 'table'
    group by is_given, version
),

-- A report that its own sheet still gives in the old way has not been renamed.
earlier as (
    select * replace (bool_or(has_id) over (partition by report) as has_id)
    from versions
    where not is_given and (report, sheet) not in (select (report, sheet) from versions where is_given)
    qualify row_number() over (partition by report, read_order order by line) = 1
),

unmatched as (
    select * from versions where is_given and report in (select report from new_reports)
),

without_id as (
    select *, row_number() over (partition by sheet_title, sighting order by line, report) as nth
    from (select distinct on (report) * from earlier where not has_id order by report, read_order desc)
),

with_id as (
    select *, row_number() over (partition by sheet_title, sighting order by line, report) as nth
    from unmatched
    where has_id
),

pairs as (
    select unmatched.report, earlier.report as stored_report, 1 as preference
    from unmatched
    join earlier using (read_order, line, sighting)
    union all
    select with_id.report, without_id.report, 2
    from with_id
    join without_id using (sheet_title, sighting, nth)
    where coalesce(without_id.reporter = with_id.reporter, true)
)

select report, stored_report
from pairs
qualify row_number() over (partition by report order by preference, stored_report) = 1
    and row_number() over (partition by stored_report order by preference, report) = 1
