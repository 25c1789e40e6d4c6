"""The OS-ELM as scikit-learn estimators, for any table of numbers."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from driveprint.learning.elm import FixedPointELM, RandomLayer
from driveprint.learning.fixed_point import OUTPUT_WEIGHT_BITS
from driveprint.learning.normal_equations import LinearModel, Matrix, check_finite
from driveprint.learning.scaled_elm import ScaledELM

MOST_NEURONS = 16384
_SHARPNESS = 0.5
"""1 would be linear discriminant analysis of the outputs, which is overconfident. This was tuned
for log loss on scikit-learn's digits, wine and breast cancer sets."""


class _OSELM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """What the classifier and the regressor share. Every check comes before any change."""

    elm_: ScaledELM

    def __init__(self, hidden_neurons: int = 128, ridge: float = 0.1, seed: int = 0) -> None:
        self.hidden_neurons = hidden_neurons
        self.ridge = ridge
        self.seed = seed

    @abstractmethod
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> Self: ...

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Forget all earlier rows, and learn from these with the present parameters."""
        fresh = type(self)(**self.get_params()).partial_fit(X, y, sample_weight=sample_weight)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fresh))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The hidden layer's activations, from -1 to 1."""
        inputs = self._inputs(X)
        return self.elm_.activate(inputs).astype(np.float64)

    def output_layer(self) -> LinearModel:
        """The weights and intercepts that turn `transform` into outputs."""
        check_is_fitted(self)
        return self.elm_.output_layer()

    def to_fixed_point(self, bits: int = OUTPUT_WEIGHT_BITS) -> FixedPointELM:
        """The model in the core's integers, with output weights of `bits`."""
        output = self.output_layer()
        return FixedPointELM.of(self.elm_.scale, self.elm_.layer, output, bits)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "elm_")

    @property
    def _n_features_out(self) -> int:
        return len(self.elm_.layer.weights)

    def _inputs(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        inputs: Matrix = validate_data(self, X, reset=False, dtype=np.float64)
        return inputs

    def _rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, **checks: bool
    ) -> tuple[Matrix, NDArray[Any], Matrix]:
        is_first = not self.__sklearn_is_fitted__()
        inputs, y = validate_data(self, X, y, reset=is_first, dtype=np.float64, **checks)
        weights = _check_sample_weight(sample_weight, inputs, ensure_non_negative=True)
        check_finite(inputs, weights)
        return inputs, np.asarray(y), weights

    def _start(self, targets: int) -> None:
        check_scalar(
            self.hidden_neurons, "hidden_neurons", Integral, min_val=1, max_val=MOST_NEURONS
        )
        check_scalar(
            self.ridge, "ridge", Real, min_val=0, max_val=np.inf, include_boundaries="neither"
        )
        check_scalar(self.seed, "seed", Integral, min_val=0)
        layer = RandomLayer.draw(self.n_features_in_, self.hidden_neurons, self.seed)
        self.elm_ = ScaledELM(layer, targets, float(self.ridge))


class OSELMClassifier(ClassifierMixin, _OSELM):  # type: ignore[misc]
    """An online sequential extreme learning machine that tells classes apart.

    It has an output for each class, which aims at 1 for that class's rows and at 0 for the others.
    Inputs need no scaling, and a class may first appear in any chunk.

    Args:
        hidden_neurons: The size of the random hidden layer, from 1 to 16,384.
        ridge: The penalty on the squared output weights. It is above 0.
        seed: Chooses the hidden layer.

    Examples:
        >>> model = OSELMClassifier().partial_fit([[0, 900], [2, 950]], ["town", "town"])
        >>> model = model.partial_fit([[30, 2500], [33, 2700]], ["motorway", "motorway"])
        >>> model.predict([[31, 2600]]).tolist()
        ['motorway']
    """

    classes_: NDArray[Any]

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more rows. Any chunking of the same rows gives the model that `fit` gives.

        `classes` is never needed. It gives outputs to classes that are yet to come.
        """
        inputs, labels, weights = self._rows(X, y, sample_weight)
        known = self.classes_ if self.__sklearn_is_fitted__() else labels[:0]
        if classes is not None or not (labels[:, None] == known).any(axis=1).all():
            self._add_classes(known, labels, classes)
        self.elm_.learn(inputs, (labels[:, None] == self.classes_).astype(np.float64), weights)
        return self

    def _add_classes(
        self, known: NDArray[Any], labels: NDArray[Any], classes: ArrayLike | None
    ) -> None:
        check_classification_targets(labels)
        every = unique_labels(
            labels, *(x for x in (known, classes) if x is not None and np.size(x))
        )
        if not len(known):
            self._start(len(every))
        elif len(every) > len(known):
            self.elm_.widen(every.searchsorted(known), len(every))
        self.classes_ = every

    def outputs(self, X: ArrayLike) -> Matrix:
        """A column for each of `classes_`. A row adds up to 1, but is no probability."""
        inputs = self._inputs(X)
        return self.elm_.outputs(inputs)

    def decision_function(self, X: ArrayLike) -> Matrix:
        """`outputs`, or for two classes the second's lead over the first."""
        outputs = self.outputs(X)
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row."""
        inputs = self._inputs(X)
        predicted: NDArray[Any] = self.classes_.take(self.elm_.largest_output(inputs))
        return predicted

    def predict_proba(self, X: ArrayLike) -> Matrix:
        """The probability of each of `classes_`: a softmax that is sharper the better the fit is.

        Where exact probabilities matter, wrap the model in `CalibratedClassifierCV`.
        """
        outputs, sums, fitted = self.outputs(X), self.elm_.sums, self.output_layer()
        explained = np.vdot(sums.cross, fitted.weights) + sums.target_sums @ fitted.intercepts
        scatter = sums.count - sums.target_sums @ sums.target_sums / sums.count
        # One wrong row is added, so that a perfect fit to a few rows is not taken for certainty.
        unexplained = (sums.count - explained + 1) / (scatter + 1)
        return np.asarray(
            softmax(outputs * (_SHARPNESS * len(self.classes_) / unexplained), axis=1)
        )


class OSELMRegressor(MultiOutputMixin, RegressorMixin, _OSELM):  # type: ignore[misc]
    """An online sequential extreme learning machine for one target, or several columns of them.

    Neither the inputs nor the targets need scaling.

    Args:
        hidden_neurons: The size of the random hidden layer, from 1 to 16,384.
        ridge: The penalty on the squared output weights. It is above 0.
        seed: Chooses the hidden layer.

    Examples:
        >>> speeds = [[speed] for speed in range(40)]
        >>> model = OSELMRegressor().fit(speeds, [2 + 1.5 * speed for (speed,) in speeds])
        >>> round(model.predict([[20]])[0])
        32
    """

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from more rows. Any chunking of the same rows gives the model that `fit` gives."""
        inputs, given, weights = self._rows(X, y, sample_weight, multi_output=True, y_numeric=True)
        targets = given.astype(np.float64).reshape(len(inputs), -1)
        check_finite(targets, weights)
        if not self.__sklearn_is_fitted__():
            self._start(targets.shape[1])
            self._target_shape = given.shape[1:]
        elif targets.shape[1] != self.elm_.targets:
            raise ValueError(
                f"y has {targets.shape[1]} columns, but {self.elm_.targets} were learned"
            )
        self.elm_.learn(inputs, targets, weights)
        return self

    def predict(self, X: ArrayLike) -> Matrix:
        """The targets of each row, shaped like the first `y` that was learned."""
        inputs = self._inputs(X)
        return self.elm_.outputs(inputs).reshape(-1, *self._target_shape)
