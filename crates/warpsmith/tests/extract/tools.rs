//! Payloads framed as the common hiding tools frame them come back without their frames.

use warpsmith_tests::carriers;
use warpsmith_tests::payloads::{gzip, sentence, utf16};

use crate::{hiding, photo, search};

#[track_caller]
fn check(file: &[u8], tool: Option<&str>, payload: &[u8]) {
    let found = search(file);
    let (finding, bytes) = found.only();
    assert_eq!(
        (finding["tool"].as_str(), bytes.escape_ascii().to_string()),
        (tool, payload.escape_ascii().to_string())
    );
}

#[test]
fn length_prefixes() {
    let (text, packed) = (sentence(70, 1), gzip(&sentence(300, 1)));
    let wide: Vec<u8> = "Hello there".chars().flat_map(|character| u32::from(character).to_le_bytes()).collect();
    let decimal = |payload: &[u8]| format!("{}:", payload.len()).into_bytes();
    let little = |payload: &[u8], size: usize| payload.len().to_le_bytes()[..size].to_vec();
    let big = |payload: &[u8], size: usize| payload.len().to_be_bytes()[8 - size..].to_vec();
    let cases: [(&str, usize, Vec<u8>, &[u8], _); 12] = [
        ("b1,rgb,lsb,xy", 0, decimal(&text), &text, Some("stegano")),
        ("b1,rgb,lsb,xy", 0, decimal(b"hello"), b"hello", Some("stegano")),
        ("b1,rgb,lsb,xy", 3 * 500, decimal(&text), &text, Some("stegano")),
        ("b1,rgb,lsb,xy,prime", 0, decimal(&text), &text, Some("stegano")),
        ("b1,rgb,lsb,xy", 0, decimal(&wide), &wide, Some("stegano")),
        ("b8,r,lsb,xy", 0, little(&text, 1), &text, Some("stegano (red)")),
        ("b2,rgb,lsb,xy", 0, little(&packed, 2), &packed, Some("stego-lsb")),
        ("b5,rgb,lsb,xy", 0, little(&text, 3), &text, Some("stego-lsb")),
        (
            "b1,bgr,lsb,xY",
            0,
            [little(&[&text[..], b"txt"].concat(), 3), b"txt".into()].concat(),
            &text,
            Some("wbStego"),
        ),
        ("b1,g,lsb,yx", 0, big(&text, 2), &text, None),
        ("b1,rgb,msb,xy", 0, big(&utf16("A plain length prefix"), 4), &utf16("A plain length prefix"), None),
        ("b2,b,lsb,xy", 0, little(&text, 8), &text, None),
    ];
    for (layout, offset, prefix, payload, tool) in cases {
        // Printable bytes follow, which only the frame can tell from the text.
        check(&hiding(layout, offset, &[&prefix, payload, b"q~\x01"].concat()), tool, payload);
    }
}

#[test]
fn stepic_with_text_and_with_bytes_of_no_known_kind() {
    for payload in [sentence(30, 2), carriers::picture(carriers::Look::Noise, 90, 1, 1, 2).samples] {
        let mut picture = photo(2);
        for (index, (samples, byte)) in picture.samples.chunks_mut(9).zip(&payload).enumerate() {
            let nine = u16::from(*byte) << 1 | u16::from(index + 1 == payload.len());
            samples
                .iter_mut()
                .zip((0..9).rev())
                .for_each(|(sample, bit)| *sample = *sample & !1 | (nine >> bit & 1) as u8);
        }
        check(&carriers::png(&picture), Some("stepic"), &payload);
    }
}

#[test]
fn openstego_with_more_bits_for_the_payload_than_for_its_header() {
    let (mut picture, payload) = (photo(3), carriers::picture(carriers::Look::Noise, 200, 1, 1, 3).samples);
    let header = [&b"OPENSTEGO\x02"[..], &200u32.to_le_bytes(), b"\x02\x05\x00\x01AES128  a.bin"].concat();
    picture.hide("b1,rgb,lsb,xy", 0, &header);
    picture.hide("b2,rgb,lsb,xy", (8 * header.len()).div_ceil(3) * 6, &payload);
    check(&carriers::png(&picture), Some("OpenStego"), &payload);
}

#[test]
fn wbstego_spread_over_a_whole_bitmap() {
    let (mut picture, text) = (carriers::picture(carriers::Look::Photo, 40, 30, 3, 5), &sentence(70, 5)[..67]);
    let payload = [b"txt", text].concat();
    picture.hide("b1,bgr,lsb,xY", 24, &payload.len().to_le_bytes()[..3]);
    for (index, byte) in payload.iter().enumerate() {
        picture.hide("b1,bgr,lsb,xY", 8 * (6 + index * (40 * 30 * 3 / 8) / (payload.len() + 5)), &[*byte]);
    }
    check(&carriers::bmp(&picture), Some("wbStego"), text);
}

#[test]
fn recordings() {
    let hide = |payload: &[u8], shift: u32| {
        let mut samples = carriers::recording(4000, 1, 4);
        for (sample, bit) in samples.iter_mut().zip(0..8 * payload.len()) {
            *sample = *sample & !(1 << shift) | i16::from(payload[bit / 8] >> (7 - bit % 8) & 1) << shift;
        }
        carriers::wav(&samples, 1)
    };
    let (text, packed) = (sentence(50, 4), gzip(&sentence(200, 4)));
    check(&hide(&[&[text.len() as u8], &text[..]].concat(), 0), Some("stegano (wav)"), &text);
    check(&hide(&packed, 8), Some("stego-lsb (wavsteg)"), &packed);
}
