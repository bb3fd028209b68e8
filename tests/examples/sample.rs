//! Makes the files in `samples`: `cargo run -p warpsmith-tests --example sample`.

use warpsmith_reference::keyed::zipcrypto;
use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::{drawings, payloads};

fn main() -> std::io::Result<()> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../samples");
    std::fs::write(folder.join("sample.png"), in_layouts())?;
    std::fs::write(folder.join("puzzle.png"), in_layers())
}

fn in_layouts() -> Vec<u8> {
    let mut picture = carriers::picture(Look::Photo, 160, 120, 3, 2);
    picture.hide("b1,rgb,lsb,xy", 0, b"45:This sentence is in the lowest bits of a row.");
    picture.hide("b2,g,msb,Xy", 20_003, &payloads::zip("note.txt", b"Well found: flag{every_layout_every_offset}"));

    // A ring drawn into one plane is no stream of bytes.
    for (index, pixel) in picture.samples.chunks_mut(3).enumerate().skip(5 * 160) {
        let distance = ((index % 160) as f32 - 80.0).hypot((index / 160) as f32 - 62.0);
        pixel[2] = pixel[2] & !1 | u8::from((30.0..40.0).contains(&distance));
    }
    carriers::png(&picture)
}

/// A comment in base64 gives the password of an appended archive, whose picture has a QR code in one bit plane.
fn in_layers() -> Vec<u8> {
    let (photo, code) =
        (carriers::picture(Look::Photo, 110, 100, 3, 5), drawings::qr("flag{one_layer_after_another}", 3));
    let inner = drawings::painted(photo, &code, |pixel, is_ink| pixel[1] = pixel[1] & !1 | u8::from(!is_ink));
    let comment = format!("Comment\0{}", data_encoding::BASE64.encode(b"The password is lantern-77"));
    let outer = carriers::png_with(&carriers::picture(Look::Photo, 120, 90, 3, 4), |writer| {
        writer.write_chunk(png::chunk::tEXt, comment.as_bytes()).unwrap();
    });
    [outer, locked_zip("beach.png", &carriers::png(&inner), b"lantern-77")].concat()
}

fn locked_zip(name: &str, data: &[u8], password: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(data);
    let stored = zipcrypto(password, &[&[0; 11][..], &crc.sum().to_be_bytes()[..1], data].concat());
    let mut file = payloads::zip(name, &stored);
    // The member's header and the directory both have its flags, and after them its CRC and its true size.
    for flags in [6, 30 + name.len() + stored.len() + 8] {
        file[flags] = 1;
        file[flags + 8..][..4].copy_from_slice(&crc.sum().to_le_bytes());
        file[flags + 16..][..4].copy_from_slice(&(data.len() as u32).to_le_bytes());
    }
    file
}
