"""The `wscore` command."""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import Sequence

from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from app import __version__, logs
from app.db.database import Database
from app.db.migrate import NewerDatabase, migrate
from app.keys import service as keys
from app.settings import Settings


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    settings = _settings()
    _prepare(settings)
    options.run(settings, options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wscore", description="Scoring and clustering service.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="serve the API and run jobs")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--workers", type=int, default=1, help="server processes")
    serve.add_argument("--demo", action="store_true", help="load example models and data")
    serve.set_defaults(run=_serve)

    commands.add_parser("worker", help="run jobs only").set_defaults(run=_work)
    return parser


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        sys.exit(f"wscore: WSCORE_{str(fault['loc'][0]).upper()}: {message}")


def _prepare(settings: Settings) -> None:
    """Make the data folder, the admin key and the tables, or stop with one line saying why not."""
    os.umask(0o077)
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        keys.admin_key(settings)
    except OSError as error:
        sys.exit(f"wscore: WSCORE_DATA_DIR: cannot use {settings.data_dir}: {error.strerror}")
    try:
        db = Database(settings.database)
        migrate(db)
        db.close()
    except (SQLAlchemyError, NewerDatabase, ValueError) as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        sys.exit(f"wscore: WSCORE_DATABASE_URL: {reason}")


def _serve(settings: Settings, options: argparse.Namespace) -> None:
    import uvicorn

    if options.demo:
        from app.demo.loading import load_demo

        load_demo(settings, f"http://{options.host}:{options.port}")
    with tempfile.TemporaryDirectory(prefix="wscore-metrics-") as metrics:
        if options.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        logs.write("info", "starting", host=options.host, port=options.port, version=__version__)
        uvicorn.run(
            "app.main:create_app",
            factory=True,
            host=options.host,
            port=options.port,
            workers=options.workers,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=65,
            timeout_graceful_shutdown=25,
        )


def _work(settings: Settings, _options: argparse.Namespace) -> None:
    from app.state import running

    async def until_stopped() -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with running(settings):
            logs.write("info", "worker started", slots=settings.job_slots, version=__version__)
            await stopped.wait()

    logs.configure()
    asyncio.run(until_stopped())
