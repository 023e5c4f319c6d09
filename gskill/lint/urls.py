"""Check whether the web pages that a skill names still exist."""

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
# A URL with one of these is a template, such as https://host/{id}. %7B is "{" and %3C is "<".
_PLACEHOLDER = re.compile(r"[{}$*]|%7B|%3C|\.\.\.", re.IGNORECASE)
_NOT_PUBLIC = re.compile(
    r"(^|\.)(example(\.\w+)?|localhost|local|internal|test|invalid)\.?$"  # a reserved name
    r"|^[^.:]*$"  # an empty host, or one of a single word, such as "intranet"
)
# These statuses turn a program away, and do not show that a page is gone. 999 is LinkedIn's own.
_REFUSES_ROBOTS = {401, 403, 405, 407, 429, 999}
# These are CJK punctuation and the full-width forms, which follow a URL with no space between.
_WIDE_PUNCTUATION = re.compile("[\u3000-\u303f\uff00-\uffef]")


def urls_in(skill: Skill) -> Iterator[tuple[str, int, str]]:
    """Yield the file's path, the line and the URL, for each URL that may be requested.

    Only the skill's Markdown files are read, and code in them is skipped.
    """
    for path, file in skill.files.items():
        if not is_markdown(path) or file.link:
            continue
        for token, line in inline_tokens(text_or_nothing(file.data), "http"):
            if token.type == "text":
                urls = [_trimmed(url) for url in _BARE_URL.findall(token.content)]
            else:
                urls = [str(token.attrs.get("href") or token.attrs.get("src") or "")]
            for url in urls:
                if may_request(url):
                    yield path, line + 1, url


def may_request(url: str, *, led_from: str | None = None) -> bool:
    """Return whether the linter may request a URL, judging by its text alone.

    It refuses samples, private IP addresses and names that are plainly local. Names are not
    resolved, so a public-looking name that points into a private network is not refused.

    `led_from` is the URL that redirected to this one. A loopback address is allowed if the skill
    itself gives it, or if the redirect came from that same address.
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
        # The host is a name, or another spelling of an address, such as 127.1 or 0x7f000001.
        is_numeric = re.fullmatch(r"[\d.]+|0x.*", host)
        return not is_numeric and not _NOT_PUBLIC.search(host)
    is_from_another_host = led_from is not None and urlsplit(led_from).hostname != host
    return address.is_global or (address.is_loopback and not is_from_another_host)


def dead_urls(urls: Iterable[str]) -> dict[str, str]:
    """Return each dead URL with the reason why it is dead.

    URLs that differ only in their anchor (`#...`) share one request.
    """
    without_anchor = {url: url.partition("#")[0] for url in urls}
    to_request = list(dict.fromkeys(without_anchor.values()))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        causes = dict(zip(to_request, pool.map(_fault, to_request), strict=True))
    dead = {}
    for url, requested in without_anchor.items():
        if causes[requested]:
            dead[url] = causes[requested]
    return dead


class _GuardedRedirects(HTTPRedirectHandler):
    """Follows a redirect only if `may_request` allows the URL that it leads to."""

    def redirect_request(self, request: Request, *arguments: Any) -> Request | None:
        # urllib passes the response, its status, its message, its headers and the new URL.
        new_url = arguments[-1]
        if not may_request(new_url, led_from=request.full_url):
            return None
        return super().redirect_request(request, *arguments)


def _fault(url: str) -> str:
    """Request the URL, and return why it is dead, or "" if nothing shows that it is.

    A server that turns programs away, or a redirect that is not followed, also gives "".
    """
    quoted = quote(url, safe="%/:=&?~+!$,;'@()*[]")
    # This is a GET, because many servers answer HEAD wrongly. The body is never read.
    request = Request(quoted, headers={"User-Agent": "gskill-lint"})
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
        if isinstance(cause, socket.gaierror):
            return "its host is unknown"
        return one_line(str(cause))
    return ""


def _trimmed(url: str) -> str:
    """Return a URL that was found in prose, without the sentence's punctuation after it."""
    url = _WIDE_PUNCTUATION.split(url)[0]
    url = url.rstrip(".,;:!?]")
    # A last ")" belongs to the sentence, unless the URL has a "(" too, as in /wiki/Go_(game).
    if url.endswith(")") and "(" not in url:
        return url[:-1].rstrip(".,")
    return url
