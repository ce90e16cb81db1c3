-- One row per platform's record and feed that has given it. `is_followed` is false once the last
-- version from that feed is withdrawn.

select
    report_id,
    feed,
    max(max(revision)) over (partition by report_id) as revision,  -- the highest from any feed
    arg_max(rejection is distinct from 'withdrawn', version) as is_followed
from submissions
where feed is not null
group by report_id, feed
order by report_id
