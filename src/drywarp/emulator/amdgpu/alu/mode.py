"""The MODE register, and what it does to the floats that enter and leave an instruction."""

from typing import Final

from drywarp.emulator.amdgpu.registers import DEFAULT_MODE
from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.types import BF16, F32, FloatType, Rounding
from drywarp.emulator.symbolic.values import Bool, Int, first_of, select

# Each of the first two has a field for f32, then one for f64 and f16.
_ROUNDING: Final = 0
_DENORMALS: Final = 4  # one bit keeps them in inputs, and the next in outputs
_DX10_CLAMP: Final = 8
_IEEE: Final = 9
_FP16_OVFL: Final = 23


class Mode:
    """With no register it is the default mode, and notes which bits the code took for granted."""

    def __init__(self, register: Int | None = None) -> None:
        self._register = register
        self.assumed = 0

    def rounding(self, float_type: FloatType) -> Rounding | Int:
        offset = _ROUNDING + _field_of(float_type)
        if self._register is not None:
            return self._register.field(offset, 2)
        self.assumed |= 3 << offset
        return Rounding(DEFAULT_MODE >> offset & 3)

    def rounds(self, float_type: FloatType, direction: Rounding) -> Bool | bool:
        rounding = self.rounding(float_type)
        return (rounding ^ direction).is_zero() if isinstance(rounding, Int) else rounding is direction

    @property
    def ieee(self) -> Bool | bool:
        return self._bit(_IEEE)

    @property
    def saturates(self) -> Bool | bool:
        """Whether a result narrower than f32 stays finite when it overflows."""
        return self._bit(_FP16_OVFL)

    def source(self, value: Float) -> Float:
        return self._flushed(value, _DENORMALS)

    def result(self, value: Float | Int, target: FloatType, rounding: Rounding | Int) -> Float:
        is_rounded = target.bits < F32.bits and value.type != target
        rounded = convert(value, target, rounding, saturate=is_rounded and self.saturates)
        return self._flushed(rounded, _DENORMALS + 1)

    def scaled(self, value: Float, factor: float, rounding: Rounding | Int) -> Float:
        """The output modifier, which the hardware ignores in IEEE mode and while it keeps denormal results."""
        product = self.result(value * factor, value.type, rounding)
        ignored = self.ieee | self._bit(_DENORMALS + 1 + _field_of(value.type))
        return select(ignored, value, select(product.is_zero(), 0.0, product))

    def clamped(self, value: Float) -> Float:
        from_nan = select(self._bit(_DX10_CLAMP), 0.0, value)
        return first_of(
            (value.is_nan(), from_nan), (value.is_negative(), 0.0), (value > 1, 1.0), otherwise=value
        )

    def _flushed(self, value: Float, first_bit: int) -> Float:
        if value.type.bits < 16:
            return value
        keeps = self._bit(first_bit + _field_of(value.type))
        return value if keeps is True else select(keeps, value, value.flushed())

    def _bit(self, index: int) -> Bool | bool:
        if self._register is not None:
            return self._register.bit(index)
        self.assumed |= 1 << index
        return bool(DEFAULT_MODE >> index & 1)


def _field_of(float_type: FloatType) -> int:
    return 0 if float_type in (F32, BF16) else 2
