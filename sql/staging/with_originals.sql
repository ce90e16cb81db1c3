-- One row per current submission, with what its sender reported and its `original`: the hash of the
-- picture that it is a copy of, or else its own hash.

select
    standing.* replace (
        case
            when reported is not null then reported
            when rejection = 'no_photo' and expert_subject = 'skin'
                and expert_label not in ('no_bite', 'other_skin') then 'bite'
            -- Releases up to 0.4 stored bites and breeding sites in these two ways.
            when platform = 'mosquito_alert' and guess = 'mosquito bite' then 'bite'
            when platform = 'mosquito_alert' and standing.detail = 'it is a site report'
                then 'breeding_site'
        end as reported
    ),
    coalesce(verdicts.kept_sha256, standing.sha256) as original,
    -- One picture may stand for a breeding site in one report, and for its larvae in another.
    standing.reported is not distinct from 'breeding_site' as of_site
from current_submissions as standing
left join (from record_verdicts where kept_sha256 is not null) as verdicts using (sha256)
