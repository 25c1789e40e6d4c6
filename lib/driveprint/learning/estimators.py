"""OS-ELM for any table of numbers, with scikit-learn's verbs.

>>> model = OSELMClassifier().partial_fit([[0, 900], [2, 950]], ["town", "town"])
>>> model.partial_fit([[30, 2500], [33, 2700]], ["motorway", "motorway"]).predict([[31, 2600]])
array(['motorway'], dtype='<U8')
"""

import math
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.elm import FixedPointELM, RandomLayer
from driveprint.learning.errors import LearningError
from driveprint.learning.fixed_point import OUTPUT_WEIGHT_BITS
from driveprint.learning.normal_equations import LinearModel, Matrix
from driveprint.learning.scaled_elm import ScaledELM

MOST_NEURONS = 16384
_FEW_LABELS = 8


class _OSELM(ABC):
    """What the classifier and the regressor share. Every check comes before any change."""

    def __init__(self, hidden_neurons: int = 128, ridge: float = 0.1, seed: int = 0) -> None:
        self.hidden_neurons = hidden_neurons
        self.ridge = ridge
        self.seed = seed
        self._elm: ScaledELM | None = None

    @abstractmethod
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from more rows. Any chunking of the same rows gives the model that `fit` gives."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget all earlier rows, and learn from these with the present parameters."""
        fresh = type(self)(**self.get_params()).partial_fit(X, y)
        vars(self).update(vars(fresh))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The hidden layer's activations, from -1 to 1."""
        elm = self._fitted()
        return elm.layer.activate(elm.scale.apply(self._inputs(X))).astype(np.float64)

    def output_layer(self) -> LinearModel:
        """The weights and intercepts that turn `transform` into outputs. Solves if it must."""
        return self._fitted().output_layer()

    def to_fixed_point(self, bits: int = OUTPUT_WEIGHT_BITS) -> FixedPointELM:
        """The model in the core's integers, with output weights of `bits`."""
        elm = self._fitted()
        return FixedPointELM.of(elm.scale, elm.layer, elm.output_layer(), bits)

    @property
    def n_features_in_(self) -> int:
        if self._elm is None:
            raise AttributeError("n_features_in_ is known once the model has learned")
        return self._elm.inputs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"hidden_neurons": self.hidden_neurons, "ridge": self.ridge, "seed": self.seed}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters. A model that has learned takes them up at its next `fit`."""
        if unknown := parameters.keys() - self.get_params():
            known = ", ".join(self.get_params())
            raise LearningError(f"{min(unknown)} is not a parameter: choose from {known}")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({parameters})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._elm is not None

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is loaded already.
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        if isinstance(self, OSELMClassifier):
            return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
        targets = TargetTags(required=True, multi_output=True)
        return Tags("regressor", targets, regressor_tags=RegressorTags())

    def _fitted(self) -> ScaledELM:
        if self._elm is None:
            raise LearningError("the model has learned nothing yet: call fit or partial_fit first")
        return self._elm

    def _started(self, inputs: Matrix, targets: int) -> ScaledELM:
        if self._elm is None:
            self._check_parameters()
            if not len(inputs):
                raise LearningError("X has no rows: give at least one to start from")
            layer = RandomLayer.draw(inputs.shape[1], self.hidden_neurons, self.seed)
            self._elm = ScaledELM(layer, targets, float(self.ridge))
        return self._elm

    def _check_parameters(self) -> None:
        neurons: Any = self.hidden_neurons
        ridge: Any = self.ridge
        seed: Any = self.seed
        if not (isinstance(neurons, Integral) and 1 <= int(neurons) <= MOST_NEURONS):
            raise LearningError(f"hidden_neurons is {neurons!r}: take 1 to {MOST_NEURONS}")
        if not (isinstance(ridge, Real) and 0 < float(ridge) < math.inf):
            raise LearningError(f"ridge is {ridge!r}: take a number above 0")
        if not (isinstance(seed, Integral) and int(seed) >= 0):
            raise LearningError(f"seed is {seed!r}: take a whole number from 0 up")

    def _inputs(self, X: ArrayLike) -> Matrix:
        inputs = _finite_numbers(X, "X")
        if inputs.ndim != 2 or not inputs.shape[1]:
            raise LearningError(
                f"X has shape {inputs.shape}: give a row for each sample, a column for each input"
            )
        if self._elm is not None and inputs.shape[1] != self._elm.inputs:
            raise LearningError(
                f"X has {inputs.shape[1]} columns: give the {self.n_features_in_} that were learned"
            )
        return inputs


class OSELMClassifier(_OSELM):
    """One output for each class, which aims at 1 for its own rows and at 0 for the others.

    Labels are text or numbers. A class may first appear in any chunk.
    """

    classes_: NDArray[Any]

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from more rows. `classes`, never needed, gives outputs to classes yet to come."""
        inputs = self._inputs(X)
        labels = _labels(y, len(inputs))
        try:
            if self._elm is None or classes is not None:
                declared = [] if classes is None else np.ravel(classes).tolist()
                self._admit(labels.tolist() + declared, inputs)
            if (one_hot := self._one_hot(labels)) is None:
                self._admit(labels.tolist(), inputs)
                one_hot = self._one_hot(labels)
        except TypeError:
            raise LearningError(
                "y's labels must be all text or all numbers: convert them"
            ) from None
        assert one_hot is not None
        self._fitted().learn(inputs, one_hot)
        return self

    def outputs(self, X: ArrayLike) -> Matrix:
        """A column for each of `classes_`. A row adds up to 1, but is no probability."""
        return self._fitted().outputs(self._inputs(X))

    def decision_function(self, X: ArrayLike) -> Matrix:
        """`outputs`, or for two classes the second's lead over the first, as in scikit-learn."""
        outputs = self.outputs(X)
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._fitted().largest_output(self._inputs(X))
        predicted: NDArray[Any] = self.classes_.take(best)
        return predicted

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of rows that are labelled rightly."""
        predicted = self.predict(X)
        return float(np.mean(predicted == _labels(y, len(predicted))))

    def _one_hot(self, labels: NDArray[Any]) -> Matrix | None:
        """None if a label is new."""
        if len(labels) <= _FEW_LABELS:
            try:
                places = [self._places[label] for label in labels.tolist()]
            except KeyError:
                return None
            one_hot = np.zeros((len(labels), len(self._places)))
            for row, place in enumerate(places):
                one_hot[row, place] = 1
            return one_hot
        matches = self.classes_[:, None] == labels
        is_known = np.count_nonzero(matches) == len(labels)
        return matches.T.astype(np.float64) if is_known else None

    def _admit(self, labels: list[Any], inputs: Matrix) -> None:
        if any(label is None or label != label for label in labels):
            raise LearningError("y has a missing label: leave that row out")
        known = [] if self._elm is None else self.classes_.tolist()
        classes = sorted({*known, *labels})
        if not all(isinstance(label, str | Real | np.bool_) for label in classes):
            raise TypeError
        if len(classes) > len(known) or not known:
            elm = self._started(inputs, targets=0)
            self.classes_ = np.array(classes)
            self._places = {label: place for place, label in enumerate(classes)}
            elm.widen(self.classes_.searchsorted(known), len(classes))


class OSELMRegressor(_OSELM):
    """Learns one target, or a column of `y` for each of several. Targets need no scaling."""

    _target_shape: tuple[int, ...]

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs = self._inputs(X)
        given = _finite_numbers(y, "y")
        targets = self._targets(given, len(inputs))
        elm = self._started(inputs, targets.shape[1])
        if not elm.rows_seen:
            self._target_shape = given.shape[1:]
        elm.learn(inputs, targets.copy("F"))
        return self

    def predict(self, X: ArrayLike) -> Matrix:
        """Shaped like the first `y` that was learned."""
        return self._fitted().outputs(self._inputs(X)).reshape(-1, *self._target_shape)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R², averaged over the targets. A constant target scores 1 if it is met, and else 0."""
        outputs = self._fitted().outputs(self._inputs(X))
        targets = self._targets(_finite_numbers(y, "y"), len(outputs))
        errors, variances = np.mean((outputs - targets) ** 2, axis=0), targets.var(axis=0)
        missed = np.where(np.isclose(outputs, targets).all(axis=0), 0.0, 1.0)
        return float(1 - np.divide(errors, variances, out=missed, where=variances > 0).mean())

    def _targets(self, given: Matrix, rows: int) -> Matrix:
        targets = given[:, None] if given.ndim == 1 else given
        if targets.ndim != 2 or len(targets) != rows or not targets.shape[1]:
            raise LearningError(f"y has shape {given.shape}: give targets for the {rows} rows of X")
        if self._elm is not None and targets.shape[1] != self._elm.targets:
            raise LearningError(
                f"y has {targets.shape[1]} columns: give the {self._elm.targets} that were learned"
            )
        return targets


def _finite_numbers(values: ArrayLike, name: str) -> Matrix:
    try:
        numbers = np.asarray(values)
        if numbers.dtype.kind not in "fiubO":
            raise TypeError(f"it holds {numbers.dtype.name}")
        numbers = numbers.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise LearningError(f"{name} is not a dense table of real numbers: {error}") from None
    # One fast pass, which also catches values whose squares would overflow.
    if not math.isfinite(np.vdot(numbers, numbers)):
        raise LearningError(f"{name} holds NaN, infinity or a huge value: leave such rows out")
    return numbers


def _labels(y: ArrayLike, rows: int) -> NDArray[Any]:
    # As objects, a list's labels stay what they are: NumPy would turn NaN among text into "nan".
    labels = y if isinstance(y, np.ndarray) else np.asarray(y, dtype=object)
    if labels.shape not in ((rows,), (rows, 1)):
        raise LearningError(f"y has shape {labels.shape}: give a label for each of {rows} rows")
    return labels.ravel()
