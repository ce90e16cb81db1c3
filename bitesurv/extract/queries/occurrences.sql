-- This file makes the rows of a Darwin Core Archive.

-- Cleans text for a cell, so that it has no tab or line break and can't start a spreadsheet
-- formula.
create temporary macro cell(text) as
    regexp_replace(trim(regexp_replace(text, '[\pC\p{Zl}\p{Zp}]+', ' ', 'g')), '^([=+@-])', '''\1');

-- One row per taxon, with the name that GBIF can match. A complex, or a catch-all label, gets the
-- name of its nearest ancestor that is neither.
create temporary table classification as
with recursive above as (
    select taxon, taxon as ancestor, rank, parent, 0 as steps from taxa
    union all
    select above.taxon, taxa.taxon, taxa.rank, taxa.parent, steps + 1
    from above
    join taxa on taxa.taxon = above.parent
)
select
    taxon,
    cell(arg_min(ancestor, steps) filter (coalesce(rank, '') not in ('complex', 'label'))) as name,
    cell(arg_min(rank, steps) filter (coalesce(rank, '') not in ('complex', 'label'))) as name_rank,
    cell(any_value(ancestor) filter (steps = 0 and rank = 'complex')) as complex,
    cell(any_value(ancestor) filter (rank = 'phylum')) as phylum,
    cell(any_value(ancestor) filter (rank = 'class')) as class,
    cell(any_value(ancestor) filter (rank = 'order')) as "order",
    cell(any_value(ancestor) filter (rank = 'family')) as family,
    cell(any_value(ancestor) filter (rank = 'genus')) as genus
from above
group by taxon;

-- One row per encounter with an insect that a person identified. `left_out` says why it is not in
-- the archive.
create temporary table confirmed as
with identified as (
    from encounters where subject = 'insect' and labelled_by in ('review', 'expert')
),

-- An encounter is left out if any of its photos is from a platform that publishes its own records,
-- since even a copy would be published twice.
elsewhere as (
    select encounter_id, min(platform) as publisher
    from photos
    where list_contains(getvariable('left_out_platforms'), platform)
    group by encounter_id
),

-- The licence and the credit come from the report that was kept, and not from its duplicates.
kept as (
    select
        encounter_id,
        arg_min_null(record_licence, (status = 'duplicate', submission_id)) as licence,
        arg_min_null(attribution, (status = 'duplicate', submission_id)) as attribution
    from photos
    semi join identified on identified.encounter_id = photos.encounter_id
        and identified.platform = photos.platform
        and identified.report_id is not distinct from photos.report_id
    group by encounter_id
),

-- A report's id is made from the name of its first version, so that corrections don't change it.
first_names as (
    select report, arg_min(name, version) as name from stored_reports group by report
),

identities as (
    select submission_id as encounter_id, min(report) as report
    from stored_reports
    where submission_id in (select encounter_id from identified)
    group by submission_id
)

select
    rekeyed(first_names.name || report) as id,
    identified.* exclude (encounter_id, submission_id),
    attribution,
    -- The programme's own records take the archive's licence, unless they have one already.
    coalesce(licence_names.name, if(list_contains(getvariable('own_platforms'), platform), getvariable('licence'), null))
        as licence_name,
    case
        when publisher is not null then publisher
        when species is null and coalesce(classification.name_rank, 'phylum') = 'phylum' then 'no_taxon'
        when latitude is null then 'no_place'
        when observed_on is null or left_off = 'implausible_date' then 'no_date'
        when not coalesce(regexp_full_match(licence_name, getvariable('fitting_licences')), false)
            then 'licence'
    end as left_out
from identified
join identities using (encounter_id)
join first_names using (report)
left join kept using (encounter_id)
left join elsewhere using (encounter_id)
left join licence_names on given = licence
left join classification on taxon = finest_taxon;

-- One row per occurrence. Each column is named as its term.
create temporary view occurrences as
select
    'urn:bitesurv:' || id as "occurrenceID",
    if(is_sample, 'MaterialSample', 'HumanObservation') as "basisOfRecord",
    'present' as "occurrenceStatus",
    concat_ws('/', observed_on, nullif(observed_until, observed_on)) as "eventDate",
    coalesce(cell(species), name) as "scientificName",
    if(species is null, name_rank, 'species') as "taxonRank",
    if(species is null, 'Identified as ' || complex, null) as "identificationRemarks",
    if(is_probable, 'probably', null) as "identificationQualifier",
    'Animalia' as kingdom,
    phylum,
    class,
    "order",
    family,
    genus,
    life_stage as "lifeStage",
    if(labelled_by = 'review', 'verified by a reviewer', 'verified at its source')
        as "identificationVerificationStatus",
    (if(getvariable('grid') is null, latitude, centre(latitude, 90)))::decimal(10, 7) as "decimalLatitude",
    (if(getvariable('grid') is null, longitude, centre(longitude, 180)))::decimal(10, 7) as "decimalLongitude",
    'EPSG:4326' as "geodeticDatum",
    nullif(ceil(if(getvariable('grid') is null, uncertainty_m, widened(uncertainty_m))), 0)::hugeint
        as "coordinateUncertaintyInMeters",
    getvariable('generalised')::text as "dataGeneralizations",
    getvariable('withheld')::text as "informationWithheld",
    case
        when starts_with(licence_name, 'CC0') then 'http://creativecommons.org/publicdomain/zero/1.0/legalcode'
        else format(
            'http://creativecommons.org/licenses/{}/{}/legalcode',
            lower(regexp_extract(licence_name, 'BY(-NC)?')),
            coalesce(nullif(regexp_extract(licence_name, '\d\.\d'), ''), '4.0')
        )
    end as license,
    cell(if(getvariable('identifying'), attribution, credit(platform, attribution, report_id)))
        as "bibliographicCitation",
    if(getvariable('identifying'), cell(report_id), null) as "recordNumber",
    if(getvariable('identifying'), reporter, null) as "recordedBy"
from confirmed
left join classification on taxon = finest_taxon
where left_out is null;
