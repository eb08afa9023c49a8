"""Choosing laws by number, which Numba cannot do by indexing a sequence of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_Answer = TypeVar("_Answer")


def switch(laws: Sequence[Callable[..., _Answer]]) -> Callable[..., _Answer]:
    """`lambda n, *arguments: laws[n](*arguments)`. Only compiled code can call it.

    It compiles to a row of ifs. A chain of closures does the same, but Numba optimises every law
    again for each link, which takes seconds.
    """

    @intrinsic  # type: ignore[untyped-decorator]
    def nth(typing: Any, n: Any, *arguments: Any) -> Any:
        callees = [typing.resolve_value_type(each) for each in laws]
        calls = [typing.resolve_function_type(callee, arguments, {}) for callee in callees]
        answer = typing.unify_types(*(call.return_type for call in calls))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            chosen, given = values[0], cgutils.unpack_tuple(builder, values[1])
            slot = cgutils.alloca_once(builder, context.get_value_type(answer))
            for k, (callee, call) in enumerate(zip(callees, calls, strict=True)):
                with builder.if_then(builder.icmp_signed("==", chosen, chosen.type(k))):
                    result = context.get_function(callee, call)(builder, given)
                    builder.store(context.cast(builder, result, call.return_type, answer), slot)
            return builder.load(slot)

        return answer(types.intp, types.StarArgTuple.from_types(arguments)), generate

    return cast(Callable[..., _Answer], nth)


def selection(laws: Mapping[int, Callable[..., None]]) -> Callable[..., None]:
    """`lambda bits, *arguments`, which calls `laws[n](n, *arguments)` for each bit n that is set.

    Only compiled code can call it. `bits` must be a constant there, and no other law is compiled.
    """

    @intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
    def those(typing: Any, bits: Any, *arguments: Any) -> Any:
        chosen = [n for n in laws if bits.literal_value >> n & 1]
        callees = [typing.resolve_value_type(laws[n]) for n in chosen]
        kinds = (types.intp, *arguments)
        calls = [typing.resolve_function_type(callee, kinds, {}) for callee in callees]

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = cgutils.unpack_tuple(builder, values[1])
            for n, callee, call in zip(chosen, callees, calls, strict=True):
                context.get_function(callee, call)(builder, [cgutils.intp_t(int(n)), *given])
            return context.get_dummy_value()

        return types.void(bits, types.StarArgTuple.from_types(arguments)), generate

    return cast(Callable[..., None], those)
