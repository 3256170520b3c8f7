"""The equations in plain NumPy and SciPy. The tests check against them, and the benchmarks time them."""

import numpy as np
from scipy import fft, ndimage


def vectors(lights):
    tilt, slant = np.radians([[light.tilt, light.slant] for light in lights]).T
    return np.column_stack([np.cos(tilt) * np.sin(slant), np.sin(tilt) * np.sin(slant), np.cos(slant)])


def lambert(p, q, albedo, light):
    """Thesis 5.1."""
    x, y, z = vectors([light])[0].tolist()
    return albedo * (z - p * x - q * y) / np.sqrt(p * p + q * q + 1)


def three_light_stereo(i0, i90, i180, slant):
    """Thesis 5.8 to 5.10."""
    total, tangent, cosine = i0 + i180, float(np.tan(np.radians(slant))), float(np.cos(np.radians(slant)))
    p, q = (1 - 2 * i0 / total) / tangent, (1 - 2 * i90 / total) / tangent
    return p, q, total / (2 * cosine) * np.sqrt(p * p + q * q + 1)


def least_squares(images, lights):
    """Albedo times the normal, (3, H, W)."""
    inverse = np.linalg.pinv(vectors(lights)).astype(images.dtype)
    return (inverse @ images.reshape(len(images), -1)).reshape(3, *images.shape[1:])


def robust(images, lights):
    """The reweighting of docs/recover.md, for five or more lights and finite samples."""
    light = vectors(lights).astype(images.dtype)
    products = (light[:, :, None] * light[:, None]).reshape(-1, 9)
    values = images.reshape(len(images), -1)
    mean = abs(values).mean(0)
    values = values / mean
    scaled = np.linalg.pinv(light) @ values

    def corrected(scaled, weights):
        normal = (weights.T @ products).reshape(-1, 3, 3)
        normal += 2e-4 * np.trace(normal, axis1=1, axis2=2)[:, None, None] * np.eye(3, dtype=images.dtype)
        pull = (weights * (values - light @ scaled)).T @ light
        return scaled + np.linalg.solve(normal, pull[..., None])[..., 0].T

    weights = np.clip(values, 0, 1) ** 2 + 1e-5
    scaled = solution = corrected(scaled, weights)
    for bias, relaxation in (1.4, 1.6), (1.2, 1.6), (1, 1):
        albedo, predicted = np.linalg.norm(scaled, axis=0), light @ scaled
        spread = np.sqrt((weights * (values - light @ solution) ** 2).sum(0) / weights.sum(0))
        gap = (values - predicted) / (0.9 * spread + 0.008 * albedo)
        facing = np.clip(10 * np.minimum(predicted, values) / albedo, 1e-5, 1)
        weights = facing / (1 + np.maximum(gap, -bias * gap) ** 2)
        solution = corrected(scaled, weights)
        scaled = scaled + relaxation * (solution - scaled)
    return (scaled * mean).reshape(3, *images.shape[1:])


def height(p, q, workers=1):
    """Least-squares integration with free edges, by cosine transforms."""
    inflow = np.zeros_like(p)
    rightward, downward = (p[:, 1:] + p[:, :-1]) / 2, -(q[1:] + q[:-1]) / 2
    inflow[:, 1:] += rightward
    inflow[:, :-1] -= rightward
    inflow[1:] += downward
    inflow[:-1] -= downward
    down, across = ((4 * np.sin(np.pi * np.arange(n) / 2 / n) ** 2).astype(p.dtype) for n in p.shape)
    stiffness = down[:, None] + across
    stiffness[0, 0] = np.inf
    return fft.idctn(fft.dctn(inflow, workers=workers) / stiffness, workers=workers)


def in_shadow(height, light, reach):
    """Marches a ray from every pixel toward the light."""
    y, x = np.indices(height.shape)
    tilt, hidden = np.radians(light.tilt), np.zeros(height.shape, bool)
    for distance in np.arange(1, reach, 0.5):
        at = [y - distance * np.sin(tilt), x + distance * np.cos(tilt)]
        ahead = ndimage.map_coordinates(height, at, order=1, cval=-1e9)
        hidden |= ahead > height + distance / np.tan(np.radians(light.slant))
    return hidden


def gabor_gains(shape, bank):
    """Thesis 5.17, with the widths of 5.23 and 5.24."""
    u, v = np.meshgrid(fft.fftfreq(shape[1]), -fft.fftfreq(shape[0]))
    half_peak, ratio = np.sqrt(2 * np.log(2)), 2**bank.bandwidth
    for centre in bank.frequencies:
        sigma_u = centre * (ratio - 1) / (ratio + 1) / half_peak
        sigma_v = centre * np.tan(np.radians(bank.angular_bandwidth / 2)) / half_peak
        for angle in bank.orientations:
            turned = (u + 1j * v) * np.exp(-1j * np.radians(angle)) - centre
            gain = np.exp(-((turned.real / sigma_u) ** 2 + (turned.imag / sigma_v) ** 2) / 2)
            gain[0, 0] = 0
            yield gain.astype(np.float32)


def gabor_features(image, bank, gains=None, transforms=fft):
    """Thesis 5.14, 5.19 and 5.20, on a periodic image."""
    spectrum = transforms.fft2(image)
    features = np.empty((len(bank), *image.shape), np.float32)
    for out, gain in zip(features, gains or gabor_gains(image.shape, bank), strict=True):
        magnitude = transforms.rfft2(abs(transforms.ifft2(spectrum * gain)))
        out[:] = transforms.irfft2(
            ndimage.fourier_gaussian(magnitude, bank.smoothing, image.shape[1]), image.shape
        )
    return features


def moments(X, y):
    groups = [X[y == label] for label in np.unique(y)]
    means = np.array([group.mean(0) for group in groups])
    centred = [group - mean for group, mean in zip(groups, means, strict=True)]
    return means, np.array([group.T @ group / (len(group) - 1) for group in centred])


def linear_scores(X, means, covariances):
    """Thesis 3.11."""
    weights = np.linalg.solve(covariances.mean(0), means.T)
    return X @ weights.astype(X.dtype) - (means * weights.T).sum(1).astype(X.dtype) / 2


def quadratic_scores(X, means, covariances):
    """Thesis 3.9."""
    scores = []
    for mean, covariance in zip(means, covariances, strict=True):
        distance = ((X - mean) * np.linalg.solve(covariance, (X - mean).T).T).sum(1)
        scores.append(-(np.linalg.slogdet(covariance)[1] + distance) / 2)
    return np.column_stack(scores)


def power_density(field):
    """Under a Hann window, with zero frequency in the middle."""
    down, across = (np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 for n in field.shape)
    window = np.outer(down, across).astype(field.dtype)
    return fft.fftshift(abs(fft.fft2((field - field.mean()) * window)) ** 2) / (window**2).sum()


def polar_power(surface):
    """Wu 6 and 7 of a square surface, as (2, radius, degree)."""
    side = len(surface.p)
    points = np.arange(1, side // 2)[:, None] * np.exp(1j * np.radians(np.arange(180)))
    planes = (
        power_density(surface.p) + power_density(surface.q),
        power_density(surface.albedo / surface.albedo.mean()),
    )
    at = [side // 2 - points.imag, side // 2 + points.real]
    return np.array([ndimage.map_coordinates(plane, at, order=1) for plane in planes])


def wu_match(query, templates, fields, two_dimensional):
    """Wu sections 3 and 4.3 on polar amplitudes: each class's error, and its turn."""
    query, errors, turns = query[fields], [], []
    shifts = (np.arange(180) - np.arange(180)[:, None]) % 180
    for template in templates:
        template = template[fields]
        polar = ((query.mean(1)[:, None] - template.mean(1)[:, shifts]) ** 2).mean(2).sum(0)
        turns.append(int(polar.argmin()))
        if two_dimensional:
            errors.append(((query - np.roll(template, turns[-1], 2)) ** 2).mean((1, 2)).sum())
        else:
            errors.append(polar.min() + ((query.mean(2) - template.mean(2)) ** 2).mean(1).sum())
    return np.array(errors), turns
