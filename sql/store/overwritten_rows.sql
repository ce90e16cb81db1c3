-- One row per row of an input table whose facts are lost, since a row further down has the same id
-- and says something else. `kept` has the positions of the rows that stay.

with stated as not materialized (
    select
        position, origin, name, file, expert_label, expert_species, latitude, longitude, observed_on
    from given
    where expert_label is not null or sha256 is not null
)

select * exclude (position) from stated anti join kept using (position)
except
select * exclude (position) from stated semi join kept using (position)
