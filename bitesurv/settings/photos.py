"""The limits and quality gates that a photo must pass."""

from pydantic import Field

from bitesurv.settings.section import Section


class PhotoSettings(Section):
    max_bytes: int = Field(default=150_000_000, gt=0)
    """A 200-megapixel phone JPEG has up to about 80 MB."""

    max_pixels: int = Field(default=260_000_000, gt=0)
    """For JPEG, which is decoded at reduced scale. Phones reach 200 megapixels."""

    max_full_decode_pixels: int = Field(default=210_000_000, gt=0)
    """For formats that can only be decoded whole, at 4 bytes a pixel."""

    min_side: int = Field(default=48, gt=0)
    """Crops around an insect are small, and still recognisable."""

    min_detail: float = Field(default=1.8, ge=0)
    """One real bite photo in a hundred has less fine structure than this."""

    min_sharpness: float = Field(default=2.6, ge=0)
    """A Gaussian blur of 1.5% of the photo's side falls below this."""

    min_highlights: float = Field(default=32, ge=0, le=255)
    """A photo is too dark when 99% of its pixels are below this grey level."""

    max_shadows: float = Field(default=215, ge=0, le=255)
    """A photo is washed out when 99.9% of its pixels are above this grey level."""
