"""A native function being written: its memory and its control flow."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Final

from llvmlite import ir

from drywarp.emulator.symbolic.types import I64, U32, IntType
from drywarp.emulator.symbolic.values import Bool, Int, Ir, integer_constant, select, shaped

_ALIGNMENT: Final = 4  # all that any access may count on


class Address:
    def __init__(self, builder: Ir, node: Ir) -> None:
        self._builder, self._node = builder, node

    def __add__(self, size: Int | int) -> "Address":
        offset = size.to(I64).node if isinstance(size, Int) else integer_constant(64, 0, size)
        return Address(self._builder, self._builder.gep(self._node, [offset], source_etype=ir.IntType(8)))

    def unless(self, condition: Bool, other: "Address") -> "Address":
        return Address(self._builder, self._builder.select(condition.node, other._node, self._node))

    def load(self, int_type: IntType, lanes: int = 0) -> Int:
        node = self._builder.load(self._node, align=_ALIGNMENT, typ=shaped(ir.IntType(int_type.bits), lanes))
        return Int(self._builder, node, int_type)

    def store(self, value: Int) -> None:
        self._builder.store(value.node, self._node, align=_ALIGNMENT)

    def merge(self, values: Int, active: Bool, unseen_zero: Int) -> None:
        """Stores the active lanes.

        If LLVM saw that it loads and stores at one address, it would use a masked store, which is several
        times slower on some of AMD's CPUs. Hence the zero, which it must not be able to work out.
        """
        self.store(select(active, values, (self + unseen_zero).load(values.type, active.lanes)))


class Function:
    """It takes addresses, and returns a 64-bit integer."""

    def __init__(self, module: Ir, name: str, arguments: int) -> None:
        function = ir.Function(module, ir.FunctionType(ir.IntType(64), [ir.PointerType()] * arguments), name)
        function.attributes.add("nounwind")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments = [Address(self.builder, argument) for argument in function.args]

    def constant(self, number: int, int_type: IntType) -> Int:
        return Int(self.builder, integer_constant(int_type.bits, 0, number), int_type)

    def reserve(self, size: int) -> Address:
        """Bytes on the stack. Call it before any control flow."""
        node = self.builder.alloca(ir.ArrayType(ir.IntType(8), size))
        node.type, node.align = ir.PointerType(), 64
        return Address(self.builder, node)

    def finish(self, result: Int | int) -> None:
        self.builder.ret((result.to(I64) if isinstance(result, Int) else self.constant(result, I64)).node)

    @contextlib.contextmanager
    def loop(self, end: int, step: int) -> Iterator[Int]:
        """Counts from 0. The body runs at least once."""
        before, body = self.builder.block, self.builder.append_basic_block()
        self.builder.branch(body)
        self.builder.position_at_end(body)
        index = Int(self.builder, self.builder.phi(ir.IntType(64)), I64)
        yield index
        following, after = index + step, self.builder.append_basic_block()
        index.node.add_incoming(index.constant(0).node, before)
        index.node.add_incoming(following.node, self.builder.block)
        self.builder.cbranch((following < end).node, body, after)
        self.builder.position_at_end(after)

    @contextlib.contextmanager
    def rarely(self, condition: Bool) -> Iterator[None]:
        with self.builder.if_then(condition.node, likely=False):
            yield

    def either(self, condition: Bool) -> contextlib.AbstractContextManager[Any]:
        """Gives two more contexts: one for the likely case that the condition holds, and one for the other."""
        return self.builder.if_else(condition.node, likely=True)  # type: ignore[no-any-return]

    @contextlib.contextmanager
    def aside(self) -> Iterator[Ir]:
        """Writes code ahead of its place. It must finish the function, and `continue_with` leads to it."""
        block = self.builder.append_basic_block()
        with self.builder.goto_block(block):
            yield block

    def continue_with(self, aside: Ir) -> None:
        self.builder.branch(aside)

    @contextlib.contextmanager
    def rounding(self, direction: Int) -> Iterator[None]:
        """Sets the CPU to a `Rounding` for the code inside."""
        signature = ir.FunctionType(ir.VoidType(), [ir.IntType(32)])
        set_rounding = self.builder.module.declare_intrinsic("llvm.set.rounding", fnty=signature)
        # The branches also keep LLVM from moving arithmetic across the calls. It numbers the modes as C does.
        with self.rarely(~direction.is_zero()):
            self.builder.call(set_rounding, [(direction.to(U32) + 1 & 3).node])
        yield
        with self.rarely(~direction.is_zero()):
            self.builder.call(set_rounding, [integer_constant(32, 0, 1)])


def look_up(table: Sequence[int], int_type: IntType, index: Int) -> Int:
    """Each lane's entry of a constant table. The index must be in range."""
    builder, element = index.builder, ir.IntType(int_type.bits)
    array = ir.ArrayType(element, len(table))
    stored = ir.GlobalVariable(builder.module, array, builder.module.get_unique_name("table"))
    stored.initializer, stored.global_constant, stored.linkage = array(list(table)), True, "private"

    def entry(position: Ir) -> Ir:
        return builder.load(builder.gep(stored, [integer_constant(32, 0, 0), position]))

    if not index.lanes:
        return Int(builder, entry(index.node), int_type)
    entries = integer_constant(int_type.bits, index.lanes, 0)
    for lane in (integer_constant(32, 0, lane) for lane in range(index.lanes)):
        entries = builder.insert_element(entries, entry(builder.extract_element(index.node, lane)), lane)
    return Int(builder, entries, int_type)
