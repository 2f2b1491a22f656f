"""Hostile but ordinary requests, and a watch on a server while it gets them."""

import io
import threading
import time
import zipfile
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import numpy as np
import psutil

from support.service_cases import as_csv

MEGABYTE = 2**20


def held_bytes(process_id):
    """By the process and all that it has started."""
    total, process = 0, psutil.Process(process_id)
    for one in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += one.memory_info().rss
    return total


@contextmanager
def watched(server):
    """Gives the most memory that the server's processes held, and the slowest answer of /healthz."""
    seen, done = SimpleNamespace(peak=0, slowest=0), threading.Event()

    def watch():
        with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as client:
            while not done.wait(0.02):
                asked = time.monotonic()
                client.get("/healthz")
                seen.slowest = max(seen.slowest, time.monotonic() - asked)
                seen.peak = max(seen.peak, held_bytes(server.process.pid))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def _zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def repeating_ods(rows=99_000, columns=1000):
    sheet = f"""<office:document-content><office:body><table:table table:name="a">
      <table:table-row table:number-rows-repeated="{rows}"><table:table-cell
        table:number-columns-repeated="{columns}" office:value-type="float"
        office:value="1"/></table:table-row>
      </table:table></office:body></office:document-content>"""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return _zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": sheet})


def shared_string_xlsx(rows=100_000, length=32_000):
    cells = "".join(f'<row r="{row}"><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, rows + 1))
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="rId1" Type="{kinds}/{{}}" Target="{{}}"/></Relationships>'
    sheet = '<sheet name="a" sheetId="1" r:id="rId1"/>'
    return _zipped(
        {
            "_rels/.rels": link.format("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f"<workbook><sheets>{sheet}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": link.format("worksheet", "worksheets/sheet1.xml"),
            "xl/sharedStrings.xml": f"<sst><si><t>{'word ' * (length // 5)}</t></si></sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
        }
    )


def categories_csv(rows, columns=20, kinds=100):
    codes = np.random.default_rng(0).integers(kinds, size=(columns, rows))
    names = np.array([f"{chr(97 + code // 26)}{chr(97 + code % 26)}" for code in range(kinds)])
    return as_csv({f"c{at}": names[own] for at, own in enumerate(codes)} | {"y": codes[0] + 0.5})


def many_classes_csv(classes=200):
    return as_csv({"a": np.arange(3 * classes) / 3, "y": [f"class {row // 3}" for row in range(3 * classes)]})
