-- One row per decision that was asked for, the newest first. In the list of disagreements, the
-- decisions on one report stay together.

select *
from decided
where (disputed or not $disputed) and ($reviewer is null or lower(reviewer) = lower($reviewer))
    and ($submission_id is null or submission_id = $submission_id)
order by if($disputed, max(position) over (partition by report), position) desc, position desc
