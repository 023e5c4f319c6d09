"""What an install step is lent from this machine: its way to package indexes, and its trust."""

import os
import ssl
from pathlib import Path

from gskill.core.errors import InputError

INSTALL_SECONDS = 3600

_CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
)
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_INDEX_VARIABLES = (
    *_PROXY_VARIABLES,
    *map(str.lower, _PROXY_VARIABLES),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"),
    *("UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"),
    *("GOPROXY", "GOPRIVATE", "GONOSUMDB", "GONOPROXY", "GOSUMDB"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry"),
)


def read_ca_bundle(custom: Path | None) -> bytes:
    """What this machine's tools trust, a company proxy's certificates among it, and `custom`."""
    named = [*map(os.environ.get, _CA_VARIABLES[:4]), ssl.get_default_verify_paths().cafile]
    host = next((Path(path) for path in named if path and Path(path).is_file()), None)
    try:
        bundles = [path.read_bytes() for path in (host, custom) if path]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the path."
        ) from None
    if custom and b"-----BEGIN " not in bundles[-1]:
        raise InputError(f"{custom} holds no certificate. Save the bundle in PEM format.")
    return b"\n".join(bundles)


def install_variables(ca_bundle: str | None) -> dict[str, str]:
    """`ca_bundle` is a path as the install step sees it."""
    lent = {name: os.environ[name] for name in _INDEX_VARIABLES if name in os.environ}
    return lent | (dict.fromkeys(_CA_VARIABLES, ca_bundle) if ca_bundle else {})
