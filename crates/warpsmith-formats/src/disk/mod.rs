//! Disk images: their partitions, and the files of their file systems.
//!
//! These parsers are our own, since libraries give neither deleted entries nor the places of a file's bytes.

pub(crate) mod exfat;
pub(crate) mod ext;
pub(crate) mod fat;
pub(crate) mod iso;
mod journal;
pub(crate) mod ntfs;
pub(crate) mod partitions;
pub(crate) mod squashfs;
mod volume;
