"""Envelopes and documents for the enricher's tests."""

import io
import zipfile
from xml.sax.saxutils import quoteattr

DUTCH = "De minister stuurt vandaag een nieuwe nota over de begroting van het onderwijs naar de Tweede Kamer. " * 2
ENGLISH = "The committee has published its yearly report on the state of the railways in the north of the country. " * 2
GERMAN = "Der Ausschuss hat seinen jährlichen Bericht über den Zustand der Eisenbahnen im Norden veröffentlicht. " * 2


def envelope(reference, url=None, *lines, **attributes):
    written = "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())
    document = f"<autn:document><autn:fetch url={quoteattr(str(url))}{written}/></autn:document>" if url else ""
    stub = "\n    ".join([f"#DREREFERENCE {reference}", *lines])
    return f"{document}\n<autn:envelope><autn:stubidx><![CDATA[\n    {stub}\n]]></autn:stubidx></autn:envelope>\n"


def batch(*envelopes):
    return f'<autn:import xmlns:autn="http://schemas.autonomy.com/aci/">\n{"".join(envelopes)}</autn:import>\n'


def pdf(*lines, title="", rotate=0, locked=False):
    """`locked` gives it a user password, which nobody knows."""
    text = "".join(f"({line}) Tj T* " for line in lines)
    stream = f"BT /F1 12 Tf 16 TL 72 760 Td {text}ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Rotate {rotate} /Contents 4 0 R "
        "/Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Title ({title}) >>",
    ]
    file, table = "%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{content}\nendobj\n"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"
    trailer = f"<< /Size 7 /Root 1 0 R /Info 6 0 R {lock if locked else ''} >>"
    return f"{file}{table}trailer\n{trailer}\nstartxref\n{len(file)}\n%%EOF\n".encode()


def odt(text, prolog=""):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
        archive.writestr(
            "content.xml",
            f'{prolog}<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
            'xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><office:body><office:text>'
            f"<text:p>{text}</text:p></office:text></office:body></office:document-content>",
        )
    return packed.getvalue()
