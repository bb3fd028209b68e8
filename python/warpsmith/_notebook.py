"""How a report shows itself in a notebook."""

from __future__ import annotations

import base64
import html

from warpsmith._report import Finding, Report
from warpsmith._sources import escaped

MOST_FINDINGS = 50
MOST_PICTURES = 8
PICTURE_BYTES = 1 << 20
PICTURE_FORMATS = ("png", "jpeg", "gif", "bmp", "webp")


def _inert(text: str) -> str:
    """Text from a file. A notebook would typeset dollar signs anywhere but in code."""
    return f'<code style="white-space:pre-wrap;overflow-wrap:anywhere"><bdi>{html.escape(escaped(text))}</bdi></code>'


def _row(index: int, finding: Finding, shows_picture: bool) -> str:
    contents = [f"<b>{_inert(flag)}</b>" for flag in finding.flags]
    contents += [_inert(finding.preview)] if finding.preview not in finding.flags else []
    if shows_picture:
        source = f"data:image/{finding.format};base64,{base64.b64encode(finding.data).decode()}"
        contents.append(f'<img alt="finding {index}" style="max-width:24em;max-height:16em" src="{source}">')
    cells = (index, _inert(finding.format), finding.length, "<br>".join(contents), _inert(" | ".join(finding.steps)))
    return "<tr>" + "".join(f'<td style="text-align:left">{cell}</td>' for cell in cells) + "</tr>"


def _verdict(report: Report) -> str:
    if report.error is not None:
        return f"not searched: {_inert(report.error)}"
    if report.findings:
        return f"{len(report.findings)} finding{'s' * (len(report.findings) > 1)}"
    return "nothing found" if report.complete else "not searched in full"


def html_of(report: Report) -> str:
    parts, findings = [f"<p>{_inert(report.file)}: {_verdict(report)}</p>"], report.findings[:MOST_FINDINGS]
    if findings:
        pictures = [n for n, one in enumerate(findings) if one.format in PICTURE_FORMATS and one.length < PICTURE_BYTES]
        heads = "".join(
            f'<th style="text-align:left">{head}</th>' for head in ("", "format", "bytes", "holds", "steps")
        )
        rows = "".join(_row(n, finding, n in pictures[:MOST_PICTURES]) for n, finding in enumerate(findings))
        parts.append(f"<table><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>")
    if len(report.findings) > len(findings):
        parts.append(f"<p><code>findings</code> has {len(report.findings) - len(findings)} more.</p>")
    parts += [f"<p>Warning: {_inert(warning)}</p>" for warning in report.warnings]
    parts += [f"<p>Hint: {_inert(hint.text)}</p>" for hint in report.hints]
    return f"<div>{''.join(parts)}</div>"
