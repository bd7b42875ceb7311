from typing import Self

from pydantic import Field, StrictBool, model_validator

from wscore.schema import Moment, Name, Schema


class Erasure(Schema):
    """Decisions that match all that is given."""

    reference: Name | None = None
    """That of a whole decision, or of rows in batches and files."""
    before: Moment | None = None
    dry_run: StrictBool = False
    """Whether only to count what would be erased."""

    @model_validator(mode="after")
    def _check_bounded(self) -> Self:
        if self.reference is None and self.before is None:
            raise ValueError("Give `reference`, `before` or both")
        return self


class Erased(Schema):
    """A field that has its default is left out."""

    erased: int
    """Whole decisions, and rows erased alone."""
    dry_run: bool = False
    cancelled_jobs: list[str] = Field(default_factory=list)
    """Unfinished scoring jobs whose files held what was to be erased."""
    overwrite_pending: bool = False
    """A reader, such as a backup, still holds SQLite's old pages. They are overwritten within
    seconds of its end."""
