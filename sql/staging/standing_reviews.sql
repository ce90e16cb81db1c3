-- One row per reviewed submission: its latest label or rejection that was not undone.

select *
from record_reviews
where action in ('label', 'reject')
    and review_id not in (select undoes from record_reviews where undoes is not null)
qualify row_number() over (
    partition by submission_id order by reviewed_at desc, commit_number desc, review_id
) = 1
