"""The Cholesky, QR and singular value decompositions."""

from typing import Any, Literal

import numpy as np

from .. import core
from ..annotations import Array
from ..errors import option_error
from ..matrices import (
    adjoint,
    check_matrices,
    check_square,
    inexact,
    reflect,
    row_major,
    scaled_into_range,
    triangularize,
)
from .eigenvalues import eigh, eigvalsh


def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    """The lower triangular L for which L @ L.conj().T is a positive definite matrix, or with upper,
    L.conj().T. Only that triangle of the matrix is read."""
    check_square(a)
    if upper:
        return row_major(np.triu(core.cholesky(inexact(a).mT).mT))
    return row_major(np.tril(core.cholesky(inexact(a))))


def qr(a: Array, mode: Literal["reduced", "complete", "r", "raw"] = "reduced") -> Any:
    """`Q` with orthonormal columns and the upper triangular `R`, whose product is the matrix. With
    mode=r, only R."""
    if mode not in ("reduced", "complete", "r", "raw"):
        raise option_error(f"mode must be 'reduced', 'complete', 'r' or 'raw', and not {mode!r}")
    check_matrices(a)
    if mode == "raw":
        _, packed, tau, factors = reflect(inexact(a), 0)
        is_reflector = np.tri(a.shape[-2], a.shape[-1], -1, bool)
        return row_major(core.where(is_reflector, packed, packed * factors)).mT, tau
    q_columns = {"reduced": min(a.shape[-2:]), "complete": a.shape[-2], "r": 0}[mode]
    q, r = triangularize(inexact(a), q_columns)
    return row_major(r) if mode == "r" else core.named({"Q": row_major(q), "R": row_major(r)})


# The primitive for the SVD takes only square matrices. A tall one is Q @ R, so it has the singular
# values of the square R. A wide one is the transpose of a tall one.


def _square_svd(a: Array, with_vectors: bool) -> tuple[Array, Array, Array]:
    scaled, scale = scaled_into_range(a)
    s, u, vh = core.svd(scaled, vectors=with_vectors)
    return s * scale, u, vh


def svdvals(x: Array, /) -> Array:
    """The singular values, descending."""
    check_matrices(x)
    rows, columns = x.shape[-2:]
    x = inexact(x)
    square = x if rows == columns else triangularize(x if rows > columns else x.mT, 0)[1]
    return _square_svd(square, False)[0]


def _general_svd(a: Array, full_matrices: bool) -> tuple[Array, Array, Array]:
    rows, columns = a.shape[-2:]
    if rows < columns:
        u, s, vh = _general_svd(a.mT, full_matrices)
        return vh.mT, s, u.mT
    if rows == columns:
        s, u, vh = _square_svd(a, True)
        return u, s, vh
    q, r = triangularize(a, rows if full_matrices else columns)
    s, u, vh = _square_svd(r[..., :columns, :], True)
    u = q[..., :columns] @ u
    return core.concatenate(u, q[..., columns:], axis=-1) if full_matrices else u, s, vh


def _hermitian_svd(a: Array) -> tuple[Array, Array, Array]:
    """The singular values are the eigenvalues' magnitudes, and their signs go into Vh."""
    values, vectors = eigh(a)
    order = core.argsort(core.abs(values), descending=True)
    values = np.take_along_axis(values, order, -1)
    u = np.take_along_axis(vectors, order[..., None, :], -1)
    return u, core.abs(values), core.where(values[..., None] < 0, -adjoint(u), adjoint(u))


def svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """`U`, `S` and `Vh`, for which U @ diag(S) @ Vh is the matrix, with S descending. U and Vh are
    square unless full_matrices is false. If compute_uv is false, only S."""
    if not compute_uv:
        return core.sort(core.abs(eigvalsh(a)), descending=True) if hermitian else svdvals(a)
    check_matrices(a)
    u, s, vh = _hermitian_svd(a) if hermitian else _general_svd(inexact(a), full_matrices)
    return core.named({"U": row_major(u), "S": s, "Vh": row_major(vh)})
