"""A handler under construction: its registers, its scratch arrays, and loops over constant tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

from llvmlite import ir

from drywarp.emulator.amdgpu.registers import LANES, RegisterFile

STRIP: Final = 16  # the lanes that are worked on at once: two AVX2 vectors, or one of AVX-512
I32: Final = ir.IntType(32)
I64: Final = ir.IntType(64)
F32: Final = ir.FloatType()
F64: Final = ir.DoubleType()


def strip_of(item: Any, value: float | None = None) -> Any:
    """The type of a strip of such items, or a constant strip."""
    vector = ir.VectorType(item, STRIP)
    return vector if value is None else vector([value] * STRIP)


class Cursor(NamedTuple):
    """A place in an array. Offsets count items."""

    builder: Any
    address: Any
    item: Any

    def moved(self, offset: Any) -> "Cursor":
        index = I64(offset) if isinstance(offset, int) else offset
        return self._replace(address=self.builder.gep(self.address, [index], source_etype=self.item))

    def load(self, offset: Any = 0, count: int = STRIP) -> Any:
        return self.builder.load(self.moved(offset).address, typ=ir.VectorType(self.item, count), align=4)

    def load_one(self, offset: Any = 0) -> Any:
        return self.builder.load(self.moved(offset).address, typ=self.item, align=4)

    def store(self, value: Any, offset: Any = 0) -> None:
        self.builder.store(value, self.moved(offset).address, align=4)


class Code:
    def __init__(self, module: Any, name: str) -> None:
        pointer = ir.PointerType()
        self.function = ir.Function(module, ir.FunctionType(I64, [pointer, pointer]), name)
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.mode = self._field("mode").load_one()

    def operand(self, slot: int) -> Any:
        return Cursor(self.builder, self.function.args[1], I64).load_one(slot)

    def registers(self, slot: int) -> Cursor:
        """Lane 0 of an operand's first register. The next register is LANES further on."""
        return self._field("vectors").moved(self.builder.mul(self.operand(slot), I64(LANES)))

    def mode_bit(self, bit: int) -> Any:
        return self.builder.trunc(self.builder.lshr(self.mode, I32(bit)), ir.IntType(1))

    def array(self, item: Any, count: int) -> Cursor:
        """On the stack. LLVM keeps a small one in registers."""
        with self.builder.goto_entry_block():
            space = self.builder.alloca(ir.ArrayType(item, count))
        space.align, space.type = 64, ir.PointerType()
        return Cursor(self.builder, space, item)

    @contextmanager
    def for_each(self, rows: Sequence[tuple[int, ...]]) -> Iterator[list[Any]]:
        """Runs the body once for each row of a table. Unrolled, a handler would take far longer to compile."""
        if len(rows) == 1:
            yield [I64(value) for value in rows[0]]
            return
        builder, module, width = self.builder, self.function.module, len(rows[0])
        values = ir.Constant.literal_array([I64(value) for row in rows for value in row])
        table = ir.GlobalVariable(module, values.type, module.get_unique_name("table"))
        table.initializer, table.global_constant, table.linkage = values, True, "private"

        before, body = builder.block, builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        position = builder.phi(I64)
        position.add_incoming(I64(0), before)
        row = Cursor(builder, table, I64).moved(position)
        yield [row.load_one(column) for column in range(width)]
        following, after = builder.add(position, I64(width)), builder.append_basic_block()
        position.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, I64(len(rows) * width)), body, after)
        builder.position_at_end(after)

    def shuffle(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(list(lanes)))

    def splat(self, value: Any) -> Any:
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
        return self.shuffle(single, [0] * STRIP)

    def intrinsic(self, name: str, *strips: Any) -> Any:
        """One whose arguments and result are all of one type."""
        kind = strips[0].type
        name, module = f"llvm.{name}.v{STRIP}{kind.element.intrinsic_name}", self.function.module
        signature = ir.FunctionType(kind, [kind] * len(strips))
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), strips)

    def _field(self, name: str) -> Cursor:
        return Cursor(self.builder, self.function.args[0], I32).moved(RegisterFile.fields[name].offset // 4)
