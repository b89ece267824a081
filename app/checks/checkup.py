"""All the checks, in order. One that fails stops only those that need it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial

from app.alerts import destinations, outbox
from app.channels.protocol import Finding
from app.checks import alerts, channels, matches, servers, sources
from app.checks.findings import Doing, Findings, require_no_429
from app.db.engine import transaction
from app.errors import Problem
from app.jobs.account import Account
from app.local.servers import running
from app.net import gates
from app.settings.environment import config_path
from app.settings.model import Settings
from app.sources.read import Read
from app.stock import catalogue, configuration


class Checkup:
    def __init__(self, settings: Settings, doing: Doing) -> None:
        self.exit_code = 0
        self._settings = settings
        self._doing = doing
        # Without PostgreSQL there are no gates, but no service to share the limits with either.
        self._has_postgres = self._has_redis = False
        self._reads: dict[str, Read] = {}
        self._catalogued: list[str] = []

    def sections(self) -> Iterator[tuple[str, Findings]]:
        """A title and its findings. Go through those before asking for the next."""
        settings = self._settings
        with ExitStack() as stack:
            checks: dict[str, Callable[[], Findings]] = {
                "Config": self._config,
                "Servers": partial(self._servers, stack),
                **{f'Source "{n}"': partial(self._source, n) for n in settings.sources},
                **{f'Channel "{n}"': partial(self._channel, n) for n in settings.channels},
                "SKUs and offers": self._matches,
                "Alerts": self._alerts,
            }
            for title, trial in checks.items():
                self._doing(f"Checking: {title}")
                yield title, self._attempt(trial)

    def _attempt(self, trial: Callable[[], Findings]) -> Findings:
        try:
            for finding in trial():
                self.exit_code = max(self.exit_code, int(finding.level == "error"))
                yield finding
        except Problem as problem:
            self.exit_code = max(self.exit_code, problem.exit_code)
            yield Finding("error", str(problem))

    def _config(self) -> Findings:
        yield Finding("ok", f"{config_path()} loads.")
        for first, *others in {*map(tuple, channels.by_account(self._settings).values())}:
            if others:
                yield Finding(
                    "error",
                    f'Channels "{first}" and "{others[0]}" are one account. Each keeps its own '
                    "pace, so together they would break its limit. "
                    "List all of its warehouses under one channel.",
                )
        configuration.check_tables(self._settings)

    def _servers(self, stack: ExitStack) -> Findings:
        stack.enter_context(running(migrate=False))
        yield from self._attempt(self._postgres)
        yield from servers.try_redis()
        self._has_redis = True

    def _postgres(self) -> Findings:
        yield from servers.try_postgres()
        configuration.apply(self._settings)
        with transaction() as db:
            gates.reopen(db)
        self._has_postgres = True

    def _source(self, name: str) -> Findings:
        settings, config = self._settings, self._settings.sources[name]
        with ExitStack() as stack:
            # Each read of it paces itself, so two at a time would break its limit.
            if self._has_redis and config.kind == "moysklad":
                stack.enter_context(sources.in_turn(settings, name))
            stack.enter_context(self._through(gates.Gate(name, "sync", settings.timers)))
            read = sources.read_afresh(config, settings.timezone, settings.timers)
        self._reads[name] = read
        yield from sources.describe(read)
        yield from sources.judge(read, config)
        if not settings.channels_of(name):
            yield Finding("warning", "No warehouse of a channel draws on it.")

    def _channel(self, name: str) -> Findings:
        account = Account(self._settings, name)
        same_account = channels.by_account(self._settings)[name]
        self._require_no_429(same_account)
        for finding in self._account(account):
            if finding.level == "error":  # It may have been a 429, which ends the examination.
                self._require_no_429(same_account)
            yield finding
        if self._has_postgres and self._has_redis:
            matches.read_offers(self._settings, name, self._doing)
            self._catalogued.append(name)

    def _account(self, account: Account) -> Findings:
        channel = channels.gated(account) if self._has_postgres else account.channel
        found, expires_at = channels.list_warehouses(channel), channel.key_expiry()
        if self._has_postgres:
            with transaction() as db:
                catalogue.store_warehouses(db, account.name, list(found.values()), expires_at)
        yield channels.judge_key(channel.title, expires_at, self._settings.health.key_expiry)
        yield from channels.judge_warehouses(account.config, found)
        yield from channels.examine(channel, account.config, found)

    def _matches(self) -> Findings:
        settings = self._settings
        ready = [n for n in self._catalogued if {*settings.sources_of(n)} <= self._reads.keys()]
        if self._has_postgres:
            yield from matches.match(settings, self._reads, ready)
        for name in settings.channels:
            if name not in ready:
                yield Finding("warning", f'Channel "{name}": not compared, for the errors above.')

    def _alerts(self) -> Findings:
        config, timers = self._settings.alerts, self._settings.timers
        for destination in destinations.configured(config, timers):
            yield from self._attempt(partial(self._destination, destination))
        if config.dead_man_url:
            yield from self._attempt(partial(self._dead_man, config.dead_man_url))
        for gap in config.gaps():
            yield Finding("warning", gap)

    def _destination(self, destination: destinations.Destination) -> Findings:
        with self._through(outbox.gate(self._settings, destination)):
            finding = alerts.try_destination(destination, self._settings.language)
        yield finding

    def _dead_man(self, url: str) -> Findings:
        yield alerts.try_dead_man(url, self._settings.timers)

    def _through(self, gate: gates.Gate) -> AbstractContextManager[None]:
        self._require_no_429([gate.owner])
        return gate.call() if self._has_postgres else nullcontext()

    def _require_no_429(self, owners: list[str]) -> None:
        if self._has_postgres:
            require_no_429(owners)
