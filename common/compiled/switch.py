"""Choosing a law by number, which Numba cannot do by indexing a sequence of them."""

from collections.abc import Callable, Sequence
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
