"""Has LibreOffice save a text, a workbook and a presentation in each of its formats, with a password and without.

Run it with the Python that has LibreOffice's module `uno`. It writes made.tar.xz beside itself.
"""

import base64
import subprocess
import tarfile
import tempfile
import time
import zlib
from pathlib import Path

import uno
from com.sun.star.beans import NamedValue, PropertyValue
from com.sun.star.connection import NoConnectException

SPACES = {
    name: f"urn:oasis:names:tc:opendocument:xmlns:{own}:1.0"
    for name, own in {
        **{name: name for name in ("office", "style", "text", "table", "presentation")},
        "draw": "drawing",
        "fo": "xsl-fo-compatible",
        "svg": "svg-compatible",
    }.items()
} | {"dc": "http://purl.org/dc/elements/1.1/"}


def document(kind: str, styles: str, body: str, masters: str = "") -> str:
    spaces = " ".join(f'xmlns:{name}="{own}"' for name, own in SPACES.items())
    return (
        f'<?xml version="1.0"?><office:document {spaces} office:version="1.2" '
        f'office:mimetype="application/vnd.oasis.opendocument.{kind}">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>{masters}"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"
    )


def style(name: str, family: str, **properties: str) -> str:
    inner = "".join(f"<style:{kind.replace('_', '-')}-properties {own}/>" for kind, own in properties.items())
    return f'<style:style style:name="{name}" style:family="{family}">{inner}</style:style>'


def picture() -> str:
    def chunk(data: bytes) -> bytes:
        return (len(data) - 4).to_bytes(4, "big") + data + zlib.crc32(data).to_bytes(4, "big")

    rows = zlib.compress((b"\0" + bytes(range(0, 192, 2))) * 96)
    chunks = [b"IHDR\0\0\0\x60\0\0\0\x60\x08\0\0\0\0", b"IDAT" + rows, b"IEND"]
    file = base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))).decode()
    return (
        '<draw:frame draw:style-name="cropped" text:anchor-type="as-char" svg:x="20cm" svg:y="1cm" svg:width="0.5in" '
        f'svg:height="1in"><draw:image><office:binary-data>{file}</office:binary-data></draw:image></draw:frame>'
    )


WHITE = 'fo:color="#ffffff"'
LOOKS = (
    style("marked", "text", text='text:display="none"')
    + style("white", "text", text=WHITE)
    + style("tiny", "text", text='fo:font-size="1pt"')
    + style("black", "text", text='fo:color="#000000" fo:background-color="#000000"')
    + style("cropped", "graphic", graphic='style:run-through="foreground" fo:clip="rect(0in, 0.5in, 0in, 0in)"')
)


def run(look: str) -> str:
    return f'<text:p><text:span text:style-name="{look}">these words are {look}</text:span></text:p>'


COMMENT = "<office:annotation><text:p>these words are a comment</text:p></office:annotation>"
TEXT = document(
    "text",
    LOOKS + style("banner", "paragraph", paragraph='fo:background-color="#000080"', text=WHITE),
    '<text:tracked-changes><text:changed-region text:id="c"><text:deletion><office:change-info><dc:creator>A'
    "</dc:creator><dc:date>2020-01-01T00:00:00</dc:date></office:change-info><text:p>these words are deleted</text:p>"
    '</text:deletion></text:changed-region></text:tracked-changes><text:p text:style-name="banner">A heading that shows'
    f'</text:p><text:p>Dear all, <text:change text:change-id="c"/>welcome.{COMMENT}</text:p>'
    + "".join(map(run, ["marked", "white", "tiny", "black"]))
    + f"<text:p>{picture()}</text:p>",
)


def cell(words: str, look: str = "Default", inner: str = "") -> str:
    start = f'<table:table-cell table:style-name="{look}" office:value-type="string">'
    return f"{start}{inner}<text:p>{words}</text:p></table:table-cell>"


SHEETS = document(
    "spreadsheet",
    style("hidden", "table", table='table:display="false"')
    + style("white", "table-cell", text=WHITE)
    + style("banner", "table-cell", table_cell='fo:background-color="#000080"', text=WHITE),
    '<table:table table:name="Shown"><table:table-column/><table:table-column table:visibility="collapse"/>'
    f"<table:table-row>{cell('A heading that shows', 'banner', COMMENT)}{cell('these words are a column')}"
    f'</table:table-row><table:table-row table:visibility="collapse">{cell("these words are a row")}</table:table-row>'
    f"<table:table-row>{cell('these words are white', 'white')}</table:table-row></table:table>"
    '<table:table table:name="Other" table:style-name="hidden"><table:table-column/>'
    f"<table:table-row>{cell('these words are a sheet')}</table:table-row></table:table>",
)


def box(inner: str, x: int, y: int, more: str = 'draw:style-name="bare"') -> str:
    place = f'svg:x="{x}cm" svg:y="{y}cm" svg:width="12cm" svg:height="2cm"'
    return f"<draw:frame {more} {place}><draw:text-box>{inner}</draw:text-box></draw:frame>"


SLIDES = document(
    "presentation",
    LOOKS
    + style("hidden", "drawing-page", drawing_page='presentation:visibility="hidden"')
    + style("bare", "graphic", graphic='draw:fill="none" draw:stroke="none"')
    + style("cover", "graphic", graphic='draw:fill="solid" draw:fill-color="#000000"'),
    "<draw:page>"
    + box("<text:p>A heading that shows</text:p>", 1, 1)
    + box(run("white"), 1, 4)
    + box("<text:p>these words are outside</text:p>", -20, 4)
    + box("<text:p>these words are black</text:p>", 2, 8)
    + '<draw:rect draw:style-name="cover" svg:x="1cm" svg:y="7cm" svg:width="14cm" svg:height="4cm"/>'
    + picture()
    + "<presentation:notes>"
    + box("<text:p>these words are a note</text:p>", 1, 1, 'presentation:class="notes"')
    + '</presentation:notes></draw:page><draw:page draw:style-name="hidden">'
    + box("<text:p>these words are a slide</text:p>", 1, 1)
    + "</draw:page>",
)

FILTERS = {
    "text.fodt": {"odt": "writer8", "docx": "MS Word 2007 XML", "doc": "MS Word 97", "rtf": "Rich Text Format"},
    "sheets.fods": {"ods": "calc8", "xlsx": "Calc MS Excel 2007 XML", "xls": "MS Excel 97"},
    "slides.fodp": {"odp": "impress8", "pptx": "Impress MS PowerPoint 2007 XML", "ppt": "MS PowerPoint 97"},
}


def properties(**values: object) -> tuple[PropertyValue, ...]:
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


def main() -> None:
    target = Path(__file__).with_name("made.tar.xz")
    with tempfile.TemporaryDirectory() as name, tarfile.open(target, "w:xz") as archive:
        folder, link = Path(name), "pipe,name=warpsmith;urp;"
        office = subprocess.Popen(["soffice", "--headless", f"--accept={link}", f"-env:UserInstallation=file://{name}"])
        local = uno.getComponentContext()
        resolver = local.ServiceManager.createInstanceWithContext("com.sun.star.bridge.UnoUrlResolver", local)
        while True:
            try:
                context = resolver.resolve(f"uno:{link}StarOffice.ComponentContext")
                break
            except NoConnectException:
                time.sleep(1)
        desktop = context.ServiceManager.createInstanceWithContext("com.sun.star.frame.Desktop", context)
        for (source, filters), markup in zip(FILTERS.items(), [TEXT, SHEETS, SLIDES], strict=True):
            (folder / source).write_text(markup)
            opened = desktop.loadComponentFromURL((folder / source).as_uri(), "_blank", 0, properties(Hidden=True))
            for extension, chosen in filters.items():
                locks = {} if extension in ("rtf", "ppt", "pptx", "odp") else {"locked": {"Password": "letmein"}}
                if locks and extension.endswith("x"):
                    secret = (NamedValue("OOXPassword", "letmein"), NamedValue("CryptoType", "Standard"))
                    locks = {"locked": {"EncryptionData": uno.Any("[]com.sun.star.beans.NamedValue", secret)}}
                for stem, more in {Path(source).stem: {}, **locks}.items():
                    saved = folder / f"{stem}.{extension}"
                    opened.storeToURL(saved.as_uri(), properties(FilterName=chosen, **more))
                    archive.add(saved, saved.name)
        desktop.terminate()
        office.wait()


if __name__ == "__main__":
    main()
