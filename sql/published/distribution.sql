-- One row per region and watched species, with its status as ECDC's maps have it. Of the bundled
-- regions, only those of countries with data have rows.

with species_list as (
    select species from daily_records where is_watched and confirmed > 0
    union
    select species from record_ranges
    union
    select species from absences where is_named and species in (select taxon from watched_lineages)
    union
    select taxon
    from disease_list
    join taxon_list using (taxon)
    semi join watched_lineages using (taxon)
    where weight > 0 and rank = 'species'
),

with_data as (
    select region from daily_records
    union
    select region from record_ranges
    union
    select region from absences
    union
    select region from record_cases
),

covered as (
    select region
    from region_list
    where not bundled or region in (select region from with_data)
        or wider_area in (select wider_area from region_list semi join with_data using (region))
),

recorded as (
    select taxon as species, * exclude (taxon) from recorded_taxa
),

surveyed as (
    select
        region,
        species,
        sum(absences)::bigint as absences,
        max(surveyed_on) as surveyed_on,
        count(*) filter (season > last_season) as seasons_without
    from absences
    left join recorded using (region, species)
    group by region, species
),

judged as (
    select
        *,
        case
            when established_in is not null then ('established', 'records')
            when listed_as = 'established' then ('established', 'ranges')
            when seasons_without >= getvariable('distribution').seasons then ('absent', 'surveys')
            -- ECDC calls a native species present, and never introduced.
            when records > 0 and (
                listed_as is not null
                or list_contains(getvariable('distribution').invasive_species::text[], species)
            ) then ('introduced', 'records')
            when records > 0 then ('present', 'records')
            when listed_as is not null then (listed_as, 'ranges')
            when absences > 0 then ('absent', 'surveys')
            else ('no_data', null)
        end::struct(status text, source text) as verdict
    from covered
    cross join (from species_list where species is not null)
    left join recorded using (region, species)
    left join (select region, taxon as species, listed_as from listed_ranges) using (region, species)
    left join surveyed using (region, species)
)

select
    region,  -- As in `regions`.
    species,  -- The binomial.
    verdict.status as status,  -- established, present (and not known to be invasive), introduced, absent (looked for and not found) or no_data.
    first_on,  -- The date of its first confirmed record there.
    last_on,  -- That of its last.
    verdict.source as source,  -- What gave the status: records, ranges or surveys. Null for no_data.
    coalesce(records, 0) as records,  -- Reports that a person labelled, and trap collections that held it.
    coalesce(seasons, 0) as seasons,  -- Years, from midwinter to midwinter, with such a record.
    coalesce(breeding_seasons, 0) as breeding_seasons,  -- Those whose records show breeding.
    established_in,  -- The season in which the records first met the rule, by the year of its end.
    coalesce(absences, 0) as absences,  -- Times that it was looked for and not found.
    surveyed_on,  -- The last of those.
    listed_as  -- Its status in your table of ranges.
from judged
order by region, species
