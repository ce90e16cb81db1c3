-- One row per version that still holds a place or a photo that its owner has taken down.

select distinct version, state
from submissions
join taken_down using (report)
where if(
    state = 'obscured',
    geoprivacy is null and latitude is not null
        and coalesce(submissions.uncertainty_m, 0) < taken_down.uncertainty_m,
    latitude is not null or file != ''
        -- A version may have only a label, which would count if an undo made it the newest.
        or (geoprivacy is distinct from 'private' and expert_label is not null)
)
