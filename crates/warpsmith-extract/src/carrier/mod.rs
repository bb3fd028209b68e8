//! Turns a file into its samples, exactly as stored, and the regions of its container.

mod model;

pub(crate) use model::{Carrier, Colour, Grid, Picture, Region, Role, Samples, Surface};
