-- One row per version in `again` that changes what its report said until then. `again` has the
-- versions that follow another of the same report within one night.

with stated as (
    select
        report,
        version,
        coalesce(max(revision), 0) as revision,
        bit_xor(hash((
            sha256, latitude, longitude, observed_on, observed_until, expert_label, expert_species,
            expert_taxon, absent, nullif(life_stage, 'adult'), reported
        )::text)) as facts
    from submissions
    group by report, version
),

holding as (
    select *
    from stated
    qualify revision = max(revision) over (partition by report order by version)
)

select version
from holding
qualify facts != lag(facts) over (partition by report order by version)
    and version in (select version from again)
