"""What to say when the home's own Solr is down, where the client's advice to check solr_url is of no use."""

from imgsearch.core.errors import SolrDown, UserError
from imgsearch.core.settings import Settings


def explained(settings: Settings, error: UserError) -> UserError:
    if settings.solr_url or not isinstance(error, SolrDown) or "check the setting solr_url" not in str(error):
        return error
    what, first = ("hangs", " after `imgsearch down`") if "in time" in str(error) else ("died", "")
    return SolrDown(
        f"This home's Solr {what}, most likely for want of memory: free some, or raise the setting solr_memory. "
        f"{settings.home / 'logs' / 'solr.log'} may say more. Nothing that was stored is lost, and running "
        f"again{first} starts it and goes on from there."
    )
