-- This file defines the expressions that several queries share.

-- Periods are numbered consecutively, so that "four periods earlier" is a subtraction.
create macro week_zero() as
    -- Weeks are counted from a Sunday for MMWR weeks, and otherwise from a Monday.
    date '0001-01-01' - if(getvariable('period') = 'mmwr_week', 1, 0);

create macro period_of(day) as
    if(getvariable('period') = 'month', 12 * year(day) + month(day) - 1, (day - week_zero()) // 7);

create macro start_of(period) as
    if(
        getvariable('period') = 'month',
        make_date(period // 12, period % 12 + 1, 1),
        week_zero() + (7 * period)::integer
    );

-- Returns the last period whose named species tell what a region's other reports are. That is the one
-- before, so that naming a species never lowers this period's score. A new region has nothing
-- earlier to go on, so its first window uses its own.
create macro named_until(period, first_period) as
    if(period >= first_period + getvariable('window_periods'), period - 1, period);

-- A southern summer spans New Year, so there a season takes the number of the year in which it ends.
create macro season_of(day, latitude) as
    year(day + if(latitude < 0, 184, 0));

-- Returns a number for the sender of an encounter. Where no reporter is named, each report counts
-- as a different person.
create macro person_of(reporter, encounter_id) as
    hash(coalesce(reporter, encounter_id));

-- Returns the number of a region's country. A programme's own regions are all one country.
create macro country_of(bundled, area_number) as
    if(bundled, area_number, 0);

-- Returns one end of Wilson's interval for a share of n reports. A negative z gives the lower end.
create macro wilson(share, n, z) as
    round((share + z * z / (2 * n) + z * sqrt(share * (1 - share) / n + z * z / (4 * n * n))) / (1 + z * z / n), 6) + 0;

-- Returns the name that an alert gives to a find: its species, or else its label. A catch-all label
-- such as other_insect says too little, so the taxon is used in its place.
create macro found_as(label, taxon, species) as
    coalesce(species, if(list_contains(getvariable('catch_alls'), label), taxon, label));

-- Returns the kilometres between two places, by the haversine formula.
create macro km_between(north, east, other_north, other_east) as
    2 * 6371 * asin(least(1, sqrt(
        sin(radians(north - other_north) / 2) ** 2
            + cos(radians(north)) * cos(radians(other_north)) * sin(radians(east - other_east) / 2) ** 2
    )));
