//! How the arguments of steps are written and read.

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode, utf8_percent_encode};

/// What would end a step, or the quotes that a shell needs around it.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'|').add(b';').add(b'>').add(b'\'');

pub(crate) trait Argument: Sized + Send + Sync + 'static {
    fn write(&self) -> String;
    fn read(written: &str) -> Option<Self>;
}

/// For types that are displayed and parsed with no sign that needs an escape.
macro_rules! argument_by_text {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn write(&self) -> String {
                self.to_string()
            }

            fn read(written: &str) -> Option<Self> {
                written.parse().ok()
            }
        }
    )*};
}

argument_by_text!(u8, i8, u32, i64, usize, std::num::NonZeroUsize, warpsmith_media::audio::Track);

impl Argument for () {
    fn write(&self) -> String {
        String::new()
    }

    fn read(written: &str) -> Option<Self> {
        written.is_empty().then_some(())
    }
}

impl Argument for String {
    fn write(&self) -> String {
        let escaped = utf8_percent_encode(self, ESCAPED).to_string();
        // Spaces around a step mean nothing.
        if escaped.ends_with(' ') { escaped.replace(' ', "%20") } else { escaped }
    }

    fn read(written: &str) -> Option<Self> {
        Some(percent_decode_str(written).decode_utf8_lossy().into_owned())
    }
}

/// Any bytes.
pub(crate) struct Password(pub Vec<u8>);

impl Argument for Password {
    fn write(&self) -> String {
        percent_encode(&self.0, ESCAPED).to_string().replace(' ', "%20")
    }

    fn read(written: &str) -> Option<Self> {
        Some(Self(percent_decode_str(written).collect()))
    }
}

/// One byte or more.
pub(crate) struct Hex(pub Vec<u8>);

impl Argument for Hex {
    fn write(&self) -> String {
        HEXLOWER.encode(&self.0)
    }

    fn read(written: &str) -> Option<Self> {
        HEXLOWER_PERMISSIVE.decode(written.as_bytes()).ok().filter(|bytes| !bytes.is_empty()).map(Self)
    }
}

impl<A: Argument> Argument for Option<A> {
    fn write(&self) -> String {
        self.as_ref().map(A::write).unwrap_or_default()
    }

    fn read(written: &str) -> Option<Self> {
        if written.is_empty() { Some(None) } else { A::read(written).map(Some) }
    }
}

/// With a colon between them. Only the second may have colons of its own.
impl<A: Argument, B: Argument> Argument for (A, B) {
    fn write(&self) -> String {
        let (first, rest) = (self.0.write(), self.1.write());
        if rest.is_empty() { first } else { format!("{first}:{rest}") }
    }

    fn read(written: &str) -> Option<Self> {
        let (first, rest) = written.split_once(':').unwrap_or((written, ""));
        A::read(first).zip(B::read(rest))
    }
}
