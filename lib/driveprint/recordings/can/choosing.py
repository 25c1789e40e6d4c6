"""The mapping for a CAN source: the user's, a preset's, or a proposed one."""

from dataclasses import dataclass, field

import msgspec

from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import Dbc
from driveprint.recordings.can.proposal import Proposal, propose
from driveprint.recordings.can.survey import Survey
from driveprint.recordings.mapping import Mapping, Rule, presets, rule_line


@dataclass(frozen=True)
class Choice:
    rules: dict[str, Rule]
    """Each names its bus, where that matters."""
    origin: str
    proposal: Proposal = field(default_factory=Proposal)
    is_given: bool = False

    @property
    def toml(self) -> str:
        lines = [f"# {self.origin}", *(rule_line(*entry) for entry in self.rules.items())]
        if self.proposal.candidates:
            lines += ["", "# In doubt. Check the unit, and uncomment at most one line a signal."]
            lines += [f"# {line}" for line in self.proposal.candidates]
        return "\n".join(lines) + "\n"


def choose(dbc: Dbc, given: Mapping, survey: Survey | None) -> Choice:
    """Without a survey, every message counts as heard, and nothing can be proposed."""
    proposal = Proposal()
    if given.rules:
        origin = "As given"
        rules = {
            signal: _first_heard(rule, dbc, survey) or next(rule.choices)
            for signal, rule in given.rules.items()
        }
    elif (preset := _preset_for(dbc, survey)) is not None:
        origin = f"The built-in mapping for {preset.name}"
        heard = {signal: _first_heard(rule, dbc, survey) for signal, rule in preset.rules.items()}
        rules = {signal: rule for signal, rule in heard.items() if rule}
        if survey and survey.has_obd:
            rules = {signal: rule for signal, rule in rules.items() if _is_heard(rule, dbc, survey)}
    elif survey:
        origin = "Proposed from names, units and values. Left turns should be positive"
        proposal = propose(dbc, survey)
        rules = proposal.rules
    else:
        raise RecordingError(f"{dbc.path}: no built-in mapping fits this DBC; give a --mapping")
    placed = {
        signal: msgspec.structs.replace(rule, bus=rule.bus or given.bus or _bus(rule, dbc, survey))
        for signal, rule in rules.items()
        if signal not in given.ignored
    }
    return Choice(placed, origin, proposal, bool(given.rules))


def _preset_for(dbc: Dbc, survey: Survey | None) -> Mapping | None:
    for preset in presets("can"):
        is_named = all(map(dbc.named, preset.recognised_by))
        speed = _first_heard(preset.rules["speed"], dbc, survey) if is_named else None
        if speed and (not survey or _is_heard(speed, dbc, survey)):
            return preset
    return None


def _first_heard(rule: Rule, dbc: Dbc, survey: Survey | None) -> Rule | None:
    """Of a rule's choices in the DBC, the first that came. Else the first, which may yet come."""
    known = [choice for choice in rule.choices if all(map(dbc.named, choice.inputs))]
    heard = [choice for choice in known if not survey or _is_heard(choice, dbc, survey)]
    return next(iter(heard or known), None)


def _is_heard(rule: Rule, dbc: Dbc, survey: Survey) -> bool:
    return all(survey.hears(dbc.find(source)[0]) for source in rule.inputs)


def _bus(rule: Rule, dbc: Dbc, survey: Survey | None) -> str | None:
    return survey.bus_of(dbc.find(rule.sources[0])[0]) if survey else None
