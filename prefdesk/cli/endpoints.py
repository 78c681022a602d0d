"""The options and the closing words of the commands that call a model."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from prefdesk.cli.output import json_option, note, progress_bar, say
from prefdesk.cli.parsing import together, typed_pairs
from prefdesk.progress import Progress
from prefdesk.wording import counted

if TYPE_CHECKING:
    from prefdesk.models.calls import Limits, Spent
    from prefdesk.models.recipe import Model

F = TypeVar("F")

FAILURES_SHOWN = 5
POSITIVE = click.IntRange(min=1)
TEMPERATURE = click.FloatRange(0, 100)
SEED = click.IntRange(0, 2**31 - 10)


where_option = click.option(
    "--where", multiple=True, metavar="SLICE=VALUE", callback=typed_pairs, help="Only items in this slice."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Only count. Nothing is sent or changed.")
request_options = together(
    click.option("--max-tokens", type=POSITIVE, metavar="N", help="The longest reply."),
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="NAME=JSON",
        callback=typed_pairs,
        help="A further field of the request, such as top_p=0.9. With null, the field is not sent.",
    ),
    click.option(
        "--concurrency", type=click.IntRange(1, 256), default=4, metavar="N", help="Requests at once (4)."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0.01, 86_400),
        default=300,
        metavar="SECONDS",
        help="For one attempt (300).",
    ),
    click.option(
        "--retries", type=click.IntRange(0, 100), default=4, metavar="N", help="Further attempts (4)."
    ),
    click.option("--limit", type=POSITIVE, metavar="N", help="Only the first N, the same ones each time."),
    dry_run_option,
    json_option,
)


def model_options(*, several: bool) -> Callable[[F], F]:
    each = " Give one for all models, or one for each." if several else ""
    helps = {
        ("--endpoint", "URL"): f"An OpenAI-compatible server, such as http://127.0.0.1:8080/v1.{each}",
        ("--model", "NAME"): f"The model, as the server calls it.{' May be repeated.' * several}",
        ("--key-env", "NAME"): "The environment variable that holds the key (PREFDESK_API_KEY).",
        ("--checkpoint", "TEXT"): "The model's checkpoint, for the record.",
        ("--template", "TEXT"): "The chat template that the server applies, for the record.",
    }
    return together(
        *(
            click.option(flag, metavar=metavar, multiple=several, required=at < 2, help=text)
            for at, ((flag, metavar), text) in enumerate(helps.items())
        )
    )


def models_from(given: dict[str, Any]) -> tuple["Model", ...]:
    from prefdesk.models.endpoint import Endpoint
    from prefdesk.models.recipe import Model

    def for_each(option: str) -> Sequence[str]:
        values: Sequence[str] = given[option] or [""]
        if len(values) not in (1, len(names)):
            raise click.UsageError(f"Give --{option.replace('_', '-')} once, or once for each --model.")
        return [*values] * (len(names) // len(values))

    names = given["model"]
    places = list(zip(for_each("endpoint"), for_each("key_env"), strict=True))
    endpoints = {place: Endpoint(*place) for place in set(places)}
    return tuple(
        map(Model, names, map(endpoints.__getitem__, places), for_each("checkpoint"), for_each("template"))
    )


def decoding_from(given: dict[str, Any]) -> dict[str, Any]:
    fields = {"max_tokens": given["max_tokens"]}
    for name, text in given["params"]:
        try:
            fields[name] = json.loads(text)
        except ValueError:
            fields[name] = text
    return fields


def limits_from(given: dict[str, Any]) -> "Limits":
    from prefdesk.models.calls import Limits

    return Limits(given["concurrency"], given["timeout"], given["retries"])


@contextmanager
def watched() -> Iterator[Progress]:
    """A progress bar, and a word on why Ctrl-C takes a moment."""
    from prefdesk.models.calls import STOPPING

    with progress_bar() as bar:
        yield lambda stage, done, total: note(stage) if stage == STOPPING else bar(stage, done, total)


def end_run(spent: "Spent", dry_run: bool, as_json: bool) -> None:
    """Say what was paid for. Failed requests end the command with status 1."""
    from prefdesk.models.endpoint import EMPTY_AT_LIMIT

    failed = sum(spent.failures.values())
    now = f"{spent.requests:,} to send" if dry_run else f"{spent.replies:,} answered now, {failed:,} failed"
    tokens = f" The server counted {counted(spent.tokens, 'token')}." if spent.tokens else ""
    if not as_json:
        total = counted(spent.requests + spent.spared, "request")
        say(f"Of {total}: {now}, {spent.spared:,} answered before.{tokens}")
    for cause, count in [*spent.failures.items()][:FAILURES_SHOWN]:
        note(f"{count:,} failed: {cause}{'; raise --max-tokens' * (cause == EMPTY_AT_LIMIT)}")
    if failed:
        note("Next: the same command, which asks only for what failed.")
        raise click.exceptions.Exit(1)
