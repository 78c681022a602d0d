"""One request to an OpenAI-compatible chat endpoint, with the key kept out of all that comes back."""

import logging
import os
import re
import time
from base64 import b64encode
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, quote_plus

import httpx2
import msgspec
from msgspec import Struct

from prefdesk.errors import InputError, PrefdeskError, Remedy
from prefdesk.intake.parse.messages import turns_of
from prefdesk.intake.read.cells import decode_json, structured, text_of
from prefdesk.records.base import now_ms
from prefdesk.records.codec import canonical
from prefdesk.records.types import Generator, Message, Prompt
from prefdesk.wording import excerpt

KEY_VARIABLE = "PREFDESK_API_KEY"
TRUNCATED = "length"
EMPTY_AT_LIMIT = "the reply is empty at the token limit"
MAX_REPLY_BYTES = 8 * 2**20
# A shorter key is a placeholder such as "ollama", and a response may use that word in earnest.
SHORTEST_REAL_KEY = 7

_OWN_FIELDS = {"model", "messages", "tools", "seed", "n", "stream"}
_SECRET_PARAMETER = re.compile("key|token|secret|sig|pass|auth|code", re.IGNORECASE)
_OTHER_VARIABLE = Remedy("To take the key from another variable", "--key-env", value="NAME")
_HINTS = {
    401: f"Put a valid key in its environment variable, which is {KEY_VARIABLE} by default",
    403: "Check that the key may use this model",
    404: "Check the model's name, and that the address ends as the server's manual says, often in /v1",
}


class EndpointError(PrefdeskError):
    """An endpoint cannot be used. Every reply that had arrived is in the pack."""


class Reply(Struct, frozen=True, omit_defaults=True):
    """What came of a request: a message, or the `failure` that stands in its place."""

    time: int
    ms: int = 0
    message: Message | None = None
    finish_reason: str = ""
    served_by: str = ""
    tokens: int = 0
    failure: str = ""


class TransientError(Exception):
    """The same request may succeed later: after `wait` seconds, if the server says so."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Endpoint:
    """A server's base address, such as `http://127.0.0.1:8080/v1`, and the variable that holds its key."""

    def __init__(self, address: str, key_variable: str = "") -> None:
        self._url, key = _chat_url(address), _key(key_variable)
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._secrets = _secrets(self._url, key)
        self._has_answered = False
        self.name = self._url.netloc.decode()
        logging.getLogger("httpx2").addFilter(self._hide_in_log)

    def ask(self, client: httpx2.Client, body: bytes, timeout: float) -> Reply:
        """One attempt. Raises `TransientError`, or `EndpointError` if no request at all can succeed."""
        started = time.monotonic()
        response, data = self._post(client, body, timeout)
        status = response.status_code
        if response.is_success:
            return self._reply(data, round((time.monotonic() - started) * 1000))
        # A refusal of the key often quotes a part of it, which no search for the whole would find.
        reason = f"HTTP {status}" + ("" if status in (401, 403) else self._complaint(data))
        if status in (408, 409, 429) or status >= 500:
            raise TransientError(reason, _retry_after(response.headers.get("Retry-After", "")))
        if status in _HINTS or status < 400:
            hint = _HINTS.get(status, "Redirects are not followed, so give the final address")
            remedies = [_OTHER_VARIABLE] * (status == 401)
            raise EndpointError(f"{self.name} answered {reason.rstrip('.')}. {hint}.", *remedies)
        return Reply(now_ms(), failure=reason)

    def _post(self, client: httpx2.Client, body: bytes, timeout: float) -> tuple[httpx2.Response, bytes]:
        deadline, data = time.monotonic() + timeout, bytearray()
        try:
            with client.stream("POST", self._url, content=body, headers=self._headers) as response:
                self._has_answered = True
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > MAX_REPLY_BYTES:
                        raise EndpointError(f"{self.name} sent a reply of over {MAX_REPLY_BYTES:,} bytes.")
                    # The library's time-out starts afresh with every byte.
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("")
        except httpx2.TimeoutException:
            raise TransientError(f"no reply within {timeout:g} s") from None
        except httpx2.RequestError as error:
            cause = self._hidden(str(error)).rstrip(".")
            if isinstance(error, httpx2.ConnectError) and not self._has_answered:
                raise EndpointError(f"Cannot reach {self.name}: {cause}. Is the server running?") from None
            raise TransientError(f"the connection failed: {cause}") from None
        return response, bytes(data)

    def _reply(self, data: bytes, ms: int) -> Reply:
        try:
            payload = decode_json(data)
            choice = payload["choices"][0]
            (said,) = turns_of({"content": ""} | choice["message"], "assistant")
            finish_reason, served_by = text_of(choice.get("finish_reason")), text_of(payload.get("model"))
            tokens = int((payload.get("usage") or {}).get("total_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, InputError):
            return Reply(now_ms(), ms, failure=f"the reply is no chat completion{self._complaint(data)}")
        texts = said.content, said.reasoning, said.tool_calls, finish_reason, served_by
        content, reasoning, calls, finish_reason, served_by = (
            self._hidden(text, SHORTEST_REAL_KEY) for text in texts
        )
        if not content.strip() and not calls:
            return Reply(
                now_ms(),
                ms,
                tokens=tokens,
                failure=EMPTY_AT_LIMIT if finish_reason == TRUNCATED else "the reply is empty",
            )
        message = Message("assistant", content, reasoning=reasoning, tool_calls=calls)
        return Reply(now_ms(), ms, message, finish_reason, served_by, tokens)

    def _complaint(self, data: bytes) -> str:
        said: Any = data.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            said = decode_json(data)
        for field in ("error", "detail", "message"):
            said = said.get(field, said) if isinstance(said, dict) else said
        text = excerpt(self._hidden(text_of(said)), 300)
        return text and f": {text}"

    def _hidden(self, text: str, shortest: int = 3) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]") if len(secret) >= shortest else text
        return text

    def _hide_in_log(self, record: logging.LogRecord) -> bool:
        """The library logs each address, query included."""
        record.msg, record.args = self._hidden(record.getMessage()), ()
        return True


def decoding_text(settings: dict[str, Any]) -> str:
    """Request fields as a generator records them. One that is None is left to the server."""
    if own := sorted(settings.keys() & _OWN_FIELDS):
        raise InputError(f"prefdesk sets the request's {own[0]!r} itself, so it cannot be a parameter.")
    given = {name: value for name, value in settings.items() if value is not None}
    return canonical(given).decode() if given else ""


def request_body(generator: Generator, prompt: Prompt) -> bytes:
    """Exactly what the generator records is sent, so the pack never claims a setting that was not."""
    fields = msgspec.json.decode(generator.decoding or "{}") | {"model": generator.model}
    fields["messages"] = list(map(_chat_message, prompt.messages))
    optional = {"seed": generator.seed, "tools": structured(prompt.tools) or None}
    return text_of(fields | {name: value for name, value in optional.items() if value is not None}).encode()


def _chat_message(message: Message) -> dict[str, Any]:
    calls = structured(message.tool_calls) or []
    # Data sets often hold the arguments as an object, and the API takes them as JSON text.
    with suppress(LookupError, TypeError):
        for call in calls:
            call["function"]["arguments"] = text_of(call["function"]["arguments"])
    optional = {"name": message.name, "tool_calls": calls, "tool_call_id": message.tool_call_id}
    return {"role": message.role, "content": message.content} | {k: v for k, v in optional.items() if v}


def _chat_url(address: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL(address.strip())
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            base = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
            return url.copy_with(path=f"{base}/chat/completions")
    # The address is not repeated, since it may hold a key.
    raise InputError("The endpoint is not an address such as http://127.0.0.1:8080/v1.")


def _key(variable: str) -> str:
    key = os.environ.get(variable or KEY_VARIABLE, "").strip()
    if variable and not key:
        raise InputError("The key's environment variable is not set. Give the variable's name, not the key.")
    if not re.fullmatch("[ -~]*", key):
        raise InputError("The key holds a line break or a character that is not ASCII. Copy it again.")
    return key


def _secrets(url: httpx2.URL, key: str) -> list[str]:
    """Each credential in the spellings in which a server may echo it, the longest first."""
    given = {key, url.password or url.username}
    given |= {value for name, value in url.params.multi_items() if _SECRET_PARAMETER.search(name)}
    # Some gateways take a key in the path, or under a name of their own.
    given |= {part for part in (*url.path.split("/"), *url.params.values()) if len(part) >= 20}
    if url.userinfo:
        given.add(b64encode(f"{url.username}:{url.password}".encode()).decode())
    spellings = {
        spelling
        for secret in given
        for spelling in (secret, quote(secret), quote_plus(secret), secret.replace(" ", "+"))
    }
    return sorted(spellings, key=len, reverse=True)


def _retry_after(header: str) -> float | None:
    """Seconds to wait, from a number of them or from a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return None
