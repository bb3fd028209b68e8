use super::*;

/// `tables` is the masks or palette, and any gap after them.
fn bitmap(width: i32, height: i32, bits: u32, method: u32, tables: &[u8], pixels: &[u8]) -> Vec<u8> {
    let (offset, length) = (54 + tables.len() as u32, pixels.len() as u32);
    let fields =
        [offset + length, 0, offset, 40, width as u32, height as u32, bits << 16 | 1, method, length, 0, 0, 0, 0];
    [b"BM", fields.map(u32::to_le_bytes).as_flattened(), tables, pixels].concat()
}

const TWO_ROWS: [u8; 8] = [1, 2, 3, 0, 4, 5, 6, 0];

fn rgb565() -> Vec<u8> {
    let masks = [0xF800u32, 0x07E0, 0x001F].map(u32::to_le_bytes);
    bitmap(1, 1, 16, 3, masks.as_flattened(), &(3u32 << 11 | 40 << 5 | 7).to_le_bytes())
}

fn run_length() -> Vec<u8> {
    bitmap(5, 2, 4, 2, &noise(64), &[5, 0x12, 0, 0, 0, 2, 1, 0, 0, 3, 0x34, 0x50, 0, 1])
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    vec![bitmap(1, 2, 24, 0, &[], &TWO_ROWS), bitmap(9, 2, 1, 0, &noise(8), &TWO_ROWS), rgb565(), run_length()]
}

#[test]
fn row_zero_is_the_top_in_either_order() {
    let surface = &read_clean(&bitmap(1, 2, 24, 0, &[], &TWO_ROWS)).surfaces[0];
    assert_eq!(samples(surface), [6, 5, 4, 3, 2, 1]);
    assert_eq!(cells(surface, picture(surface).stored), [4, 5, 6, 0, 1, 2, 3, 0]);
    assert_eq!(samples(&read_clean(&bitmap(1, -2, 24, 0, &[], &TWO_ROWS)).surfaces[0]), [3, 2, 1, 6, 5, 4]);
}

#[test]
fn masks_select_unscaled_samples_and_a_fourth_byte_is_alpha() {
    assert_eq!(samples(&read_clean(&rgb565()).surfaces[0]), [3, 40, 7]);
    assert_eq!(samples(&read_clean(&bitmap(1, 1, 32, 0, &[], &[1, 2, 3, 4])).surfaces[0]), [3, 2, 1, 4]);
}

#[test]
fn the_core_header_has_three_bytes_a_colour() {
    let header = [36u32, 0, 32, 12, 1 << 16 | 2, 1 << 16 | 1].map(u32::to_le_bytes);
    let file = [b"BM", header.as_flattened(), &[1, 2, 3, 4, 5, 6], &[0x80, 0, 0, 0]].concat();
    assert_eq!(samples(&read_clean(&file).surfaces[0]), [6, 5, 4, 3, 2, 1]);
}

#[test]
fn runs_moves_and_literals_are_expanded() {
    let surface = &read_clean(&run_length()).surfaces[0];
    assert_eq!(cells(surface, picture(surface).indices.unwrap()), [0, 3, 4, 5, 0, 1, 2, 1, 2, 1]);
}

#[test]
fn gaps_and_padding_are_regions_but_alignment_is_not() {
    let contents = read(&[&bitmap(1, 2, 24, 0, b"gap", b"...h...i")[..], b"end"].concat());
    assert_eq!(regions(&contents, Role::Stray), [("gap0", &b"gap"[..]), ("trailer", b"end")]);
    assert_eq!(regions(&contents, Role::Unknown), [("padding", &b"hi"[..])]);
    read_clean(&bitmap(1, 2, 24, 0, &[0; 10], &[&TWO_ROWS[..], &[0, 0]].concat()));
}

#[test]
fn a_false_height_is_repaired_from_the_sizes() {
    for height in [0, 1, 3, i32::MAX] {
        let contents = read(&bitmap(1, height, 24, 0, &[], &TWO_ROWS));
        assert_warns(&contents, "false height");
        assert_eq!(samples(&contents.surfaces[0]), [6, 5, 4, 3, 2, 1]);
        assert!(contents.regions.is_empty());
    }
}

#[test]
fn a_cut_off_file_keeps_what_it_has() {
    let file = bitmap(1, 2, 24, 0, &[], &TWO_ROWS);
    let contents = read(&file[..59]);
    assert_warns(&contents, "cut off");
    assert_eq!(samples(&contents.surfaces[0]), [0, 0, 4, 3, 2, 1]);
    assert_refused(&file[..30], "cut off inside the header");
}
