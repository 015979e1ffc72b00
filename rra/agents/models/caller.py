"""Gets one reply from a model: within the limits, through outages, and paid for."""

import math
import random
import threading
import time
from concurrent.futures import Future, wait
from importlib import import_module

from rra.agents.backend import Stopped
from rra.agents.models.allowance import Allowance
from rra.agents.models.endpoint import NO_KEY, Endpoint
from rra.agents.models.transcript import Said
from rra.agents.models.wire import CHARACTERS_A_TOKEN, Backend, Fault, Meter, Request
from rra.base.errors import RraError
from rra.base.progress import Progress
from rra.base.units import show_duration
from rra.records.usage import RoleUsage

# All in seconds.
PAUSES = (0.5, 1, 2, 4, 8, 16, 32)  # before each retry, unless the server says how long
LONGEST_PAUSE = 120
LONGEST_SILENCE = 600  # a local server on a CPU reads a long prompt for minutes
LONGEST_REQUEST = 3600
PATIENCE = 900  # after a first failure, no retry starts later than this


class TooLong(Exception):
    """The request does not fit the model's window."""


class NoImages(Exception):
    """A request with images was refused, perhaps for them."""


class StaleThinking(RraError):
    """The server refuses the thinking that was passed back, or misses some that was not."""


class Caller:
    def __init__(
        self, role: str, endpoint: Endpoint, allowance: Allowance, progress: Progress
    ) -> None:
        self.role, self.endpoint, self.allowance = role, endpoint, allowance
        self._progress = progress
        self._backend: Backend = import_module(f"{__package__}.{endpoint.provider}_api").BACKEND
        self._density = 1 / CHARACTERS_A_TOKEN

    def tokens(self, characters: int) -> int:
        """An estimate, at the rate of the server's last count."""
        return math.ceil(characters * self._density)

    def characters(self, tokens: float) -> int:
        return int(tokens / self._density)

    def ask(self, request: Request, longest: int, *, is_retry: bool = False) -> Said:
        if not is_retry:
            self.allowance.take_step(self.role)
        wanted = min(longest, self._backend.longest_reply)
        pauses, last_start = iter(PAUSES), math.inf
        while True:
            self.allowance.check_time()
            longest = self.allowance.longest_reply(self.tokens(request.size), wanted)
            self.show(f"waiting for {request.model}")
            try:
                reply = self._attempt(request, longest)
            except Fault as caught:
                fault = caught
            else:
                if reply.stop == "cut" and longest < wanted:
                    raise self.allowance.out_of_money()
                return reply
            if request.images and fault.may_be_about_images:
                raise NoImages
            if fault.is_too_long:
                raise TooLong
            if not fault.may_pass:
                raise self._refusal(fault, request.model)
            self.allowance.check_time()
            last_start = min(last_start, time.monotonic() + PATIENCE)
            self._pause(fault, next(pauses, None), last_start)

    def warn(self, text: str) -> None:
        self._progress.warn(text)

    def show(self, text: str) -> None:
        self._progress.activity(f"{self.role}, step {self.allowance.steps}: {text}")

    def _attempt(self, request: Request, longest: int) -> Said:
        """In a thread, since a server that sends only pings trips no time-out of the SDK's."""
        meter, outcome = Meter(), Future[Said]()
        try:
            client = self._backend.connect(self.endpoint, LONGEST_SILENCE)
        except (ImportError, ValueError, OSError) as error:  # its words may hold a proxy's password
            raise RraError(
                f"No client for {self.endpoint.url} can be made ({type(error).__name__}).",
                hint="Check the proxy and certificate variables, such as HTTPS_PROXY, ALL_PROXY "
                "and SSL_CERT_FILE. A SOCKS proxy needs the socksio package.",
            ) from None

        def work() -> None:
            try:
                with client:
                    reply = self._backend.ask(client, self.endpoint, request, longest, meter)
                outcome.set_result(reply)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                is_theirs = meter.has_begun or isinstance(error, ValueError)
                fault = Fault(f"the reply does not follow the protocol ({type(error).__name__})")
                outcome.set_exception(fault if is_theirs else error)
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            deadline = time.monotonic() + min(self.allowance.seconds_left, LONGEST_REQUEST)
            while wait([outcome], 0.2).not_done:  # in steps, so that Ctrl-C is always seen
                if time.monotonic() > deadline:
                    raise Fault("the reply did not end in time")
            return outcome.result()
        finally:
            self._pay(request, meter, is_whole=outcome.done() and not outcome.exception())
            client.close()

    def _pay(self, request: Request, meter: Meter, *, is_whole: bool) -> None:
        """What the server did not count is estimated, never taken as free."""
        if not meter.has_begun:
            return
        tokens = dict(meter.tokens)
        if meter.sent:
            # Bounded, since some servers count only what their own cache did not hold.
            self._density = min(max(meter.sent / request.size, 1 / 6), 2)
        else:
            tokens["input_tokens"] = self.tokens(request.size)
        if not (is_whole and tokens.get("output_tokens")):
            written = math.ceil(meter.characters / CHARACTERS_A_TOKEN)
            tokens["output_tokens"] = max(tokens.get("output_tokens", 0), written)
        self.allowance.pay(RoleUsage(role=self.role, model=request.model, requests=1, **tokens))

    def _words(self, fault: Fault) -> str:
        words = self.endpoint.quoted(fault.words).rstrip(".")
        return f"status {fault.status}: {words}" if fault.status else words

    def _pause(self, fault: Fault, own: float | None, last_start: float) -> None:
        seconds = (own or 0) * random.uniform(0.75, 1) if fault.wait is None else fault.wait
        if own is None or seconds > LONGEST_PAUSE or time.monotonic() + seconds > last_start:
            asked = f" It asks for a wait of {show_duration(seconds)}." if fault.wait else ""
            check = "" if self.endpoint.is_hosted else "Check the server and --base-url. "
            raise Stopped(
                "model-unavailable",
                f"The model at {self.endpoint.url} is not available: {self._words(fault)}.{asked}",
                f"{check}Run the same command later; it goes on from here.",
            )
        self.show(f"{self._words(fault)}; trying again in {show_duration(seconds)}")
        time.sleep(max(min(seconds, self.allowance.seconds_left), 0))

    def _refusal(self, fault: Fault, model: str) -> RraError:
        endpoint = self.endpoint
        if fault.status in (401, 403):
            sent = "No key was sent: set" if endpoint.key == NO_KEY else "Check the key in"
            hint = f"{sent} {endpoint.variable}, which must be allowed to use this model."
        elif fault.status in (402, 429):
            hint = "Check the account's credit."
        elif endpoint.is_hosted:
            hint = "Check the name given to --model."
        else:
            hint = "Check the name given to --model, and --base-url, which often ends in /v1."
        return (StaleThinking if fault.is_about_thinking else RraError)(
            f"{endpoint.url} refused the request for {model}: {self._words(fault)}.",
            hint=f"{hint} Then run the command again; it goes on from here.",
        )
