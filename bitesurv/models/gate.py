"""The subject gate: an insect, skin, or neither. It takes a closer look at what may be small."""

from collections.abc import Sequence
from dataclasses import dataclass

from bitesurv.models.finder import Spot, has_finder, spot
from bitesurv.models.folder import Model
from bitesurv.models.heads import Scores
from bitesurv.models.network import Device
from bitesurv.models.sight import Sight, consult, feature_maps
from bitesurv.records.labels import Subject
from bitesurv.records.photo import Pixels
from bitesurv.settings.models import ModelSettings

_INSECT, _IRRELEVANT, _SKIN = range(3)

# The finder's log odds that earn a closer look. A photo that passes as an insect has more to lose.
_WORTH_A_LOOK, _WORTH_A_ZOOM = -1.5, 2.5
_WIDE, _TIGHT = 2.4, 1.15  # the first look only centres the second
_SURE_INSECT = 0.95  # what a close-up needs, since it was picked for looking like one


@dataclass(frozen=True)
class Gated:
    sight: Sight
    """Of the close-up, where one was taken."""
    scores: Scores
    subject: Subject | None


@dataclass(frozen=True)
class Gate:
    model: Model
    settings: ModelSettings
    device: Device

    def __call__(self, photos: Sequence[Pixels]) -> list[Gated]:
        gated = self._gated(photos)
        if not (self.settings.find_insects and has_finder(self.model)):
            return gated
        spots = self._spots([photo.sight for photo in gated])
        wide = {
            number: Sight(found.crop(photos[number], _WIDE))
            for number, (photo, found) in enumerate(zip(gated, spots, strict=True))
            if found.evidence >= (_WORTH_A_ZOOM if photo.subject == "insect" else _WORTH_A_LOOK)
        }
        again = zip(wide.values(), self._spots(list(wide.values())), strict=True)
        close_ups = self._gated([found.crop(sight.pixels, _TIGHT) for sight, found in again])
        for number, close_up in zip(wide, close_ups, strict=True):
            if close_up.scores.classes[_INSECT] >= _SURE_INSECT:
                gated[number] = close_up
        return gated

    def _gated(self, photos: Sequence[Pixels]) -> list[Gated]:
        sights = [Sight(pixels) for pixels in photos]
        return [
            Gated(sight, scores, self._subject(scores))
            for sight, scores in zip(sights, consult(self.model, sights, self.device), strict=True)
        ]

    def _subject(self, scores: Scores) -> Subject | None:
        if scores.classes[_IRRELEVANT] >= self.settings.irrelevant_from:
            return None
        return "insect" if scores.classes[_INSECT] >= scores.classes[_SKIN] else "skin"

    def _spots(self, sights: Sequence[Sight]) -> list[Spot]:
        if not sights:
            return []
        network = self.model.description.stages[0].networks[0]
        maps = feature_maps(self.model, sights, self.device, network)
        return [spot(self.model, feature_map) for feature_map in maps]
