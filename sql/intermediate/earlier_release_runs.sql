-- One row per night that ran with the score and the alert rules of release 0.6 or earlier. Such a
-- night is recognised by its stored settings, which have no section on true counts.

select night, started_at, inputs
from record_runs
where night is not null and not json_exists(settings, '$.surveillance.true_counts')
