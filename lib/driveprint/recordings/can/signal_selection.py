"""The mapping for a CAN source: the user's, a preset's, or a proposed one."""

from dataclasses import dataclass, field

import msgspec

from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import Dbc
from driveprint.recordings.can.mapping_proposal import Ambiguity, propose
from driveprint.recordings.can.survey import Survey
from driveprint.recordings.mapping import Mapping, Rule, presets, rule_line


@dataclass(frozen=True)
class SignalSelection:
    rules: dict[str, Rule]
    """Each names its bus, where that matters."""
    origin: str
    ambiguities: dict[str, Ambiguity] = field(default_factory=dict)
    is_proposed: bool = False

    @property
    def toml(self) -> str:
        lines = [f"# {self.origin}", *(rule_line(*entry) for entry in self.rules.items())]
        if self.ambiguities:
            lines += ["", "# In doubt. Check the unit, and uncomment at most one line a signal."]
            lines += [f"# {line}" for doubt in self.ambiguities.values() for line in doubt.lines]
        return "\n".join(lines) + "\n"


def choose(dbc: Dbc, given: Mapping, survey: Survey | None) -> SignalSelection:
    """Select the rule for each signal. Without a survey, every message counts as received."""
    found = (
        SignalSelection({}, "As given") if is_standalone(given) else _without_mapping(dbc, survey)
    )
    own = {
        signal: _first_heard(signal, rule, dbc, survey) or next(rule.choices)
        for signal, rule in given.rules.items()
    }
    if not survey and not own and not found.rules:
        raise RecordingError(f"{dbc.path}: no built-in mapping fits this DBC; give a --mapping")
    placed = {
        signal: msgspec.structs.replace(rule, bus=rule.bus or given.bus or _bus(rule, dbc, survey))
        for signal, rule in (found.rules | own).items()
        if signal not in given.ignored
    }
    settled = placed.keys() | given.ignored
    ambiguities = {
        signal: ambiguity
        for signal, ambiguity in found.ambiguities.items()
        if signal not in settled
    }
    return SignalSelection(placed, found.origin, ambiguities, found.is_proposed)


def is_standalone(given: Mapping) -> bool:
    """Whether the mapping is used alone, as it is if it names the speed. Others amend ours."""
    return "speed" in given.rules


def _without_mapping(dbc: Dbc, survey: Survey | None) -> SignalSelection:
    if preset := _preset_for(dbc, survey):
        heard = {s: _first_in_use(s, rule, dbc, survey) for s, rule in preset.rules.items()}
        rules = {signal: rule for signal, rule in heard.items() if rule}
        if survey and survey.has_obd:
            rules = {signal: rule for signal, rule in rules.items() if _is_heard(rule, dbc, survey)}
        return SignalSelection(rules, f"The built-in mapping for {preset.name}")
    if not survey or not survey.fits:
        return SignalSelection({}, "As given")
    rules, ambiguities = propose(dbc, survey)
    origin = "Proposed from names, units and values. Check that left turns are positive."
    return SignalSelection(rules, origin, ambiguities, is_proposed=True)


def _preset_for(dbc: Dbc, survey: Survey | None) -> Mapping | None:
    for preset in presets("can"):
        is_named = all(map(dbc.named, preset.recognised_by))
        speed = _first_heard("speed", preset.rules["speed"], dbc, survey) if is_named else None
        if speed and (not survey or _is_heard(speed, dbc, survey)):
            return preset
    return None


def _first_in_use(signal: str, rule: Rule, dbc: Dbc, survey: Survey | None) -> Rule | None:
    """One DBC serves many models, and each sends a constant for the signals of the others.

    While all alternatives rest, one that combines several of them is the safest.
    """
    if not survey or not rule.otherwise or signal == "speed":
        return _first_heard(signal, rule, dbc, survey)
    heard = [choice for choice in _known(signal, rule, dbc) if _is_heard(choice, dbc, survey)]
    for choice in heard if len({choice.sources for choice in heard}) > 1 else ():
        values = survey.values(*dbc.find(choice.sources[0])).values
        if len(values) and values.min() < values.max():
            return choice
    broadest = max(heard, key=lambda choice: len(choice.sources), default=None)
    return broadest or _first_heard(signal, rule, dbc, survey)


def _first_heard(signal: str, rule: Rule, dbc: Dbc, survey: Survey | None) -> Rule | None:
    """The rule's first alternative that was received, or else the first that the DBC has."""
    known = _known(signal, rule, dbc)
    heard = (choice for choice in known if not survey or _is_heard(choice, dbc, survey))
    return next(heard, known[0] if known else None)


def _known(signal: str, rule: Rule, dbc: Dbc) -> list[Rule]:
    """The rule's alternatives whose sources the DBC has, in a unit that is clear."""
    return [
        choice
        for choice in rule.choices
        if all(map(dbc.named, choice.inputs))
        and all(choice.factor(signal, dbc.find(source)[1].unit) for source in choice.sources)
    ]


def _is_heard(rule: Rule, dbc: Dbc, survey: Survey) -> bool:
    return all(survey.hears(dbc.find(source)[0]) for source in rule.inputs)


def _bus(rule: Rule, dbc: Dbc, survey: Survey | None) -> str | None:
    return survey.bus_of(dbc.find(rule.sources[0])[0]) if survey else None
