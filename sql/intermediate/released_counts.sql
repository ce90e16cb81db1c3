-- One row per region, label and period in which insect reports were released. The label is null for
-- uncertain ones. The report's page takes its counts of insects only from here and from `risk`.

select
    region_number,
    released_in as period,
    label,
    sum(reports)::bigint as reports,
    sum(confirmed)::bigint as confirmed
from evidence
where released_in is not null
group by all
