-- One row per bite or breeding site that may be released.

select
    encounter_id,
    region_number,
    kind,
    period_of(period_start) as period,
    person
from bite_and_site_reports
join regions using (region)
anti join waiting_reports using (encounter_id)
where is_certain
