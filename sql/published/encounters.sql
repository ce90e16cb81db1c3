-- One row per report that has a label. The photos of one report, and reports that differ in
-- nothing but being copies, count once.

with gathered as (
    select * from encounter_sources join encounter_labels using (encounter)
),

judged as (
    select
        gathered.*,
        if(uncertainty_m > radius_m, null, region) as region,
        snapped_km,
        case
            when latitude is null then 'no_place'
            when places.region is null then 'outside_regions'
            when uncertainty_m > radius_m then 'imprecise_place'
            when observed_on is null then 'no_date'
            -- An early date from a platform with old records is believed, since publishers check
            -- their dates and museums do hold specimens of 1919.
            when observed_on < (select first_day from series_starts where feed = 'reports') then if(
                has_old_records and year(observed_on) >= 1750,
                'historical',
                'implausible_date'
            )
            when is_trap_catch then 'trap_catch'
            when period_of(observed_until) != period_of(observed_on) then 'imprecise_date'
        end as left_off
    from gathered
    left join places using (latitude, longitude)
    left join platform_list using (platform)
)

select
    encounter_id,  -- As in `photos`.
    platform,  -- Where the kept report came from.
    report_id,  -- The kept report's id, as the input gives it.
    observed_on,  -- The local date, or the first day of a range.
    observed_until,  -- The last day of a range.
    if(left_off is null, start_of(period_of(observed_on)), null)
        as period_start,  -- The period that it counts in. Null if it is left off the map.
    region,  -- Null if the point is outside all regions, or less precise than its region is large.
    left_off,  -- no_place, outside_regions, imprecise_place, no_date, implausible_date, historical, trap_catch or imprecise_date; else null.
    subject,  -- insect, skin or breeding_site.
    label,  -- From a review, an expert, the sender (bite or breeding_site), an insect photo or a skin photo, in that order.
    species,  -- The binomial, where known.
    status,  -- classified, or uncertain where `label` is only the model's best guess.
    confidence,  -- The model's probability, where the label is the model's.
    labelled_by,  -- review, expert, model, or reporter for a bite or breeding site on its sender's word.
    submission_id,  -- The submission that the label came from.
    models_version,  -- Where the label is the model's.
    photos,  -- Accepted photos, without copies.
    reporter,  -- A keyed pseudonym.
    latitude,  -- WGS 84.
    longitude,  -- WGS 84.
    uncertainty_m,  -- How far off the point may be.
    snapped_km,  -- How far outside its region's outline the point lies.
    night,  -- The night that brought the label, counted from 1.
    finest_taxon,  -- The most specific row of `taxa` that the label names. Null unless it is an insect.
    life_stage,  -- egg, larva, pupa, nymph or adult, where the input or a review says.
    is_sample,  -- Tissue or DNA. It may be from a laboratory's colony, so it is no first record.
    reported,  -- bite or breeding_site, where the input says so. It then enters no score, whatever its label.
    is_probable  -- The expert said only "probably". It counts, but is no first record.
from judged
