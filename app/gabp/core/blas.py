"""SciPy's BLAS and LAPACK, for compiled code. Numba's own calls to them cannot add into a part of an array.

Each takes the Fortran routine's arguments as one tuple, and returns the last of them, which is LAPACK's
`info`.
"""

from importlib import import_module
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# Fortran reads a C array as its transpose, so its lower triangle is the array's upper one.
PLAIN, TRANSPOSED, LOWER = map(ord, "NTL")


def _routine(library: str, name: str) -> Any:
    module = import_module(f"scipy.linalg.cython_{library}").__name__
    for letter in "sd":
        binding.add_symbol(f"gabp_{letter}{name}", get_cython_function_address(module, letter + name))

    def routine(typing: Any, arguments: Any) -> Any:
        precision = next(kind.dtype for kind in arguments if isinstance(kind, types.CPointer))

        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            places = []
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True):
                if not isinstance(kind, types.CPointer):
                    wanted = types.int32 if isinstance(kind, types.Integer) else precision
                    value = cgutils.alloca_once_value(builder, context.cast(builder, value, kind, wanted))
                places.append(value)
            prototype = ir.FunctionType(ir.VoidType(), [place.type for place in places])
            symbol = f"gabp_{'s' if precision == types.float32 else 'd'}{name}"
            builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), places)
            return builder.load(places[-1])

        return types.int32(arguments), write

    return intrinsic(routine)


gemm, syrk = _routine("blas", "gemm"), _routine("blas", "syrk")
posv, potrf, trtri = _routine("lapack", "posv"), _routine("lapack", "potrf"), _routine("lapack", "trtri")
