"""The errors that a user can mend. Each message is one line: what, why, and the remedy."""


class DriveprintError(Exception):
    """Something that was asked cannot be done, and nothing was changed."""


class RecordingError(DriveprintError):
    """A recording, DBC file or mapping cannot be read."""


class ProfileError(DriveprintError):
    """The store refuses a change, or cannot be opened."""


class OutputError(DriveprintError):
    """A file cannot be written, or writing it would lose something."""


class CoreError(DriveprintError):
    """A network does not fit the core, or the simulator cannot run."""
