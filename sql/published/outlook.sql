-- One row per region, disease and coming period: how many reports of its vectors to expect. It
-- forecasts reports, and neither mosquitoes nor cases. A region with no insect report in the past year
-- has no rows.

select
    region,  -- As in `regions`.
    disease,  -- As in `diseases`.
    start_of(period) as period_start,  -- The coming period's first day.
    periods_ahead,  -- 1 is the period after the newest with insect reports.
    round(expected, 3) as expected,  -- The mean number of vector reports in that one period, counted as for `risk.vector_reports`.
    low,  -- The lower end of the interval that holds the count 95 times in 100.
    high,  -- The upper end.
    withheld  -- Why there is no forecast: short_history under 8 weeks, or few_reports under 10 vectors in a year.
from forecasts
join regions using (region_number)
order by region_number, disease, period
