-- One row per report that lies in a significant cluster, whether or not the scan counted it.

select encounter_id, label, finds.region, person, note, statistic
from scanned_clusters as clusters
join scanned_finds as finds using (label)
where p_value < getvariable('clusters').significance and age < days
    and km_between(finds.latitude, finds.longitude, clusters.latitude, clusters.longitude) <= radius_km + 0.001
