"""Triton kernels of the usual kinds. Nothing in them knows of drywarp."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    tl.store(out + offsets, tl.load(x + offsets, inside) + tl.load(y + offsets, inside), inside)


@triton.jit
def softmax(x, out, rows, columns, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        values = tl.load(x + row * columns + offsets, offsets < columns, other=-float("inf"))
        powers = tl.exp(values - tl.max(values))
        tl.store(out + row * columns + offsets, powers / tl.sum(powers), offsets < columns)


@triton.jit
def layer_norm(x, weight, bias, out, columns, epsilon, BLOCK: tl.constexpr):
    first = tl.program_id(0) * columns
    sums, squares = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, columns, BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        values = tl.load(x + first + offsets, offsets < columns, other=0).to(tl.float32)
        sums += values
        squares += values * values
    mean = tl.sum(sums) / columns
    scale = 1 / tl.sqrt(tl.sum(squares) / columns - mean * mean + epsilon)
    for start in range(0, columns, BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        inside = offsets < columns
        values = (tl.load(x + first + offsets, inside).to(tl.float32) - mean) * scale
        tl.store(
            out + first + offsets,
            values * tl.load(weight + offsets, inside) + tl.load(bias + offsets, inside),
            inside,
        )


@triton.jit
def matmul(
    a, b, c, M, N, K, b_down, b_across, TILE: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr
):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), c.dtype.element_ty)
    for start in range(0, K, DEPTH):
        ks = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * K + ks[None, :], (rows < M) & (ks[None, :] < K), other=0.0)
        right = tl.load(
            b + ks[:, None] * b_down + columns * b_across, (ks[:, None] < K) & (columns < N), other=0.0
        )
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=total.dtype)
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


@triton.jit
def _scaled_factor(
    data, first, start, count, K,
    FORMAT: tl.constexpr, ALONG_K: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    """As [row or column, k]. Two fp4 share a byte: neighbours in k, or else neighbours in the other dimension."""
    PACK: tl.constexpr = 2 if FORMAT == "e2m1" else 1
    if ALONG_K:
        lines, ks = (first + tl.arange(0, TILE)) * (K // PACK), start // PACK + tl.arange(0, DEPTH // PACK)
    else:
        lines, ks = (
            first // PACK + tl.arange(0, TILE // PACK),
            (start + tl.arange(0, DEPTH)) * (count // PACK),
        )
    return tl.load(data + lines[:, None] + ks)


@triton.jit
def scaled_matmul(
    a, a_scales, b, b_scales, c, M, N, K,
    A: tl.constexpr, B: tl.constexpr, ALONG_K: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    top, side = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    rows, columns = top + tl.arange(0, TILE), side + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, DEPTH):
        blocks = start // 32 + tl.arange(0, DEPTH // 32)
        total = tl.dot_scaled(
            _scaled_factor(a, top, start, M, K, A, ALONG_K, TILE, DEPTH),
            tl.load(a_scales + rows[:, None] * (K // 32) + blocks),
            A,
            _scaled_factor(b, side, start, N, K, B, ALONG_K, TILE, DEPTH).T,
            tl.load(b_scales + columns[:, None] * (K // 32) + blocks),
            B,
            total,
            lhs_k_pack=ALONG_K,
            rhs_k_pack=ALONG_K,
        )
    tl.store(c + rows[:, None] * N + columns, total)


@triton.jit
def attention(
    q,
    k,
    v,
    out,
    length,
    scale,
    CAUSAL: tl.constexpr,
    HEAD: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
):
    rows, features = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES), tl.arange(0, HEAD)
    head = tl.program_id(1) * length * HEAD
    own = head + rows[:, None] * HEAD + features
    queries = tl.load(q + own, rows[:, None] < length, other=0.0)
    peak, weight = tl.full([QUERIES], -float("inf"), tl.float32), tl.zeros([QUERIES], tl.float32)
    total = tl.zeros([QUERIES, HEAD], tl.float32)
    end = tl.minimum((tl.program_id(0) + 1) * QUERIES, length) if CAUSAL else length
    for start in range(0, end, KEYS):
        keys = start + tl.arange(0, KEYS)
        places, inside = head + keys[:, None] * HEAD + features, keys[:, None] < length
        scores = tl.dot(queries, tl.load(k + places, inside, other=0.0).T) * scale
        visible = keys[None, :] <= rows[:, None] if CAUSAL else keys[None, :] < length
        scores = tl.where(visible, scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        weight, peak = weight * decay + tl.sum(powers, 1), higher
        total = tl.dot(
            powers.to(queries.dtype), tl.load(v + places, inside, other=0.0), total * decay[:, None]
        )
    tl.store(out + own, total / weight[:, None], rows[:, None] < length)
