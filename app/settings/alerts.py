"""`[alerts]` and `[health]`: what counts as a problem, and who is told."""

from app.settings.values import Section


class Alerts(Section):
    pass


class Health(Section):
    pass
