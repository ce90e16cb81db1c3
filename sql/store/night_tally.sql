-- One row per kind of outcome among the submissions of tonight's input, with their number.

with tonight as (
    select submission_id from given
    union
    -- A file that is missing tonight counts as the photo that it was before.
    select stored.submission_id
    from stored
    semi join (from given where sha256 is null) using (report, file)
)

select
    status,
    reason,
    submission_id not in (select submission_id from stored) as is_new,
    file != '' as names_a_photo,
    expert_label is not null and absent is not true as has_label,
    reported,
    coalesce(is_trap_catch, false) as is_trap_catch,
    count(*) as submissions
from outcomes
semi join tonight using (submission_id)
group by all
