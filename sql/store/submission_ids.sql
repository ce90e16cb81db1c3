-- One row per given row, in order, with its `submission_id`. A report's photo has one id in all
-- versions. A new photo takes the id that it inherits, or else its usual one. If another report has
-- that id already, the photo gets an id that is derived from its own report's number.

with known as (
    select report, file, sha256, min(submission_id) as known_id
    from stored
    group by report, file, sha256
),

unknown as (
    select
        report,
        file,
        sha256,
        arg_min(submission_id, position) as plain_id,
        min(inherited_id) as inherited_id,
        bool_or(platform = 'folder') as is_loose
    from given
    anti join known on known.report = given.report
        and known.file is not distinct from given.file
        and known.sha256 is not distinct from given.sha256
    group by report, file, sha256
),

-- A photo from a folder may share its id with the table's row that names it, and with no other row.
first_claims as (
    select coalesce(inherited_id, plain_id) as wanted_id, is_loose, min(report) as claimed_by
    from unknown
    where (wanted_id, is_loose) not in (select (submission_id, platform = 'folder') from stored)
        and (inherited_id is not null or plain_id not in (select submission_id from reserved))
    group by wanted_id, is_loose
),

ids as (
    select * from known
    union all
    select
        report, file, sha256,
        if(report = claimed_by, wanted_id, sha256(plain_id || report)[:24])
    from unknown
    left join first_claims on wanted_id = coalesce(inherited_id, plain_id) and first_claims.is_loose = unknown.is_loose
)

select known_id as submission_id
from given
join ids on ids.report = given.report
    and ids.file is not distinct from given.file
    and ids.sha256 is not distinct from given.sha256
order by position
