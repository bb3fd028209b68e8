//! Recovers data hidden in the bits of images, recordings and other files.
#![allow(dead_code)]

mod carrier;
mod formats;
mod limits;
