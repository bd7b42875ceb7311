from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from wscore.reports.csp import STYLE_SOURCE

router = APIRouter(include_in_schema=False)

# Spelled out, because Windows may know `.js` as plain text, and browsers then refuse a module.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_STATIC = Path(__file__).with_name("static")
_FILES = {
    path.relative_to(_STATIC).as_posix(): path
    for path in _STATIC.rglob("*")
    if path.suffix in _MEDIA_TYPES
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    # A report that the page shows inherits this policy, and needs its own style sheet.
    f"style-src 'self' {STYLE_SOURCE}",
    "img-src 'self' blob:",
    "frame-src blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With this, the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@router.get("/")
def page() -> Response:
    return page_file("index.html")


@router.get("/page/{name:path}")
def page_file(name: str) -> Response:
    if (path := _FILES.get(name)) is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])
