//! For `interfaces.py`: `frame MODEL SIDE COUNT < rgb.raw` prints the answer, and the seconds of each call.

use std::error::Error;
use std::io::Read;
use std::time::Instant;

use ndarray::{Array2, ArrayView3};
use rakelight_core::image::Pixels;
use rakelight_core::model::Model;
use rakelight_core::recognize::USUAL_STRICTNESS;
use rakelight_core::segment::{Outputs, Request};
use rakelight_core::source::{Photograph, Source, Stated};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, side, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a model, the side of the frame, and the number of calls".into());
    };
    let (model, side, mut levels) = (Model::open(model)?, side.parse::<usize>()?, Vec::new());
    std::io::stdin().read_to_end(&mut levels)?;
    let (frame, known) =
        (Pixels::U8(ArrayView3::from_shape([side, side, 3], &levels)?), model.acquisitions());
    let cells = if let Model::SampleSegmenter(it) = &model { side.div_ceil(it.cell()) } else { side };
    let mut labels = Array2::zeros([side; 2]);
    let [mut confidence, mut novelty] = [(); 2].map(|()| Array2::zeros([cells; 2]));

    let (mut score, mut seconds) = (0.0, Vec::new());
    for _ in 0..count.parse()? {
        let start = Instant::now();
        let source = Source::Photograph(Photograph::of_frame(frame, &known, Stated::default(), None)?);
        let out = Outputs {
            labels: labels.view_mut(),
            confidence: confidence.view_mut(),
            novelty: novelty.view_mut(),
        };
        score = match &model {
            Model::SampleSegmenter(it) => {
                it.segment_into(&source, Request::default(), out).map(|_| novelty[[0, 0]])
            }
            Model::SceneSegmenter(it) => {
                it.segment_into(&source, Request::default(), out).map(|()| novelty[[0, 0]])
            }
            Model::Recognizer(it) => {
                it.recognize(&source, USUAL_STRICTNESS).map(|match_| match_.found.novelty)
            }
            Model::Inspector(it) => it.inspect(source).map(|inspection| inspection.score),
        }?;
        seconds.push(start.elapsed().as_secs_f64().to_string());
    }
    let checksum: i64 = (1..).zip(&labels).map(|(place, &label)| place * i64::from(label)).sum();
    println!("{checksum} {score} {}", seconds.join(" "));
    Ok(())
}
