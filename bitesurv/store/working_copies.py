"""The small JPEG of each photo, without EXIF, that later nights and reviewers look at."""


def working_copy_path(sha256: str) -> str:
    return f"working/{sha256[:2]}/{sha256}.jpg"
