"""Whole models for the benchmark that the compiler was not tuned on. One that it is tuned on moves to models.py."""

import numpy as np
from workloads import draw, repeat


def deep_hedging(xp):
    """A small network that hedges a call option each day for 30 days, along 256 price paths, with trading costs."""
    days, paths = 30, 256

    def f(w1, b1, w2, premium, price, shocks):
        def day(state, shock):
            price, held, cash, time_left = state
            inputs = xp.stack([xp.log(price), held, time_left], axis=1)
            wanted = 1 / (1 + xp.exp(-xp.tanh(inputs @ w1 + b1) @ w2))
            cash = cash - (wanted - held) * price - 0.001 * xp.abs(wanted - held) * price
            return price * xp.exp(0.02 * shock - 0.0002), wanted, cash, time_left - 1 / days

        start = price, xp.zeros_like(price), xp.zeros_like(price), xp.ones_like(price)
        price, held, cash, _ = repeat(xp, day, start, shocks)
        payoff = xp.where(price > 1, price - 1, 0.0)
        return xp.mean((premium + cash + held * price - payoff) ** 2)

    w1, b1, w2, premium, shocks = draw([(3, 32), 32, 32, 1, (days, paths)], np.float32)
    return f, [0.5 * w1, 0.1 * b1, 0.2 * w2, 0.05 * premium, np.ones(paths, np.float32), shocks], (0, 1, 2, 3)


def seir_epidemic(xp):
    """An SEIR epidemic in 16 age groups, fitted to 120 days of case counts by a Poisson likelihood."""
    groups = 16

    def f(log_susceptibility, log_rates, log_seed, contacts, population, cases):
        susceptibility, rates = xp.exp(log_susceptibility), xp.exp(log_rates)

        def day(state, reported):
            s, e, i, loss = state
            infected = s * (1 - xp.exp(-susceptibility * (contacts @ (i / population))))
            fell_ill, recovered = rates[0] * e, rates[1] * i
            loss = loss + xp.sum(fell_ill - reported * xp.log(fell_ill))
            return s - infected, e + infected - fell_ill, i + fell_ill - recovered, loss

        seed = xp.exp(log_seed)
        start = population - 2 * seed, seed, seed, xp.zeros_like(seed[0])
        return repeat(xp, day, start, cases)[3] / len(cases)

    rng = np.random.default_rng(1)
    log_susceptibility, log_seed = draw([groups, groups], scale=0.2)
    contacts, population = rng.uniform(0, 0.04, (groups, groups)), rng.uniform(5e3, 2e4, groups)
    cases = rng.poisson(40, (120, groups)).astype(np.float64)
    return f, [log_susceptibility, np.log([0.25, 0.15]), log_seed + 2, contacts, population, cases], (0, 1, 2)


def real_nvp(xp):
    """The likelihood of 256 points in 8 dimensions under a normalising flow with 12 coupling layers."""
    depth, half, width = 12, 4, 64

    def f(w1, b1, w2, b2, x):
        def couple(state, i):
            z, log_det = state
            kept, moved = z[:, :half], z[:, half:]
            h = kept @ w1[i] + b1[i]
            out = xp.where(h > 0, h, 0.01 * h) @ w2[i] + b2[i]
            log_scale, shift = xp.tanh(out[:, :half]), out[:, half:]
            z = xp.concatenate([moved * xp.exp(log_scale) + shift, kept], axis=1)
            return z, log_det + xp.sum(log_scale, axis=1)

        z, log_det = repeat(xp, couple, (x, xp.zeros_like(x[:, 0])), np.arange(depth))
        return xp.mean(0.5 * xp.sum(z**2, axis=1) - log_det)

    shapes = [(depth, half, width), (depth, width), (depth, width, 2 * half), (depth, 2 * half), (256, 2 * half)]
    *weights, x = draw(shapes, np.float32, 0.1)
    return f, [*weights, 10 * x], (0, 1, 2, 3)


def skip_gram(xp):
    """Word2vec with negative sampling: 512 pairs of words, and 5 random words against each."""
    words, batch = 4000, 512

    def f(vectors_in, vectors_out, centre, context, noise):
        v = vectors_in[centre]
        real = xp.sum(v * vectors_out[context], axis=1)
        fake = xp.sum(v[:, None, :] * vectors_out[noise], axis=2)
        return xp.mean(xp.log1p(xp.exp(-real)) + xp.sum(xp.log1p(xp.exp(fake)), axis=1))

    rng = np.random.default_rng(1)
    data = [rng.integers(words, size=shape) for shape in (batch, batch, (batch, 5))]
    return f, [*draw([(words, 64), (words, 64)], np.float32, 0.2), *data], (0, 1)


def wavenet(xp):
    """Five gated, dilated causal convolutions that predict the next sample of a sound with 64 levels."""
    batch, length, channels, levels = 4, 256, 24, 64

    def f(embedding, w_conv, w_residual, w_out, sound):
        h, skip = embedding[sound[:, :-1]], 0.0
        for i, dilation in enumerate([1, 2, 4, 8, 16]):
            past = xp.concatenate([xp.zeros_like(h[:, :dilation]), h[:, :-dilation]], axis=1)
            z = past @ w_conv[i, 0] + h @ w_conv[i, 1]
            gated = xp.tanh(z[..., :channels]) / (1 + xp.exp(-z[..., channels:]))
            h, skip = h + gated @ w_residual[i], skip + gated
        scores = skip.reshape(-1, channels) @ w_out
        right = scores[xp.arange(batch * length), sound[:, 1:].reshape(-1)]
        return xp.mean(xp.log(xp.sum(xp.exp(scores), axis=1)) - right)

    shapes = [(levels, channels), (5, 2, channels, 2 * channels), (5, channels, channels), (channels, levels)]
    sound = np.random.default_rng(1).integers(levels, size=(batch, length + 1))
    return f, [*draw(shapes, np.float32, 0.2), sound], (0, 1, 2, 3)


def radiance_field(xp):
    """A tiny NeRF: encoded positions give colour and density, which are blended along 128 rays of 32 samples."""

    def f(w1, b1, w2, b2, origins, directions, depths, pixels):
        points = origins[:, None, :] + depths[None, :, None] * directions[:, None, :]
        waves = [wave(2.0**k * points) for k in range(4) for wave in (xp.sin, xp.cos)]
        h = xp.concatenate([points, *waves], axis=2) @ w1 + b1
        out = xp.where(h > 0, h, 0.0) @ w2 + b2
        colour = 1 / (1 + xp.exp(-out[..., :3]))
        thickness = xp.log1p(xp.exp(out[..., 3])) * (depths[1] - depths[0])
        weight = xp.exp(thickness - xp.cumsum(thickness, axis=1)) * (1 - xp.exp(-thickness))
        return xp.mean((xp.sum(weight[..., None] * colour, axis=1) - pixels) ** 2)

    *arrays, directions = draw([(27, 48), 48, (48, 4), 4, (128, 3), (128, 3)], np.float32, 0.2)
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    pixels = np.random.default_rng(1).random((128, 3), np.float32)
    return f, [*arrays, directions, np.linspace(2, 6, 32, dtype=np.float32), pixels], (0, 1, 2, 3)


def elastic_sheet(xp):
    """The energy of a neo-Hookean rubber sheet that sags under its weight, on a 100 x 100 grid held at one edge."""
    size = 100
    spacing = 1 / (size - 1)

    def f(displacement, stiffness, rest):
        p = rest + xp.concatenate([xp.zeros_like(rest[:1]), displacement], axis=0)
        dx = (p[1:, 1:] + p[1:, :-1] - p[:-1, 1:] - p[:-1, :-1]) / (2 * spacing)
        dy = (p[1:, 1:] - p[1:, :-1] + p[:-1, 1:] - p[:-1, :-1]) / (2 * spacing)
        log_area = xp.log(dx[..., 0] * dy[..., 1] - dx[..., 1] * dy[..., 0])
        stretch = xp.sum(dx**2 + dy**2, axis=2)
        density = stiffness * (0.5 * (stretch - 2) - log_area + 2 * log_area**2)
        return (xp.sum(density) + 0.1 * xp.sum(p[..., 1])) * spacing**2

    line = np.linspace(0, 1, size)
    rest = np.stack(np.meshgrid(line, line, indexing="ij"), axis=2)
    displacement, log_stiffness = draw([(size - 1, size, 2), (size - 1, size - 1)], scale=0.1)
    return f, [displacement * spacing, np.exp(log_stiffness), rest], (0,)


def barlow_twins(xp):
    """Self-supervised learning that draws the correlations between the codes of two views towards the identity."""
    batch = 256

    def f(w1, b1, w2, view_a, view_b, identity):
        def encode(x):
            z = xp.tanh(x @ w1 + b1) @ w2
            z = z - xp.mean(z, axis=0)
            return z / xp.sqrt(xp.sum(z**2, axis=0))

        error = (encode(view_a).T @ encode(view_b) - identity) ** 2
        return xp.sum(error * identity) + 0.005 * xp.sum(error * (1 - identity))

    *weights, x, noise = draw([(100, 128), 128, (128, 64), (batch, 100), (2, batch, 100)], np.float32, 0.2)
    return f, [*weights, 2 * x + noise[0], 2 * x + noise[1], np.eye(64, dtype=np.float32)], (0, 1, 2)


MODELS = [deep_hedging, seir_epidemic, real_nvp, skip_gram, wavenet, radiance_field, elastic_sheet, barlow_twins]
