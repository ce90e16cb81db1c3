-- One row per stored version, and per given version that shares a name (the digest of an id) with
-- another. `bitesurv/store/identity/matching.py` compares these rows.

with both_kinds as not materialized (
    select *, null::bigint as origin from stored
    union all by name
    select * from given
),

names as (
    select distinct version, unnest([name, alias]) as name from both_kinds
),

sharing as (
    select version from names
    where name in (select name from names group by name having count(*) > 1)
    union
    select version from stored
)

select
    version as number,
    any_value(origin) as origin,
    any_value(report) as report,
    any_value(platform) as platform,
    any_value(report_id) as report_id,
    any_value(name) as name,
    any_value(alias) as alias,
    any_value(occurrence_id) as occurrence_id,
    any_value(dataset) as dataset,
    min(if(is_darwin_core, lower(publisher), reporter)) as owner,
    coalesce(max(revision), 0) as revision,
    min(observed_on) as day,
    min(latitude) as latitude,
    arg_min(longitude, latitude) as longitude,
    min(if(absent, 'no ', '') || coalesce(expert_species, expert_label)) as label,
    coalesce(min(reported), if(count(expert_label) > 0 or max(file) != '', 'other', null)) as kind,
    coalesce(list(sha256) filter (sha256 is not null), []) as photos,
    coalesce(list(file) filter (file != ''), []) as files,
    -- This hashes all that the version says. It leaves out `detail`, so that other words for the
    -- same failure change nothing.
    bit_xor(hash((
        platform, name, alias, occurrence_id, publisher, file, sha256, rejection, latitude,
        longitude, uncertainty_m, observed_on, observed_until, reporter, expert_subject,
        expert_label, expert_species, expert_taxon, life_stage, is_sample, is_trap_catch, reported,
        guess, absent, revision, version_of, feed, licence, attribution, account, profile_name,
        geoprivacy, problems, is_probable, photo_licence
    )::text)) as digest,
    min(line) as line,
    any_value(sheet) as sheet,
    any_value(sheet_title) as sheet_title,
    -- Earlier formats had no `read_order`, so their rows count as first read on their own night.
    coalesce(any_value(read_order), min(night) << 32, 0) as read_order
from both_kinds
left join platform_list using (platform)
semi join sharing using (version)
group by version
order by version
