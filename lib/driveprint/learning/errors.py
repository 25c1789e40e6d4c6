"""What learning raises. It is also a `ValueError`, as scikit-learn's users expect."""

from driveprint.errors import DriveprintError


class LearningError(DriveprintError, ValueError):
    """Data or settings that a model cannot take. The model is as it was."""
