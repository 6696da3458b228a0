"""The half of the everyday programs that was chosen after the compiler had been tuned.

They show what a program of the user's own is likely to get. Once a change has been tuned on one of
them, it belongs with the others, and a new program should take its place.
"""

from ..formula import Formula, normal, uniform

FORMULAS = {
    "grayscale": Formula(
        "brightness of {photo}",
        "0.299 * photo[..., 0] + 0.587 * photo[..., 1] + 0.114 * photo[..., 2]",
        {"photo": uniform(4000, 6000, 3)},
    ),
    "max-pool": Formula(
        "2 x 2 max pooling of {x}",
        """
        n, c, h, w = x.shape
        np.amax(x.reshape(n, c, h // 2, 2, w // 2, 2), axis=(3, 5))
        """,
        {"x": normal(8, 32, 512, 512)},
        torch_kernel="F.max_pool2d(x, 2)",
        tolerance=0,
    ),
    "min-max": Formula(
        "columns of {X} scaled from 0 to 1",
        """
        low, high = np.amin(X, axis=0), np.amax(X, axis=0)
        (X - low) / (high - low)
        """,
        {"X": normal(2_000_000, 30, dtype="float64")},
    ),
    "cosine": Formula(
        "cosine similarity of the paired rows of {a}",
        "(a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1))",
        {"a": normal(100_000, 384), "b": normal(100_000, 384)},
        torch_kernel="F.cosine_similarity(a, b)",
    ),
    "huber": Formula(
        "Huber loss of {predicted}",
        """
        error = np.abs(predicted - actual)
        np.where(error <= 1, 0.5 * error**2, error - 0.5).mean()
        """,
        {"predicted": normal(40_000_000), "actual": normal(40_000_000)},
        torch_kernel="F.huber_loss(predicted, actual)",
    ),
    "kl-divergence": Formula(
        "KL divergence of the rows of {p}",
        """
        P, Q = p / p.sum(axis=1, keepdims=True), q / q.sum(axis=1, keepdims=True)
        (P * np.log(P / Q)).sum(axis=1)
        """,
        {name: uniform(200_000, 200, low=0.01) for name in "pq"},
    ),
    "volatility": Formula(
        "volatility of the columns of {prices}",
        """
        returns = np.diff(np.log(prices), axis=0)
        returns.std(axis=0) * math.sqrt(252)
        """,
        {"prices": uniform(5000, 4000, low=90, high=110, dtype="float64")},
        torch="torch.diff(torch.log(prices), dim=0).std(0, correction=0) * math.sqrt(252)",
    ),
    "option-paths": Formula(
        "an Asian option's price from {shocks}",
        """
        paths = 100 * np.exp(np.cumsum(0.0001 + 0.01 * shocks, axis=1))
        np.clip(paths.mean(axis=1) - 100, 0, None).mean()
        """,
        {"shocks": normal(200_000, 252)},
    ),
    "kernel-density": Formula(
        "kernel density of {samples} at {grid}",
        """
        z = (grid[:, None] - samples[None, :]) / 0.1
        np.exp(-0.5 * z**2).mean(axis=1) / (0.1 * math.sqrt(2 * math.pi))
        """,
        {"samples": normal(100_000), "grid": uniform(1000, low=-3, high=3)},
    ),
    "overlaps": Formula(
        "intersection over union of all pairs of {corner}",
        """
        end = corner + size
        low = np.maximum(corner[:, None], corner[None])
        high = np.minimum(end[:, None], end[None])
        common, area = np.clip(high - low, 0, None).prod(axis=2), size.prod(axis=1)
        common / (area[:, None] + area[None] - common)
        """,
        {"corner": uniform(6000, 2, high=100), "size": uniform(6000, 2, low=5, high=30)},
    ),
    "diffusion": Formula(
        "a step of diffusion on {u}",
        """
        around = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        0.4 * u[1:-1, 1:-1, 1:-1] + 0.1 * (around + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2])
        """,
        {"u": uniform(320, 320, 320, dtype="float64")},
    ),
    "embedding-bag": Formula(
        "means of the rows of {table} that the hashes {ids} pick",
        "table[ids % len(table)].mean(axis=1)",
        {"table": normal(50_000, 128), "ids": uniform(20_000, 20, high=2**30, dtype="int64")},
        torch_kernel="F.embedding_bag(ids % len(table), table)",
    ),
    "power-spectrum": Formula(
        "mean power spectrum of the rows of {frames}",
        """
        spectra = np.fft.rfft(frames * window)
        (np.abs(spectra)**2).mean(axis=0)
        """,
        {"frames": normal(32768, 1024), "window": uniform(1024)},
    ),
    "mahalanobis": Formula(
        "Mahalanobis distances of {X}",
        """
        centred = X - X.mean(axis=0)
        precision = np.linalg.inv(centred.T @ centred / len(X))
        np.sqrt((centred @ precision * centred).sum(axis=1))
        """,
        {"X": normal(500_000, 32, dtype="float64")},
    ),
    "gini": Formula(
        "Gini coefficient of {incomes}",
        """
        shares = np.cumsum(np.sort(incomes), 0) / incomes.sum()
        1 - 2 * shares.mean()
        """,
        {"incomes": uniform(10_000_000, dtype="float64")},
        torch="1 - 2 * (torch.cumsum(incomes.sort().values, 0) / incomes.sum()).mean()",
    ),
    "f1-score": Formula(
        "F1 score of {score}",
        """
        predicted, actual = score > 0.5, label == 1
        2 * (predicted & actual).sum() / (predicted.sum() + actual.sum())
        """,
        {"score": uniform(50_000_000), "label": uniform(50_000_000, high=2, dtype="int32")},
    ),
}
