"""One HTML file from a page's markup, styles, script modules and data."""

import base64
import hashlib
import html
import json
import re
from pathlib import Path
from typing import Any

_IMPORT = re.compile(r'^import \{[^}]*\} from "(\.[^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def page_html(folder: Path, title: str, data: Any) -> str:
    """The page that `folder` holds as body.html, style sheets, and main.js with what it imports.

    The script gets `data` from dom.js. The page may run no other script, and may load nothing but
    images, from inside itself or from the place where it lies.
    """
    sheets = [Path(__file__).with_name("base.css"), *sorted(folder.glob("*.css"))]
    styles = "".join(sheet.read_text("utf-8") for sheet in sheets)
    script = _joined_modules(folder / "main.js", set())
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src 'self' data: file:; "
        f"style-src {_hash(styles)}; script-src {_hash(script)}"
    )
    # With no "<" in it, no name can end the script element that holds the data.
    content = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{html.escape(title)}</title>
<link rel="icon" href="data:,">
<style>{styles}</style>
</head>
<body>
{(folder / "body.html").read_text("utf-8")}
<script type="application/json" id="data">{content}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _joined_modules(path: Path, seen: set[Path]) -> str:
    """A module's text, after that of the modules that it imports.

    A browser won't import from a file on disk, so they become one module. Their top-level names
    must therefore differ, and each import must have the form `import { a, b } from "./c.js";`.
    """
    if (path := path.resolve()) in seen:
        return ""
    seen.add(path)
    text = path.read_text("utf-8")
    imported = [_joined_modules(path.parent / name, seen) for name in _IMPORT.findall(text)]
    return "".join(imported) + _EXPORT.sub("", _IMPORT.sub("", text))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
