"""The half of the everyday programs that the compiler has been tuned on."""

from ..formula import Formula, normal, uniform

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
    "mixture": Formula(
        "shares of 8 Gaussians in each of {x}",
        """
        density = weight / spread * np.exp(-((x[:, None] - centre) / spread)**2 / 2)
        density / density.sum(axis=1, keepdims=True)
        """,
        {
            "x": normal(4_000_000, dtype="float64"),
            "centre": normal(8, dtype="float64"),
            "spread": uniform(8, low=0.5, high=2, dtype="float64"),
            "weight": uniform(8, dtype="float64"),
        },
    ),
    "enlarge": Formula(
        "{image} enlarged twice, with gamma",
        "np.repeat(np.repeat(image**2.2, 2, axis=0), 2, axis=1)",
        {"image": uniform(3000, 4000)},
        torch="(image**2.2).repeat_interleave(2, 0).repeat_interleave(2, 1)",
        torch_kernel="F.interpolate((image**2.2)[None, None], scale_factor=2)[0, 0]",
    ),
    "rolling-range": Formula(
        "ranges of each 20 successive {x}",
        """
        windows = np.lib.stride_tricks.sliding_window_view(x, 20)
        windows.max(axis=1) - windows.min(axis=1)
        """,
        {"x": normal(10_000_000)},
        torch="x.unfold(0, 20, 1).amax(1) - x.unfold(0, 20, 1).amin(1)",
    ),
    "tax": Formula(
        "tax on {income} in 7 bands",
        """
        limits = np.cumsum(widths, 0)
        band = np.searchsorted(limits, income)
        income * rates[band]
        """,
        {
            "income": uniform(20_000_000, high=200_000, dtype="float64"),
            "widths": uniform(6, low=10_000, high=50_000, dtype="float64"),
            "rates": uniform(7, high=0.5, dtype="float64"),
        },
    ),
    "page-rank": Formula(
        "a step of PageRank along the links {source}",
        """
        n = len(rank)
        start, end = source % n, target % n
        share = rank / (np.bincount(start, minlength=n) + 1)
        0.15 / n + 0.85 * np.bincount(end, weights=share[start], minlength=n)
        """,
        {
            "source": uniform(10_000_000, high=2**30, dtype="int64"),
            "target": uniform(10_000_000, high=2**30, dtype="int64"),
            "rank": uniform(1_000_000, dtype="float64"),
        },
    ),
}
