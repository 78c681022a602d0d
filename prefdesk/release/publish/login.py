"""Signing this computer in to the Hub. The Hub's own client checks the token and keeps it."""

import httpx2
import huggingface_hub

from prefdesk.release.publish.hub import HubError


def log_in(token: str) -> None:
    try:
        huggingface_hub.login(token.strip())
    except (httpx2.HTTPError, OSError, ValueError):
        # The client's own error can quote the token, so it is not chained.
        raise HubError(
            "The Hub did not accept that token, or cannot be reached. Check the network, and copy a token "
            "with write access from huggingface.co/settings/tokens."
        ) from None
