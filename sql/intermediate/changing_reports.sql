-- One row per report whose encounter may not have been the same ever since it arrived: it came in
-- parts, was reviewed, or has to do with another report. A replay need work out only these again.

with pictures as (
    select report, coalesce(kept_sha256, sha256) as original
    from record_submissions
    left join (select sha256, kept_sha256 from record_verdicts) using (sha256)
    where sha256 is not null
)

select report from record_submissions group by report having min(received_at) < max(received_at)
union
select report from record_submissions semi join record_reviews using (submission_id)
union
select report from pictures qualify count(*) over (partition by original) > 1
union
select report
from record_submissions
where version_of is not null
qualify count(distinct report) over (partition by version_of) > 1
