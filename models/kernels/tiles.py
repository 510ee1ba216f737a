"""A matrix product that keeps a tile of its result in vector registers, for numba kernels.

BLAS copies both operands into its own layout on every call, which is dear for a product as thin
as a vocabulary projection. This one reads them where they lie.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils as _untyped
from numba.extending import intrinsic

from .simd import LANES

ROWS = 4  # with 3 vectors a row, the sums and their operands fill AVX2's sixteen registers

cgutils: Any = _untyped
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _tile_product(vectors: int) -> Any:
    """The compiled `product(a, b, c, row, column, low, high, add)`, for float32 matrices.

    With `rows = slice(row, row + ROWS)` and `columns = slice(column, column + vectors * LANES)`,
    it sets `c[rows, columns]` to `a[rows, low:high] @ b[low:high, columns]`, or adds that if `add`.
    `a` may have any strides; `b` and `c` must be C-contiguous. No bound is checked.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        row, column, low, high, add = values[3:]
        zero = _VECTOR(None)
        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def cell(operand: int, i: Any, j: Any) -> Any:
            kind = signature.args[operand]
            matrix = context.make_array(kind)(context, builder, values[operand])
            return cgutils.get_item_pointer(context, builder, kind, matrix, [i, j])

        def vector(operand: int, i: Any, j: int) -> Any:
            first = builder.bitcast(cell(operand, i, column), _VECTOR.as_pointer())
            return builder.gep(first, [row.type(j)], source_etype=_VECTOR)

        def broadcast(number: Any) -> Any:
            first = builder.insert_element(zero, number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, zero, ir.VectorType(ir.IntType(32), LANES)(None))

        rows = [builder.add(row, row.type(i)) for i in range(ROWS)]
        sums = {
            (i, j): cgutils.alloca_once_value(builder, zero) for i in rows for j in range(vectors)
        }
        with cgutils.for_range(builder, high, start=low) as loop:
            right = [builder.load(vector(1, loop.index, j), align=4) for j in range(vectors)]
            for i in rows:
                left = broadcast(builder.load(cell(0, i, loop.index)))
                for j in range(vectors):
                    added = builder.call(fma, [left, right[j], builder.load(sums[i, j])])
                    builder.store(added, sums[i, j])
        with builder.if_then(add):
            for (i, j), total in sums.items():
                earlier = builder.load(vector(2, i, j), align=4)
                builder.store(builder.fadd(builder.load(total), earlier), total)
        for (i, j), total in sums.items():
            builder.store(builder.load(total), vector(2, i, j), align=4)

    def product(
        _: Any, a: Any, b: Any, c: Any, row: Any, column: Any, low: Any, high: Any, add: Any
    ) -> Any:
        return types.void(a, b, c, *[types.intp] * 4, types.boolean), lower

    return intrinsic(product)


product_24 = _tile_product(3)
product_16 = _tile_product(2)
