"""Photographs under lamps at a distance."""

import numpy as np


def near_images(surface, lights, distances):
    """Of a sample whose height is negligible. `distances` are in pixels."""
    y, x = np.indices(surface.shape) - (np.reshape(surface.shape, (2, 1, 1)) - 1) / 2
    images = []
    for light, distance in zip(lights, np.broadcast_to(distances, len(lights)), strict=True):
        rays = light.direction - np.dstack([x, -y, 0 * x]) / distance
        images.append(np.maximum((rays * surface.normals).sum(-1), 0) / np.linalg.norm(rays, axis=-1) ** 3)
    return np.array(images) * surface.albedo
