use warpsmith_tests::captures::*;
use warpsmith_tests::for_each_seed;
use warpsmith_tests::payloads::gzip;

use super::made::*;
use super::*;
use crate::{Items, Standing};

const SENT: &str = "tcp/10.0.0.1:4000 to 10.0.0.2:80";

fn talk(port: u16, client: &[u8], server: &[u8]) -> Vec<u8> {
    pcap(RAW, &connection([4000, port], [client, server], 50))
}

#[test]
fn a_stream_is_rebuilt_from_segments_in_any_order_that_repeat_and_overlap() {
    let text = lines(1..=200);
    for_each_seed(100, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut frames = [(); 2].map(|()| connection([4000, 80], [&text, b""], random.usize(1..90))).concat();
        random.shuffle(&mut frames[2..]);
        assert!(member(&read_clean(&pcap(RAW, &frames)), SENT) == text);
    });
}

#[test]
fn zeros_stand_for_a_lost_segment_and_the_body_counts_as_partial() {
    let mut frames = connection([4000, 80], [b"GET /a HTTP/1.1\r\n\r\n", &response(200, "", &[b'x'; 150])], 50);
    frames.remove(5);
    let contents = read(&pcap(RAW, &frames));
    assert_warns(&contents, "lacks some bytes of 1");
    assert_eq!(standing_as(&contents, Standing::Partial), [[&[b'x'; 61][..], &[0; 50], &[b'x'; 39]].concat()]);
}

#[test]
fn ports_that_are_used_again_make_another_stream() {
    let mut again = connection([4000, 80], [b"second", b""], 9);
    again.iter_mut().for_each(|frame| frame[24] ^= 0x40);
    let contents = read_clean(&pcap(RAW, &[connection([4000, 80], [b"first", b""], 9), again].concat()));
    assert_eq!(standing_as(&contents, Standing::Working), [&b"first"[..], b"second"]);
}

fn on_each_link() -> Vec<Vec<u8>> {
    let packet = udp(0, [1, 2], b"carried");
    let wireless = [&[0x88, 1][..], &[0; 24], b"\xAA\xAA\x03\0\0\0\x08\0"].concat();
    let in_gre = ip(0, 47, &[b"\x20\0\x08\0keys", &packet[..]].concat());
    let headers: [(u32, &[u8]); 7] = [
        (1, &[&[0; 12][..], b"\x08\0"].concat()),
        (1, &[&[0; 12][..], b"\x88\xA8\0\x01\x81\0\0\x02\x08\0"].concat()),
        (0, b"\x02\0\0\0"),
        (113, &[&[0; 14][..], b"\x08\0"].concat()),
        (276, &[&b"\x08\0"[..], &[0; 18]].concat()),
        (105, &wireless),
        (127, &[&b"\0\0\x08\0\0\0\0\0"[..], &wireless].concat()),
    ];
    headers
        .map(|(link, header)| pcap(link, &[[header, &packet].concat()]))
        .into_iter()
        .chain([pcap(RAW, &[in_gre])])
        .collect()
}

#[test]
fn each_link_is_taken_off() {
    for file in on_each_link() {
        assert_eq!(member(&read_clean(&file), "udp/10.0.0.1:1 to 10.0.0.2:2"), b"carried");
    }
    assert_warns(&read(&pcap(105, &[[&[0x08, 0x41][..], &noise(60)].concat()])), "WEP or WPA");
    assert_warns(&read(&pcap(147, &[noise(60)])), "link type 147");
}

fn fragmented() -> [Vec<u8>; 2] {
    let datagram = udp(0, [1, 2], &lines(1..=30))[20..].to_vec();
    let pieces = || datagram.chunks(16).enumerate().rev().map(|(index, own)| (2 * index as u16, own.len() == 16, own));
    let fourth = pieces().map(|(offset, has_more, own)| {
        let mut packet = ip(0, 17, own);
        packet[6..8].copy_from_slice(&(offset | u16::from(has_more) << 13).to_be_bytes());
        packet
    });
    let sixth = pieces().map(|(offset, has_more, own)| {
        let place = (offset << 3 | u16::from(has_more)).to_be_bytes();
        [&[0x60, 0, 0, 0, 0, 8 + own.len() as u8, 44, 64][..], &[0xFE; 32], &[17, 0], &place, b"name", own].concat()
    });
    [fourth.collect::<Vec<_>>(), sixth.collect()].map(|frames| pcap(RAW, &frames))
}

#[test]
fn fragments_are_joined_when_the_last_comes_first() {
    for file in fragmented() {
        assert_eq!(member(&read_clean(&file), ":2"), lines(1..=30));
    }
}

fn http() -> Vec<u8> {
    let form = "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"up.txt\"\r\n\r\nuploaded\r\n--b--\r\n";
    let requests = [
        "HEAD /none HTTP/1.1\r\n\r\nGET /a%20b?c HTTP/1.1\r\nHost: h\r\nAuthorization: Basic YW5uOm9wZW4=\r\n\r\n"
            .into(),
        "GET /big HTTP/1.1\r\nHost: h\r\n\r\n".repeat(2),
        format!(
            "POST /in HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: {}\r\n\r\n{form}",
            form.len()
        ),
    ];
    let packed = gzip(&lines(1..=50));
    let chunks = packed
        .chunks(33)
        .chain([&[][..]])
        .map(|own| [format!("{:x}\r\n", own.len()).as_bytes(), own, b"\r\n"].concat());
    let responses = [
        b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n".to_vec(),
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n\r\n".to_vec(),
        chunks.flatten().collect(),
        response(206, "Content-Range: bytes 4-7/8\r\n", b"half"),
        response(206, "Content-Range: bytes 0-3/8\r\n", b"one "),
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\nuntil the end".to_vec(),
    ];
    talk(8123, requests.concat().as_bytes(), &responses.concat())
}

#[test]
fn http_gives_bodies_ranges_uploads_and_logins() {
    let contents = read_clean(&http());
    let expected = [
        ("http/h/a b", &lines(1..=50)[..]),
        ("h/big", b"one half"),
        ("/up.txt", b"uploaded"),
        ("/in", b"until the end"),
    ];
    expected.iter().for_each(|(name, bytes)| assert_eq!(member(&contents, name), *bytes));
    assert_eq!(fields(&contents), [("HTTP user at h", "ann"), ("HTTP password at h", "open")]);
    assert!(holds(&member(&contents, "8123 (between files)"), "HEAD /none"));
}

fn websocket() -> Vec<u8> {
    let client =
        b"GET /s HTTP/1.1\r\nUpgrade: websocket\r\n\r\n\x01\x82\x01\x02\x03\x04ig\x89\x80mask\x80\x83\0\0\0\0llo";
    // RFC 7692, section 7.2.3.2: the second message refers to the first.
    let server =
        b"HTTP/1.1 101 X\r\nUpgrade: websocket\r\n\r\n\xC1\x07\xF2\x48\xCD\xC9\xC9\x07\0\xC1\x05\xF2\0\x11\0\0";
    talk(80, client, server)
}

#[test]
fn websocket_messages_are_unmasked_and_inflated() {
    let contents = read_clean(&websocket());
    assert_eq!(member(&contents, ":80/messages"), b"hello\n");
    assert_eq!(member(&contents, ":4000/messages"), b"Hello\nHello\n");
}

fn transfers() -> Vec<u8> {
    let commands = b"USER ann\r\nPASS open sesame\r\nPASV\r\nRETR /a.txt\r\nPORT 10,0,0,1,15,161\r\nSTOR b.txt\r\n";
    let block = |number: u8, data: &[u8]| udp(1, [5000, 6000], &[&[0, 3, 0, number], data].concat());
    let frames = [
        connection([4000, 21], [commands, b"220 Hi\r\n227 Passive (10,0,0,2,195,80)\r\n"], 99),
        connection([4002, 50000], [b"", b"fetched"], 99),
        connection([4001, 20], [b"stored", b""], 99),
        vec![udp(0, [5000, 69], b"\0\x01c.txt\0octet\0"), block(2, b"end"), block(1, b"the "), block(2, b"end")],
    ];
    pcap(RAW, &frames.concat())
}

#[test]
fn ftp_and_tftp_name_their_files() {
    let contents = read_clean(&transfers());
    for (name, text) in [("ftp/10.0.0.2/a.txt", "fetched"), ("/b.txt", "stored"), ("tftp/10.0.0.2/c.txt", "the end")] {
        assert_eq!(member(&contents, name), text.as_bytes());
    }
    assert_eq!(fields(&contents)[1], ("FTP password at 10.0.0.2", "open sesame"));
}

const LETTER: &str = "From: a\r\nTo: b\r\n\r\n.dotted\r\n";

fn mail() -> [Vec<u8>; 3] {
    let stuffed = LETTER.replace("\n.", "\n..") + ".\r\n";
    let fetched = format!("* OK\r\n* 1 FETCH (BODY[] {{{}}}\r\n{LETTER})\r\n", LETTER.len());
    let conversations = [
        (format!("EHLO a\r\nAUTH LOGIN\r\nYW5u\r\nb3Blbg==\r\nDATA\r\n{stuffed}QUIT\r\n"), "220 Hi\r\n".into()),
        ("USER ann\r\nPASS open\r\nRETR 1\r\n".into(), format!("+OK Hi\r\n+OK\r\n+OK 30 octets\r\n{stuffed}")),
        ("a1 LOGIN ann \"open\"\r\n".into(), fetched),
    ];
    conversations.map(|(client, server)| talk(999, client.as_bytes(), server.as_bytes()))
}

#[test]
fn each_protocol_of_mail_gives_its_message_and_its_login() {
    for file in mail() {
        let contents = read_clean(&file);
        assert_eq!(member(&contents, "message.eml"), LETTER.as_bytes());
        assert_eq!(Vec::from_iter(fields(&contents).into_iter().map(|(_, value)| value)), ["ann", "open"]);
    }
}

/// Each connection's frames, and its key log.
fn under_tls() -> Vec<(Vec<Vec<u8>>, &'static [u8])> {
    let of = |(name, log): (&str, _)| {
        (connection([4000, 443], ["client", "server"].map(|side| made(&name.replace("keys", side))), 700), log)
    };
    made_like(".keys").into_iter().map(of).collect()
}

fn block(kind: u32, body: &[u8]) -> Vec<u8> {
    let length = (12 + body.len().next_multiple_of(4) as u32).to_le_bytes();
    [&kind.to_le_bytes(), &length, body, &[0; 3][..body.len().next_multiple_of(4) - body.len()], &length].concat()
}

/// With a comment, and a block of secrets.
fn pcapng(frames: &[Vec<u8>], log: &[u8]) -> Vec<u8> {
    let length = |bytes: &[u8]| (bytes.len() as u32).to_le_bytes();
    let packets = frames.iter().map(|frame| block(6, &[&[0; 12][..], &length(frame), &length(frame), frame].concat()));
    let section =
        block(0x0A0D_0D0A, &[&b"\x4D\x3C\x2B\x1A\x01\0\0\0"[..], &[0xFF; 8], b"\x01\0\x04\0note\0\0\0\0"].concat());
    let start = [section, block(1, b"\x65\0\0\0\0\0\0\0"), block(10, &[b"KSLT", &length(log), log].concat())];
    start.into_iter().chain(packets).flatten().collect()
}

#[test]
fn tls_is_decrypted_under_each_cipher_wherever_the_log_lies() {
    for (frames, log) in under_tls() {
        let fetched = connection(
            [4001, 80],
            [b"GET /k HTTP/1.1\r\n\r\n", &response(200, "Content-Encoding: gzip\r\n", &gzip(log))],
            99,
        );
        for file in
            [pcapng(&frames, log), [&pcap(RAW, &frames), log].concat(), pcap(RAW, &[&frames[..], &fetched].concat())]
        {
            assert_eq!(member(&read_clean(&file), "http/h/secret"), b"flag{under_tls}");
        }
        assert_warns(&read(&pcap(RAW, &frames)), "1 TLS connection is not decrypted, since no key log");
        let wrong = String::from_utf8_lossy(log).replace("a\n", "b\n").replace('7', "8");
        assert_warns(&read(&pcapng(&frames, wrong.as_bytes())), "no logged key fits");
    }
}

#[test]
fn a_damaged_capture_is_read_on_and_a_lost_magic_is_restored() {
    let frames = Vec::from_iter((0..6).map(|number| udp(0, [1, 2], &[b'a' + number; 4])));
    for (mut file, header) in [(pcap(RAW, &frames), 12), (pcapng(&frames, b""), 26)] {
        let third = memchr::memmem::find(&file, &frames[2]).unwrap();
        file[third - header..third].fill(0xEE);
        assert_warns(&read(&file), "damaged");
        assert_eq!(member(&read(&file), ":2"), b"aaaabbbbddddeeeeffff");
    }
    let sound = pcap(RAW, &frames);
    assert!(crate::repair(&[&[0; 4], &sound[4..]].concat()).unwrap().1.bytes == sound);
}

fn typed() -> Vec<u8> {
    let keys = [(2, 0x04), (0, 0x05), (0, 0x05), (0, 0x2A), (0, 0x07), (0, 0x50), (0, 0x39), (0, 0x06), (1, 0x16)];
    usb(keys.into_iter().flat_map(|(modifiers, key)| [key, key, 0].map(|key| vec![modifiers, 0, key, 0, 0, 0, 0, 0])))
}

#[test]
fn a_keyboard_types_as_an_editor_shows_it() {
    assert_eq!(regions(&read_clean(&typed()), Role::Aside), [("keyboard-1-2-1", &b"AbCd"[..])]);
}

/// A keyboard under the older profile in a btsnoop file, and one that notifies in a pcap file.
fn typed_over_bluetooth() -> [Vec<u8>; 2] {
    let frames = |channel: u8, head: &'static [u8]| {
        [4, 0, 5, 0, 6, 0].map(|key| {
            let data = [head, &[0, 0, key, 0, 0, 0, 0, 0]].concat();
            [&[2, 0x12, 0x20, data.len() as u8 + 4, 0, data.len() as u8, 0, channel, 0], &data[..]].concat()
        })
    };
    let record = |frame: Vec<u8>| {
        [[frame.len() as u32, frame.len() as u32, 1, 0, 0, 0].map(u32::to_be_bytes).concat(), frame].concat()
    };
    let snooped =
        [b"btsnoop\0\0\0\0\x01\0\0\x03\xEA".to_vec(), frames(0x41, b"\xA1\x01").map(record).concat()].concat();
    [snooped, pcap(201, &frames(4, b"\x1B\x07\0").map(|frame| [vec![0, 0, 0, 1], frame].concat()))]
}

#[test]
fn a_bluetooth_keyboard_types_too() {
    for (file, name) in typed_over_bluetooth().iter().zip(["keyboard-18-0", "keyboard-18-7"]) {
        assert_eq!(regions(&read_clean(file), Role::Aside), [(name, &b"abc"[..])]);
    }
}

#[test]
fn a_connection_after_a_fin_is_another_even_with_the_same_numbers() {
    let closed = |said: &[u8]| {
        let mut frames = connection([4000, 9], [said, b""], 50);
        frames.last_mut().unwrap()[33] |= 1;
        frames
    };
    let contents = read_clean(&pcap(RAW, &[closed(b"the first"), closed(b"the other")].concat()));
    assert_eq!(Vec::from_iter(contents.members.iter().map(|own| own.to_vec())), [b"the first", b"the other"]);
}

/// A circle, of which the second half is drawn, as mice of three kinds and a pen report it.
fn pointed() -> [Vec<u8>; 4] {
    let at = |step: i32| [f64::cos, f64::sin].map(|own| (2000.0 + 300.0 * own(f64::from(step) / 16.0)) as i16);
    type Report = fn(u8, [i16; 2], [i16; 2]) -> Vec<u8>;
    let reports: [Report; 4] = [
        |button, _, [x, y]| vec![button, x as u8, y as u8, 0],
        |button, _, [x, y]| [&[1, button][..], &x.to_le_bytes(), &y.to_le_bytes(), &[0, 0]].concat(),
        |button, _, [x, y]| vec![2, button, 0, x as u8, (x >> 8) as u8 & 15 | (y << 4) as u8, (y >> 4) as u8, 0],
        |button, [x, y], _| [&[2, 0xE0 | button][..], &x.to_le_bytes(), &y.to_le_bytes(), &[button * 99, 0]].concat(),
    ];
    reports.map(|report| {
        usb((0..100)
            .map(|step| report((step >= 50).into(), at(step), [0, 1].map(|axis| at(step)[axis] - at(step - 1)[axis]))))
    })
}

#[test]
fn a_pointer_draws_the_same_in_each_layout() {
    for file in pointed() {
        let Items::Strokes(strokes) = &read_clean(&file).channels[0].items else { panic!() };
        let [stroke] = &strokes[..] else { panic!("{strokes:?}") };
        assert_eq!((stroke.len(), stroke[49][0] - stroke[0][0], stroke[25][1] - stroke[0][1]), (50, 598, -304));
    }
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    let names = pcap(
        RAW,
        &Vec::from_iter((0..9).flat_map(|number| [question(&format!("{number}.a.b")), ping(number, b"data")])),
    );
    let tls = under_tls().into_iter().map(|(frames, log)| pcapng(&frames, log));
    let single = [http(), websocket(), transfers(), typed(), names];
    [
        on_each_link(),
        fragmented().into(),
        mail().into(),
        pointed().into(),
        typed_over_bluetooth().into(),
        single.into(),
        tls.collect(),
    ]
    .concat()
}
