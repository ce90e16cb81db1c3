-- One row per region, period and disease: an index of exposure to its vectors, and no forecast of
-- cases. `vector` times the five factors is the exposure x, and the score is 1 - 4^-x. A null
-- factor was not available, and counts as 1.

-- Traps stand in where reports are too few.
with contested as (
    select distinct region_number, disease from scores where basis = 'traps'
),

chosen as (
    select * from scores anti join contested using (region_number, disease)
    union all
    select * from scores semi join contested using (region_number, disease)
    qualify row_number() over (
        partition by region_number, period, disease order by score is null, basis
    ) = 1
)

select
    region,  -- As in `regions`.
    start_of(period) as period_start,  -- The period's first day.
    disease,  -- As in `diseases`.
    coalesce(reports, 0) as reports,  -- The period's insect encounters, vector or not.
    coalesce(pooled_reports, 0) as pooled_reports,  -- Those behind the score: released in the window.
    score,  -- From 0 to 1. Where it is null, `withheld` says why.
    score_low,  -- The lower end of its 95% interval, which covers the uncertainty of `vector`.
    score_high,  -- The upper end.
    case
        when withheld = 'few_reports' then 'too_few_reports'
        when score is null then 'no_score'
        when score >= getvariable('high') then 'high'
        when score >= getvariable('moderate') then 'moderate'
        else 'low'
    end as level,  -- low, moderate or high. Without a score, too_few_reports, or no_score for any other reason.
    if(score is null, null, basis) as basis,  -- reports, or traps where reports were too few. Null without a score.
    vector,  -- `rate`, or the catch in traps, on a scale where 0.5 is high.
    season_factor,  -- From the wider area's earlier years, or from latitude while there are none.
    temperature_factor,  -- From thermal suitability in the window. 0 outside the limits.
    pathogen_factor,  -- From cases or infected pools, lately and at this time in earlier years.
    circulation_factor,  -- Above 1 where the pathogen circulates, below where it is absent.
    population_factor,  -- From the number of inhabitants.
    circulates,  -- Whether the pathogen is known to circulate. Unless so, speak of the vector.
    coalesce(provisional, false) as provisional,  -- Reports and labels are still arriving.
    withheld,  -- Why there is no score: not_covered, few_reports, no_species or wide_interval.
    vector_reports,  -- The vectors among `pooled_reports`, corrected for the model's errors. Null if held back or not covered.
    chosen.effort,  -- The region's average number of insect reports in a window, plus ten, times `turnout`.
    turnout,  -- The window's effort over the usual, by your table of effort. Without one it is 1.
    rate,  -- `vector_reports` over `effort`. A small count leans toward the usual one.
    vector_share,  -- The vectors' share of the window's insect reports. The score does not use it.
    usual_vector_reports,  -- What the region usually reports in these weeks. Null in its first year.
    times_usual,  -- `vector_reports` over that, if it is 1 or more. A fact about reports, not mosquitoes.
    last_year_vector_reports,  -- `vector_reports` a year earlier. Null if that is not known.
    caution,  -- all_reports_rose or all_reports_fell where other insects changed as the vectors did, which may be a change in reporting.
    temperature_c,  -- The window's mean temperature, behind `temperature_factor`.
    normals > 0 as from_normals  -- Some or all of that temperature is from monthly normals.
from chosen
join regions using (region_number)
left join cells using (region_number, period)
left join periods using (period)
order by region_number, period, disease
