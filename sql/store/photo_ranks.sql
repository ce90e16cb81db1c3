-- One row per photo of some submissions, in the order that decides which of two copies is kept:
-- the earliest night's first, then the one with most pixels, then by file.

with firsts as (
    select sha256, min(night) as night, arg_min(file, (night, file)) as file
    from submissions
    group by sha256
)

select sha256
from firsts
left join sizes using (sha256)
order by night, width * height desc, file, sha256
