-- One row per encounter in region $1. Extra rows without a region give each night's latest date, by
-- which the alert rules tell a night's new reports from a loaded history.

select * from encounters where region = $1
union all by name
select night, left_off, max(observed_on) as observed_on from encounters group by night, left_off
