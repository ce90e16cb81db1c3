-- One row per submission: a photo, or a report that came without one. Reviews are applied.

with encounter_ids as (
    select arrival as encounter, submission_id as encounter_id from reviewed
)

select
    submission_id,  -- A hash of its report, file name and content. It never changes.
    encounter_id,  -- Shared by the photos of one report, and by reports that are copies of it.
    platform,  -- Where the submission came from.
    report_id,  -- As the input gives it.
    file,  -- As the table names it, or its path inside the folder.
    sha256,  -- Of the file's content. Null where none could be read.
    status,  -- classified, uncertain, duplicate or rejected.
    reason,  -- Why it was rejected. `review` means that a reviewer took it out.
    detail,  -- The rejection in words.
    duplicate_of,  -- The kept photo's `file`.
    duplicate_of_id,  -- The kept photo's `submission_id`.
    subject,  -- insect, skin or breeding_site.
    label,  -- The reviewer's label, or else the model's; its best guess where uncertain. Without a photo, the expert's. For a breeding site or a bite with no photo, the sender's.
    species,  -- The binomial, where known.
    confidence,  -- The model's probability for `label`. Null once reviewed.
    reviewed,  -- Whether a review decided the status and label.
    audited,  -- Whether that review was drawn at random.
    model_label,  -- What the model said, whatever came after.
    rule,  -- Which rule of the decision policy applied.
    model,  -- Which model decided.
    models_version,  -- The version of all models and their settings together.
    expert_label,  -- The validated label that came with the input.
    expert_species,  -- The validated species that came with the input.
    guess,  -- A volunteer's identification, which is never counted.
    absent,  -- The input says that the taxon was looked for and not found.
    latitude,  -- WGS 84.
    longitude,  -- WGS 84.
    uncertainty_m,  -- How far off the point may be.
    observed_on,  -- The local date, or the first day of a range.
    observed_until,  -- The last day of a range.
    if(uncertainty_m > radius_m, null, region) as region,  -- Null if outside all, or too imprecise.
    reporter,  -- A keyed pseudonym.
    coalesce(photo_licence, reviewed.licence) as licence,  -- The photo's own, which may be unknown. Without a photo, the report's.
    reviewed.licence as record_licence,  -- That of the report's facts, such as its taxon, place and date.
    attribution,  -- As the platform gives it.
    problems,  -- What was wrong with the row's values.
    run_id,  -- The run that first received it.
    received_at,  -- When, in UTC.
    expert_taxon,  -- A genus or complex that came with the input, where the label says less.
    life_stage,  -- egg, larva, pupa, nymph or adult, where the input or a review says.
    box,  -- Around the insect that the model judged: xmin, ymin, xmax and ymax, as shares of the upright photo from its top left corner. Null if the detector found none, or its models gave no boxes.
    insects,  -- How many the model saw, of which it judged the clearest. Null unless it took the photo for an insect's.
    reported  -- bite or breeding_site, where the input says that the report is one.
from reviewed
join report_members using (arrival)
join encounter_ids using (encounter)
left join places using (latitude, longitude)
order by arrival
