-- One row per photo and review list that it is on, with its place in that list. `standing` holds
-- the reviews in force, which may be newer than the tables. `decided` and `drawn` are the results
-- of the queries of those names.

with unreviewed as not materialized (
    select * from photos anti join decided using (submission_id) where sha256 is not null
),

-- A reviewer's insect label holds for the whole report, so its other photos need no review.
open_photos as not materialized (
    select *
    from unreviewed
    where encounter_id not in (select report from decided where subject = 'insect' and not replaced)
),

requested as (
    select * from review_requests semi join open_photos using (submission_id)
),

candidates as (
    select submission_id, 'queue' as list, reason as kind, priority, taxon, alert_id,
        row_number() over (order by priority, region, taxon, submission_id) as rank
    from requested
    union all by name
    select submission_id, 'queue' as list, 'audit' as kind, 3 as priority, draw as rank
    from drawn
    anti join requested using (submission_id)
    where not is_done
    union all by name
    select submission_id, 'audit' as list, 'audit' as kind, draw as rank
    from drawn
    where not is_done
    union all by name
    -- Insects that have a region come first, since only they can change a risk.
    select submission_id, 'queue' as list, 'uncertain' as kind, 3 as priority,
        row_number() over (
            order by subject != 'insect', region is null, observed_on desc, submission_id
        ) as rank
    from open_photos
    anti join requested using (submission_id)
    anti join drawn using (submission_id)
    where status = 'uncertain' and expert_label is null
    union all by name
    select submission_id, status as list, status as kind,
        row_number() over (order by received_at desc, submission_id) as rank
    from unreviewed
    where status = 'duplicate' or (
        reason in ('too_small', 'blurred', 'badly_exposed', 'irrelevant')
        and coalesce(received_at >= $kept_since, true)
    )
    union all by name
    select submission_id, 'decided' as list, 'decided' as kind,
        row_number() over (order by reviewed_at desc) as rank
    from standing
    semi join decided using (review_id)
    union all by name
    select submission_id, 'found' as list, 'found' as kind,
        row_number() over (order by file, submission_id) as rank
    from photos
    where $search != '' and sha256 is not null
        and ($search in (submission_id, report_id) or contains(lower(file), lower($search)))
)

select
    * exclude (rank),
    row_number() over (partition by list, kind, is_skipped order by rank)
        * if(kind = 'audit', $audit_every - 1, 1) + if(kind = 'audit', 0.5, 0) as place
from (select *, submission_id in (select submission_id from skipped) as is_skipped from candidates)
