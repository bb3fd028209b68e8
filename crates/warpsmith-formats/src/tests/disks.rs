use warpsmith_tests::mutation::for_each_mutant;

use super::made::*;
use super::*;
use crate::{Blob, Standing, is_blank};

const LONG: &str = "notes/A long name, ü.txt";
const WITH_DELETED: [&str; 6] = ["fat12.img", "fat32.img", "exfat.img", "ext2.img", "ext4.img", "ntfs.img"];

#[test]
fn each_file_system_gives_its_files_by_their_paths() {
    let others = [made_like(".iso"), made_like(".squashfs")].concat();
    for (name, image) in WITH_DELETED.map(|name| (name, made(name))).into_iter().chain(others) {
        let contents = read_clean(image);
        assert!(names(&contents).contains(&LONG), "{name}: {:?}", names(&contents));
        assert_eq!(
            (member(&contents, LONG), member(&contents, "small.txt")),
            (lines(1..=3000), b"small\n".into()),
            "{name}"
        );
    }
}

#[test]
fn a_deleted_file_comes_back() {
    for name in WITH_DELETED {
        let contents = read(made(name));
        assert!(
            standing_as(&contents, Standing::Deleted).contains(&lines(5000..=5400)),
            "{name}: {:?}",
            contents.members
        );
        assert!(names(&contents).iter().any(|own| own.starts_with("[deleted]/") && own.ends_with("one.txt")), "{name}");
    }
}

#[test]
fn a_stream_beside_a_file_is_a_member() {
    let contents = read(made("ntfs.img"));
    assert!(member(&contents, "host:stream") == b"beside\n" && contents.hints[0].contains("alternate data stream"));
}

#[test]
fn every_byte_outside_the_files_is_in_the_slack_or_the_free_space() {
    for name in ["fat12.img", "ext2.img"] {
        let mut image = made(name).to_vec();
        let (end, last) = (memchr::memmem::find(&image, b"2999\n3000\n").unwrap() + 12, image.len() - 9);
        image[end..][..5].copy_from_slice(b"slack");
        image[last..].copy_from_slice(b"far away!");
        let contents = read(&image);
        assert!(
            holds(&member(&contents, "[slack]"), "slack") && holds(&member(&contents, "[free space]"), "far away!")
        );
        assert!(crate::identify(&member(&contents, "[free space]")).is_none(), "{name}");
    }
}

#[test]
fn partitions_are_found_in_a_chain_and_by_the_spare_table() {
    let mut wiped = made("gpt.img").to_vec();
    wiped[..2048].fill(0);
    for (image, name) in [(made("mbr.img"), "partition 6"), (made("gpt.img"), "partition 1"), (&wiped, "partition 1")] {
        assert!(member(&read_clean(image), name) == made("fat12.img"));
    }
}

#[test]
fn loops_end() {
    // The directory `notes` is made to hold itself, and every cluster to follow itself.
    let mut fat = made("fat12.img").to_vec();
    let entry = memchr::memmem::find(&fat, b"NOTES      ").unwrap();
    let inner = memchr::memmem::find(&fat, b"..         ").unwrap();
    fat.copy_within(entry..entry + 32, inner);
    let pairs = (1..200u32).flat_map(|pair| ((2 * pair) | ((2 * pair + 1) << 12)).to_le_bytes().into_iter().take(3));
    fat.splice(515..515 + 3 * 199, pairs);
    assert_warns(&read(&fat), "has 512 of its 13893 bytes");

    let mut chain = made("mbr.img").to_vec();
    chain.copy_within(446 + 16..446 + 32, 20 * 512 + 446 + 16);
    chain[20 * 512 + 446 + 24..][..4].fill(0);
    assert_eq!(names(&read(&chain)), ["partition 1", "partition 5", "[outside the partitions]"]);
}

#[test]
fn a_file_that_claims_a_terabyte_of_holes_is_not_read() {
    let mut image = made("ext2.img").to_vec();
    let size = memchr::memmem::find(&image, &13893u32.to_le_bytes()).unwrap();
    image[size + 105] = 1;
    let contents = read(&image);
    let huge = contents.members.iter().find(|own| own.size > 1 << 40).unwrap().unpack(0).bytes;
    assert!(!huge.fits_in_memory() && huge.filled_len() < 1 << 15);
}

/// Damage goes only to the sectors' parts that hold something, since nearly all of an image is zeros.
fn survive(name: &str) {
    const PART: usize = 32;
    let image = made(name);
    let is_text = |part: &[u8]| part.iter().all(|byte| byte.is_ascii_digit() || *byte == b'\n');
    let is_idle = |part: &[u8]| is_blank(part) || is_text(part) || part.iter().all(|&byte| byte == 0xFF);
    let places = Vec::from_iter((0..image.len()).step_by(PART).filter(|&at| !is_idle(&image[at..at + PART])));
    let packed = Vec::from_iter(places.iter().flat_map(|&at| &image[at..at + PART]).copied());
    let whole = Blob::from(image);
    for_each_mutant(&[packed], 64 << 20, |mutant| {
        let (mutant, mut end, mut pieces) = (Blob::from(mutant), 0, Vec::new());
        for (index, &at) in places.iter().enumerate() {
            let between = if at - end > 1 << 15 { Blob::zeros(at - end) } else { whole.slice(end..at) };
            pieces.extend([between, mutant.slice(index * PART..(index + 1) * PART)]);
            end = at + PART;
        }
        let image = Blob::joined(pieces.into_iter().chain([Blob::zeros(image.len() - end)]));
        for format in ["fat", "exfat", "ext", "ntfs", "iso", "squashfs", "gpt", "mbr"].map(format) {
            if let Ok(Some(contents)) = format.open(&image, &[], &Options::default()) {
                contents.members.iter().for_each(|member| _ = member.unpack(1 << 20).bytes.head(64));
                break;
            }
        }
    });
}

macro_rules! survives {
    ($($test:ident: $name:literal;)*) => {$(
        #[test]
        fn $test() {
            survive($name);
        }
    )*};
}

survives! {
    damaged_fat12: "fat12.img";
    damaged_fat32: "fat32.img";
    damaged_exfat: "exfat.img";
    damaged_ext2: "ext2.img";
    damaged_ext4: "ext4.img";
    damaged_ntfs: "ntfs.img";
    damaged_iso: "rock-ridge.iso";
    damaged_gpt: "gpt.img";
    damaged_mbr: "mbr.img";
}
