-- One row per disease with a vector. Diseases form a group, which has one `high_risk` alert, if
-- they share a vector and their vectors have the same labels. A disease that both Aedes and Culex
-- carry must not merge the groups of dengue and West Nile virus. It gets a group of its own, which
-- `yields_to` theirs: it raises no alert while one of them is high.

with recursive labelled as (
    select disease, list_sort(list(distinct label)) as labels, min(position) as position
    from vectors
    join taxon_list using (taxon)
    where named > 0 and label is not null
    group by disease
),

pairs as (
    select distinct one.disease, other.disease as other
    from vectors as one
    join vectors as other using (taxon)
    where one.named > 0 and other.named > 0
),

sharing as (
    select
        pairs.*,
        mine.labels = theirs.labels as is_alike,
        (len(theirs.labels), theirs.position) < (len(mine.labels), mine.position) as is_narrower
    from pairs
    join labelled as mine on mine.disease = pairs.disease
    join labelled as theirs on theirs.disease = other
),

linked as (
    select disease, disease as member from labelled
    union
    select linked.disease, other from linked join sharing on sharing.disease = member where is_alike
),

grouped as (
    select linked.disease, min(position) as vector_group, list(member order by position) as members
    from linked
    join labelled on labelled.disease = member
    group by linked.disease
),

yielding as (
    select mine.vector_group, list(distinct theirs.vector_group) as yields_to
    from sharing
    join grouped as mine on mine.disease = sharing.disease
    join grouped as theirs on theirs.disease = other
    where is_narrower and not is_alike
    group by mine.vector_group
)

select disease, position, vector_group, members, yields_to
from grouped
join labelled using (disease)
left join yielding using (vector_group)
