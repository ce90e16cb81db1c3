-- One row per source, country and label, with the period since which that source has covered any
-- disease that the label's insects carry. Before then, it may have filed them under another label.

select platform, country, taxon_list.label, min(since) as since
from coverage
join (select distinct disease, taxon from vectors where named > 0) using (disease)
join taxon_list using (taxon)
group by all
