-- One row per submission that still counts in a report of `revised_reports`: those of its newest
-- version, and its earlier photos, which take the newest label, place and date.

with latest as (
    select
        report,
        submission_id,
        arg_max(version, (revision, version)) as version,
        arg_min({'night': night, 'run_id': run_id, 'received_at': received_at}, (night, version))
            as came
    from record_submissions
    semi join revised_reports using (report)
    group by report, submission_id
),

histories as (
    select
        given.* replace (
            came.night as night,
            came.run_id as run_id,
            came.received_at as received_at,
            revised_reports.version_of as version_of
        ),
        newest
    from record_submissions as given
    join latest using (report, submission_id, version)
    join revised_reports using (report)
),

with_earlier_photos as (
    select report from histories where version != newest and sha256 is not null
),

newest as (
    select
        report,
        max(revision) as revision,
        bool_or(rejection in ('absent', 'withdrawn', 'irrelevant')) as is_set_aside,
        bool_or(sha256 is null and file != '') as lacks_a_photo,
        bool_and(sha256 is not null and expert_label is null and reported is null) as only_adds_photos,
        arg_min(
            struct_pack(
                expert_subject, expert_label, expert_species, expert_taxon, life_stage, is_sample,
                is_probable, is_trap_catch, reported
            ),
            (expert_label is null, reported is null, file)
        ) as labelled,
        arg_min(struct_pack(latitude, longitude, uncertainty_m), (latitude is null, file)) as placed,
        -- A missing file has no EXIF, so an earlier photo's own place fills in. That is not done
        -- where the place was marked as wrong, or for a platform's record, which already says all
        -- that may be said of its place.
        bool_or(place_is_wrong is true or revision > 0) as has_whole_place,
        arg_min(struct_pack(observed_on, observed_until), (observed_on is null, file)) as dated,
        max(reporter) as reporter
    from histories
    semi join with_earlier_photos using (report)
    where version = newest
    group by report
),

earlier_photos as (
    select
        photo.* replace (
            if(only_adds_photos, photo.expert_subject, labelled.expert_subject) as expert_subject,
            if(only_adds_photos, photo.expert_label, labelled.expert_label) as expert_label,
            if(only_adds_photos, photo.expert_species, labelled.expert_species) as expert_species,
            if(only_adds_photos, photo.expert_taxon, labelled.expert_taxon) as expert_taxon,
            if(only_adds_photos, photo.life_stage, labelled.life_stage) as life_stage,
            if(only_adds_photos, photo.is_sample, labelled.is_sample) as is_sample,
            if(only_adds_photos, photo.is_probable, labelled.is_probable) as is_probable,
            if(only_adds_photos, photo.is_trap_catch, labelled.is_trap_catch) as is_trap_catch,
            if(only_adds_photos, photo.reported, labelled.reported) as reported,
            if(has_whole_place, placed.latitude, coalesce(placed.latitude, photo.latitude)) as latitude,
            if(has_whole_place, placed.longitude, coalesce(placed.longitude, photo.longitude))
                as longitude,
            if(placed.latitude is null, photo.uncertainty_m, placed.uncertainty_m) as uncertainty_m,
            coalesce(dated.observed_on, photo.observed_on) as observed_on,
            if(dated.observed_on is null, photo.observed_until, dated.observed_until)
                as observed_until,
            coalesce(newest.reporter, photo.reporter) as reporter
        )
    from histories as photo
    join newest using (report)
    where photo.version != photo.newest and photo.sha256 is not null and is_set_aside is not true
        -- A platform's newer revision lists all of its photos.
        and (photo.revision = newest.revision or lacks_a_photo)
),

candidates as (
    select * from histories where version = newest
    union all
    select * from earlier_photos
)

select * exclude (newest), version = newest as is_newest
from candidates
-- A row whose file was missing is dropped if the report has a photo of that name, whether the photo
-- turned up later or was seen before.
anti join (select report, file from candidates where sha256 is not null) as found
    on candidates.sha256 is null and found.report = candidates.report
    and found.file is not distinct from candidates.file
