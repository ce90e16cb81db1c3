-- One row per photo whose review matters for an alert, most urgent first.

-- These are the watched taxa that only the model has seen in a region, either ever or since the
-- taxon's last arrival there ended.
with unconfirmed as (
    select region, taxon, min(day) as since
    from daily_records
    left join recorded_taxa using (region, taxon)
    left join listed_ranges using (region, taxon)
    where is_watched and unconfirmed > 0
        and established_in is null and listed_as is distinct from 'established'
        and (records is null or day - last_on > 7 * getvariable('distribution').new_arrival_after_weeks)
    group by region, taxon
),

-- The model seldom dares to name a rare species. One that it finds likelier than not is worth a look
-- where the species has never been confirmed.
suspected as (
    select submission_id, encounter_id, region, class as taxon, probability
    from encounters
    join (select submission_id, sha256 from photos) using (submission_id)
    join predictions using (sha256)
    where labelled_by = 'model' and species is null and region is not null and not is_sample
        and probability > 0.5 and class in (select taxon from watched_lineages) and model like '%/species@%'
),

-- One confirmation is enough for a region, so only its most convincing photo is put up for review.
first_detections as (
    select submission_id, 1 as priority, 'first_detection' as reason, region, taxon, null as alert_id
    from (
        select submission_id, encounter_id, encounters.region, taxon, true as is_named, confidence
        from encounters
        join unconfirmed
            on unconfirmed.region = encounters.region and taxon = found_as(label, finest_taxon, species)
        where (labelled_by = 'model' or is_probable and photos > 0) and status = 'classified' and not is_sample
            and (observed_on < since) is not true
        union all
        select submission_id, encounter_id, region, taxon, false, probability
        from suspected
        anti join recorded_taxa using (region, taxon)
        anti join (from listed_ranges where listed_as = 'established') using (region, taxon)
    )
    qualify row_number() over (partition by region, taxon order by is_named desc, confidence desc, encounter_id) = 1
),

behind_alerts as (
    select submission_id, 2 as priority, 'behind_alert' as reason, region, alerts.taxon, alert_id
    from alerts
    join encounters using (region)
    where alerts.status in ('open', 'acknowledged') and closed_at is null
        and kind in ('high_risk', 'unusual_count')
        and labelled_by = 'model' and subject = 'insect'
        and (list_contains(string_split(alerts.taxon, ', '), label) or encounters.status = 'uncertain')
        and period_of(alerts.period_start) - period_of(encounters.period_start)
            between 0 and if(kind = 'high_risk', getvariable('window_periods') - 1, 1)
)

select
    submission_id,  -- The photo, as in `photos`.
    priority,  -- 1 is the most urgent.
    reason,  -- first_detection: unconfirmed and new to its region. behind_alert: an alert rests on it.
    region,  -- As in `regions`.
    taxon,  -- What the model saw, or what the alert is about.
    alert_id  -- The alert that rests on it.
from (from first_detections union all from behind_alerts)
-- Of a photo's reasons, one that names a species says more than one that names its genus.
qualify row_number() over (partition by submission_id order by priority, alert_id, length(taxon) desc) = 1
order by priority, region, taxon, submission_id
