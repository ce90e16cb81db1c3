-- One row per picture that was sent more than once, with its first submission, which is the one
-- that is kept. That can be a copy, if the original's submissions were superseded or undone.

select original, of_site, submission_id, file
from with_originals
-- Few pictures are sent more than once, and this filter spares sorting all the others.
where original is not null
    and hash(original) in (select hash(original) from with_originals group by 1 having count(*) > 1)
qualify row_number() over (
    partition by original, of_site order by night, sha256 != original, file, report, submission_id
) = 1
