"""The parameters of a build of the core: its capacity and its word lengths."""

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
    inputs_per_beat: int = 4
    outputs_per_beat: int = 1
    wide_inputs: int = 0
    """In a ternary build, so many of the first inputs keep weights of `hidden_weight_bits`."""
    ternary_per_word: int = 1
    """Ternary weights that share a word, and so a block RAM."""
    deep_pipeline: bool = False
    """Four more stages and no stall signal, for a higher clock rate."""
    readback: bool = False
    """Whether the host can read the weights. It needs the deep pipeline."""

    @property
    def multiplied_inputs(self) -> int:
        """The first inputs, whose weights need not be ternary."""
        return self.wide_inputs if self.ternary else self.inputs

    @property
    def rows(self) -> int:
        return self.neurons // self.lanes

    @property
    def multipliers(self) -> int:
        return self.lanes * (self.outputs + self.multiplied_inputs)

    @property
    def largest_shift(self) -> int:
        """Shifting a neuron's sum this far leaves only its sign."""
        product_bits = self.input_bits + (self.hidden_weight_bits if self.multiplied_inputs else 1)
        return max(product_bits + (self.inputs - 1).bit_length(), self.bias_bits)

    @property
    def output_word_bits(self) -> int:
        product_bits = self.activation_bits + self.output_weight_bits - 1
        return 64 if product_bits + (self.neurons - 1).bit_length() > 32 else 32

    @property
    def input_beat_bits(self) -> int:
        return 16 * self.inputs_per_beat

    @property
    def output_beat_bits(self) -> int:
        return self.output_word_bits * self.outputs_per_beat

    def for_hdl(self) -> dict[str, int]:
        return {name.upper(): int(value) for name, value in asdict(self).items()}


SHIPPED = Parameters()
