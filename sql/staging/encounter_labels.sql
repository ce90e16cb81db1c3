-- One row per encounter that has a label: the best one, and the submission that it came from.

with candidates as not materialized (
    select
        encounter,
        arrival,
        stands_alone,
        submission_id,
        models_version,
        night,
        is_newest,
        line,
        case
            when reviewed then 'review'
            when expert_label is not null then 'expert'
            when reported is null then 'model'
            -- The model may say what bit the sender, but may not overrule their word that it is a
            -- bite.
            when subject = 'skin' and status = 'classified'
                and model_label not in ('no_bite', 'other_skin') then 'model'
            else 'reporter'
        end as labelled_by,
        case labelled_by
            when 'expert' then coalesce(expert_subject, subject, 'insect')
            when 'reporter' then if(reported = 'bite', 'skin', reported)
            else subject
        end as best_subject,
        case labelled_by when 'expert' then expert_label when 'reporter' then reported else label end
            as best_label,
        case labelled_by when 'expert' then expert_species when 'reporter' then null else species end
            as best_species,
        if(labelled_by = 'expert', expert_taxon, reviewed_taxon) as best_taxon,
        life_stage,
        is_sample,
        is_probable,
        is_trap_catch,
        if(labelled_by = 'model', status, 'classified') as best_status,
        if(labelled_by = 'model', confidence, null) as best_confidence,
        case
            when labelled_by = 'review' and best_subject = 'insect' then 1
            when labelled_by = 'expert' then 2
            when reported is not null then case labelled_by when 'review' then 3 when 'model' then 4 else 5 end
            -- A model's insect outranks a reviewed bite, so that confirming the bite does not hide
            -- it.
            when best_subject = 'insect' then 6
            when labelled_by = 'review' then 7
            else 8
        end as rank
    from reviewed
    join report_members using (arrival)
    where best_label is not null and not absent
),

rivals as (
    select * from candidates where not stands_alone
),

-- If two rows of one sheet give a report different expert labels, the row further down is used.
disputed as (
    select encounter, arg_max(best_label, (line, arrival)) filter (line is not null) as last_label
    from rivals
    where labelled_by = 'expert' and is_newest
    group by encounter
    having min(best_label) != max(best_label)
),

-- A reviewer's newest label replaces the report's others of its subject. A rejection has no label,
-- so it takes out only its own photo.
decided as (
    select encounter, best_subject, arg_max(arrival, (reviewed_at, commit_number, arrival)) as newest
    from rivals
    join standing_reviews using (submission_id)
    group by encounter, best_subject
),

outranked as (
    select arrival
    from rivals
    left join disputed using (encounter)
    left join decided using (encounter, best_subject)
    qualify row_number() over (
        partition by encounter
        order by (arrival != newest) is true, rank, best_subject, best_status, is_newest desc,
            best_confidence desc, best_label = last_label desc, best_species, best_taxon, arrival
    ) > 1
)

select
    encounter,
    submission_id,
    if(labelled_by = 'model', models_version, null) as models_version,
    night,
    best_subject as subject,
    best_label as label,
    best_species as species,
    -- The most specific name that the table of taxa has.
    if(best_subject = 'insect', coalesce(by_species.taxon, by_name.taxon, by_genus.taxon, by_label.taxon), null)
        as finest_taxon,
    if(best_subject = 'insect', life_stage, null) as life_stage,
    coalesce(is_sample, false) as is_sample,
    labelled_by = 'expert' and is_probable is true as is_probable,
    coalesce(is_trap_catch, false) as is_trap_catch,
    best_status as status,
    best_confidence as confidence,
    labelled_by
from candidates
anti join outranked using (arrival)
left join taxon_list as by_species on by_species.taxon = best_species
left join taxon_list as by_name on by_name.taxon = best_taxon
left join taxon_list as by_genus on by_genus.taxon = split_part(best_species, ' ', 1)
left join (from taxon_list where is_root) as by_label on by_label.label = best_label
