//! Packet captures, built from the protocols' descriptions.

/// The last bytes of the addresses of the two ends.
pub const ENDS: [u8; 2] = [1, 2];

/// A pcap file of this link type, with a millisecond between its frames.
pub fn pcap(link: u32, frames: &[Vec<u8>]) -> Vec<u8> {
    timed(link, (0..).step_by(1000).zip(frames.iter().cloned()))
}

/// Each frame has its time in microseconds.
pub fn timed(link: u32, frames: impl Iterator<Item = (u32, Vec<u8>)>) -> Vec<u8> {
    let mut file = [0xA1B2_C3D4, 0x4_0002, 0, 0, 65535, link].map(u32::to_le_bytes).concat();
    for (time, frame) in frames {
        let length = frame.len() as u32;
        file.extend(
            [1_700_000_000 + time / 1_000_000, time % 1_000_000, length, length].map(u32::to_le_bytes).concat(),
        );
        file.extend(frame);
    }
    file
}

/// The link type of bare IP packets.
pub const RAW: u32 = 101;

/// An IPv4 packet from the end with this index to the other.
pub fn ip(from: usize, protocol: u8, payload: &[u8]) -> Vec<u8> {
    let length = (20 + payload.len() as u16).to_be_bytes();
    [
        &[0x45, 0],
        &length[..],
        &[0, 0, 0, 0, 64, protocol, 0, 0, 10, 0, 0, ENDS[from], 10, 0, 0, ENDS[1 - from]],
        payload,
    ]
    .concat()
}

/// `ports` are those of the two ends, whichever sends.
pub fn udp(from: usize, ports: [u16; 2], data: &[u8]) -> Vec<u8> {
    let header = [ports[from], ports[1 - from], 8 + data.len() as u16, 0].map(u16::to_be_bytes);
    ip(from, 17, &[header.as_flattened(), data].concat())
}

/// An echo request.
pub fn ping(number: u16, data: &[u8]) -> Vec<u8> {
    ip(0, 1, &[&[8, 0, 0, 0, 0, 7], &number.to_be_bytes()[..], data].concat())
}

/// A question for the address of a name.
pub fn question(name: &str) -> Vec<u8> {
    let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    udp(0, [4000, 53], &[&b"\0\x07\x01\0\0\x01\0\0\0\0\0\0"[..], &Vec::from_iter(labels), b"\0\0\x01\0\x01"].concat())
}

/// The handshake, and then all that each end says in segments of `size`. Sequence numbers wrap around on the way.
pub fn connection(ports: [u16; 2], said: [&[u8]; 2], size: usize) -> Vec<Vec<u8>> {
    const FIRST: u32 = u32::MAX - 20;
    let segment = |from: usize, at: usize, flags: u8, data: &[u8]| {
        let (ports, sequence) = ([ports[from], ports[1 - from]].map(u16::to_be_bytes), FIRST.wrapping_add(at as u32));
        ip(
            from,
            6,
            &[ports.as_flattened(), &sequence.to_be_bytes(), &[0, 0, 0, 0, 0x50, flags, 9, 9, 0, 0, 0, 0], data]
                .concat(),
        )
    };
    let data = (0..2).flat_map(|from| {
        (1..).step_by(size).zip(said[from].chunks(size)).map(move |(at, own)| segment(from, at, 0x18, own))
    });
    [segment(0, 0, 0x02, b""), segment(1, 0, 0x12, b"")].into_iter().chain(data).collect()
}

/// A response of HTTP with these further headers, each ended by a line end.
pub fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// A capture of USBPcap, with these reports from one device.
pub fn usb(reports: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let frame = |report: Vec<u8>| {
        [&[27, 0][..], &[0; 15], &[1, 0, 2, 0, 0x81, 1, report.len() as u8, 0, 0, 0], &report].concat()
    };
    pcap(249, &Vec::from_iter(reports.map(frame)))
}
