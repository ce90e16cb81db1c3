-- Expressions that several queries share.

-- Periods are numbered consecutively, so that "four periods earlier" is a subtraction.
create macro week_zero() as
    date '0001-01-01' - if(getvariable('period') = 'mmwr_week', 1, 0);  -- a Sunday or a Monday

create macro period_of(day) as
    if(getvariable('period') = 'month', 12 * year(day) + month(day) - 1, (day - week_zero()) // 7);

create macro start_of(period) as
    if(
        getvariable('period') = 'month',
        make_date(period // 12, period % 12 + 1, 1),
        week_zero() + (7 * period)::integer
    );

-- A southern summer spans New Year, so there a season takes the number of the year in which it ends.
create macro season_of(day, latitude) as
    year(day + if(latitude < 0, 184, 0));

-- A number for the sender of an encounter. Where no reporter is named, each report is a person.
create macro person_of(reporter, encounter_id) as
    hash(coalesce(reporter, encounter_id));

-- The number of a region's country. A programme's own regions are all one country.
create macro country_of(bundled, area_number) as
    if(bundled, area_number, 0);

-- One end of Wilson's interval for a share of n.
create macro wilson(share, n, z) as
    round((share + z * z / (2 * n) + z * sqrt(share * (1 - share) / n + z * z / (4 * n * n))) / (1 + z * z / n), 6) + 0;

-- What an alert calls a find: its species, or else its label. A catch-all says too little.
create macro found_as(label, taxon, species) as
    coalesce(species, if(list_contains(getvariable('catch_alls'), label), taxon, label));
