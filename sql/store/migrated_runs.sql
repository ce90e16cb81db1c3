-- One row per run of a store of format 1, with the columns that `status` needs filled in. That
-- format logged only the runs that finished.

with new_photos as (
    select
        run_id,
        count(*) as photos,
        count(*) filter (status is null or status = 'rejected') as rejections,
        count(*) filter (status = 'uncertain') as doubts
    from submissions
    left join verdicts using (sha256)
    where file != ''
    group by run_id
)

select
    runs.* replace (
        'finished' as status,
        coalesce(photos, 0) as new_photos,
        coalesce(rejections, 0) as new_rejected,
        coalesce(doubts, 0) as new_uncertain,
        (select coalesce(list(distinct channel), []) from deliveries) as alert_channels
    )
from runs
left join new_photos using (run_id)
order by night
