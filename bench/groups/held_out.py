"""The half of the everyday programs that was chosen after the compiler had been tuned.

They show what a program of the user's own is likely to get. Once a change has been tuned on one of
them, it belongs in tuned_on.py, and new programs should make the halves equal again.
"""

from ..formula import Formula, normal, uniform

FORMULAS = {
    # Networks.
    "gated-unit": Formula(
        "a gated unit and RMS norm of {gate}",
        """
        y = gate / (1 + np.exp(-gate)) * up
        y / np.sqrt((y**2).mean(axis=-1, keepdims=True) + 1e-6) * gain
        """,
        {"gate": normal(16384, 2048), "up": normal(16384, 2048), "gain": uniform(2048)},
        torch_kernel="F.rms_norm(F.silu(gate) * up, gain.shape, gain, 1e-6)",
    ),
    "rotary": Formula(
        "rotary embedding of {x}",
        """
        first, second, cos, sin = x[..., :32], x[..., 32:], np.cos(angles), np.sin(angles)
        np.concatenate([first * cos - second * sin, first * sin + second * cos], axis=-1)
        """,
        {"x": normal(16, 32, 1024, 64), "angles": uniform(1024, 32, high=6)},
    ),
    "quantise": Formula(
        "rows of {weights} rounded to int8",
        """
        scale = np.amax(np.abs(weights), axis=1, keepdims=True) / 127
        np.round(weights / scale).astype(np.int8)
        """,
        {"weights": normal(16384, 4096)},
        torch="torch.round(weights / (weights.abs().amax(1, keepdim=True) / 127)).to(torch.int8)",
        tolerance=1e-3,  # rounding decides a few near halves
    ),
    "backward": Formula(
        "gradients of a layer from {upstream}",
        """
        delta = upstream * (hidden > 0)
        of_weights, of_bias = inputs.T @ delta, delta.sum(axis=0)
        of_weights, of_bias
        """,
        {
            "upstream": normal(32768, 512),
            "hidden": normal(32768, 512),
            "inputs": normal(32768, 128),
        },
    ),
    "logit-loss": Formula(
        "binary cross-entropy of {z}",
        "(np.clip(z, 0, None) - z * y + np.log1p(np.exp(-np.abs(z)))).mean()",
        {"z": normal(40_000_000, std=3), "y": uniform(40_000_000)},
        torch_kernel="F.binary_cross_entropy_with_logits(z, y)",
    ),
    # Learning from tables.
    "neighbours": Formula(
        "distances to the 5 nearest of {known}",
        """
        squares = (asked**2).sum(axis=1)[:, None] - 2 * asked @ known.T + (known**2).sum(axis=1)
        np.sqrt(np.sort(squares, axis=1)[:, :5])
        """,
        {"known": normal(20_000, 32), "asked": normal(1000, 32)},
        torch="""
        squares = (asked**2).sum(1)[:, None] - 2 * asked @ known.T + (known**2).sum(1)
        torch.sqrt(squares.sort(1).values[:, :5])
        """,
        torch_kernel="torch.cdist(asked, known).topk(5, largest=False).values",
    ),
    "ridge": Formula(
        "ridge regression on {X}",
        "np.linalg.solve(X.T @ X + np.diag(penalties), X.T @ y)",
        {
            "X": normal(500_000, 50, dtype="float64"),
            "y": normal(500_000, dtype="float64"),
            "penalties": uniform(50, dtype="float64"),
        },
    ),
    "tf-idf": Formula(
        "TF-IDF of {counts}",
        """
        rarity = np.log(len(counts) / (1 + (counts > 0).sum(axis=0)))
        counts / counts.sum(axis=1, keepdims=True) * rarity
        """,
        {"counts": uniform(10_000, 4000, high=3, dtype="int32")},
        torch="""
        rarity = torch.log(len(counts) / (1 + (counts > 0).sum(0).double()))
        counts / counts.sum(1, keepdim=True).double() * rarity
        """,
    ),
    "confusion": Formula(
        "confusion matrix of {actual}",
        "np.bincount(actual * 20 + guessed, minlength=400).reshape(20, 20)",
        {name: uniform(20_000_000, high=20, dtype="int64") for name in ["actual", "guessed"]},
        tolerance=0,
    ),
    # Statistics.
    "rank-correlation": Formula(
        "rank correlation of {x}",
        """
        apart = np.argsort(np.argsort(x)) - np.argsort(np.argsort(y))
        1 - 6 * (apart.astype(np.float64)**2).mean() / (len(x)**2 - 1)
        """,
        {name: normal(2_000_000, dtype="float64") for name in "xy"},
        torch="""
        apart = x.argsort().argsort() - y.argsort().argsort()
        1 - 6 * (apart.double()**2).mean() / (len(x)**2 - 1)
        """,
    ),
    "winsorise": Formula(
        "{x} clipped to its 1st and 99th percentiles",
        "np.clip(x, np.quantile(x, 0.01), np.quantile(x, 0.99))",
        {"x": normal(10_000_000, dtype="float64")},
    ),
    "bootstrap": Formula(
        "standard error of a mean, from the draws {draws}",
        "x[draws % len(x)].mean(axis=1).std()",
        {
            "x": normal(10_000, dtype="float64"),
            "draws": uniform(2000, 10_000, high=2**30, dtype="int64"),
        },
        torch="x[draws % len(x)].mean(1).std(correction=0)",
    ),
    "t-test": Formula(
        "Welch's t of each row of {a}",
        """
        noise = a.var(axis=1, ddof=1) / a.shape[1] + b.var(axis=1, ddof=1) / b.shape[1]
        (a.mean(axis=1) - b.mean(axis=1)) / np.sqrt(noise)
        """,
        {"a": normal(400_000, 50, dtype="float64"), "b": normal(400_000, 40, dtype="float64")},
        torch="(a.mean(1) - b.mean(1)) / torch.sqrt(a.var(1) / a.shape[1] + b.var(1) / b.shape[1])",
    ),
    # Images.
    "blend": Formula(
        "blend of two photos of {front}",
        "(alpha * front + (1 - alpha) * back).astype(np.uint8)",
        {
            "front": uniform(4000, 6000, 3, high=256, dtype="uint8"),
            "back": uniform(4000, 6000, 3, high=256, dtype="uint8"),
            "alpha": uniform(4000, 6000, 1),
        },
        torch="(alpha * front + (1 - alpha) * back).to(torch.uint8)",
        tolerance=1e-2,  # rounding decides a few that are nearly whole
    ),
    "box-blur": Formula(
        "box blur of {image} through its integral",
        """
        sums = np.cumsum(np.cumsum(image, 0), 1)
        (sums[15:, 15:] - sums[:-15, 15:] - sums[15:, :-15] + sums[:-15, :-15]) / 225
        """,
        {"image": uniform(4000, 5000, dtype="float64")},
    ),
    "low-pass": Formula(
        "{image} filtered by its 2-D spectrum",
        "np.fft.ifft2(np.fft.fft2(image) * response).real",
        {"image": uniform(4096, 4096), "response": uniform(4096, 4096)},
    ),
    "psnr": Formula(
        "PSNR of each frame of {original}",
        "-10 * np.log10(((original - decoded)**2).mean(axis=(1, 2, 3)))",
        {name: uniform(16, 720, 1280, 3) for name in ["original", "decoded"]},
    ),
    # Signals.
    "zero-crossings": Formula(
        "zero crossings in each row of {frames}",
        "(np.diff(np.sign(frames), axis=1) != 0).sum(axis=1)",
        {"frames": normal(150_000, 400)},
        tolerance=0,
    ),
    "peaks": Formula(
        "places of the high peaks of {x}",
        """
        middle = x[1:-1]
        np.where((middle > x[:-2]) & (middle > x[2:]) & (middle > 2))[0] + 1
        """,
        {"x": normal(50_000_000)},
        tolerance=0,
    ),
    "integral": Formula(
        "trapezoid rule for a damped wave at {t}",
        """
        y = np.exp(-t / 5) * np.sin(3 * t)**2
        ((y[1:] + y[:-1]) / 2 * np.abs(np.diff(t))).sum()
        """,
        {"t": uniform(20_000_000, high=10, dtype="float64")},
    ),
    # Money.
    "value-at-risk": Formula(
        "value at risk from the scenarios {returns}",
        """
        losses = -(returns @ holdings)
        losses[losses > np.quantile(losses, 0.99)].mean()
        """,
        {
            "returns": normal(500_000, 80, std=0.02, dtype="float64"),
            "holdings": uniform(80, dtype="float64"),
        },
    ),
    "present-value": Formula(
        "present values of the payments {cash}",
        "(cash / (1 + rate[:, None])**years).sum(axis=1)",
        {
            "cash": uniform(500_000, 40, high=1000, dtype="float64"),
            "rate": uniform(500_000, high=0.1, dtype="float64"),
            "years": uniform(40, high=30, dtype="float64"),
        },
    ),
    # Physics and geometry.
    "lennard-jones": Formula(
        "Lennard-Jones energy of {atoms} in a periodic box",
        """
        apart = atoms[:, None] - atoms[None]
        apart = apart - 20 * np.round(apart / 20)
        sixth = 1 / ((apart**2).sum(axis=-1) + 0.5)**3
        (2 * (sixth**2 - sixth)).sum()
        """,
        {"atoms": uniform(4000, 3, high=20, dtype="float64")},
    ),
    "ising": Formula(
        "a sweep of the Ising model on {up}",
        """
        spin = 2 * up - 1
        field = sum(np.roll(spin, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        np.where(spin * field * 0.5 < -np.log(chance), -spin, spin)
        """,
        {"up": uniform(6000, 6000, high=2, dtype="int8"), "chance": uniform(6000, 6000, low=0.001)},
        tolerance=1e-2,  # rounding decides a few near ties
    ),
    "lorenz": Formula(
        "10 steps of the Lorenz system from each of {x}",
        """
        for _ in range(10):
            dx, dy, dz = 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z
            x, y, z = x + 0.01 * dx, y + 0.01 * dy, z + 0.01 * dz
        x * x + y * y + z * z
        """,
        {name: normal(10_000_000, dtype="float64") for name in "xyz"},
    ),
    "rays": Formula(
        "first of 16 spheres hit by the rays {direction}",
        """
        along = direction / np.linalg.norm(direction, axis=1, keepdims=True) @ centre.T
        inside = along**2 - (centre**2).sum(axis=1) + 1
        depth = along - np.sqrt(np.abs(inside))
        np.amin(np.where(inside > 0, depth, 100), axis=1)
        """,
        {
            "direction": normal(2_000_000, 3, dtype="float64"),
            "centre": normal(16, 3, std=3, dtype="float64"),
        },
    ),
    # Graphs and sequences.
    "mismatches": Formula(
        "mismatches between all rows of {reads}",
        "(reads[:, None] != reads[None]).sum(axis=2)",
        {"reads": uniform(2000, 100, high=4, dtype="uint8")},
        tolerance=0,
    ),
    # Written last, to replace the slowest of the others once those had been tuned on.
    "lstm": Formula(
        "a step of an LSTM on {x}",
        """
        def sigmoid(z):
            return 1 / (1 + np.exp(-z))
        gates = (x @ W.reshape(64, 256) + h @ U.reshape(64, 256)).reshape(-1, 4, 64)
        new_c = sigmoid(gates[:, 0]) * c + sigmoid(gates[:, 1]) * np.tanh(gates[:, 2])
        new_h = sigmoid(gates[:, 3]) * np.tanh(new_c)
        new_h, new_c
        """,
        {name: normal(65536, 64) for name in "xhc"}
        | {name: normal(64, 4, 64, std=0.1) for name in "WU"},
    ),
    "bilinear": Formula(
        "an image sampled between its pixels at {u}",
        """
        x, y = u * (image.shape[1] - 2), v * (image.shape[0] - 2)
        i, j = np.floor(y).astype(np.int64), np.floor(x).astype(np.int64)
        top = image[i, j] + (x - j) * (image[i, j + 1] - image[i, j])
        bottom = image[i + 1, j] + (x - j) * (image[i + 1, j + 1] - image[i + 1, j])
        top + (y - i) * (bottom - top)
        """,
        {name: uniform(5_000_000, dtype="float64") for name in "uv"}
        | {"image": uniform(1000, 1000, dtype="float64")},
        torch="""
        x, y = u * (image.shape[1] - 2), v * (image.shape[0] - 2)
        i, j = y.floor().long(), x.floor().long()
        top = image[i, j] + (x - j) * (image[i, j + 1] - image[i, j])
        bottom = image[i + 1, j] + (x - j) * (image[i + 1, j + 1] - image[i + 1, j])
        top + (y - i) * (bottom - top)
        """,
    ),
    "equalise": Formula(
        "the histogram of {image} equalised",
        """
        totals = np.cumsum(np.bincount(image.ravel(), minlength=256), 0)
        (totals * 255 // totals[-1]).astype(np.uint8)[image]
        """,
        {"image": uniform(6000, 8000, high=256, dtype="uint8")},
        torch="""
        totals = torch.bincount(image.ravel(), minlength=256).cumsum(0)
        (totals * 255 // totals[-1]).to(torch.uint8)[image.int()]
        """,
        tolerance=0,
    ),
    "elo": Formula(
        "error of Elo's forecasts of the games {score}",
        """
        lead = rating[white % len(rating)] - rating[black % len(rating)]
        ((score - 1 / (1 + 10**(-lead / 400)))**2).mean()
        """,
        {name: uniform(10_000_000, high=2**30, dtype="int64") for name in ["white", "black"]}
        | {
            "score": uniform(10_000_000, dtype="float64"),
            "rating": normal(100_000, mean=1500, std=200, dtype="float64"),
        },
    ),
    "wind": Formula(
        "speed and bearing of the wind {east}",
        """
        speed = np.sqrt(east**2 + north**2)
        bearing = 180 + np.rad2deg(np.arctan2(east, north))
        speed, bearing
        """,
        {name: normal(24, 721, 1440, std=8) for name in ["east", "north"]},
    ),
    "anomalies": Formula(
        "departures of {temperature} from each month's mean",
        "temperature - temperature.mean(axis=0)",
        {"temperature": normal(40, 12, 360, 360, mean=15, std=10)},
    ),
    "normals": Formula(
        "unit normals of the triangles {faces}",
        """
        corners = points[faces % len(points)]
        n = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        n / (np.linalg.norm(n, axis=1, keepdims=True) + 1e-6)
        """,
        {
            "points": normal(500_000, 3, dtype="float64"),
            "faces": uniform(2_000_000, 3, high=2**30, dtype="int64"),
        },
        torch="""
        corners = points[faces % len(points)]
        n = torch.linalg.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        n / (n.norm(dim=1, keepdim=True) + 1e-6)
        """,
    ),
    "chi-square": Formula(
        "chi-square of each table of {seen}",
        """
        by_row, by_column = seen.sum(axis=2, keepdims=True), seen.sum(axis=1, keepdims=True)
        expected = by_row * by_column / by_row.sum(axis=1, keepdims=True)
        ((seen - expected)**2 / expected).sum(axis=(1, 2))
        """,
        {"seen": uniform(1_000_000, 4, 6, low=1, high=100, dtype="float64")},
    ),
    "viterbi": Formula(
        "a step of Viterbi's algorithm on {scores}",
        "np.amax(scores[:, :, None] + transition, axis=1) + emission",
        {
            "scores": normal(100_000, 48),
            "transition": normal(48, 48),
            "emission": normal(100_000, 48),
        },
    ),
    "hash": Formula(
        "hashes of {keys}",
        """
        h = (keys ^ (keys >> 16)) * 73244475 & 0xFFFFFFFF
        h = (h ^ (h >> 16)) * 73244475 & 0xFFFFFFFF
        (h ^ (h >> 16)) % 1_000_003
        """,
        {"keys": uniform(30_000_000, high=2**31, dtype="int64")},
        tolerance=0,
    ),
}
