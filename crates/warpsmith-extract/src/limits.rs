//! The sizes past which input is refused. `docs/commands/limits.md` lists them for users.

/// The largest file that is held in memory, as one from a pipe is.
pub const FILE_BYTES: u64 = warpsmith_formats::limits::WHOLE_BYTES;

/// The largest file that is read where it lies.
pub(crate) const ON_DISK_BYTES: u64 = 1 << 40;

/// The most findings that are kept of one file, apart from flags.
pub(crate) const FINDINGS: usize = 10_000;

/// The most flags that are kept of one file.
pub(crate) const FLAGS: usize = 100_000;

/// The most warnings, and the most hints, about one file.
pub(crate) const REMARKS: usize = 100;

/// The most hints at views of one file.
pub(crate) const VIEW_HINTS: usize = 3;

/// The most nested files that are listed for one file.
pub(crate) const LISTED_FILES: usize = 1000;

/// The most pieces of metadata that are listed for one file.
pub(crate) const METADATA: usize = 10_000;

/// How many files deep, one inside the next, the search goes unless it is told otherwise.
pub const NESTING: u16 = 10_000;

/// The most pixels in one picture or animation.
pub(crate) const PIXELS: u64 = warpsmith_formats::limits::PIXELS;

/// A larger archive is read where it lies, and a larger member that has no structure a window at a time.
pub(crate) const IN_MEMORY: usize = 32 << 20;

/// What may still be taken out of one file, at all depths together. Each method says which limit has been passed.
pub(crate) struct Allowance {
    pub bytes: u64,
    pixels: u64,
    files: usize,
    most_files: usize,
    nesting: usize,
}

impl Allowance {
    pub fn new(size: usize, nesting: usize) -> Self {
        let bytes = (size as u64).saturating_mul(100).clamp(1 << 30, warpsmith_formats::limits::UNPACKED_BYTES);
        let (bytes, files) = (bytes.max(4 * size as u64), 2 * warpsmith_formats::limits::members(size));
        // A drawing has hundreds of pixels for each byte of its file.
        Self { bytes, pixels: PIXELS + 512 * size as u64, files, most_files: files, nesting }
    }

    /// Layers of base64 count only as steps.
    pub fn reach(&self, depth: usize, steps: usize) -> Result<(), String> {
        let most_steps = 8 * self.nesting.max(32);
        match () {
            () if depth > self.nesting => {
                Err(format!("nesting deeper than the limit of {} levels, which --depth raises", self.nesting))
            }
            () if steps > most_steps => Err(format!("more layers than the limit of {most_steps} steps")),
            () => Ok(()),
        }
    }

    pub fn count_file(&mut self) -> Result<(), String> {
        let too_many = || format!("more nested files than the limit of {}", self.most_files);
        self.files.checked_sub(1).map(|left| self.files = left).ok_or_else(too_many)
    }

    pub fn spend(&mut self, bytes: u64) -> Result<(), String> {
        let too_many = || "more nested bytes than the limit for a file of this size".into();
        self.bytes.checked_sub(bytes).map(|left| self.bytes = left).ok_or_else(too_many)
    }

    pub fn look_at(&mut self, pixels: u64) -> Result<(), String> {
        let too_many = || "nested pictures have more pixels than the limit for a file of this size".into();
        self.pixels.checked_sub(pixels).map(|left| self.pixels = left).ok_or_else(too_many)
    }
}

/// One pass over the lists serves as many files as have tables of this size together.
pub(crate) const PREPARED_BYTES: usize = 512 << 20;

/// The most that a zlib stream in a layout is expanded to.
pub(crate) const STREAM_BYTES: usize = 1 << 30;

/// Among so many pictures in one archive, those of at most so many pixels are icons, and get a quick search by default.
pub(crate) const CROWD: usize = 256;
pub(crate) const ICON_PIXELS: u64 = 128 * 128;
