"""Short NumPy programs of many kinds, as people write them. To add one, add its formula."""

import statistics
from collections.abc import Iterator

from ..formula import Formula, normal, uniform
from ..race import Race
from ..rig import Measurement
from ..rows import Row
from . import held_out

FORMULAS = {
    "black-scholes": Formula(
        "Black-Scholes prices of {S}",
        """
        from scipy.special import erf
        def cdf(x):
            return 0.5 * (1 + erf(x / math.sqrt(2)))
        r, sigma = 0.02, 0.3
        d1 = (np.log(S / K) + (r + sigma**2 / 2) * T) / (sigma * np.sqrt(T))
        d2 = d1 - sigma * np.sqrt(T)
        S * cdf(d1) - K * np.exp(-r * T) * cdf(d2)
        """,
        {
            "S": uniform(2**25, low=50, high=150),
            "K": uniform(2**25, low=50, high=150),
            "T": uniform(2**25, low=0.1, high=5),
        },
    ),
    "haversine": Formula(
        "great-circle distances to one place from {lat}",
        """
        phi, lam = np.deg2rad(lat), np.deg2rad(lon)
        phi0, lam0 = math.radians(48.86), math.radians(2.35)
        h = np.sin((phi - phi0) / 2)**2 + math.cos(phi0) * np.cos(phi) * np.sin((lam - lam0) / 2)**2
        2 * 6371 * np.arcsin(np.sqrt(h))
        """,
        {
            "lat": uniform(20_000_000, low=-90, high=90, dtype="float64"),
            "lon": uniform(20_000_000, low=-180, high=180, dtype="float64"),
        },
    ),
    "k-means": Formula(
        "nearest of 32 centres for {X}",
        "((X[:, None, :] - centres[None, :, :])**2).sum(axis=2).argmin(axis=1)",
        {"X": normal(500_000, 16), "centres": normal(32, 16)},
        torch_kernel="torch.cdist(X, centres).argmin(1)",
        tolerance=1e-2,  # rounding decides a few near ties
    ),
    "cross-entropy": Formula(
        "cross-entropy of {logits}",
        """
        shifted = logits - logits.max(axis=1, keepdims=True)
        log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        -log_p[np.arange(len(labels)), labels].mean()
        """,
        {"logits": normal(65536, 1000), "labels": uniform(65536, high=64, dtype="int64")},
        torch="""
        shifted = logits - logits.amax(1, keepdim=True)
        log_p = shifted - torch.log(torch.exp(shifted).sum(1, keepdim=True))
        -log_p[torch.arange(len(labels), device=labels.device), labels].mean()
        """,
        torch_kernel="F.cross_entropy(logits, labels)",
    ),
    "logistic": Formula(
        "a gradient of logistic regression on {X}",
        """
        p = 1 / (1 + np.exp(-(X @ w)))
        X.T @ (p - y) / len(y) + 0.01 * w
        """,
        {"X": normal(1_000_000, 100), "w": normal(100, std=0.1), "y": uniform(1_000_000)},
    ),
    "mlp": Formula(
        "a network of two layers on {X}",
        """
        hidden = np.maximum(X @ W1 + b1, 0)
        hidden @ W2 + b2
        """,
        {
            "X": uniform(16384, 784),
            "W1": normal(784, 256, std=0.05),
            "b1": normal(256),
            "W2": normal(256, 10, std=0.05),
            "b2": normal(10),
        },
        torch="torch.relu(X @ W1 + b1) @ W2 + b2",
        torch_kernel="torch.addmm(b2, torch.addmm(b1, X, W1).relu_(), W2)",
    ),
    "adam": Formula(
        "a step of Adam on {w}",
        """
        beta1, beta2, t = 0.9, 0.999, 10
        new_m = beta1 * m + (1 - beta1) * g
        new_v = beta2 * v + (1 - beta2) * g**2
        m_hat, v_hat = new_m / (1 - beta1**t), new_v / (1 - beta2**t)
        new_w = w - 1e-3 * m_hat / (np.sqrt(v_hat) + 1e-8)
        new_w, new_m, new_v
        """,
        {name: normal(25_000_000) for name in "wgm"} | {"v": uniform(25_000_000)},
    ),
    "sobel": Formula(
        "Sobel edges of {image}",
        """
        across = image[:, 2:] - image[:, :-2]
        down = image[2:] - image[:-2]
        gx = across[:-2] + 2 * across[1:-1] + across[2:]
        gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
        np.hypot(gx, gy)
        """,
        {"image": uniform(6000, 8000)},
    ),
    "life": Formula(
        "a step of the Game of Life on {board}",
        """
        shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        neighbours = sum(np.roll(board, shift, (0, 1)) for shift in shifts)
        (neighbours == 3) | ((board == 1) & (neighbours == 2))
        """,
        {"board": uniform(8192, 8192, high=2, dtype="uint8")},
        tolerance=0,
    ),
    "moving-average": Formula(
        "moving averages of {prices}",
        """
        totals = np.cumsum(prices, 0)
        (totals[50:] - totals[:-50]) / 50
        """,
        {"prices": uniform(2**25, low=90, high=110, dtype="float64")},
    ),
    "correlation": Formula(
        "correlations of the columns of {X}",
        "np.corrcoef(X, rowvar=False)",
        {"X": normal(200_000, 200, dtype="float64")},
        torch="torch.corrcoef(X.T)",
    ),
    "n-body": Formula(
        "gravity between all rows of {position}",
        """
        apart = position[None, :, :] - position[:, None, :]
        inverse_cube = (np.sum(apart**2, axis=-1) + 0.01)**-1.5
        np.sum(apart * (mass * inverse_cube)[:, :, None], axis=1)
        """,
        {"position": normal(4096, 3), "mass": uniform(4096)},
    ),
    "mandelbrot": Formula(
        "20 steps of the Mandelbrot set on {re} by {im}",
        """
        x = y = steps = np.zeros_like(re + im[:, None])
        for _ in range(20):
            inside = x * x + y * y <= 4
            next_x, next_y = x * x - y * y + re, 2 * x * y + im[:, None]
            x, y = np.where(inside, next_x, x), np.where(inside, next_y, y)
            steps = steps + inside
        steps
        """,
        {
            "re": uniform(3000, low=-2, high=1, dtype="float64"),
            "im": uniform(2000, low=-1, high=1, dtype="float64"),
        },
    ),
    "group-means": Formula(
        "means of {amounts} in 1,000 groups",
        "np.bincount(groups, weights=amounts) / np.bincount(groups)",
        {
            "groups": uniform(30_000_000, high=1000, dtype="int64"),
            "amounts": uniform(30_000_000, dtype="float64"),
        },
    ),
    "outliers": Formula(
        "mean of {x} without its outliers",
        """
        z = (x - x.mean()) / x.std()
        x[np.abs(z) < 3].mean()
        """,
        {"x": normal(50_000_000, mean=10)},
    ),
    "attention": Formula(
        "attention of {q}",
        """
        scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
        weights = np.exp(scores - np.amax(scores, axis=-1, keepdims=True))
        weights / weights.sum(axis=-1, keepdims=True) @ v
        """,
        {name: normal(8, 12, 512, 64) for name in "qkv"},
        torch_kernel="F.scaled_dot_product_attention(q, k, v)",
    ),
}

MEASUREMENTS: dict[str, Measurement] = {
    name: Race(formula, whole_request=True)
    for name, formula in (FORMULAS | held_out.FORMULAS).items()
}


def summary(rows: list[Row]) -> Iterator[Row]:
    """Only if every program was measured: a mean of some could leave out the worst."""
    for name, part, is_kernels in [("", "kernels", True), ("/request", "whole request", False)]:
        advantages = [r.advantage for r in rows if r.advantage and r.compute_only == is_kernels]
        if len(advantages) != len(MEASUREMENTS):
            continue
        for short, words, figure in [
            ("mean", "geometric mean", statistics.geometric_mean(advantages)),
            ("median", "median", statistics.median(advantages)),
            ("minimum", "minimum", min(advantages)),
        ]:
            work = f"{words} of these {len(advantages)}: {part}"
            yield Row(short + name, work, "times as fast", figure)
