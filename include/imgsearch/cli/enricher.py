"""`imgsearch enricher`: the document service."""

from pathlib import Path
from typing import Annotated

import typer


def enricher(
    config: Annotated[Path, typer.Option(help="The Java properties file.", metavar="FILE")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 7000,
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
) -> None:
    """Serve the Search Enricher, which feeds documents and their metadata to Solr and IDOL."""
    import logging
    import os
    from dataclasses import replace

    from imgsearch.enricher import app
    from imgsearch.enricher.config import SOLR
    from imgsearch.enricher.properties import load_config

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("imgsearch.enricher").setLevel(logging.INFO)
    loaded = load_config(config)
    loaded = replace(loaded, token=os.environ.get(app.TOKEN_VARIABLE, "").strip() or loaded.token)
    with app.listen(host, port, loaded.token) as listener:
        if not loaded.solr_url and any(job.engine == SOLR for job in loaded.jobs.values()):
            from imgsearch.core.settings import load_settings
            from imgsearch.services.solr import solr_url

            settings = load_settings()
            loaded = replace(loaded, solr_url=solr_url(settings), reserved_collection=settings.solr_alias)
            typer.echo(f"Solr is at {loaded.solr_url}", err=True)
        if not loaded.roots and not loaded.hosts:
            typer.echo("No document can be fetched until enricher.fetch.roots or .hosts is set.", err=True)
        shown = f"[{host}]" if ":" in host else host
        typer.echo(f"The enricher listens at http://{shown}:{listener.getsockname()[1]}/", err=True)
        app.serve(loaded, listener)
