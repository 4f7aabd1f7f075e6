"""Image search for web archives. docs/python.md describes this interface.

archive = imgsearch.open()
for image in archive.search("torre de belém", from_="1998"):
    print(image.url, image.page_title)
"""

from imgsearch.client.archive import Archive, inspect, open
from imgsearch.client.results import Image, Results, Sighting
from imgsearch.core.errors import UserError

__all__ = ["Archive", "Image", "Results", "Sighting", "UserError", "inspect", "open"]
