//! Runs FFmpeg from the PATH on one file. It is told the container, may open only files and pipes, and has limits.

use std::io::{self, BufReader, Read, Seek};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, OnceLock};

use tempfile::NamedTempFile;

use crate::codec::{self, Output, Stop};
use crate::{Blob, Gap, Unpacked, limits};

/// A file for FFmpeg. A clone shares the copy on the disk that it may need.
#[derive(Clone)]
pub(super) struct Input {
    bytes: Blob,
    /// FFmpeg's name for the container. Left to guess, it would follow a playlist to other files.
    demuxer: &'static str,
    copy: Arc<OnceLock<Result<OnDisk, String>>>,
}

enum OnDisk {
    /// It has no name, so it cannot be left behind. FFmpeg opens it afresh through its standard input.
    #[cfg(target_os = "linux")]
    Unnamed(std::fs::File),
    #[cfg_attr(target_os = "linux", expect(dead_code, reason = "only other systems need a name"))]
    Named(NamedTempFile),
}

impl OnDisk {
    #[cfg(target_os = "linux")]
    fn of(bytes: &Blob) -> io::Result<Self> {
        if let Some(file) = bytes.as_file() {
            return file.try_clone().map(Self::Unnamed);
        }
        let mut file = tempfile::tempfile()?;
        io::copy(&mut BufReader::with_capacity(1 << 20, bytes.reader()), &mut file).map(|_| Self::Unnamed(file))
    }

    #[cfg(not(target_os = "linux"))]
    fn of(bytes: &Blob) -> io::Result<Self> {
        let mut file = NamedTempFile::new()?;
        io::copy(&mut BufReader::with_capacity(1 << 20, bytes.reader()), &mut file).map(|_| Self::Named(file))
    }
}

/// A running program, which ends when this is dropped.
pub(super) struct Running {
    child: Child,
    pub output: BufReader<ChildStdout>,
    complaints: std::fs::File,
    _input: Input,
}

impl Input {
    pub fn new(bytes: Blob, demuxer: &'static str) -> Self {
        Self { bytes, demuxer, copy: Arc::default() }
    }

    /// `program` is `ffmpeg` or `ffprobe`, and `arguments` follow the input.
    pub fn start(&self, program: &str, arguments: &[&str]) -> Result<Running, Gap> {
        let copy = self.copy.get_or_init(|| OnDisk::of(&self.bytes).map_err(|error| error.to_string()));
        let copy =
            copy.as_ref().map_err(|error| Gap::left_out(format!("a temporary file cannot be written: {error}")))?;
        self.spawn(copy, program, arguments).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Gap::left_out(format!(
                "it is not decoded, since {program} is not on the PATH; install FFmpeg, as with `apt install ffmpeg` or `brew install ffmpeg`"
            )),
            _ => Gap::left_out(format!("it is not decoded, since {program} cannot be started: {error}")),
        })
    }

    fn spawn(&self, copy: &OnDisk, program: &str, arguments: &[&str]) -> io::Result<Running> {
        let (mut command, complaints) = (Command::new(program), tempfile::tempfile()?);
        command.args(["-v", "fatal", "-max_alloc", &(2 * limits::DECODER_BYTES).to_string()]);
        if program == "ffmpeg" {
            // In seconds of the processor. A megabyte of any ordinary film takes less than a tenth of this.
            command.args(["-nostdin", "-timelimit", &(120 + self.bytes.len() / 20_000).to_string()]);
        }
        command.args([
            "-protocol_whitelist",
            "file,pipe",
            "-max_pixels",
            &limits::PIXELS.to_string(),
            "-f",
            self.demuxer,
            "-i",
        ]);
        match copy {
            #[cfg(target_os = "linux")]
            OnDisk::Unnamed(file) => command.arg("file:/dev/stdin").stdin(file.try_clone()?),
            OnDisk::Named(file) => command.arg(format!("file:{}", file.path().display())).stdin(Stdio::null()),
        };
        // With this variable, FFmpeg would write a log into the current folder.
        command.env_remove("FFREPORT").args(arguments).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut child = command.spawn()?;
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Running { child, output, complaints, _input: self.clone() })
    }

    /// What FFmpeg writes with these arguments.
    pub fn convert(&self, arguments: &[&str], budget: u64) -> Unpacked {
        let mut running = match self.start("ffmpeg", &[arguments, &["pipe:1"]].concat()) {
            Ok(running) => running,
            Err(gap) => return Unpacked::missing(gap),
        };
        // A small picture or a quiet recording decodes to far more than an archive's member does.
        let mut output = Output::keeping(self.bytes.len(), budget).limited_to(limits::WHOLE_BYTES);
        let stop = codec::drain(&mut running.output, |_| 0, 0..usize::MAX, &mut output, |_| {}).stop;
        let unpacked = output.finish(stop);
        if stop == Stop::End { Unpacked { gap: unpacked.gap.or(running.finish().err()), ..unpacked } } else { unpacked }
    }
}

impl Running {
    /// For when all its output has been read.
    pub fn finish(&mut self) -> Result<(), Gap> {
        if self.child.wait().is_ok_and(|status| status.success()) {
            return Ok(());
        }
        let mut complaints = String::new();
        _ = self.complaints.rewind().and_then(|()| (&self.complaints).take(1 << 12).read_to_string(&mut complaints));
        let cause = complaints.lines().next().unwrap_or("it is damaged, or in a codec that this FFmpeg lacks");
        Err(Gap::lost(format!("FFmpeg cannot decode it: {}", cause.trim_start_matches("file:/dev/stdin: "))))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
