//! What a search can be told. Fields are named as in a settings file.

use std::path::PathBuf;

use serde::Deserialize;
use warpsmith_runtime::Device;
use warpsmith_types::paths::{FAN, MAX_WIDTH};

pub use crate::bits::Bits;
use crate::error::within;
use crate::{Error, Result, document};

pub(crate) const MAX_CANDIDATE_BYTES: usize = 1024;
const MAX_CANDIDATES: usize = 1024;
const MAX_NODES: usize = 1 << 22;

/// Declares a section with each field's default beside it.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* #[doc = concat!("\n\nDefault: `", stringify!($default), "`")] pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }
    };
}

section! {
    /// All the settings. Start from [`Settings::default`] or [`Settings::parse`].
    Settings {
        /// A signature file, for the program that reads the settings to load. The search itself opens no files.
        signature_dictionary_path: Option<PathBuf> = None,
        /// When a prefix is given up.
        early_stopping: EarlyStopping = EarlyStopping::default(),
        /// The entropy that a prefix must keep to from the second stage of early stopping.
        entropy_thresholds: EntropyThresholds = EntropyThresholds::default(),
        /// How strings are scored.
        heuristics: Scoring = Scoring::default(),
        /// The bits that a path may take.
        bit_pruning: Bits = Bits::default(),
        /// The size of the trie.
        memoization: Memoization = Memoization::default(),
        /// How the work is shared out. It never changes a result.
        performance: Performance = Performance::default(),
        /// How far the search goes.
        limits: Limits = Limits::default(),
        /// What is reported.
        output: Output = Output::default(),
    }
}

section! {
    /// The three stages of early stopping.
    EarlyStopping {
        /// With `false` nothing is stopped, and a candidate may have any score.
        enabled: bool = true,
        /// The length from which the first stage applies.
        level1_bytes: usize = 4,
        /// The length from which the second stage applies.
        level2_bytes: usize = 8,
        /// The length from which the third stage applies.
        level3_bytes: usize = 16,
        /// The least heuristic score that passes the first stage.
        level1_threshold: f64 = 0.2,
        /// The least heuristic score that passes the second stage.
        level2_threshold: f64 = 0.3,
        /// The least heuristic score that passes the third stage.
        level3_threshold: f64 = 0.4,
        /// Whether the thresholds follow the best score of all shorter strings.
        adaptive_thresholds: bool = true,
        /// The least score of a candidate.
        prune_threshold: f64 = 0.3,
    }
}

section! {
    /// Bounds on entropy, in bits a byte.
    EntropyThresholds {
        /// The least.
        min: f64 = 0.1,
        /// The most.
        max: f64 = 7.9,
    }
}

section! {
    /// The `heuristics` section.
    Scoring {
        /// The parts of the score.
        weights: ScoreWeights = ScoreWeights::default(),
        /// The parts of the heuristic score.
        components: HeuristicWeights = HeuristicWeights::default(),
        /// The share of printable bytes from which a candidate is called text. It does not change the score.
        min_printable_ratio: f64 = 0.95,
        /// The run of zeros at which that heuristic has fallen to 1/e.
        max_null_run: u32 = 16,
    }
}

section! {
    /// The weights of the score. They are divided by their sum.
    ScoreWeights {
        /// Of the signature's confidence.
        signature: f64 = 0.40,
        /// Of the heuristic score.
        heuristic: f64 = 0.30,
        /// Of the length.
        length: f64 = 0.15,
        /// Of the validator's verdict.
        structure: f64 = 0.15,
    }
}

section! {
    /// The weights of the heuristic score. They are divided by their sum.
    HeuristicWeights {
        /// Of entropy that is not extreme.
        entropy: f64 = 0.25,
        /// Of the share of printable bytes.
        printable: f64 = 0.25,
        /// Of the share of bytes that are not control characters.
        control: f64 = 0.15,
        /// Of having no long run of zeros.
        null_run: f64 = 0.15,
        /// Of valid UTF-8.
        utf8: f64 = 0.20,
    }
}

section! {
    /// The trie's capacity, which is the lower of the two given.
    Memoization {
        /// Has no effect: the trie is the search, and evaluates no prefix twice.
        enabled: bool = true,
        /// In MiB, at 48 bytes a node.
        max_cache_size_mb: usize = 1024,
        /// In nodes.
        max_entries: usize = 65_536,
    }
}

section! {
    /// Threads, streams and launches.
    Performance {
        /// The most CPU threads, or 0 for one on each core.
        max_parallel_workers: usize = 0,
        /// The most GPU streams. Each level waits for the last, so there is work for two.
        cuda_streams: usize = Device::STREAMS,
        /// The most prefixes that one kernel launch evaluates, rounded up to the 256 children of a node.
        batch_size: usize = MAX_WIDTH * FAN,
    }
}

section! {
    /// Where a search is cut short.
    Limits {
        /// The longest candidate.
        max_bytes: usize = 128,
        /// No level is started after this time.
        seconds: Option<f64> = None,
    }
}

section! {
    /// The candidates and figures that are reported.
    Output {
        /// How many candidates.
        top_n_results: usize = 10,
        /// Whether strings that were stopped, or score under the prune threshold, are candidates too.
        save_partials: bool = false,
        /// Whether each candidate has its path.
        include_paths: bool = true,
        /// How many of the metrics a program should print.
        metrics_verbosity: Verbosity = Verbosity::Full,
    }
}

/// How many of the metrics a program should print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Verbosity {
    /// None.
    Minimal,
    /// Paths covered, prefixes evaluated, and the time.
    Standard,
    /// All.
    Full,
}

impl TryFrom<String> for Verbosity {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "minimal" => Ok(Self::Minimal),
            "standard" => Ok(Self::Standard),
            "full" => Ok(Self::Full),
            _ => Err(format!("`{name}` is not minimal, standard or full")),
        }
    }
}

impl Settings {
    /// Reads a settings file in JSON or YAML. What it leaves out keeps its default.
    ///
    /// # Errors
    /// If it is neither, or has an unknown key or a bad value.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let settings: Self = document::parse(file)?;
        settings.check().map(|()| settings)
    }

    /// Checks each value against its range.
    ///
    /// # Errors
    /// Names the first that is outside it.
    pub fn check(&self) -> Result<()> {
        let Self { early_stopping: stop, entropy_thresholds: entropy, heuristics: scoring, .. } = self;
        let most = u32::MAX as usize;
        within("early_stopping.level1_bytes", stop.level1_bytes, 2..=most)?;
        within("early_stopping.level2_bytes", stop.level2_bytes, stop.level1_bytes..=most)?;
        within("early_stopping.level3_bytes", stop.level3_bytes, stop.level2_bytes..=most)?;
        within("early_stopping.level1_threshold", stop.level1_threshold, 0.0..=1.0)?;
        within("early_stopping.level2_threshold", stop.level2_threshold, 0.0..=1.0)?;
        within("early_stopping.level3_threshold", stop.level3_threshold, 0.0..=1.0)?;
        within("early_stopping.prune_threshold", stop.prune_threshold, 0.0..=1.0)?;
        within("entropy_thresholds.min", entropy.min, 0.0..=8.0)?;
        within("entropy_thresholds.max", entropy.max, entropy.min..=8.0)?;

        let ScoreWeights { signature, heuristic, length, structure } = scoring.weights;
        let parts = [("signature", signature), ("heuristic", heuristic), ("length", length), ("structure", structure)];
        check_weights("heuristics.weights", &parts)?;
        let HeuristicWeights { entropy, printable, control, null_run, utf8 } = scoring.components;
        let parts = [
            ("entropy", entropy),
            ("printable", printable),
            ("control", control),
            ("null_run", null_run),
            ("utf8", utf8),
        ];
        check_weights("heuristics.components", &parts)?;
        within("heuristics.min_printable_ratio", scoring.min_printable_ratio, 0.0..=1.0)?;
        within("heuristics.max_null_run", scoring.max_null_run, 1..=u32::MAX)?;

        within("memoization.max_cache_size_mb", self.memoization.max_cache_size_mb, 1..=most)?;
        within("memoization.max_entries", self.memoization.max_entries, 1..=MAX_NODES)?;
        within("performance.cuda_streams", self.performance.cuda_streams, 1..=most)?;
        within("performance.batch_size", self.performance.batch_size, 1..=most)?;
        within("limits.max_bytes", self.limits.max_bytes, 1..=MAX_CANDIDATE_BYTES)?;
        within("limits.seconds", self.limits.seconds.unwrap_or(0.0), 0.0..=f64::from(u32::MAX))?;
        within("output.top_n_results", self.output.top_n_results, 1..=MAX_CANDIDATES)
    }
}

fn check_weights(section: &str, weights: &[(&str, f64)]) -> Result<()> {
    weights.iter().try_for_each(|(name, weight)| within(&format!("{section}.{name}"), *weight, 0.0..=1.0))?;
    if weights.iter().all(|(_, weight)| *weight == 0.0) {
        return Err(Error::Invalid(format!("{section} are all 0")));
    }
    Ok(())
}
