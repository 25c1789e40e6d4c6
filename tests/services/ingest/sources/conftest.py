import pytest

from driveprint.recordings.trip import join_blocks


@pytest.fixture
def options():
    """The options of `up` for a source, with its defaults."""
    from argparse import Namespace

    from driveprint_ingest.sources.base import option_defaults

    def of(source, **given):
        shared = {"vehicle": "default", "mapping": None, "dbc": None}
        return Namespace(**shared | option_defaults(source) | given)

    return of


@pytest.fixture
def joined():
    """The samples of a source's blocks, which must follow each other and hold their samples."""

    def samples(blocks):
        signals = [block.signals for block in blocks]
        for before, block in zip(signals, signals[1:], strict=False):  # noqa: RUF007
            assert before.until_us == block.start_us
        for block in signals:
            for own in block.samples.values():
                assert all((block.start_us <= own.times_us) & (own.times_us < block.until_us))
        return join_blocks(signals).samples

    return samples
