"""Asks all that is unclear about a file at once, as a mapping that is ready to save."""

from collections.abc import Sequence
from typing import Any

from driveprint.errors import RecordingError
from driveprint.recordings.mapping import Mapping, toml_line


class Question(Exception):
    """One thing that is unclear, with the likeliest value of the mapping's `key`, and others."""

    def __init__(self, problem: str, key: str, answer: Any, others: Sequence[Any] = ()) -> None:
        super().__init__(problem)
        self.problem, self.key, self.answer, self.others = problem, key, answer, others

    @property
    def as_warning(self) -> str:
        line = toml_line(self.key, self.answer)
        return f"{self.problem}; state it in a --mapping file with a line such as: {line}"


class MappingNeededError(RecordingError):
    """A file can be read in several ways. `mapping` is the TOML of the likeliest, to check."""

    def __init__(self, message: str, mapping: str) -> None:
        super().__init__(message)
        self.mapping = mapping

    def __reduce__(self) -> tuple[type["MappingNeededError"], tuple[str, str]]:
        return type(self), (str(self), self.mapping)


def mapping_needed(name: str, questions: Sequence[Question], given: Mapping) -> MappingNeededError:
    """The mapping that it offers holds what the user has given already, so it can replace that."""
    asked = {question.key: question for question in questions}
    lines = [toml_line(key, value) for key, value in given.entries.items() if key not in asked]
    for key, question in asked.items():
        lines.append(toml_line(key, question.answer))
        lines += [f"# or: {toml_line(key, other)}" for other in question.others]
    problems, mapping = "; ".join(q.problem for q in asked.values()), "\n".join(lines)
    remedy = f"check these lines and save them as a --mapping file, such as: \n{mapping}"
    message = (
        questions[0].as_warning
        if len(asked.keys() | given.entries) == 1
        else f"{problems}; {remedy}"
    )
    return MappingNeededError(f"{name}: {message}", mapping + "\n")
