//! Payloads in samples come back once, under their own layout, and clean carriers give nothing.

use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::payloads::{gzip, sentence, small_png, utf16, zip, zlib};

use crate::{assert_holds, hiding, photo, search, search_with};

#[test]
fn files_are_cut_to_their_exact_length_in_any_layout() {
    let text = sentence(400, 1);
    let cases = [
        ("b1,rgb,lsb,xy", 0, "png", small_png(1)),
        ("b2,bgr,msb,XY", 1003, "zip", zip("notes.txt", &text)),
        ("b3,g,lsb,Yx", 77, "zlib", zlib(&text, 6)),
        ("b1,b,lsb,yx", 2999, "zlib", zlib(b"the key is under the mat", 9)),
        ("b5p,rgb,msb,xY", 13, "gzip", gzip(&text)),
        ("b4,rgb,lsb,xy,prime", 5, "gzip", gzip(&text)),
        ("b0x40,grb,lsb,yX,inverted", 4001, "png", small_png(2)),
        ("b7,bgr,lsb,xy,lowfirst", 50_001, "zip", zip("a", &text)),
        ("r3g2b3,lsb,xy", 9, "gzip", gzip(&text)),
        ("b1,rgb,lsb,xy,planar", 4000, "zip", zip("across-two-planes", &text)),
    ];
    for (layout, offset, format, payload) in cases {
        let found = search(&hiding(layout, offset, &payload));
        let (finding, bytes) = found.only();
        assert_eq!(
            (&finding["layout"], &finding["bit_offset"], &finding["format"]),
            (&layout.into(), &offset.into(), &format.into())
        );
        assert!(bytes == payload && finding["damage"].is_null(), "{layout}");
    }
}

#[test]
fn text_in_any_script_and_encoding() {
    let big_endian: Vec<u8> = "Leave the parcel at the north gate".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let cases: [(&str, usize, Vec<u8>); 12] = [
        ("b1,rgb,lsb,xy", 0, "meet at noon".into()),
        ("b1,rgb,lsb,xy", 5003, sentence(40, 2)),
        ("b8,g,lsb,yx", 8000, sentence(120, 3)),
        ("b4,bgr,msb,Xy", 777, "FIRST LINE OF THE ORDER\r\nSECOND LINE OF THE ORDER\r\n".into()),
        ("b1,rgb,lsb,xy,planar", 4800, sentence(90, 4)),
        ("b2,r,lsb,xY", 101, "Ключ лежит под третьим камнем у старого моста".into()),
        ("b1,rgb,msb,yx", 3333, "钥匙藏在旧桥旁边的第三块石头下面，请在日落之后来。".into()),
        ("b1,rgb,lsb,xy", 1234, "Chìa khóa nằm dưới hòn đá thứ ba ở cạnh cây cầu cũ".into()),
        ("b1,rgb,lsb,xy", 901, utf16("Wait for the second train tonight")),
        ("b2,rgb,lsb,xy", 6001, utf16("Το κλειδί είναι κάτω από την πέτρα")),
        ("b1,g,lsb,xy", 0, big_endian),
        ("b1,b,lsb,xy", 2001, "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08".into()),
    ];
    for (layout, offset, text) in cases {
        let found = search(&hiding(layout, offset, &text));
        let (finding, bytes) = found.only();
        assert_eq!(finding["layout"], layout);
        assert_holds(bytes, &text);
    }
}

#[test]
fn flags_deep_in_rare_layouts() {
    for (layout, flag) in [("b3,gbr,msb,YX", "flag{sh0rt_0n3}"), ("b1,rgb,lsb,yx", "acme{an_unkn0wn_c0nt3st_n4me}")] {
        let found = search(&hiding(layout, 7001, flag.as_bytes()));
        let (finding, _) = found.only();
        assert!(finding["format"] == "flag" && finding["flags"][0].as_str().unwrap().ends_with(flag), "{finding}");
    }
}

#[test]
fn a_pattern_finds_what_is_too_short_to_be_believed_otherwise() {
    let file = hiding("b2,gbr,msb,Yx", 4321, b"K3Y=7f2a");
    assert_eq!(search(&file).code, 1);
    assert_eq!(search_with(&file, &["--pattern", "K3Y=[0-9a-f]{4}"]).only().1, b"K3Y=7f2a");
}

#[test]
fn findings_are_searched_in_turn() {
    let mut inner = carriers::picture(Look::Photo, 16, 12, 3, 5);
    inner.hide("b1,rgb,lsb,xy", 0, data_encoding::BASE64.encode(b"flag{three_layers_down}").as_bytes());
    let found = search(&hiding("b2,rgb,lsb,xy", 40, &zip("../../inner.png", &carriers::png(&inner))));
    let by_format = |format: &str| found.findings.iter().position(|(finding, _)| finding["format"] == format).unwrap();
    let (armour, (flag, bytes)) = (&found.findings[by_format("base64")].0, &found.findings[by_format("flag")]);
    assert_eq!((&armour["parent"], &armour["member"]), (&by_format("zip").into(), &"../../inner.png".into()));
    assert_eq!(
        (&flag["parent"], &bytes[..], found.findings.len()),
        (&by_format("base64").into(), &b"flag{three_layers_down}"[..], 4)
    );
    assert_eq!(found.findings[by_format("png")].1, carriers::png(&inner));
}

#[test]
fn a_broken_file_is_reported_as_partial() {
    let mut payload = gzip(&sentence(900, 6));
    *payload.iter_mut().nth_back(5).unwrap() ^= 1;
    let found = search(&hiding("b1,rgb,lsb,xy", 0, &payload));
    assert!(found.only().0["damage"].as_str().unwrap().contains("checksum"), "{}", found.report);
}

#[test]
fn a_flood_of_decoys_does_not_crowd_out_the_payload() {
    let (mut picture, payload) = (carriers::picture(Look::Flat, 300, 200, 3, 0), small_png(7));
    picture.hide("b8,rgb,lsb,xy", 0, &b"\x89PNG\r\n\x1a\n\x1f\x8b\x08\0PK\x03\x04".repeat(12_000));
    picture.hide("b8,rgb,lsb,xy", 8 * 150_001, &payload);
    let found = search(&carriers::png(&picture));
    assert!(found.report["stats"]["hits"].as_u64() > Some(30_000));
    assert!(found.only().1 == payload);
}

#[test]
fn other_carriers() {
    let (mut picture, text) = (photo(8), sentence(60, 8));
    picture.hide("b1,bgr,lsb,xY", 123, &text);
    assert_holds(search(&carriers::bmp(&picture)).only().1, &text);

    let (mut samples, payload) = (carriers::recording(6000, 2, 8), gzip(&text));
    for (sample, bit) in samples.iter_mut().skip(1001).step_by(2).zip(0..8 * payload.len()) {
        *sample = *sample & !1 | i16::from(payload[bit / 8] >> (7 - bit % 8) & 1);
    }
    let found = search(&carriers::wav(&samples, 2));
    assert_eq!((&found.only().0["layout"], found.only().1), (&"b1,c2,lsb,xy".into(), &payload[..]));

    let mut raw = carriers::picture(Look::Noise, 5000, 1, 1, 8);
    raw.hide("b8,r,lsb,xy", 12_345, &payload);
    assert!(search(&raw.samples).only().1 == payload);
}

#[test]
fn clean_carriers_give_nothing() {
    let pictures = Look::ALL
        .into_iter()
        .flat_map(|look| (1..=4).map(move |channels| carriers::picture(look, 75, 49, channels, 9)));
    let recordings = (1..=2).map(|channels| carriers::wav(&carriers::recording(20_000, channels, 9), channels as u32));
    for file in pictures.map(|picture| carriers::png(&picture)).chain(recordings).chain([sentence(500, 9)]) {
        let found = search(&file);
        assert!(found.code == 1 && found.report["warnings"].as_array().unwrap().is_empty(), "{:#}", found.report);
    }
}

#[test]
fn the_gpu_gives_the_cpus_findings() {
    let mut picture = carriers::picture(Look::Photo, 401, 301, 4, 10);
    picture.hide("b1,rgba,lsb,xy", 100_003, &zip("x", &small_png(10)));
    picture.hide("b0x08,b,msb,Yx", 55, &sentence(80, 10));
    let report = |backend| search_with(&carriers::png(&picture), &["--backend", backend]).report;
    let cpu = report("cpu");
    let formats: Vec<_> = cpu["findings"].as_array().unwrap().iter().map(|finding| &finding["format"]).collect();
    assert_eq!(formats, ["text", "zip", "png"]);
    if warpsmith_tests::gpu().is_some() {
        let cuda = report("cuda");
        assert_eq!(cuda["stats"]["backend"], "cuda");
        assert_eq!((&cuda["findings"], &cuda["stats"]["hits"]), (&cpu["findings"], &cpu["stats"]["hits"]));
    }
}

#[test]
fn the_readmes_sample() {
    let found = search(include_bytes!("../../../../samples/sample.png"));
    let formats: Vec<_> = found.findings.iter().map(|(finding, _)| finding["format"].as_str().unwrap()).collect();
    assert_eq!(formats, ["flag", "zip", "text"]);
}

#[test]
fn a_wiped_plane_vouches_for_a_short_word() {
    let found = search(&hiding("b0x02,g,msb,yx", 0, &[&b"Kestrel"[..], &[0; 999]].concat()));
    assert_eq!(found.only().1, b"Kestrel");
}

#[test]
fn a_message_that_fills_every_row() {
    let mut picture = carriers::picture(Look::Flat, 128, 40, 3, 1);
    picture.hide("b1,rgb,lsb,xy", 0, &b"Meet at the north gate after the second train.  ".repeat(40));
    assert!(search(&carriers::png(&picture)).only().1.starts_with(b"Meet at the north gate"));
}

#[test]
fn four_bits_of_two_colours_and_binary_digits_deep_in_a_stream() {
    assert_holds(search(&hiding("b4,gb,lsb,xy", 808, &sentence(60, 1))).only().1, &sentence(60, 1));
    let digits: String = b"flag{in_digits}".iter().map(|byte| format!("{byte:08b}")).collect();
    assert_eq!(search(&hiding("b1,g,lsb,yx", 1001, digits.as_bytes())).findings[0].1, b"flag{in_digits}");
}

#[test]
fn a_sentence_among_random_letters_is_read_the_right_way_and_shown() {
    warpsmith_tests::for_each_seed(8, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines = |count| -> String {
            (0..count)
                .flat_map(|_| (0..random.usize(3..13)).map(|_| random.lowercase()).chain(['\n']).collect::<Vec<_>>())
                .collect()
        };
        let text = String::from_utf8(sentence(50, seed)).unwrap();
        let found = search(&hiding("b1,rgb,lsb,xy", 0, format!("{}{text}\n{}", lines(40), lines(30)).as_bytes()));
        assert!(found.only().0["preview"].as_str().unwrap().contains(&text), "{}", found.only().0);
    });
}

#[test]
fn no_flag_loses_its_first_letter() {
    let layouts = ["b1,rgb,lsb,xy", "b2,b,msb,yx", "b8,rgb,lsb,xy"];
    for (index, name) in ["flag", "picoCTF", "Xflag", "myflag", "acme", "HTB"].into_iter().enumerate() {
        for (look, offset) in [(Look::Photo, 0), (Look::Flat, 0), (Look::Flat, 8), (Look::Photo, 4003)] {
            let (mut picture, flag) =
                (carriers::picture(look, 83, 61, 3, 1), format!("{name}{{th3_n0rth_g4te_{index}_again}}"));
            picture.hide(layouts[index % 3], offset, flag.as_bytes());
            assert_holds(search(&carriers::png(&picture)).only().1, flag.as_bytes());
        }
    }
}

#[test]
fn a_flood_of_files_does_not_push_out_a_flag() {
    let decoys =
        (0..1200).flat_map(|number| [gzip(format!("decoy number {number} of many").as_bytes()), vec![0; 2]].concat());
    let hidden: Vec<u8> = decoys.chain(*b"flag{after_the_flood}").collect();
    let mut picture = carriers::picture(Look::Flat, 200, 120, 3, 0);
    picture.hide("b8,rgb,lsb,xy", 0, &hidden);
    let desk = crate::Desk::new();
    let report = &desk.put("a", &carriers::png(&picture)).extract(["a", "--json"]).json()[0];
    let findings = report["findings"].as_array().unwrap();
    assert!(
        findings.len() == 2
            && findings[0]["flags"][0] == "flag{after_the_flood}"
            && findings[1]["folded"].as_u64() >= Some(1000)
    );
}

/// Such a text reads as text in hundreds of wrong layouts, some of which are commoner than its own.
#[test]
fn a_picture_full_of_text_gives_it_in_its_own_layout() {
    use warpsmith_tests::carriers::{Look, picture, png};
    let mut text = warpsmith_tests::payloads::sentence(3 * 70 * 61, 1);
    text.truncate(3 * 70 * 61);
    for layout in ["b8,rgb,lsb,xy", "b8,rgb,lsb,xY", "b8,grb,lsb,xy", "b8,brg,lsb,Yx"] {
        let mut full = picture(Look::Flat, 70, 61, 3, 1);
        full.hide(layout, 0, &text);
        let findings = crate::search(&png(&full)).findings;
        let is_whole = |(finding, bytes): &(serde_json::Value, Vec<u8>)| finding["layout"] == layout && *bytes == text;
        assert!(findings.iter().any(is_whole), "{layout}: {:?}", Vec::from_iter(findings.iter().map(|found| &found.0)));
    }
}
