"""Whether the web pages that a skill names still exist."""

import ipaddress
import re
import socket
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from gskill.core.markdown import inline_tokens
from gskill.core.skill import Skill
from gskill.core.text import one_line, text_or_nothing
from gskill.skills.references import is_markdown

TIMEOUT = 10.0
_AT_ONCE = 8
_BARE_URL = re.compile(r"https?://[^\s<>\"'|]+")
_PLACEHOLDER = re.compile(r"[{}$*]|%7B|%3C|\.\.\.", re.IGNORECASE)
_NOT_PUBLIC = re.compile(
    r"(^|\.)(example(\.\w+)?|localhost|local|internal|test|invalid)\.?$|^[^.:]*$"
)
_REFUSES_ROBOTS = {401, 403, 405, 407, 429, 999}


def urls_in(skill: Skill) -> Iterator[tuple[str, int, str]]:
    """The page, the line and the address of each URL outside code."""
    for path, file in skill.files.items():
        if not is_markdown(path) or file.link:
            continue
        for token, line in inline_tokens(text_or_nothing(file.data), "http"):
            urls = [str(token.attrs.get("href") or token.attrs.get("src") or "")]
            if token.type == "text":
                urls = [_trimmed(url) for url in _BARE_URL.findall(token.content)]
            yield from ((path, line + 1, url) for url in urls if may_request(url))


def may_request(url: str, *, led_from: str | None = None) -> bool:
    """Not samples, and not the private network of whoever lints someone else's skill.

    A loopback address counts where the skill gives it, but no other host may redirect to one.
    """
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    host = parts.hostname or ""
    if parts.scheme not in ("http", "https") or parts.username or _PLACEHOLDER.search(url):
        return False
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        is_numeric = re.fullmatch(r"[\d.]+|0x.*", host)  # other spellings of an address
        return not is_numeric and not _NOT_PUBLIC.search(host)
    is_own = led_from is None or urlsplit(led_from).hostname == host
    return address.is_global or (address.is_loopback and is_own)


def dead_urls(urls: Iterable[str]) -> dict[str, str]:
    """Why each dead one is dead. A page is asked for once, whatever its anchors."""
    pages = {url: url.partition("#")[0] for url in urls}
    unique = list(dict.fromkeys(pages.values()))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        causes = dict(zip(unique, pool.map(_fault, unique), strict=True))
    return {url: causes[page] for url, page in pages.items() if causes[page]}


class _GuardedRedirects(HTTPRedirectHandler):
    def redirect_request(self, request: Request, *arguments: Any) -> Request | None:
        if not may_request(arguments[-1], led_from=request.full_url):
            return None
        return super().redirect_request(request, *arguments)


def _fault(url: str) -> str:
    # GET, because many servers answer HEAD wrongly. The body is never read.
    request = Request(quote(url, safe="%/:=&?~+!$,;'@()*[]"), headers={"User-Agent": "gskill-lint"})
    try:
        build_opener(_GuardedRedirects).open(request, timeout=TIMEOUT).close()
    except HTTPError as error:
        error.close()
        is_dead = error.code >= 400 and error.code not in _REFUSES_ROBOTS
        return f"it answers {error.code}" if is_dead else ""
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            return f"no answer in {TIMEOUT:g} s"
        return "its host is unknown" if isinstance(cause, socket.gaierror) else one_line(str(cause))
    return ""


def _trimmed(url: str) -> str:
    url = re.split("[\u3000-\u303f\uff00-\uffef]", url)[0].rstrip(".,;:!?]")
    return url[:-1].rstrip(".,") if url.endswith(")") and "(" not in url else url
