"""The paragraphs of an HTML element."""

from selectolax.lexbor import LexborNode

_BLOCKS = (
    "address,article,aside,blockquote,caption,dd,details,div,dl,dt,fieldset,figcaption,figure,footer,form,"
    "h1,h2,h3,h4,h5,h6,header,hr,li,main,nav,ol,p,pre,section,summary,table,tr,ul"
)
_SPACED = "br,button,option,td,textarea,th"
_PARAGRAPH = "\u2029"


def take_paragraphs(root: LexborNode) -> list[str]:
    """Leaves marks in `root`, which is of no further use."""
    for selector, gap in ((_BLOCKS, _PARAGRAPH), (_SPACED, " ")):
        for element in root.css(selector):
            if element.mem_id != root.mem_id:
                element.insert_before(gap)
                element.insert_after(gap)
    return [" ".join(words) for part in root.text().split(_PARAGRAPH) if (words := part.split())]
