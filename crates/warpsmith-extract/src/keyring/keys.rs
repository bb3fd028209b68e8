//! The passwords that the user brings.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use warpsmith_keys::{Mask, Rules, Shard, Source};

use crate::Error;

type Watcher = dyn Fn(&KeyProgress) -> ControlFlow<()> + Send + Sync;

/// Passwords to try besides those that are guessed. Lists and masks are tried in the order in which they are added.
///
/// ```
/// use warpsmith_extract::{Backend, Extractor, Keys};
///
/// let keys = Keys::default().password("hunter2").mask("flag?d?d?d")?;
/// let extractor = Extractor::new(Backend::Auto).with_keys(keys);
/// # Ok::<(), warpsmith_extract::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Keys {
    pub(super) passwords: Vec<Vec<u8>>,
    pub(super) sources: Vec<Source>,
    pub(super) rules: Option<Rules>,
    pub(super) has_seeds: bool,
    pub(super) shard: Shard,
    pub(super) watcher: Option<Arc<Watcher>>,
    /// As a report lists them.
    pub(crate) options: Vec<String>,
}

impl Keys {
    /// Adds a password that is believed to be right. A plausible header under it is enough for a finding. It may be
    /// written as `$HEX[…]`, as reports write one that is not UTF-8.
    #[must_use]
    pub fn password(mut self, password: impl Into<Vec<u8>>) -> Self {
        let password = password.into();
        self.options.push("--password …".into());
        self.passwords.push(warpsmith_keys::spelled_in_hex(&password).unwrap_or(password));
        self
    }

    /// Adds a file with one password to a line, plain or compressed with gzip. It may be read several times.
    ///
    /// # Errors
    /// If its start cannot be read as a list.
    pub fn wordlist(mut self, path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        self.options.push(format!("--wordlist {}", path.display()));
        self.sources.push(Source::list(path)?);
        Ok(self)
    }

    /// Adds all passwords of a mask in hashcat's notation, such as `?u?l?l?l?d?d`. As in hashcat, the path of a file
    /// stands for the masks in it, one to a line.
    ///
    /// # Errors
    /// If it is no such mask, or the file cannot be read as masks.
    pub fn mask(mut self, mask: &str) -> Result<Self, Error> {
        let masks = if Path::new(mask).is_file() || mask.to_ascii_lowercase().ends_with(".hcmask") {
            let bytes = read_small(Path::new(mask))?;
            Mask::list(&encoding_rs::UTF_8.decode(&bytes).0)
        } else {
            mask.parse().map(|mask| vec![mask])
        };
        self.options.push(format!("--mask {mask}"));
        self.sources.extend(masks.map_err(|error| refuse(&error))?.into_iter().map(Source::Mask));
        Ok(self)
    }

    /// Adds a file of rules in hashcat's notation. Each word of the lists is then tried under each rule, and only so. The
    /// guesses are tried under them too. As in hashcat, each rule of a further file follows each of those before it.
    ///
    /// # Errors
    /// If the file cannot be read as rules.
    pub fn rules(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        self.options.push(format!("--rules {}", path.as_ref().display()));
        let bytes = read_small(path.as_ref())?;
        let (encoding, mark) = encoding_rs::Encoding::for_bom(&bytes).unwrap_or((encoding_rs::UTF_8, 0));
        // A rule may add any byte, so only a file that says that it is UTF-16 is decoded.
        let decoded = (encoding != encoding_rs::UTF_8).then(|| encoding.decode(&bytes).0);
        let rules = Rules::parse(decoded.as_ref().map_or(&bytes[mark..], |text| text.as_bytes()));
        let all = rules.and_then(|rules| self.rules.as_ref().map_or(Ok(rules.clone()), |before| before.then(&rules)));
        Ok(Self { rules: Some(all.map_err(|error| refuse(&error))?), ..self })
    }

    pub(super) fn ruled_sources(&self) -> Vec<Source> {
        let ruled = |source: &Source| match (source, &self.rules) {
            (Source::List(_), Some(rules)) => Source::Ruled(source.clone().into(), rules.clone()),
            _ => source.clone(),
        };
        self.sources.iter().map(ruled).collect()
    }

    /// Also tries all 2³² of steghide's seeds. That finds any of its payloads, and reads one that is not encrypted.
    #[must_use]
    pub fn seeds(mut self) -> Self {
        self.options.push("--seeds".into());
        Self { has_seeds: true, ..self }
    }

    /// Tries only one of `count` equal shares of the lists, masks and seeds. Share `count` is share 0.
    #[must_use]
    pub fn shard(mut self, index: u32, count: std::num::NonZeroU32) -> Self {
        self.options.push(format!("--shard {index}/{count}"));
        Self { shard: Shard { index: index % count, count: count.get() }, ..self }
    }

    /// Calls `watcher` about ten times a second while lists, masks or seeds are tried. Once it breaks, the extractor
    /// tries no more of them, and its reports say so.
    #[must_use]
    pub fn watched_by(self, watcher: impl Fn(&KeyProgress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self }
    }
}

fn refuse(error: &dyn fmt::Display) -> Error {
    Error::Keys(error.to_string())
}

fn read_small(path: &Path) -> Result<Vec<u8>, Error> {
    const LONGEST: u64 = 16 << 20;
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(LONGEST + 1).read_to_end(&mut bytes)).map_err(|error| refuse(&error))?;
    let too_long = || refuse(&format!("a file of masks or rules has at most {} MiB", LONGEST >> 20));
    if bytes.len() as u64 > LONGEST { Err(too_long()) } else { Ok(bytes) }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").field("sources", &self.sources).finish_non_exhaustive()
    }
}

/// How far one pass over a list, a mask or the seeds has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyProgress {
    /// The tools and the keys, as in `steghide: rockyou.txt`.
    pub task: String,
    /// How many keys have been tried.
    pub keys: u64,
    /// From 0 to 1.
    pub share: f64,
    /// Since the pass began.
    pub elapsed: Duration,
}

impl KeyProgress {
    pub(super) fn of(progress: &warpsmith_keys::Progress) -> Self {
        let source = match progress.source.base() {
            Source::List(path) => path.file_name().unwrap_or_default().to_string_lossy(),
            Source::Mask(mask) => format!("a mask of {} keys", mask.count()).into(),
            Source::Seeds => "all seeds".into(),
            Source::Words(_) | Source::Lines(_) | Source::Ruled(..) => "guesses".into(),
        };
        let task = format!("{}: {source}", progress.tools.join(", "));
        Self { task, keys: progress.keys, share: progress.share, elapsed: progress.elapsed }
    }
}
