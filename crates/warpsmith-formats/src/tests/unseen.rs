//! What documents hide. LibreOffice has made the Office files, by `files/office/make.py`.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use lopdf::{Dictionary, Document, Object, Stream, dictionary};
use warpsmith_tests::mutation::for_each_mutant;
use warpsmith_tests::payloads::zip_of;

use super::made::unpacked;
use super::*;
use crate::{PasswordTest, Veil};

static OFFICE: LazyLock<std::collections::BTreeMap<String, Vec<u8>>> =
    LazyLock::new(|| unpacked(include_bytes!("files/office/made.tar.xz")));

/// Each hidden stretch, without the words that all of them begin with.
fn unseen(contents: &Contents) -> Vec<(Veil, &str)> {
    let text =
        |span: &crate::Span| contents.manuscript.text[span.range.clone()].trim().trim_start_matches("these words are ");
    let mut all = Vec::from_iter(contents.manuscript.spans.iter().map(|span| (span.veil, text(span))));
    all.retain(|(_, text)| !text.is_empty());
    all.sort();
    all
}

fn places(contents: &Contents) -> Vec<&str> {
    contents.regions.iter().filter(|region| region.role == Role::HiddenText).map(|region| &*region.place).collect()
}

#[test]
fn each_format_of_a_document_hides_the_same() {
    use Veil::*;
    let text = [
        (Marked, "marked"),
        (Deleted, "deleted"),
        (Blending, "white"),
        (Tiny, "tiny"),
        (Covered, "black"),
        (Comment, "a comment"),
    ];
    let sheets =
        [(Blending, "white"), (Sheet, "a sheet"), (Comment, "a comment"), (Rows, "a row"), (Columns, "a column")];
    let slides = [(Blending, "white"), (Covered, "black"), (OffPage, "outside"), (Slide, "a slide"), (Note, "a note")];
    for (name, file) in OFFICE.iter() {
        let mut contents = read(file);
        if name.starts_with("locked") {
            let file = file[..].into();
            let test = PasswordTest::of(&file, &contents.locked).unwrap();
            assert!(
                (test.fits)(b"letmein") && !(test.fits)(b"letmeout") && contents.manuscript.text.is_empty(),
                "{name}"
            );
            contents = read(&crate::unlock(&file, b"letmein", &Options::default()).unwrap().members[0].to_vec());
        }
        let (expected, place) = match name.split('.').nth(1).unwrap() {
            "ods" | "xls" | "xlsx" => (&sheets[..], "in the colour of its ground, on the sheet \"Shown\", in cell A3"),
            "odp" | "ppt" | "pptx" => (&slides[..], "in a hidden slide, on slide 2"),
            _ => (&text[..], "in letters too small to read, in paragraph 5"),
        };
        assert_eq!(unseen(&contents), expected, "{name}");
        assert!(
            places(&contents).contains(&place) && contents.manuscript.text.contains("A heading that shows"),
            "{name}"
        );
        let is_cropped = contents.unseen.values().any(|own| own.place.contains("50% is cropped") && !own.is_ordinary);
        assert_eq!(is_cropped, expected != sheets && name != "text.rtf", "{name}");
    }
}

const LINE: &str = "BT /F 10 Tf 20 100 Td (these words are hidden) Tj ET";
const BOX: &str = "15 95 150 15 re f";

/// A page with a line that shows, and then these operators.
fn page(content: &str, annotation: Option<Dictionary>) -> Document {
    let mut document = Document::with_version("1.7");
    let stream = |own: Dictionary, content: &str| Stream::new(own, content.into());
    let content =
        document.add_object(stream(dictionary! {}, &format!("BT /F 10 Tf 20 180 Td (Dear all) Tj ET {content}")));
    let (layer, pages) = (document.add_object(dictionary! { "Type" => "OCG" }), document.new_object_id());
    let bounds = || Vec::from([0, 0, 200, 200].map(Object::from));
    let form = document.add_object(stream(dictionary! { "Subtype" => "Form", "BBox" => bounds() }, BOX));
    let picture = dictionary! { "Subtype" => "Image", "Width" => 16, "Height" => 16, "BitsPerComponent" => 8 };
    let picture = document.add_object(Stream::new(picture, noise(256)));
    let resources = dictionary! {
        "XObject" => dictionary! { "Box" => form, "Picture" => picture },
        "Properties" => dictionary! { "Off" => layer },
        "ExtGState" => dictionary! { "Faint" => dictionary! { "ca" => 0.4 }, "Marker" => dictionary! { "BM" => "Multiply" } },
    };
    let annotations = Vec::from_iter(annotation.map(Object::from));
    let page = document.add_object(
        dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => content, "Annots" => annotations },
    );
    let tree = dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1, "MediaBox" => bounds(), "Resources" => resources };
    document.objects.insert(pages, tree.into());
    let layers = dictionary! { "D" => dictionary! { "OFF" => vec![layer.into()] } };
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages, "OCProperties" => layers });
    document.trailer.set("Root", root);
    document.reference_table.cross_reference_type = lopdf::xref::XrefType::CrossReferenceTable;
    document
}

fn saved(mut document: Document) -> Vec<u8> {
    let mut file = Vec::new();
    document.save_to(&mut file).unwrap();
    file
}

#[test]
fn a_page_hides_what_is_covered_blends_in_or_is_not_painted() {
    const SCAN: &str = "q 200 0 0 200 0 0 cm /Picture Do Q";
    let cases = [
        (format!("{LINE} {BOX}"), Some(Veil::Covered)),
        (format!("{BOX} {LINE}"), Some(Veil::Covered)),
        (format!("{LINE} /Box Do"), Some(Veil::Covered)),
        (format!("{LINE} 12 w 15 103 m 160 103 l S"), Some(Veil::Covered)),
        (format!("{LINE} /Marker gs {BOX}"), Some(Veil::Covered)),
        (format!("{SCAN} 3 Tr {LINE} {BOX}"), Some(Veil::Covered)),
        (format!("{LINE} 1 g {BOX}"), Some(Veil::PaintedOver)),
        (format!("0 0 0 0 k {LINE}"), Some(Veil::Blending)),
        (format!("1 0 0 rg {BOX} {LINE}"), Some(Veil::Blending)),
        (format!("3 Tr {LINE}"), Some(Veil::Invisible)),
        (format!("0.05 0 0 0.05 0 0 cm {LINE}"), Some(Veil::Tiny)),
        (format!("1 0 0 1 0 -300 cm {LINE}"), Some(Veil::OffPage)),
        (format!("/OC /Off BDC {LINE} EMC"), Some(Veil::Layer)),
        (format!("0 0 9 9 re W n {LINE}"), Some(Veil::Clipped)),
        (format!("{BOX} 1 g {LINE}"), None),
        (format!("{LINE} /Faint gs {BOX}"), None),
        (format!("{LINE} /Marker gs 1 1 0 rg {BOX}"), None),
        (format!("{LINE} 15 103 150 0.7 re f"), None),
        (format!("{LINE} 10 90 160 25 re 15 95 150 15 re f*"), None),
        (format!("{LINE} /OC /Off BDC {BOX} EMC"), None),
        (format!("{LINE} 1 g {BOX} 0 g {LINE}"), None),
        (format!("{SCAN} 3 Tr {LINE}"), None),
        (format!("{LINE} {SCAN}"), None),
    ];
    for (content, veil) in cases {
        assert_eq!(
            unseen(&read_clean(&saved(page(&content, None)))),
            Vec::from_iter(veil.map(|own| (own, "hidden"))),
            "{content}"
        );
    }
    let contents = read_clean(&saved(page(&format!("{SCAN} {BOX}"), None)));
    assert_eq!(contents.unseen.values().next().unwrap().boxes.len(), 1);
}

#[test]
fn annotations_cover_and_remark() {
    let over = |kind: &str, key: &str, level: i64| {
        let area = Vec::from([15, 95, 165, 110].map(Object::from));
        dictionary! { "Subtype" => kind, "Rect" => area, key => vec![level.into()] }
    };
    let cases = [
        (over("Highlight", "C", 0), vec![(Veil::Covered, "hidden")]),
        (over("Square", "IC", 0), vec![(Veil::Covered, "hidden")]),
        (over("Redact", "C", 1), vec![(Veil::Redacted, "hidden")]),
        (over("Highlight", "C", 1), vec![]),
        (over("Square", "C", 0), vec![]),
        (
            dictionary! { "Subtype" => "Text", "Contents" => Object::string_literal("a remark") },
            vec![(Veil::Comment, "a remark")],
        ),
    ];
    for (annotation, expected) in cases {
        assert_eq!(unseen(&read_clean(&saved(page(LINE, Some(annotation))))), expected);
    }
}

#[test]
fn a_later_save_shows_as_a_difference_and_a_script_is_given() {
    let first = saved(page(LINE, None));
    let mut later = lopdf::IncrementalDocument::create_from(first.clone(), Document::load_mem(&first).unwrap());
    let content = "BT /F 10 Tf 20 180 Td (Dear all) Tj 0 -80 Td (these words are shown) Tj ET";
    later.new_document.set_object((1, 0), Stream::new(dictionary! {}, content.into()));
    later.new_document.add_object(dictionary! { "S" => "JavaScript", "JS" => Object::string_literal("app.alert(1)") });
    let mut file = Vec::new();
    later.save_to(&mut file).unwrap();
    let expected: [(_, &[u8]); 2] =
        [("scripts", b"app.alert(1)"), ("removed", b"- these words are hidden\n+ these words are shown")];
    assert_eq!(regions(&read(&file), Role::HiddenText), expected);
}

const PAGE: &str = "<!doctype html><style>.a b { display: none } #c { color: white }</style><script>if (a<b) {}</script>
    <p class='a x'>Shown <b>by a rule</b><p>too<br><i style='FONT-SIZE:0'>in no size</i> <b>shown</b><div id=c>pale</div><!-- said -->";

#[test]
fn a_web_page_hides_by_rules_and_by_its_own_style() {
    let expected = [
        (Veil::Comment, "said"),
        (Veil::Pale, "pale"),
        (Veil::Undisplayed, "by a rule"),
        (Veil::Undisplayed, "in no size"),
    ];
    let contents = read_clean(PAGE.as_bytes());
    assert!(unseen(&contents) == expected && places(&contents).is_empty(), "{:?}", unseen(&contents));
}

const PACKAGED: &[u8] = b"\x02\0note.txt\0C:\\note.txt\0\0\0\x03\0\x02\0\0\0a\0\x06\0\0\0packed";

fn with_macro_and_object() -> Vec<u8> {
    let chunk = |bytes: &[u8]| [&[1][..], &(0xB000 + bytes.len() as u16 - 1).to_le_bytes(), bytes].concat();
    let records = b"\x09\0\x04\0\0\0sixsix\x32\0\x02\0\0\0M\0\x31\0\x04\0\0\0\x03\0\0\0";
    let directory = chunk(&Vec::from_iter(records.chunks(8).flat_map(|own| [&[0], own].concat())));
    // Seven letters, and then twelve more from four places back.
    let module = [&b"old"[..], &chunk(b"\x80x = ab \x09\x20")].concat();
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    file.create_storage("VBA").unwrap();
    for (path, bytes) in [("VBA/dir", directory), ("VBA/M", module), ("\u{1}Ole10Native", [&[0; 4], PACKAGED].concat())]
    {
        file.create_stream(path).unwrap().write_all(&bytes).unwrap();
    }
    file.into_inner().into_inner()
}

fn rtf_with_object() -> Vec<u8> {
    let object = [
        &b"\x01\x05\0\0\x02\0\0\0\x08\0\0\0Package\0\0\0\0\0\0\0\0\0"[..],
        &(PACKAGED.len() as u32).to_le_bytes(),
        PACKAGED,
    ]
    .concat();
    let digits = data_encoding::HEXLOWER.encode(&object).replace('6', " 6\t{\\*\\x 1}");
    format!(r"{{\rtf1\ansicpg1251 \'e4\u1072?{{\v \u-10179?\u-8704?}}{{\object{{\*\objdata {digits}}}}}}}").into()
}

#[test]
fn macros_and_packaged_files_come_out() {
    let (compound, rtf) = (read_clean(&with_macro_and_object()), read_clean(&rtf_with_object()));
    assert_eq!(regions(&compound, Role::HiddenText), [("macro", &b"x = ab ab ab ab ab"[..])]);
    assert_eq!((&*rtf.manuscript.text, unseen(&rtf)), ("да😀", vec![(Veil::Marked, "😀")]));
    for contents in [compound, rtf] {
        assert!(contents.members[0].to_vec() == b"packed" && contents.unseen.contains_key("note.txt"));
    }
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    let drawn =
        format!("q 9 0 0 9 0 0 cm /Picture Do Q /OC /Off BDC {LINE} EMC {LINE} 5 w 0 0 m 9 9 l S /Marker gs /Box Do");
    let made = ["text.doc", "sheets.xls", "text.rtf"].map(|name| OFFICE[name].clone());
    [with_macro_and_object(), rtf_with_object(), PAGE.into(), saved(page(&drawn, None))]
        .into_iter()
        .chain(made)
        .collect()
}

/// A change to a compressed part would mostly be met by the decompressor.
#[test]
fn damaged_parts_of_documents() {
    let parts = [
        ("text.docx", "word/document.xml"),
        ("sheets.xlsx", "xl/worksheets/sheet1.xml"),
        ("slides.pptx", "ppt/slides/slide1.xml"),
        ("text.odt", "content.xml"),
        ("sheets.ods", "content.xml"),
        ("slides.odp", "content.xml"),
    ];
    let documents = parts.map(|(file, name)| {
        let members = read(&OFFICE[file]).members.into_iter().map(|own| (own.name.clone().unwrap(), own.to_vec()));
        let (own, others): (Vec<_>, Vec<_>) = members.partition(|(other, _)| other == name);
        (name, own[0].1.clone(), Vec::from_iter(others.into_iter().filter(|(_, bytes)| bytes.len() < 1200)))
    });
    let seeds = Vec::from_iter((0u8..).zip(&documents).map(|(number, own)| [&[number][..], &own.1].concat()));
    for_each_mutant(&seeds, 16 << 20, |bytes| {
        let Some((&number, part)) = bytes.split_first() else { return };
        let (name, _, others) = &documents[usize::from(number) % documents.len()];
        let all = others
            .iter()
            .map(|(name, bytes)| (&**name, &bytes[..]))
            .chain([(*name, part), ("[Content_Types].xml", b"")]);
        let crate::Manuscript { text, spans, .. } = read(&zip_of(&Vec::from_iter(all))).manuscript;
        assert!(
            spans.is_sorted_by(|a, b| a.range.end <= b.range.start)
                && spans.iter().all(|own| text.get(own.range.clone()).is_some())
        );
    });
}

#[test]
fn damaged_presentations_and_locks() {
    // The preview in the presentation's properties is most of its bytes.
    let mut slides = cfb::CompoundFile::open(Cursor::new(OFFICE["slides.ppt"].clone())).unwrap();
    let mut small = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for name in ["Current User", "PowerPoint Document", "Pictures"] {
        std::io::copy(&mut slides.open_stream(name).unwrap(), &mut small.create_stream(name).unwrap()).unwrap();
    }
    for_each_mutant(
        &[small.into_inner().into_inner(), OFFICE["locked.doc"].clone(), OFFICE["locked.xls"].clone()],
        16 << 20,
        |file| {
            if decode(file).ok().flatten().is_some_and(|own| own.format == "compound" && !own.locked.is_empty()) {
                assert!(
                    crate::unlock(&file.into(), b"letmein", &Options::default())
                        .is_ok_and(|own| own.members.len() + own.locked.len() == 1)
                );
            }
        },
    );
}
