"""`openai:` models: OpenAI gets the Responses API, and other servers Chat Completions at first."""

import re
from typing import Any

import openai

from rra.agents.models import openai_chat, openai_responses
from rra.agents.models.endpoint import Endpoint
from rra.agents.models.transcript import Said
from rra.agents.models.wire import Backend, Fault, Meter, Request

NO_ROUTE = (404, 405)
NAMES_RESPONSES = re.compile(r"/responses|responses\W+(api|endpoint)", re.IGNORECASE)


def _connect(endpoint: Endpoint, silence: float) -> openai.OpenAI:
    return openai.OpenAI(
        api_key=endpoint.key,
        base_url=endpoint.url,
        max_retries=0,
        timeout=openai.Timeout(silence, connect=min(silence, 15)),
        http_client=openai.DefaultHttpxClient(**endpoint.http_options()),
    )


def _ask(client: Any, endpoint: Endpoint, request: Request, longest: int, meter: Meter) -> Said:
    habits = endpoint.habits[request.model]
    if endpoint.is_hosted or habits.needs_responses:
        return openai_responses.ask(client, habits, request, longest, meter)
    try:
        return openai_chat.ask(client, habits, request, longest, meter)
    except Fault as fault:
        is_sent_on = bool(NAMES_RESPONSES.search(fault.words))
        if meter.has_begun or not (is_sent_on or fault.status in NO_ROUTE):
            raise
        first = fault
    try:
        reply = openai_responses.ask(client, habits, request, longest, meter)
    except Fault as fault:
        raise (first if fault.status in NO_ROUTE else fault) from None
    habits.needs_responses = True
    return reply


BACKEND = Backend(_connect, _ask, longest_reply=16_000)
