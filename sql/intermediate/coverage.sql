-- One row per source, country and disease or label that the source would report, with the period
-- since which it has done so. For diseases only released reports count, since their scores are
-- shown on the report's page. The user's own regions are all one country.

with targets as (
    select disease as target, true as is_disease, taxon from vectors
    union all
    select label, false, taxon from taxon_list where label is not null
),

reported as (
    select
        platform,
        -- The reports in a request to the API have no listed platform, and count as the user's own.
        is_own is not false as is_own,
        country_of(bundled, area_number) as country,
        period,
        released_in,
        taxon,
        models_version is not null as is_photo,
        is_photo and model_label is null as by_model,
        sum(reports) as reports
    from evidence
    join evidence_kinds using (kind)
    join region_list using (region_number)
    left join platform_list using (platform)
    group by all
),

-- A download may be filtered one way in one country, and another way in the next.
counted as (
    select
        platform,
        is_own,
        if(is_own, 0, country) as scope,
        target,
        is_disease,
        if(is_disease, released_in, period) as counted_in,
        bool_or(is_photo) as has_photos,
        bool_or(not by_model and targets.taxon is not null) as is_confirmed,
        sum(if(by_model and targets.taxon is not null, reports, 0)) as answered,
        sum(if(by_model, reports, 0)) as judged
    from reported
    cross join (select distinct target, is_disease from targets)
    left join targets using (target, is_disease, taxon)
    where counted_in is not null and platform not in (select platform from declared_taxa)
    group by all
),

recognised as (
    select platform, is_own, scope, target, is_disease, counted_in as since
    from counted
    window so_far as (partition by platform, scope, target, is_disease order by counted_in)
    -- In a filtered download, a few answers of other taxa are the model's mistakes.
    qualify is_confirmed
        or (is_own and (has_photos or not is_disease))
        or sum(answered) over so_far >= greatest(5, 0.1 * sum(judged) over so_far)
),

declared as (
    select distinct platform, target, is_disease
    from declared_taxa
    join lineages on ancestor = declared_taxa.taxon
    join targets on targets.taxon = lineages.taxon
),

countries as (
    select distinct platform, country from reported
),

covered as (
    select platform, country, target, is_disease, min(since) as since
    from countries
    join recognised using (platform)
    where is_own or scope = country
    group by all
    union all
    select platform, country, target, is_disease, 0 from countries join declared using (platform)
)

select
    platform,
    country,
    if(is_disease, target, null) as disease,
    if(is_disease, null, target) as label,
    since
from covered
