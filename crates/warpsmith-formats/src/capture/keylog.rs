//! The secrets that a program logs when `SSLKEYLOGFILE` is set (RFC 9850).

use std::collections::HashMap;

use data_encoding::HEXLOWER_PERMISSIVE;
use memchr::memmem;

use crate::bytes::clip;
use crate::{Blob, Member, Standing};

/// The master secret of TLS 1.2.
pub(super) const MASTER: &str = "CLIENT_RANDOM";
/// Those of TLS 1.3, for each side in the order in which they come into use.
pub(super) const TRAFFIC: [[&str; 3]; 2] = [
    ["CLIENT_EARLY_TRAFFIC_SECRET", "CLIENT_HANDSHAKE_TRAFFIC_SECRET", "CLIENT_TRAFFIC_SECRET_0"],
    ["SERVER_EARLY_TRAFFIC_SECRET", "SERVER_HANDSHAKE_TRAFFIC_SECRET", "SERVER_TRAFFIC_SECRET_0"],
];

/// So much of a file is read as a log.
pub(crate) const LONGEST: usize = 64 << 20;

/// Each secret by its label and by the random bytes of its connection's ClientHello.
#[derive(Default)]
pub(crate) struct KeyLog(HashMap<(&'static str, Vec<u8>), Vec<u8>>);

impl KeyLog {
    /// From whichever of a capture's members have such lines.
    pub(super) fn among(members: &[Member]) -> Self {
        let mut log = Self::default();
        for member in members.iter().filter(|member| member.standing != Standing::Explained) {
            let bytes = member.unpack(LONGEST as u64).bytes;
            if member.standing == Standing::Remains || crate::is_text(&bytes.head(512)) {
                log.add(&bytes.slice(bytes.len().saturating_sub(LONGEST)..usize::MAX).head(LONGEST));
            }
        }
        log
    }

    /// Whether a file starts as a log does.
    pub fn is_one(file: &Blob) -> bool {
        let (mut log, head) = (Self::default(), file.head(1 << 12));
        log.add(&head);
        !log.is_empty() && crate::is_text(&head)
    }

    fn add(&mut self, text: &[u8]) {
        for &label in TRAFFIC.as_flattened().iter().chain(&[MASTER]) {
            for at in memmem::find_iter(text, label) {
                let words = clip(text, at + label.len(), 256).split(|byte| !byte.is_ascii_hexdigit());
                let mut words = words.filter(|word| !word.is_empty()).map(|word| HEXLOWER_PERMISSIVE.decode(word));
                if let (Some(Ok(random)), Some(Ok(secret))) = (words.next(), words.next())
                    && random.len() == 32
                    && matches!(secret.len(), 32 | 48)
                {
                    self.0.insert((label, random), secret);
                }
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn secret(&self, label: &'static str, random: &[u8]) -> Option<&[u8]> {
        self.0.get(&(label, random.to_vec())).map(Vec::as_slice)
    }
}
