//! Printing from a kernel.

use core::fmt::Arguments;

/// Prints a line from a kernel, with `std`'s formatting. It is for debugging: it is slow, and takes local memory.
///
/// A GPU's lines reach standard output when the host next waits for the device. The driver keeps the last megabyte or
/// so of them, and lines of more than 255 bytes may be mixed with other threads'.
#[macro_export]
macro_rules! println {
    ($($format:tt)+) => {
        $crate::print_line(::core::format_args!($($format)+))
    };
}

/// The body of [`println!`](crate::println).
#[inline(never)]
pub fn print_line(line: Arguments) {
    twin!(device => device::print_line(line), host => std::println!("{line}"))
}

#[cfg(target_arch = "nvptx64")]
mod device {
    use core::fmt::{self, Arguments, Write};

    const CAPACITY: usize = 255;

    unsafe extern "C" {
        fn vprintf(format: *const u8, arguments: *const *const u8) -> i32;
    }

    struct Pending {
        bytes: [u8; CAPACITY + 1],
        len: usize,
    }

    impl Pending {
        #[inline(never)]
        fn flush(&mut self) {
            self.bytes[core::mem::take(&mut self.len)] = 0;
            // SAFETY: the format asks for one string, and both end in a zero.
            unsafe { vprintf(c"%s".as_ptr().cast(), &self.bytes.as_ptr()) };
        }
    }

    impl Write for Pending {
        #[inline(never)]
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for byte in text.bytes().filter(|&byte| byte != 0) {
                if self.len == CAPACITY {
                    self.flush();
                }
                self.bytes[self.len] = byte;
                self.len += 1;
            }
            Ok(())
        }
    }

    pub fn print_line(line: Arguments) {
        let mut pending = Pending { bytes: [0; CAPACITY + 1], len: 0 };
        writeln!(pending, "{line}").ok();
        pending.flush();
    }
}
