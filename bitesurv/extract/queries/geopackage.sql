-- This file makes the tables from which the layers of a GeoPackage are built.

-- One row per region and disease in the latest period.
create temporary table latest_risk as
from shown_risk where period_start = (select max(period_start) from shown_risk);

-- One row per region to draw. Of the bundled regions, only those in countries with data are drawn.
create temporary table mapped_regions as
from shown_regions
where region in (select region from shown_distribution)
    or coalesce(wider_area, '') in (
        select coalesce(wider_area, '')
        from shown_regions
        where region in (select region from shown_risk union select region from shown_encounters)
    );
