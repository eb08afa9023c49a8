"""Compiling laws so that only the kernels that use them are optimised and made machine code.

Numba would do both for each law, with a copy of all that it calls, and so for most code many times
over. It would also count references to the arrays that a law only borrows.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable


def make_callable(function: Callable[..., Any], inlining: str) -> None:
    """Let compiled code call `function`. `inlining` is LLVM's attribute for it."""

    @wraps(function)
    def typer(*arguments: Any) -> Any:
        return _translated(function, arguments, inlining).signature

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = _translated(function, signature.args, inlining)
        context.add_linking_libs([callee.library])
        result = context.call_internal(builder, callee.fndesc, signature, arguments)
        return impl_ret_borrowed(context, builder, signature.return_type, result)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(lower)


@cache
def _translated(function: Callable[..., Any], arguments: tuple[Any, ...], inlining: str) -> Any:
    flags = compiler.Flags()
    flags.error_model, flags.nrt = "numpy", False
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    target = cpu_target.target_context.subtarget(enable_nrt=False)
    library = _LawLibrary(target.codegen(), function.__qualname__, inlining)
    job = _LawCompiler(cpu_target.typing_context, target, library, arguments, None, flags, {})
    return job.compile_extra(function)


class _Typing:
    """Numba's typing context, which by itself weighs every overload of `+` at each use."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, callee: Any, arguments: Any, keywords: Any) -> Any:
        return _signature(callee, tuple(arguments), **keywords)


@cache
def _signature(callee: Any, arguments: tuple[Any, ...], **keywords: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(callee, arguments, keywords)


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferTypes(FunctionPass):  # type: ignore[misc]
    """Numba's own pass would not let a law return a view of an array that it borrows."""

    _name = "railgrind_infer_types"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.typemap, state.return_type, state.calltypes, _ = typed_passes.type_inference_stage(
            _Typing(), state.targetctx, state.func_ir, state.args, None
        )
        return True


class _LawCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """Laws have no closures and allocate nothing, so most of Numba's passes can go."""

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("law")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            _InferTypes,
            typed_passes.PreLowerStripPhis,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(each)
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: None, *others: Any) -> None:
        library = _KernelLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        pass


class _LawLibrary(_Unoptimised):
    """One law as LLVM's code, without the laws that it calls."""

    def __init__(self, codegen: Any, name: str, inlining: str) -> None:
        super().__init__(codegen, name)
        self._inlining = inlining

    def add_ir_module(self, module: Any) -> None:
        law = module.functions[0]  # any others are declarations and Numba's helpers
        law.attributes.add(self._inlining)
        self.symbol = law.name
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _KernelLibrary(_Unoptimised):
    """A kernel, with one copy of each law that it reaches."""

    def finalize(self) -> None:
        reached, self._laws = self._linking_libraries, []
        reached[:] = dict.fromkeys(reached)
        for library in reached:  # which grows meanwhile
            if isinstance(library, _LawLibrary):
                self._laws.append(library.symbol)
                reached += dict.fromkeys(x for x in library._linking_libraries if x not in reached)
        # Of any other library, the linker takes only what has been asked for by then.
        reached.sort(key=lambda library: not isinstance(library, _LawLibrary))
        super().finalize()

    def _optimize_final_module(self) -> None:
        for name in self._laws:  # so that arguments which they do not use can be dropped
            self._final_module.get_function(name).linkage = "internal"
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)
