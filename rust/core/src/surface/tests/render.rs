use nalgebra::Vector3;

use super::{random_fields, surface};
use crate::image::{Light, Plane};
use crate::surface::{Relief, Shadows, render};
use crate::testing::{assert_close, grid, mirrored, random_plane};

#[test]
fn a_matte_facet_is_as_bright_as_its_albedo_times_its_cosine() {
    let (fields, light) = (random_fields([9, 21]), Light::new(200.0, 70.0));
    let [p, q, albedo] = &fields;
    for (shadows, least) in [(Shadows::None, f32::MIN), (Shadows::Own, 0.0)] {
        let mut found = Plane::scratch(p.shape());
        render(surface(&fields, None), light, shadows, &mut found).unwrap();
        let cosine = |i: usize| Vector3::new(-p[i], -q[i], 1.0).normalize().dot(&Vector3::from(light.0));
        assert_close(&found, &grid([1, p.len()], |_, i| albedo[i] * cosine(i).max(least)), 1e-6);
    }
}

/// The light on each pixel, by a walk from it toward a lamp that lies one step `down` and `right` from it.
fn walked(z: &Plane, [down, right]: [isize; 2], slant: f32) -> Plane {
    let rise = (down as f32).hypot(right as f32) / slant.to_radians().tan();
    let sharp = Plane::from_fn(z.shape(), |y, x| {
        let above_ray = |steps: isize| {
            let row = y.checked_add_signed(steps * down).filter(|&row| row < z.rows)?;
            Some(z.row(row).get(x.checked_add_signed(steps * right)?)? - z.row(y)[x] - rise * steps as f32)
        };
        // The light fades over 0.15 pixels of height.
        1.0 - ((1..25).map_while(above_ray).fold(0.0, f32::max) / 0.15).min(1.0)
    });
    Plane::from_fn(z.shape(), |y, x| {
        let near = |at: usize, len: usize| {
            [(-1, 0.25), (0, 0.5), (1, 0.25)]
                .map(|(step, weight)| (mirrored(at as isize + step, len), weight))
        };
        let along = |row: usize| {
            near(x, z.cols).map(|(col, weight)| weight * sharp.row(row)[col]).iter().sum::<f32>()
        };
        near(y, z.rows).map(|(row, weight)| weight * along(row)).iter().sum()
    })
}

#[test]
fn a_shadow_lies_where_the_relief_rises_above_the_ray_to_the_lamp() {
    // Large enough for several bands of work each way. Some spikes throw shadows from one band into the next.
    let (shape, slant) = ([371, 390], 70f32);
    let mut z = random_plane(shape, 0);
    z.iter_mut().for_each(|value| *value = *value + 7.0 * value.powi(60) - 50.0);
    let (white, relief) =
        ([0.0, 0.0, 1.0].map(|value| Plane::filled(shape, value)), Relief::new(z.view(), None));
    for [down, right] in [[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]] {
        let (tilt, mut found) = ((-down as f32).atan2(right as f32).to_degrees(), Plane::scratch(shape));
        render(surface(&white, None), Light::new(tilt, slant), Shadows::Cast(&relief), &mut found).unwrap();
        found.iter_mut().for_each(|value| *value /= slant.to_radians().cos());
        // Along the frame's edge, a ray may pass just inside it or just outside.
        let [found, expected] =
            [found, walked(&z, [down, right], slant)].map(|lit| lit.view().crop(25..346, 25..365));
        assert_close(&found, &expected, 0.01);
    }
}

#[test]
fn a_walls_shadow_is_as_long_as_its_height_times_the_tangent_at_any_tilt() {
    let (shape, slant) = ([90, 90], 60f32);
    let white = [0.0, 0.0, 1.0].map(|value| Plane::filled(shape, value));
    for tilt in [20.0, 65.0, 110.0, 155.0f32] {
        let wall = Relief::new(Plane::from_fn(shape, |y, _| if y < 30 { 10.0 } else { 0.0 }).view(), None);
        let mut found = Plane::scratch(shape);
        render(surface(&white, None), Light::new(tilt, slant), Shadows::Cast(&wall), &mut found).unwrap();
        let dark: f32 = (0..90).map(|y| 1.0 - found.row(y)[45] / slant.to_radians().cos()).sum();
        assert_close(&[dark], &[10.0 * slant.to_radians().tan() * tilt.to_radians().sin()], 1.5);
    }
}

#[test]
fn a_shadow_does_not_depend_on_where_the_bands_of_work_begin() {
    // Every spike is as high as the relief, so its shadow is as long as any can be.
    let spikes = random_plane([600, 400], 1);
    let z = Plane::from_fn([600, 400], |y, x| if spikes.row(y / 3)[x / 3] > 0.995 { 12.0 } else { 0.0 });
    for tilt in [30.0, 80.0, 140.0, 215.0, 290.0, 320.0] {
        let [whole, lower] = [0, 77].map(|top| {
            let (z, shape) = (z.view().crop(top..600, 0..400), [600 - top, 400]);
            let (white, mut lit) =
                ([0.0, 0.0, 1.0].map(|value| Plane::filled(shape, value)), Plane::scratch(shape));
            render(
                surface(&white, None),
                Light::new(tilt, 70.0),
                Shadows::Cast(&Relief::new(z.view(), None)),
                &mut lit,
            )
            .unwrap();
            lit.view().crop(120 - top..600 - top, 0..400)
        });
        assert_close(&whole, &lower, 1e-6);
    }
}

#[test]
fn shadows_are_right_up_to_the_edges_of_the_frame() {
    for shape in [[32, 33], [47, 48]] {
        let (z, white) = (random_plane(shape, 2), [0.0, 0.0, 1.0].map(|value| Plane::filled(shape, value)));
        for [down, right] in [[0, 1], [0, -1], [1, 0], [-1, 0]] {
            let (light, mut found) = (Light([right as f32, -down as f32, 0.1]), Plane::scratch(shape));
            render(surface(&white, None), light, Shadows::Cast(&Relief::new(z.view(), None)), &mut found)
                .unwrap();
            found.iter_mut().for_each(|value| *value /= 0.1);
            assert_close(&found, &walked(&z, [down, right], light.slant()), 0.01);
        }
    }
}
