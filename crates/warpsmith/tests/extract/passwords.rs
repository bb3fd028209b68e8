//! Payloads under a password. The real tools made those in `files/`, from covers that were drawn for these tests; the RAR
//! archive is the `rars` crate's. Their password is `Qz7-tide` unless their names say otherwise.

use warpsmith_reference::keyed;
use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::payloads::{gzip, noise, tar, utf16, zlib};

use super::{Desk, Outcome, Search, search, search_with};

const FLAG: &[u8] = b"flag{the_real_tool}";
const PASSWORD: &str = "Qz7-tide";

macro_rules! files {
    ($($name:literal),+) => { [$(($name, include_bytes!(concat!("files/", $name)).as_slice())),+] };
}

const STEGHIDE: &[u8] = include_bytes!("files/steghide.jpg");
const CARRIERS: [(&str, &[u8]); 7] = files![
    "steghide.jpg",
    "steghide-bare.bmp",
    "steghide-twofish-ofb.wav",
    "outguess-two.jpg",
    "jphide.jpg",
    "f5.jpg",
    "snow-compressed.txt"
];
const LOCKED: [(&str, &[u8]); 5] = files!["zipcrypto.zip", "aes.zip", "locked.7z", "locked.rar", "aes256.pdf"];

fn payload_of(name: &str) -> &'static [u8] {
    if name.starts_with("snow-") { b"We meet at the old house after dark." } else { FLAG }
}

impl Search {
    #[track_caller]
    fn assert_opens(&self, payload: &[u8], password: &str) {
        let has_password = self.findings.iter().any(|(finding, _)| finding["password"] == password);
        assert!(has_password && self.findings.iter().any(|(_, bytes)| bytes == payload), "{:#}", self.report);
    }
}

#[test]
fn each_tool_opens_with_its_password() {
    for (name, file) in CARRIERS.into_iter().chain(LOCKED) {
        search_with(file, &["--password", "wrong", "--password", PASSWORD]).assert_opens(payload_of(name), PASSWORD);
    }
}

#[test]
fn each_tool_opens_from_a_mask_on_each_back_end() {
    for backend in ["cpu"].into_iter().chain(warpsmith_tests::gpu().map(|_| "cuda")) {
        for (name, file) in CARRIERS.into_iter().chain(LOCKED) {
            let found = search_with(file, &["--mask", "Qz?d-tide", "--skip", "passwords", "--backend", backend]);
            found.assert_opens(payload_of(name), PASSWORD);
            if name.starts_with("outguess") {
                found.assert_opens(b"flag{a_second_one}", "Qz8-tide");
            }
        }
    }
}

#[test]
fn wrong_passwords_give_nothing_and_what_is_plainly_locked_gets_advice() {
    for (name, file) in CARRIERS.into_iter().chain(LOCKED) {
        let flags = if LOCKED.contains(&(name, file)) { ["--skip", "passwords"] } else { ["--mask", "?d?d?d-tide"] };
        let found = search_with(file, &flags);
        // What is surely locked has not been searched.
        let code = if flags[0] == "--skip" { 2 } else { 1 };
        let is_plain = flags[0] == "--skip" || name.starts_with("snow") || name.starts_with("f5");
        assert_eq!((found.code, found.report["hints"].to_string().contains("--wordlist")), (code, is_plain), "{name}");
    }
}

#[test]
fn what_has_no_password_needs_no_flag() {
    for (name, file) in files!["outguess-default.ppm", "snow.txt", "stegano-composite.png"] {
        assert_eq!(search(file).only().1, FLAG, "{name}");
    }
    let windows = String::from_utf8_lossy(include_bytes!("files/snow.txt")).replace('\n', "\r\n");
    assert_eq!(search(format!("\u{FEFF}{windows}").as_bytes()).only().1, FLAG);
}

#[test]
fn a_password_is_guessed_from_the_file_and_what_lies_beside_it() {
    let commented =
        |comment: &[u8]| [&STEGHIDE[..2], &[0xFF, 0xFE, 0, comment.len() as u8 + 2], comment, &STEGHIDE[2..]].concat();
    let files = [
        commented(b"The password is Qz7-tide."),
        commented(data_encoding::BASE64.encode(b"passphrase: Qz7-tide").as_bytes()),
        tar(&[("Qz7-tide.jpg", STEGHIDE)]),
        tar(&[("a.jpg", STEGHIDE), ("notes.txt", b"Remember to use Qz7-tide next time.\n")]),
    ];
    files.iter().for_each(|file| search(file).assert_opens(FLAG, PASSWORD));
    // The second member's password is its name.
    search_with(LOCKED[0].1, &["--mask", "Qz?d-tide"]).assert_opens(b"flag{a_second_password}", "second");
}

/// A BMP file in which steghide's header and `plain` lie unencrypted. Each field is a value and its bits.
fn by_steghide(seed: u32, fields: &[(u32, usize)], plain: &[u8], stated: Option<u32>) -> Vec<u8> {
    let bits = |&(value, count): &(u32, usize)| keyed::bits_of(&value.to_le_bytes())[..count].to_vec();
    let body = [fields.iter().flat_map(bits).collect(), keyed::bits_of(plain)].concat();
    let side = 40.max((body.len() as f64).sqrt() as usize + 9);
    let mut values: Vec<u8> = noise(side * side, 1).iter().map(|value| value % 4).collect();
    keyed::steghide(
        &mut values,
        [2, 2],
        seed,
        &[vec![0; 9], bits(&(stated.unwrap_or(body.len() as u32), 32)), body].concat(),
    );
    let mut picture = carriers::picture(Look::Noise, side, side, 3, 1);
    for (pixel, value) in picture.samples.chunks_mut(3 * side).rev().flat_map(|row| row.chunks_mut(3)).zip(values) {
        (pixel[1], pixel[2]) = (pixel[1] & !1 | (pixel[0] ^ value >> 1) & 1, pixel[2] & !1 | (pixel[0] ^ value) & 1);
    }
    carriers::bmp(&picture)
}

fn under(password: &[u8], name: &str) -> Vec<u8> {
    by_steghide(keyed::steghide_seed(password), &[(0, 2)], &[name.as_bytes(), b"\0", FLAG].concat(), None)
}

#[test]
fn common_passwords_and_pins_are_guessed() {
    for password in ["", "sunshine", "Dragon", "monkey123", "0451"] {
        search(&under(password.as_bytes(), "a")).assert_opens(FLAG, password);
    }
}

#[test]
fn a_word_in_the_header_is_guessed() {
    let mut file = under(b"Wq7#zp", "a");
    // The fields for a BMP file's resolution.
    file[38..46].copy_from_slice(b"\0Wq7#zp\0");
    search(&file).assert_opens(FLAG, "Wq7#zp");
}

#[test]
fn a_deep_search_varies_common_passwords_and_tries_longer_pins() {
    for password in ["Thunder2021", "730412"] {
        let file = under(password.as_bytes(), "a");
        assert_eq!(search(&file).code, 1);
        search_with(&file, &["--deep"]).assert_opens(FLAG, password);
    }
}

#[test]
fn rules_vary_a_list_and_follow_each_other() {
    let desk = Desk::new();
    desk.put("a", &under(b"Quaysid3#7", "a")).put("words", b"wharf\nquayside\n");
    desk.put("first", "\u{FEFF}:\r\nc se3\r\n".as_bytes()).put("second", b"# ends\n$1\n$#$7\n");
    let code = |flags: &str| desk.extract(["a", "--wordlist", "words"].into_iter().chain(flags.split(' '))).code;
    assert_eq!([code("--rules first --rules second"), code("--rules first"), code("--rules second")], [0, 1, 1]);
}

#[test]
fn a_seed_opens_what_is_not_encrypted_and_shows_what_is() {
    // Seeds are tried in steps of 0xFF426499, and this is its inverse.
    let shard = |seed: u32| format!("{}/1048576", seed.wrapping_mul(0xD6FF_AFA9) >> 12);
    let flags = |shard| ["--seeds", "--shard", shard];
    let own = shard(keyed::steghide_seed(PASSWORD.as_bytes()));
    assert_eq!(search_with(CARRIERS[1].1, &flags(&own)).only().1, FLAG);
    assert_eq!(search_with(CARRIERS[1].1, &flags("1/1048576")).code, 1);
    let hints = search_with(STEGHIDE, &flags(&own)).report["hints"].to_string();
    assert!(hints.contains("rijndael-128 cbc") && hints.contains("--wordlist"), "{hints}");
}

#[test]
fn a_cipher_that_is_missing_is_named_and_its_ciphertext_saved() {
    let found = search_with(include_bytes!("files/steghide-gost.bmp"), &["--password", PASSWORD]);
    let (finding, bytes) = found.only();
    assert!(finding["place"].to_string().contains("gost cbc") && finding["password"] == PASSWORD && bytes.len() == 40);
}

#[test]
fn openstego_is_found_under_its_password_and_inflated() {
    let (mut picture, stored) = (carriers::picture(Look::Photo, 50, 40, 3, 1), gzip(FLAG));
    let bytes =
        [&b"OPENSTEGO\x02"[..], &(stored.len() as u32).to_le_bytes(), b"\x01\x01\x01\x00AES128\0\0a", &stored].concat();
    keyed::openstego(&mut picture.samples, [50, 40], PASSWORD.as_bytes(), &bytes);
    search_with(&carriers::png(&picture), &["--mask", "?uz?d-tide"]).assert_opens(FLAG, PASSWORD);
}

#[test]
fn a_forged_length_or_a_bomb_is_refused() {
    let (seed, bomb) = (keyed::steghide_seed(b""), zlib(&vec![1; 80 << 20], 9));
    let cases = [
        (by_steghide(seed, &[], b"short", Some(u32::MAX)), "length"),
        (by_steghide(seed, &[(1, 1), (640 << 20, 32)], &bomb, None), "bomb"),
    ];
    for (file, cause) in cases {
        let found = search_with(&file, &["--only", "steghide"]);
        found.assert_warns(cause);
        assert_eq!(found.code, 2);
    }
}

#[test]
fn a_stored_name_decides_no_path_and_a_password_stays_text() {
    let desk = Desk::new();
    desk.put("in/a.bmp", &under(b"\xE9\x1b[2J|", "../../\x1b[2Jout.txt")).put("list", b"\xE9\x1b[2J|\n");
    let outcome = desk.extract(["in/a.bmp", "--wordlist", "list", "--out", "in/found"]);
    assert!(outcome.text().contains("$HEX[e91b5b324a7c]") && !outcome.text().contains('\x1b'), "{}", outcome.text());
    assert_eq!(std::fs::read(desk.path("in/found/a.bmp-1.txt")).unwrap(), FLAG);
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 2);
}

#[test]
fn lists_are_read_however_they_come_and_serve_a_whole_folder() {
    let desk = Desk::new();
    CARRIERS.iter().for_each(|(name, file)| _ = desk.put(&format!("case/{name}"), file));
    let text = "one\r\ntwo\r\nQz7-tide\r\n";
    desk.put("other", b"three").put("list.gz", &gzip(text.as_bytes())).put("wide", &utf16(&format!("\u{FEFF}{text}")));
    for list in ["list.gz", "wide", "-"] {
        let arguments = ["extract", "case", "--json", "--wordlist", "other", "--wordlist", list];
        let reports =
            Outcome::of(desk.command().args(arguments), if list == "-" { text.as_bytes() } else { b"" }).json();
        assert_eq!(
            reports.iter().filter(|report| report["findings"][0]["password"] == PASSWORD).count(),
            CARRIERS.len()
        );
    }
}

#[test]
fn exactly_one_shard_has_the_key() {
    let found = |shard: &&str| search_with(STEGHIDE, &["--mask", "Q?l?d-tide", "--shard", shard]).code == 0;
    assert_eq!(["1/3", "2/3", "3/3"].into_iter().filter(found).count(), 1);
}

#[test]
fn a_bad_list_or_mask_is_refused_by_name() {
    let desk = Desk::new();
    desk.put("a.jpg", STEGHIDE)
        .put("list.zip", LOCKED[0].1)
        .put("cut.gz", &gzip(data_encoding::BASE64_MIME.encode(&noise(1 << 18, 1)).as_bytes())[..200_000]);
    desk.extract(["a.jpg", "--wordlist", "missing.txt"]).assert_refused("missing.txt");
    desk.extract(["a.jpg", "--wordlist", "list.zip"]).assert_refused("ZIP archive");
    desk.extract(["a.jpg", "--wordlist", "."]).assert_refused("wordlist");
    desk.put("empty", b"").extract(["a.jpg", "--wordlist", "empty"]).assert_refused("it is empty");
    desk.extract(["a.jpg", "--mask", "missing.hcmask"]).assert_refused("missing.hcmask");
    desk.extract(["a.jpg", "--mask", "?d?x"]).assert_refused("--mask");
    let cut = desk.extract(["a.jpg", "--wordlist", "cut.gz"]);
    assert!(cut.code == 2 && cut.text().contains("cannot read the wordlist"), "{}", cut.text());
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_long_search_and_keeps_what_was_found() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    let desk = Desk::new();
    desk.put("case/a.jpg", STEGHIDE).put("case/b.bmp", &under(b"in no mask", "b"));
    let masks = ["--mask", "Qz?d-tide", "--mask", "?a?a?a?a?a?a?a?a?a"];
    let mut command = desk.command();
    // A shell starts a background job with Ctrl-C ignored, and the program would inherit that from the tests.
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child = command.args(["extract", "case", "--backend", "cpu"]).args(masks).spawn().unwrap();
    let progress = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(progress.contains("keys a second") && progress.contains("left"), "{progress}");
    assert!(std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("flag{the_real_tool}") && text.contains("1 not searched"), "{text}");
    assert_eq!(output.status.signal(), Some(2));
}
