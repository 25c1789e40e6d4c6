"""Jinja, set up once for reports and the dashboard."""

from functools import cache

import jinja2

from driveprint.words import clock, counted


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The shared templates and those of `packages`. Every value is escaped."""
    loaders = [jinja2.PackageLoader(name, "html") for name in (*packages, "driveprint.reports")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, counted=counted, sentence=sentence)
    return environment


def sentence(words: object) -> str:
    """Unlike `capitalize`, this leaves the names in it alone."""
    text = str(words)
    return text[:1].upper() + text[1:]
