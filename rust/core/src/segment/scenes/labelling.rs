//! From a source of any form and pixel size to its class map.

use ndarray::{ArrayViewMut3, Axis, s};

use super::SceneSegmenter;
use super::picture::{Form, Picture};
use super::scene::window_of;
use super::training::Trained;
use crate::filter::Tile;
use crate::filter::tiling::{Tiler, split_cores};
use crate::image::{Plane, Shape, Window};
use crate::network::{COARSEST_CELL, ScoreRow, Trunk};
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::memory::zeroed;
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;
use crate::segment::request::{expect_room_for_texture, reject_outside, views_of, zoom_factor};
use crate::segment::{Outputs, Request, Segmentation};
use crate::source::{Photograph, Recovery, Source, SurfaceMaps, Zoom, intersection};

/// No score depends on a pixel further away than the halo, so tiles leave no seam. The largest maps of a tile are
/// just small enough for a thread to keep their memory.
const TILER: Tiler = Tiler::new(1152, 80);
/// Rows of pixels in one piece of work.
const BAND: usize = 16;

/// What a network is shown of a source, at the model's pixel size.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "a query has just one")]
enum Shown<'a> {
    Photograph(Photograph<'a>),
    Surface(SurfaceMaps<'a>),
}

/// A source, and the network for its form.
#[derive(Clone, Copy)]
struct Labeller<'a> {
    shown: Shown<'a>,
    form: Form,
    trained: &'a Trained,
    classes: usize,
}

impl SceneSegmenter {
    /// Labels every pixel of a photograph, a capture or a surface. Confidence and novelty are for each pixel too.
    pub fn segment(&self, source: &Source, request: Request) -> Result<Segmentation> {
        Segmentation::filled_by(source.shape(), 1, |out| {
            self.segment_into(source, request, out).map(|()| None)
        })
    }

    /// The same into the caller's arrays. The light of a request is not needed.
    pub fn segment_into(&self, source: &Source, request: Request, mut out: Outputs) -> Result<()> {
        out.check(source.shape(), 1)?;
        let mask = intersection(source.mask(), request.mask, source.shape())?;
        self.with_labeller(source, request, |labeller, zoom| {
            let Some(zoom) = zoom else { return labeller.label(request.query.strictness, out.reborrowed()) };
            let label = |out: Outputs| labeller.label(request.query.strictness, out).map(|()| None);
            Segmentation::filled_by(zoom.shape(), 1, label)?.zoom_into(zoom.reversed(), 1, &mut out);
            Ok(())
        })?;
        reject_outside(mask.as_deref(), &mut out);
        Ok(())
    }

    /// The chance of each class at each pixel, into an array of (classes, rows, columns).
    pub fn probabilities_into(
        &self,
        source: &Source,
        request: Request,
        mut out: ArrayViewMut3<f32>,
    ) -> Result<()> {
        let [rows, cols] = source.shape();
        expect_shape("the probabilities", out.shape(), &[self.classes.len(), rows, cols])?;
        self.with_labeller(source, request, |labeller, zoom| {
            let Some(zoom) = zoom else {
                labeller.write_chances(out);
                return Ok(());
            };
            let ([rows, cols], classes) = (zoom.shape(), labeller.classes);
            let mut chances = zeroed(classes * rows * cols);
            labeller.write_chances(
                ArrayViewMut3::from_shape([classes, rows, cols], &mut chances).expect("they fill it"),
            );
            for (mut out, plane) in out.outer_iter_mut().zip(chances.chunks(rows * cols)) {
                out.iter_mut().zip(zoom.reversed().nearest(plane)).for_each(|(out, chance)| *out = chance);
            }
            Ok(())
        })
    }

    /// By how much a query of this pixel size is enlarged. `None` if it is taken as it is.
    pub fn zoom_factor(&self, pixel_size: Option<f64>) -> Result<Option<f64>> {
        zoom_factor(pixel_size, self.pixel_size())
    }

    /// The tiles of a photograph, for [`Self::segment_window`]. It trains what they need.
    pub fn tiles(&self, shape: Shape, has_colour: bool) -> Result<Vec<Tile>> {
        expect_room_for_texture(shape)?;
        self.network(self.form_for(has_colour, false)).map(|_| TILER.tiles(shape))
    }

    /// One tile of a larger photograph, from a `window` that holds just the pixels that the tile reads.
    pub fn segment_window(
        &self,
        window: &Photograph,
        strictness: f32,
        tile: &Tile,
        out: Outputs,
    ) -> Result<()> {
        expect_shape("the window", &window.shape(), &[tile[0].len, tile[1].len])?;
        out.check([tile[0].core.len(), tile[1].core.len()], 1)?;
        self.labeller(Shown::Photograph(*window))?.label_tile(
            &[tile[0].cut_out(), tile[1].cut_out()],
            strictness,
            out,
        );
        Ok(())
    }

    /// As much of what a source has as counts in this model.
    fn form_for(&self, colour: bool, relief: bool) -> Form {
        Form { colour: colour && self.uses().colour, relief }
    }

    fn labeller<'a>(&'a self, shown: Shown<'a>) -> Result<Labeller<'a>> {
        let form = match shown {
            Shown::Photograph(photograph) => self.form_for(photograph.image.has_colour(), false),
            Shown::Surface(maps) => self.form_for(maps.chroma.is_some(), true),
        };
        Ok(Labeller { shown, form, trained: self.network(form)?, classes: self.classes.len() })
    }

    /// Calls `work` on the source at the model's pixel size, with the zoom that took it there.
    fn with_labeller(
        &self,
        source: &Source,
        request: Request,
        work: impl FnOnce(Labeller, Option<Zoom>) -> Result<()>,
    ) -> Result<()> {
        let strictness = request.query.strictness;
        expect_range("the strictness", strictness.into(), (0.0..=1.0).contains(&strictness), "from 0 to 1")?;
        let factor = self.zoom_factor(request.pixel_size.or(source.acquisition().pixel_size))?;
        let zoom = factor.map(|factor| Zoom::new(factor, source.shape())).transpose()?;
        expect_room_for_texture(zoom.map_or(source.shape(), |zoom| zoom.shape()))?;
        let show = |shown: Shown| match (shown, zoom) {
            (_, None) => work(self.labeller(shown)?, None),
            (Shown::Photograph(own), Some(by)) => {
                work(self.labeller(Shown::Photograph(by.photograph(&own).view()))?, zoom)
            }
            (Shown::Surface(own), Some(by)) => {
                work(self.labeller(Shown::Surface(by.surface(&own).view()))?, zoom)
            }
        };
        match source {
            Source::Photograph(photograph) => show(Shown::Photograph(*photograph)),
            Source::Surface(maps) if self.uses().relief => show(Shown::Surface(*maps)),
            Source::Capture(capture) if self.uses().relief => {
                capture.with_surface(Recovery::MATTE, |maps| show(Shown::Surface(maps)))
            }
            Source::Capture(capture) => show(Shown::Photograph(views_of(capture, 1)?[0].view())),
            Source::Surface(_) => Err(Error::Refused(
                "this model learnt from plain photographs, so it cannot label a surface".into(),
            )),
        }
    }
}

impl Labeller<'_> {
    fn shape(&self) -> Shape {
        match self.shown {
            Shown::Photograph(photograph) => photograph.shape(),
            Shown::Surface(maps) => maps.shape(),
        }
    }

    fn trunk(&self, window: &Window) -> Trunk {
        let picture = match self.shown {
            Shown::Photograph(photograph) => {
                Picture::of_photograph(photograph.image, photograph.mask, self.form, window)
            }
            Shown::Surface(maps) => Picture::of_surface(&maps, self.form, window),
        };
        self.trained.network.trunk(picture.into_input(&self.trained.scalings))
    }

    /// Calls `work(i, chances)` for `count` rows of pixels from row `first`.
    fn for_chances(
        &self,
        trunk: &Trunk,
        first: usize,
        count: usize,
        mut work: impl FnMut(usize, &mut ScoreRow),
    ) {
        let no_offsets = vec![0.0; self.classes];
        self.trained.network.for_scores(trunk, self.classes, first..first + count, |y, row| {
            row.soften(self.trained.temperature.recip(), &no_offsets);
            work(y - first, row);
        });
    }

    fn label(&self, strictness: f32, out: Outputs) -> Result<()> {
        let tiles = TILER.tiles(self.shape());
        out.fill_tiles(self.shape(), &tiles, 1, |tile, out| self.label_tile(tile, strictness, out)).map(drop)
    }

    fn label_tile(
        &self,
        tile: &Tile,
        strictness: f32,
        Outputs { mut labels, mut confidence, mut novelty }: Outputs,
    ) {
        let trunk = self.trunk(&window_of(tile));
        let cells = self.trained.familiar.novelty(&trunk);
        let (top, core) = (tile[0].inset(), tile[1].inset()..tile[1].inset() + tile[1].core.len());
        let limit = 0.5 / strictness;
        let is_any_strange = cells.iter().any(|&cell| cell > limit);
        let maps =
            confidence.axis_chunks_iter_mut(Axis(0), BAND).zip(novelty.axis_chunks_iter_mut(Axis(0), BAND));
        let bands = (top..).step_by(BAND).zip(labels.axis_chunks_iter_mut(Axis(0), BAND).zip(maps));
        for_each(bands, |(first, (mut labels, (mut confidence, mut novelty)))| {
            let mut found = vec![0; core.end];
            let [mut chances, mut strangeness] = [(); 2].map(|()| vec![0.0; core.end]);
            self.for_chances(&trunk, first, labels.nrows(), |i, row| {
                row.winners(&mut found, &mut chances);
                enlarge_row(&cells, first + i, &mut strangeness);
                for x in core.clone().filter(|&x| is_any_strange && strangeness[x] > limit) {
                    // The stranger a place is, the surer it is none of the classes.
                    (found[x], chances[x]) = (-1, 1.0 - 0.5 * limit / strangeness[x]);
                }
                labels.row_mut(i).assign(&ndarray::aview1(&found[core.clone()]));
                confidence.row_mut(i).assign(&ndarray::aview1(&chances[core.clone()]));
                novelty.row_mut(i).assign(&ndarray::aview1(&strangeness[core.clone()]));
            });
        });
    }

    fn write_chances(&self, out: ArrayViewMut3<f32>) {
        let tiles = TILER.tiles(self.shape());
        for_each(tiles.iter().zip(split_cores(out, &tiles, 1)), |(tile, mut out)| {
            let trunk = self.trunk(&window_of(tile));
            let bands = (tile[0].inset()..).step_by(BAND).zip(out.axis_chunks_iter_mut(Axis(1), BAND));
            for_each(bands, |(first, mut out)| {
                self.for_chances(&trunk, first, out.dim().1, |i, row| {
                    let cols = out.dim().2;
                    let groups = row.groups().skip(tile[1].inset() / LANES);
                    for (x, (_, chances)) in steps(cols).zip(groups) {
                        let (end, rows) = (cols.min(x + LANES), ndarray::aview2(chances));
                        out.slice_mut(s![.., i, x..end]).assign(&rows.slice(s![.., ..end - x]));
                    }
                });
            });
        });
    }
}

/// Row `y` of pixels, by linear interpolation between the encoder's coarsest cells. Each lies on its first pixel.
fn enlarge_row(cells: &Plane, y: usize, out: &mut [f32]) {
    const { assert!(COARSEST_CELL == LANES) };
    let [upper, lower] = [0, 1].map(|next| cells.row((y / LANES + next).min(cells.rows - 1)));
    let between = |x: usize| {
        let x = x.min(cells.cols - 1);
        upper[x] + (lower[x] - upper[x]) * (y % LANES) as f32 / LANES as f32
    };
    vectorized!(simd => for at in steps(out.len()) {
        let (left, right) = (between(at / LANES), between(at / LANES + 1));
        store(ramp(simd).mul_add((right - left) / LANES as f32, left), out, at);
    })
}
