"""A request's body, spooled to disk by the server and parsed here, away from scoring."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File

from wscore.errors import Invalid, listing
from wscore.parsing import parse_json, validate
from wscore.schema import Schema

Shape = TypeVar("Shape", bound=Schema)
_MULTIPART_REMEDY = (
    "Send multipart/form-data with a `file` part, as `curl -F file=@loans.csv` does."
)


@dataclass(frozen=True)
class Upload:
    path: Path
    filename: str


@dataclass(frozen=True)
class Body:
    path: Path
    content_type: str

    def json(self, shape: type[Shape]) -> Shape:
        return validate(shape, parse_json(self.path.read_bytes()))

    def form(self, shape: type[Shape]) -> tuple[Upload, Shape]:
        """The `file` part, and the other parts validated. Empty parts count as absent."""
        files, fields = self._parts()
        uploads = [file for file in files if file.field_name == b"file"]
        if len(uploads) != 1:
            raise Invalid.at("file", f"There must be exactly one `file`. {_MULTIPART_REMEDY}")
        if stray := [_text(file.field_name) for file in files if file not in uploads]:
            raise Invalid.at(stray[0], f"Send {listing(stray)} as text: only `file` is a file.")
        (file,) = uploads
        if file.in_memory:
            file.flush_to_disk()
        file.close()
        self.path.unlink()
        upload = Upload(Path(os.fsdecode(file.actual_file_name or b"")), _text(file.file_name))
        values = {_text(field.field_name): _text(field.value) for field in fields if field.value}
        return upload, validate(shape, values)

    def _parts(self) -> tuple[list[File], list[Field]]:
        if not self.content_type.lower().startswith("multipart/form-data"):
            raise Invalid.at("file", _MULTIPART_REMEDY)
        files: list[File] = []
        fields: list[Field] = []
        config = {
            "UPLOAD_DIR": str(self.path.parent),
            "UPLOAD_DELETE_TMP": False,
            "MAX_FIELDS": 50,
            "MAX_FIELD_SIZE": 1 << 20,
        }
        try:
            headers = {"Content-Type": self.content_type.encode("latin-1")}
            parser = create_form_parser(headers, fields.append, files.append, config=config)
            with self.path.open("rb") as source:
                while block := source.read(1 << 20):
                    parser.write(block)
            parser.finalize()
        except (FormParserError, ValueError) as error:
            raise Invalid.at("file", f"The form is malformed. {_MULTIPART_REMEDY}") from error
        return files, fields


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")
