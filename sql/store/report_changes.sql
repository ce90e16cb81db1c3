-- One row: how many of an input's reports are new, corrected, unchanged and ambiguous. `before` and
-- `after` are the current submissions of the stored reports that get a new version.

with facts as (
    select
        moment, report, submission_id, rejection, latitude, longitude, uncertainty_m, observed_on,
        observed_until, reporter, expert_subject, expert_label, expert_species, expert_taxon, guess,
        absent, nullif(life_stage, 'adult'), nullif(is_sample, false), is_trap_catch, reported,
        is_probable
    from (select 'before' as moment, * from before union all select 'after', * from after)
),

corrected as (
    select * exclude (moment) from facts group by all having count(*) = 1
),

reports as (
    select
        report in (select report from stored) as is_known,
        report in (select report from corrected) as is_corrected,
        count(rival) > 0 as has_rival
    from given
    group by report
)

select
    count(*) filter (not is_known and not has_rival) as new,
    count(*) filter (is_known and is_corrected) as corrected,
    count(*) filter (is_known and not is_corrected) as unchanged,
    count(*) filter (not is_known and has_rival) as ambiguous
from reports
