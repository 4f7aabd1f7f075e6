"""Blocks in an index whose documents were merged in store format 1, when screenshots had no host to be hidden by."""

from imgsearch.core.policy import Policy
from imgsearch.core.urls import surt_key
from imgsearch.search.matching.filters import without
from imgsearch.search.reader import Reader

_MOST_JUDGED = 20_000
_NO_PAGE_HOST = {"q": "*:* -pageHost:*"}
_WITH_HOSTS = "+imgDomains:* -(+pageTstamp:* -pageHost:*)"


def hiding_blocked(reader: Reader, policy: Policy) -> list[str]:
    """Solr cannot search addresses, so they are fetched and judged. Of too many, all that lack a host are hidden."""
    for suspects in ([], [f"*:* -({_WITH_HOSTS})"]):
        if reader.count(_NO_PAGE_HOST, suspects) <= _MOST_JUDGED:
            found, _ = reader.find(_NO_PAGE_HOST, suspects, fl="imgDigest,imgSrc,pageURL", rows=_MOST_JUDGED)
            blocked = [
                each["imgDigest"]
                for each in found
                if not all(policy.shows_url(surt_key(each[url])) for url in ("imgSrc", "pageURL") if url in each)
            ]
            return [without("imgDigest", blocked)] if blocked else []
    return [_WITH_HOSTS]
