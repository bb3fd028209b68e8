//! Makes `samples/sample.png`: `cargo run -p warpsmith-tests --example sample`.

use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::payloads;

fn main() -> std::io::Result<()> {
    let mut picture = carriers::picture(Look::Photo, 160, 120, 3, 2);
    picture.hide("b1,rgb,lsb,xy", 0, b"45:This sentence is in the lowest bits of a row.");
    picture.hide("b2,g,msb,Xy", 20_003, &payloads::zip("note.txt", b"Well found: flag{every_layout_every_offset}"));

    // A ring drawn into one plane is no stream of bytes, and shows only in the report.
    for (index, pixel) in picture.samples.chunks_mut(3).enumerate().skip(5 * 160) {
        let distance = ((index % 160) as f32 - 80.0).hypot((index / 160) as f32 - 62.0);
        pixel[2] = pixel[2] & !1 | u8::from((30.0..40.0).contains(&distance));
    }
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/sample.png"), carriers::png(&picture))
}
