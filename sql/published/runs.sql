-- One row per run, failed and undone ones included.

select
    run_id,  -- As in `photos`.
    night,  -- Counts from 1 the runs that added to the store. Null for one that failed before.
    started_at,  -- In UTC.
    finished_at,  -- When its tables were built, or it failed, in UTC. Null if it was killed.
    submissions,  -- In its input. The four statuses add up to this.
    new_submissions,  -- Those that the store did not have.
    classified,  -- As the run left them, before any review.
    uncertain,  -- The model gave only a best guess.
    duplicate,  -- Copies of another photo.
    rejected,  -- As in `photos.status`.
    settings,  -- As JSON.
    models_version,  -- The version of all models and their settings together.
    models,  -- Each model's name, version and measured accuracy, as JSON.
    bitesurv_version,  -- The release that ran it.
    status,  -- finished, failed, undone or running.
    error,  -- Why it failed.
    epoch(finished_at - started_at) as seconds,  -- How long it took.
    undone_at,  -- In UTC.
    [{'role': each.role, 'path': each.path, 'sha256': each.sha256} for each in inputs]
        as inputs,  -- What it read. A folder's checksum covers its files' names and contents.
    new_reports,  -- These four add up to the reports in its input.
    corrected_reports,  -- Stored ones whose label, place, date or photos it changed.
    unchanged_reports,  -- Stored ones that it gave again.
    ambiguous_reports  -- New ones that may have been meant as corrections. See `photos.problems`.
from record_runs
order by started_at, night
