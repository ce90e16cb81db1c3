-- One row per region, period and disease that the report may show, with the period's position on
-- its slider. Where no source covers the vectors there is no row. Nor is there one in a small
-- area whose reports are all held back.

select
    region_number,
    (period - getvariable('first_shown'))::integer as position,
    disease,
    level,
    withheld,
    score as exact_score,
    -- Rounding must not lift a score into the next level.
    case level
        when 'low' then least(round(score, 2), getvariable('moderate') - 0.01)
        when 'moderate' then least(round(score, 2), getvariable('high') - 0.01)
        when 'high' then round(score, 2)
    end::float as score,
    score_low::float as score_low,
    score_high::float as score_high,
    vector_reports::float as vector_reports,
    usual_vector_reports::float as usual,
    last_year_vector_reports::float as last_year,
    if(basis = 'reports', rate * risk.effort, null)::float as steadied,
    if(basis = 'reports', risk.effort, null)::float as effort,
    if(basis = 'reports', turnout, null)::float as turnout,
    if(basis = 'traps', vector, null)::float as trapped,
    if(score is null, null, columns('_factor$'))::float,
    if(score is null, null, temperature_c + 100)::float as celsius,  -- The page packs no negative number.
    score is not null and from_normals is true as from_normals,
    caution,
    basis is not null and circulates is true as circulates
from risk
join regions using (region)
join periods using (period_start)
where period >= getvariable('first_shown')
    and withheld is distinct from 'not_covered'
    and (basis is not null or pooled_reports > 0 or region not in (select region from small_areas))
