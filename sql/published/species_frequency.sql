-- One row per region, period and taxon. Counts are the period's own. Estimates pool the window
-- that ends with it, are corrected for the classifier's errors, and lean on the wider area.
-- They are null for a taxon that no source covers.

with counted as (
    select region_number, period, label as taxon, sum(reports) as reports, sum(confirmed) as confirmed
    from evidence
    group by region_number, period, label
),

covered as (
    select region_number, label as taxon, min(since) as since
    from coverage
    join region_list on country = country_of(bundled, area_number)
    where label is not null
    group by all
),

estimates as (
    select
        region_number,
        period,
        taxon,
        if(period >= since, columns('share.*|abundance.*'), null) as '\0'
    from frequency_estimates
    left join covered using (region_number, taxon)
)

select
    region,  -- As in `regions`.
    start_of(period) as period_start,  -- The period's first day.
    taxon,  -- An insect label.
    coalesce(counted.reports, 0)::bigint as reports,  -- Encounters identified as the taxon.
    coalesce(confirmed, 0)::bigint as confirmed_reports,  -- Those that a person identified.
    uncertain_reports,  -- Insect encounters that the model would not identify.
    cells.reports as total_reports,  -- All insect encounters, uncertain ones included.
    window_reports,  -- All insect encounters in the window.
    share,  -- The taxon's estimated share of insect encounters in the window.
    share_low,  -- The lower end of its 95% interval, which includes the correction's uncertainty.
    share_high,  -- The upper end.
    effort,  -- In the window: the sum of each period's reporters, or your own measure.
    abundance,  -- Estimated encounters with the taxon per unit of effort.
    abundance_low,  -- The lower end of its 95% interval.
    abundance_high  -- The upper end.
from estimates
join cells using (region_number, period)
join regions using (region_number)
left join counted using (region_number, period, taxon)
order by region_number, period, taxon
