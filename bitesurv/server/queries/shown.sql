-- One row per photo at the head of a list, with all that a reviewer sees. Its coordinates and its
-- reporter are left out.

with chosen as (
    select listed.* exclude (list), photos.* exclude (submission_id)
    from (from listed where list = $list and not is_skipped order by priority, place limit $limit) as listed
    join photos using (submission_id)
    -- Tables that an earlier release built lack these two columns until the next run.
    union all by name
    select null as box, null as insects where false
),

-- The models never judge a duplicate, so it is shown with the results of the photo that it copies.
judged as (
    select chosen.submission_id, photos.* exclude (submission_id)
    from chosen
    join photos on photos.submission_id = coalesce(chosen.duplicate_of_id, chosen.submission_id)
),

guesses as (
    select
        submission_id,
        list(chance order by probability desc) filter (predictions.model = judged.model) as guesses,
        list(chance order by probability desc) filter (predictions.model like '%/species@%') as species_guesses
    from judged
    join (select *, {'label': class, 'probability': probability} as chance from predictions) as predictions
        using (sha256)
    where model_label is not null
    group by submission_id
),

-- The photo that a duplicate copies is usually in another report.
others as (
    select submission_id, list(other order by other.kept desc, file)[:12] as others
    from (
        select chosen.submission_id, {'sha256': kept.sha256, 'kept': true} as other, kept.file
        from chosen
        join photos as kept on kept.submission_id = chosen.duplicate_of_id
        union all
        select chosen.submission_id, {'sha256': other.sha256, 'kept': false}, other.file
        from chosen
        join photos as other using (encounter_id)
        where other.submission_id != chosen.submission_id and other.sha256 is not null
            and other.submission_id is distinct from chosen.duplicate_of_id
    )
    group by submission_id
),

disputes as (
    select chosen.submission_id, list(decided order by position desc) as disputes
    from chosen
    join decided on disputed and report = if(chosen.status = 'duplicate', chosen.submission_id, encounter_id)
    group by chosen.submission_id
),

-- These are the records that a person has confirmed, with today's decisions in place of older labels.
confirmed as (
    select encounter_id, region, observed_on, label, species, finest_taxon as taxon
    -- Tables that an earlier release built lack these columns. Until the next run, their reports then
    -- count as unconfirmed, so the page errs on the side of warning.
    from (
        from encounters
        union all by name
        select null as finest_taxon, null as is_probable, null as is_sample where false
    )
    where labelled_by = 'expert' and subject = 'insect' and not is_probable and not is_sample
        and region in (select region from chosen)
        and encounter_id not in (select report from decided where action != 'keep')
    union all
    select report, region, observed_on, label, species, taxon
    from decided
    where subject = 'insect' and not replaced
),

known as (
    select submission_id, list(distinct name) filter (name is not null) as known_there
    from (
        select submission_id, unnest([confirmed.label, confirmed.species, confirmed.taxon]) as name
        from chosen
        join confirmed using (region)
        where confirmed.encounter_id != chosen.encounter_id
            and chosen.observed_on - confirmed.observed_on between 0 and 7 * $new_arrival_after_weeks
        union all
        select submission_id, distribution.species
        from chosen
        join distribution using (region)
        where listed_as = 'established' or established_in < year(observed_on)
    )
    group by submission_id
)

select
    submission_id,
    chosen.kind,
    chosen.taxon,
    alerts.message as alert,
    chosen.sha256,
    chosen.file,
    chosen.report_id,
    chosen.region,
    chosen.observed_on,
    chosen.status,
    chosen.detail,
    chosen.expert_label,
    chosen.expert_species,
    chosen.attribution,
    chosen.box,
    chosen.insects,
    judged.rule,
    if(judged.reviewed, null, judged.species) as species,
    coalesce(guesses, []) as guesses,
    coalesce(species_guesses, []) as species_guesses,
    coalesce(others, []) as others,
    coalesce(disputes, []) as disputes,
    coalesce(known_there, []) as known_there,
    if(standing.review_id is null, null, standing) as review
from chosen
join judged using (submission_id)
left join guesses using (submission_id)
left join others using (submission_id)
left join disputes using (submission_id)
left join known using (submission_id)
left join standing using (submission_id)
left join alerts using (alert_id)
order by priority, place
