-- One row per finished run.

select
    run_id,  -- As in `photos`.
    night,  -- Counts the runs from 1.
    started_at,  -- In UTC.
    finished_at,  -- In UTC.
    submissions,  -- In its input. The four statuses add up to this.
    new_submissions,  -- Those that the store did not have.
    classified,  -- As the run left them, before any review.
    uncertain,  -- The model gave only a best guess.
    duplicate,  -- Copies of another photo.
    rejected,  -- See `photos.reason`.
    settings,  -- As JSON.
    models_version,  -- The version of all models and their settings together.
    models,  -- Each model's name, version and measured accuracy, as JSON.
    bitesurv_version  -- The release that ran it.
from record_runs
order by night, started_at
