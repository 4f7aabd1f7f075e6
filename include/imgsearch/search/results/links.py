"""Addresses of an image: on this server, and in the archive's replay."""

from dataclasses import dataclass

from imgsearch.core.settings import Settings


@dataclass(frozen=True)
class Links:
    base: str  # of this server, without the last slash
    replay: str | None  # a prefix, or a template with {timestamp} and {url}

    @staticmethod
    def of(settings: Settings, base: str | None = None) -> "Links":
        """`base` is the address that a request came to. The setting `public_url` goes before it."""
        own = f"http://{settings.host}:{settings.port or 8080}" if base is None else base
        return Links(settings.site.public_url or own.rstrip("/"), settings.replay_url)

    def thumbnail(self, digest: str) -> str:
        return f"{self.base}/images/{digest}/thumbnail"

    def original(self, digest: str) -> str:
        return f"{self.base}/images/{digest}/original"

    def permanent(self, digest: str, capture: str | None = None) -> str:
        link = f"{self.base}/?image={digest}"
        return f"{link}&capture={capture}" if capture else link

    def image(self, digest: str, time: object, url: str) -> str:
        """No replay can show an inline image on its own, so this server does."""
        return self._replayed(None if "#image-" in url else self.replay, digest, f"{time}im_", url)

    def page(self, digest: str, time: object, url: str, page_number: int | None = None) -> str:
        """With `page_number`, the link opens that page of a PDF."""
        link = self._replayed(self.replay, digest, str(time), url)
        return f"{link}#page={page_number}" if page_number else link

    def _replayed(self, template: str | None, digest: str, timestamp: str, url: str) -> str:
        """Without a replay the links keep their shape, which clients take apart, and lead to this server."""
        template = template or f"{self.base}/replay/{digest}"
        if "{url}" not in template:
            template = template.rstrip("/") + ("/{url}" if "{timestamp}" in template else "/{timestamp}/{url}")
        return template.replace("{timestamp}", timestamp).replace("{url}", url)
