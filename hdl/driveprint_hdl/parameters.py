"""What a build of the core can hold."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Parameters:
    """The RTL's parameters. The defaults are the core that Driveprint ships."""

    inputs: int = 64
    neurons: int = 2048
    """Shared by all resident networks."""
    outputs: int = 16
    lanes: int = 2
    input_bits: int = 16
    hidden_weight_bits: int = 16
    bias_bits: int = 32
    activation_bits: int = 10
    output_weight_bits: int = 18
    ternary: bool = False

    @property
    def largest_shift(self) -> int:
        """Shifting a neuron's sum this far leaves only its sign."""
        widest_term = max(self.input_bits + self.hidden_weight_bits, self.bias_bits)
        return widest_term + (self.inputs - 1).bit_length()

    def for_hdl(self) -> dict[str, int]:
        return {name.upper(): int(value) for name, value in asdict(self).items()}


SHIPPED = Parameters()
