//! PDF, mail, markup, and the tags of recordings.

use lopdf::{Document, Object, Stream, dictionary};
use warpsmith_tests::payloads::{zip_of, zlib};

use super::samples::le;
use super::*;

fn pdf() -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let hex = data_encoding::HEXLOWER
        .encode(&zlib(b"BT 1 g /F 9 Tf [(two) -300 (wo) 20 (rds)] TJ ET BT (!) Tj 0 -9 Td (below) Tj ET", 6));
    let filters = vec![Object::from("ASCIIHexDecode"), "FlateDecode".into()];
    let content = document.add_object(Stream::new(dictionary! { "Filter" => filters }, hex.into()));
    let picture = |bits: i64, filter: &str| dictionary! { "Subtype" => "Image", "Width" => 8, "Height" => 1, "BitsPerComponent" => bits, "Filter" => filter };
    document.add_object(Stream::new(picture(8, "FlateDecode"), zlib(&noise(24), 6)));
    // In one dimension: three white pixels, then five black.
    let mut fax = picture(1, "CCITTFaxDecode");
    fax.set("DecodeParms", dictionary! { "Columns" => 8, "EndOfBlock" => false });
    document.add_object(Stream::new(fax, vec![0b1000_0011]));
    let attached = document.add_object(Stream::new(dictionary! {}, b"attached".to_vec()));
    let name = Object::string_literal("note.txt");
    let files = dictionary! { "F" => name, "EF" => dictionary! { "F" => attached } };
    let pages = document.new_object_id();
    let page = document.add_object(dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => content });
    document.objects.insert(pages, dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1 }.into());
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages, "AF" => files });
    let info = document.add_object(dictionary! { "Author" => Object::string_literal("An author") });
    document.trailer.extend(&dictionary! { "Root" => root, "Info" => info });
    document.reference_table.cross_reference_type = lopdf::xref::XrefType::CrossReferenceTable;
    let mut file = Vec::new();
    document.save_to(&mut file).unwrap();
    file
}

const MAIL: &[u8] =
    b"From: a@example.org\r\nSubject: =?utf-8?B?w6k=?=\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\
    Content-Transfer-Encoding: quoted-printable\r\n\r\nsoft=\r\n break\r\n--b\r\nContent-Transfer-Encoding: base64\r\n\
    Content-Disposition: attachment; filename=a.bin\r\nContent-Type: application/x\r\n\r\nAAEC\r\n--b--\r\n";

const SVG: &[u8] = b"<svg><text>o<tspan>n&#101;</tspan></text><image href='data:a/b;base64,AA\n EC'/> url(data:text/plain,a%20b)</svg>";

fn office() -> Vec<u8> {
    let core = b"<cp:coreProperties><dc:creator>An author</dc:creator></cp:coreProperties>";
    let custom = b"<Properties><property name='Door'><vt:lpwstr>1234</vt:lpwstr></property></Properties>";
    let text = b"<w:p><w:r><w:t>a</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>b</w:t></w:r></w:p>";
    zip_of(&[
        ("[Content_Types].xml", b"<T/>"),
        ("docProps/core.xml", core),
        ("docProps/custom.xml", custom),
        ("word/document.xml", text),
    ])
}

fn tagged_mp3() -> Vec<u8> {
    use id3::TagLike;
    let (mut tag, mut file) = (id3::Tag::new(), Vec::new());
    tag.set_title("A title");
    tag.add_frame(id3::frame::Picture {
        mime_type: "image/png".into(),
        picture_type: id3::frame::PictureType::CoverFront,
        description: String::new(),
        data: b"cover".to_vec(),
    });
    tag.write_to(&mut file, id3::Version::Id3v24).unwrap();
    let frame = [&b"\xFF\xFB\x10\x04"[..], &noise(100)].concat();
    [file, frame.repeat(3), b"TAGOld title".to_vec(), vec![0; 116]].concat()
}

fn tagged_mp4() -> Vec<u8> {
    let boxed = |name: &[u8], data: &[u8]| [&(8 + data.len() as u32).to_be_bytes(), name, data].concat();
    let list = boxed(b"ilst", &boxed(b"\xA9cmt", &boxed(b"data", b"\0\0\0\x01\0\0\0\0A comment")));
    let track = boxed(b"trak", &boxed(b"mdia", &boxed(b"hdlr", b"\0\0\0\0\0\0\0\0soun")));
    let movie = boxed(b"moov", &[track, boxed(b"udta", &boxed(b"meta", &[&[0; 4], &list[..]].concat()))].concat());
    let xmp = b"<x:xmpmeta><rdf:Description a:Label='red'><dc:title><rdf:Alt><rdf:li>Dawn</rdf:li></rdf:Alt></dc:title></x:xmpmeta>";
    [boxed(b"ftyp", b"mp42\0\0\0\0"), movie, boxed(b"sefd", xmp)].concat()
}

/// One table, in a Brotli stream of one uncompressed block.
fn woff2() -> Vec<u8> {
    let packed = b"\x0B\x02\x80table\x03";
    let sizes = [59, 1 << 16, 5, packed.len() as u32].map(u32::to_be_bytes);
    [&b"wOF2\0\x01\0\0"[..], sizes.as_flattened(), &le(&[(0, 8), (0, 8), (0, 8)]), &[0, 5], packed].concat()
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    let library = b"!<arch>\na.o/            0           0     0     644     4         `\ndata".to_vec();
    vec![pdf(), MAIL.into(), SVG.into(), office(), tagged_mp3(), tagged_mp4(), woff2(), library]
}

fn members(contents: &Contents) -> Vec<(&str, &[u8])> {
    contents
        .members
        .iter()
        .map(|member| (member.name.as_deref().unwrap_or_default(), &*member.to_vec().leak()))
        .collect()
}

#[test]
fn a_pdf_gives_its_text_pictures_attachments_and_properties() {
    let contents = read_clean(&pdf());
    assert_eq!(regions(&contents, Role::HiddenText)[0].1, b"two words!\nbelow");
    assert_eq!(regions(&contents, Role::Text)[0], ("text", &b"two words!\nbelow\n"[..]));
    assert_eq!(fields(&contents), [("Author", "An author")]);
    let [(_, colour), (_, fax), attached] = members(&contents)[..] else { panic!("{:?}", contents.members) };
    assert_eq!(samples(&read(colour).surfaces[0]), widen(&noise(24)));
    assert_eq!(samples(&read(fax).surfaces[0]), [1, 1, 1, 0, 0, 0, 0, 0]);
    assert_eq!(attached, ("note.txt", &b"attached"[..]));
}

#[test]
fn an_earlier_revision_is_a_member() {
    let first = pdf();
    let mut update = lopdf::IncrementalDocument::load_from(&first[..]).unwrap();
    update.new_document.set_object((1, 0), Stream::new(dictionary! {}, b"BT (new) Tj ET".to_vec()));
    let mut file = Vec::new();
    update.save_to(&mut file).unwrap();
    let contents = read(&file);
    assert_eq!(regions(&contents, Role::Text)[0].1, b"new\n");
    assert_eq!(contents.members.last().unwrap().to_vec().trim_ascii_end(), first.trim_ascii_end());
}

#[test]
fn a_pdf_whose_line_ends_were_converted_is_restored_or_said_to_be_damaged() {
    let with_attachment = |bytes: &[u8]| {
        let (mut document, mut file) = (Document::load_mem(&pdf()).unwrap(), Vec::new());
        document.add_object(Stream::new(dictionary! { "Type" => "EmbeddedFile" }, bytes.into()));
        document.save_to(&mut file).map(|()| file).unwrap()
    };
    let converted = |file: &[u8]| Vec::from_iter(file.split(|&own| own == b'\n')).join(&b"\r\n"[..]);
    let attached = b"\xFF\xFE\r\n\n".repeat(200);
    let contents = read(&converted(&with_attachment(&attached)));
    assert_warns(&contents, "the conversion is undone");
    assert_eq!(members(&contents).last().unwrap().1, attached);

    // Many programs leave a CR LF as it is.
    let file = converted(&with_attachment(&attached));
    let once = Vec::from_iter((0..file.len()).filter(|&at| !file[at..].starts_with(b"\r\r\n")).map(|at| file[at]));
    assert_warns(&read(&once), "cannot be restored");
}

#[test]
fn a_bomb_in_a_pdf_is_named_and_the_rest_is_read() {
    let mut document = Document::load_mem(&pdf()).unwrap();
    document.add_object(Stream::new(dictionary! { "Filter" => "FlateDecode" }, zlib(&vec![0; 70 << 20], 1)));
    let mut file = Vec::new();
    document.save_to(&mut file).unwrap();
    assert_warns(&read(&file), "compression bomb");
    assert_eq!(read(&file).members.len(), 3);
}

#[test]
fn mail_gives_its_headers_text_and_attachments() {
    let contents = read_clean(MAIL);
    assert!(fields(&contents).contains(&("Subject", "é")));
    assert_eq!(regions(&contents, Role::Text)[0].1, b"soft break");
    assert_eq!(members(&contents), [("a.bin", &[0, 1, 2][..])]);
    let message = [b"From a@example.org Sat Jan  3 01:05:34 1996\n", MAIL].concat();
    assert_eq!(read(&message.repeat(2)).members.len(), 2);
}

#[test]
fn markup_gives_its_text_and_its_data_urls() {
    let contents = read_clean(SVG);
    assert!(regions(&contents, Role::Text)[0].1.starts_with(b"one\n"));
    assert_eq!(members(&contents), [("data URL 1", &[0, 1, 2][..]), ("data URL 2", b"a b")]);
}

#[test]
fn properties_and_tags_have_their_names() {
    assert_eq!(fields(&read(&office())), [("dc:creator", "An author"), ("Door", "1234")]);
    assert_eq!(
        fields(&read_clean(&tagged_mp4())),
        [("Comment", "A comment"), ("a:Label", "red"), ("dc:title", "Dawn")]
    );
    let contents = read_clean(&tagged_mp3());
    assert_eq!(fields(&contents).iter().map(|(_, value)| *value).collect::<Vec<_>>(), ["A title", "Old title"]);
    assert_eq!(members(&contents), [("picture", &b"cover"[..])]);
}

#[test]
fn a_web_fonts_tables_are_unpacked() {
    assert_eq!(regions(&read_clean(&woff2()), Role::Internal), [("tables", &b"table"[..])]);
}

/// One page, whose font has these further entries.
fn page(content: &str, mut font: lopdf::Dictionary) -> Document {
    let mut document = Document::with_version("1.5");
    font.extend(&dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica" });
    let (content, pages) = (document.add_object(Stream::new(dictionary! {}, content.into())), document.new_object_id());
    let resources = dictionary! { "Font" => dictionary! { "F" => font } };
    let page = dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => content, "Resources" => resources };
    let page = document.add_object(page);
    document.objects.insert(pages, dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1 }.into());
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", root);
    document
}

fn saved(mut document: Document) -> Vec<u8> {
    let mut file = Vec::new();
    document.save_to(&mut file).unwrap();
    file
}

fn words(contents: &Contents) -> String {
    String::from_utf8_lossy(regions(contents, Role::Text)[0].1).trim().to_owned()
}

#[test]
fn ligatures_are_taken_apart_however_they_are_named() {
    let named = |name: &str| dictionary! { "Encoding" => dictionary! { "Differences" => vec![1.into(), name.into()] } };
    for name in ["fl", "f_l", "uniFB02", "fl.alt"] {
        assert_eq!(words(&read(&saved(page(r"BT /F 9 Tf (\001ag{x}) Tj ET", named(name))))), "flag{x}", "{name}");
    }
    let stated = r"BT /F 9 Tf /Span<</ActualText (fl)>> BDC (\001) Tj EMC (ag{x}) Tj ET";
    assert_eq!(words(&read(&saved(page(stated, named("g17"))))), "flag{x}");
}

#[test]
fn runs_are_joined_only_where_they_touch() {
    let turned: String =
        (0..).zip("flag{x}".chars()).map(|(at, own)| format!("0 1 -1 0 9 {} Tm ({own}) Tj ", 7 * at)).collect();
    for (content, expected) in [
        ("(into) Tj 40 0 Td (flag{x}) Tj", "into flag{x}"),
        ("(into) Tj 20 0 Td (flag{x}) Tj", "into flag{x}"),
        ("(fl) Tj 5 0 Td (ag{) Tj 60 0 Td (x}) Tj", "flag{x}"),
        ("(one) Tj ET 1 0 0 1 0 -20 cm BT (two) Tj", "one\ntwo"),
        (&turned, "flag{x}"),
    ] {
        let contents = read(&saved(page(&format!("BT /F 10 Tf {content} ET"), dictionary! {})));
        assert_eq!(words(&contents), expected, "{content}");
    }
    let table = read(b"<table><tr><td>into</td><td>flag{<b>x</b>}</td></tr></table>");
    assert_eq!(
        (words(&table), regions(&table, Role::RunsJoined)[0].1),
        ("into\nflag{x}".into(), &b"intoflag{x}\n"[..])
    );
}

#[test]
fn a_cut_document_gives_the_text_that_remains() {
    let mut file = Vec::new();
    page("BT /F 9 Tf (still here) Tj ET", dictionary! {}).save_modern(&mut file).unwrap();
    let contents = read(&file[..memchr::memmem::rfind(&file, b"/XRef").unwrap()]);
    assert_eq!((words(&contents), contents.gaps.len()), ("still here".into(), 1));
}

#[test]
fn the_pages_of_a_scan_are_no_bomb() {
    let mut document = page("", dictionary! {});
    let keys = dictionary! { "Subtype" => "Image", "Width" => 2480, "Height" => 3508, "BitsPerComponent" => 1, "Filter" => "FlateDecode" };
    let sheet = Stream::new(keys, zlib(&vec![0xFF; 310 * 3508], 6));
    (0..40).for_each(|_| _ = document.add_object(sheet.clone()));
    let contents = read_clean(&saved(document));
    assert!(contents.members.len() == 40 && contents.members[39].to_vec().len() > 2480 * 3508);
}

#[test]
fn word_hides_by_style_and_can_switch_that_off() {
    let styles = br#"<w:styles><w:style w:styleId="A"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:styleId="B"><w:basedOn w:val="A"/></w:style></w:styles>"#;
    for (paragraph, run, is_hidden) in [
        ("", "<w:rStyle w:val='B'/>", true),
        ("<w:pStyle w:val='A'/>", "", true),
        ("<w:pStyle w:val='A'/>", "<w:vanish w:val='0'/>", false),
        ("", "<w:vanish w:val='off'/>", false),
        ("<w:rPr><w:rStyle w:val='A'/></w:rPr>", "", false),
    ] {
        let text = format!(
            "<w:p><w:pPr>{paragraph}</w:pPr><w:r><w:rPr>{run}</w:rPr><w:t>x</w:t></w:r></w:p><w:p><w:r><w:t>y</w:t></w:r></w:p>"
        );
        let parts = [
            ("[Content_Types].xml", &b"<T/>"[..]),
            ("word/styles.xml", styles),
            ("word/document.xml", text.as_bytes()),
        ];
        let expected = Vec::from_iter(is_hidden.then_some(("hidden-text", &b"x"[..])));
        assert_eq!(regions(&read(&zip_of(&parts)), Role::RunsJoined), expected, "{text}");
    }
}
