"""What a result offers in a notebook: a data frame, a short description and its charts."""

from typing import TYPE_CHECKING, Any, Literal, overload

if TYPE_CHECKING:
    import polars as pl


class Tabular:
    """A result that `api.notebook` can show. It is imported on first use, being slow to load."""

    __slots__ = ()

    @overload
    def to_frame(
        self, table: str | None = None, *, pandas: Literal[False] = False
    ) -> "pl.DataFrame": ...

    @overload
    def to_frame(self, table: str | None = None, *, pandas: Literal[True]) -> Any: ...

    def to_frame(self, table: str | None = None, *, pandas: bool = False) -> Any:
        """One of the result's tables as a polars data frame.

        Args:
            table: Which one, such as an app's name for an analysis. By default, the main one.
            pandas: Return a pandas data frame instead.

        Examples:
            >>> analysis = driveprint.analyze("trip.csv")
            >>> analysis.to_frame("identity").columns[:3]
            ['trip', 't', 'status']
        """
        return _notebook().to_frame(self, table, pandas=pandas)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {_notebook().described(self)}>"

    def _repr_html_(self) -> str:
        return str(_notebook().as_html(self))


def _notebook() -> Any:
    from driveprint.api import notebook

    return notebook
