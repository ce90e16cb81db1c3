-- One row per record that a feed has given, and feed that gave it.

select
    report_id,
    feed,
    max(max(revision)) over (partition by report_id) as revision,  -- the highest from any feed
    arg_max(rejection is distinct from 'withdrawn', version) as is_followed
from submissions
where feed is not null
group by report_id, feed
order by report_id
