use crate::image::*;
use crate::testing::{assert_close, random_plane};

#[test]
fn srgb_follows_the_standard_below_and_above_white() {
    let (levels, mut found) = ((0..1200).collect::<Vec<u16>>(), vec![0.0; 1200]);
    Encoding { response: Response::Srgb, white: 1000.0 }.decode(&levels, &mut found);
    let curve = |v: f32| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    assert_close(
        &found,
        &levels.iter().map(|&level| curve(f32::from(level) / 1000.0)).collect::<Vec<_>>(),
        1e-4,
    );
}

#[test]
fn luminance_and_chroma_give_the_balanced_colour_back() {
    const PIXELS: usize = 3001;
    let (rgb, balance) = (random_plane([PIXELS, 3], 0), [1.3, 0.9, 0.7]);
    let [mut grey, mut red, mut blue, mut weight] = [(); 4].map(|_| vec![0.0f32; PIXELS]);
    let sums = ColourSums { red: &mut red, blue: &mut blue, weight: &mut weight };
    luminance(
        Levels::F32(&rgb),
        Encoding { white: 2.0, ..Encoding::LINEAR },
        true,
        balance,
        &mut grey,
        Some(sums),
    )
    .unwrap();
    ColourSums { red: &mut red, blue: &mut blue, weight: &mut weight }.finish();
    let mut found = vec![0.0; 3 * PIXELS];
    coloured(&grey, [&red, &blue], &mut found).unwrap();
    let expected: Vec<f32> =
        rgb.iter().zip(balance.iter().cycle()).map(|(level, gain)| level * gain / 2.0).collect();
    assert_close(&found, &expected, 1e-5);
}

#[test]
fn a_sample_is_marked_if_any_channel_clips_and_then_hardly_colours_its_pixel() {
    let encoding = Encoding { white: 255.0, ..Encoding::LINEAR };
    let clipped = [255, 9, 9, 9, 255, 9, 9, 9, 255, 254, 254, 254, 0, 0, 0];
    let ([mut red, mut blue, mut weight], mut words) = ([[0.0; 5]; 3], [0u16; 5]);
    for rgb in [[50, 50, 50, 50, 50, 50, 50, 50, 50, 50, 50, 50, 0, 0, 0], clipped] {
        let sums = ColourSums { red: &mut red, blue: &mut blue, weight: &mut weight };
        luminance(Levels::U8(&rgb), encoding, true, [1.0; 3], &mut words, Some(sums)).unwrap();
    }
    assert_eq!(words.map(|word| word & 1), [1, 1, 1, 0, 0]);
    assert_close(&[words[3].into()], &[65_534.0 * 254.0 / 255.0], 2.0);
    ColourSums { red: &mut red, blue: &mut blue, weight: &mut weight }.finish();
    assert_close(&[red, blue].concat(), &[1.0; 10], 0.1);

    let (mut floats, mut bytes) = ([0f32; 5], [0u8; 5]);
    for can_clip in [true, false] {
        luminance(Levels::U8(&clipped), encoding, can_clip, [1.0; 3], &mut floats, None).unwrap();
        assert_eq!(
            floats.map(|value| value.to_bits() & 1 == 1),
            [can_clip, can_clip, can_clip, false, false]
        );
    }
    let srgb = Encoding { response: Response::Srgb, white: 255.0 };
    luminance(
        Levels::U8(&[255, 9, 9, 5, 5, 5, 90, 90, 90, 254, 254, 254, 0, 0, 0]),
        srgb,
        true,
        [1.0; 3],
        &mut bytes,
        None,
    )
    .unwrap();
    assert_eq!(bytes, [255, 5, 90, 254, 0]);
}

#[test]
fn chroma_is_a_mean_over_the_photographs_in_which_dim_and_clipped_samples_count_less() {
    // Enough for two pieces of work.
    const PIXELS: usize = 33_001;
    let mut rgb = random_plane([3 * PIXELS, 3], 1);
    rgb.iter_mut().for_each(|level| *level = 1.1 * level.powi(3));
    let (mut grey, [mut red, mut blue]) = (vec![0f32; 3 * PIXELS], [(); 2].map(|_| vec![9.0; PIXELS]));
    luminance_and_chroma(Levels::F32(&rgb), Encoding::LINEAR, true, &mut grey, [&mut red, &mut blue])
        .unwrap();
    for pixel in (0..PIXELS).step_by(11) {
        let mut sums = [0.0; 3];
        for sample in (pixel..3 * PIXELS).step_by(PIXELS) {
            let levels = rgb.row(sample);
            let luminance: f32 = levels.iter().zip(LUMINANCE).map(|(level, weight)| level * weight).sum();
            assert_close(&[grey[sample]], &[luminance], 1e-6);
            let weight =
                if levels.iter().any(|&level| level >= 0.998) { 1e-3 } else { 1.0 } / (luminance + 0.02);
            sums = [0, 1, 2].map(|i| sums[i] + weight * [levels[0], levels[2], luminance][i]);
        }
        assert_close(&[red[pixel], blue[pixel]], &[sums[0] / sums[2], sums[1] / sums[2]], 1e-4);
    }

    // One photograph at a time gives the same.
    let [mut one, mut reds, mut blues, mut weight] = [(); 4].map(|_| vec![9f32; PIXELS]);
    ColourSums { red: &mut reds, blue: &mut blues, weight: &mut weight }.clear();
    for (rgb, grey) in rgb.chunks(3 * PIXELS).zip(grey.chunks(PIXELS)) {
        let sums = ColourSums { red: &mut reds, blue: &mut blues, weight: &mut weight };
        luminance(Levels::F32(rgb), Encoding::LINEAR, true, [1.0; 3], &mut one, Some(sums)).unwrap();
        assert_eq!(one, grey);
    }
    ColourSums { red: &mut reds, blue: &mut blues, weight: &mut weight }.finish();
    assert!(reds == red && blues == blue);
}
