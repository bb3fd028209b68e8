//! Which files a run searches.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, anyhow};
use walkdir::WalkDir;

pub struct Input {
    pub path: PathBuf,
    /// Why it cannot be searched, if listing it has shown that already.
    pub problem: Option<anyhow::Error>,
    pub is_in_folder: bool,
}

impl Input {
    fn in_folder(path: PathBuf, problem: Option<anyhow::Error>) -> Self {
        Self { path, problem, is_in_folder: true }
    }
}

/// One of several equal shares of the files, or of the keys.
#[derive(Clone, Copy)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    /// Slurm counts from 0 and GNU parallel from 1, so share N is share 0.
    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse::<u32>().ok().zip(count.parse().ok()));
        let numbers = numbers.filter(|&(index, count)| count > 0 && index <= count);
        let (index, count) = numbers.ok_or_else(|| anyhow!("{text:?} is not I/N with I at most N, such as 3/8"))?;
        Ok(Self { index: index % count, count })
    }
}

impl Shard {
    /// This goes by the path alone, so adding a file to a folder moves no other.
    fn holds(self, path: &Path) -> bool {
        crc32fast::hash(path.as_os_str().as_encoded_bytes()) % self.count == self.index
    }
}

/// Each path, or the files below it by name. All are listed first, so that what the run writes is not searched.
pub fn list(paths: &[PathBuf], shard: Option<Shard>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for root in paths {
        let listed = if root.is_dir() {
            below(root)
        } else {
            vec![Input { path: root.clone(), problem: None, is_in_folder: false }]
        };
        // Within a folder only the rest of the path counts, so it may be mounted anywhere.
        let key = |input: &Input| {
            input.path.strip_prefix(root).ok().filter(|_| input.path != *root).unwrap_or(root).to_owned()
        };
        inputs.extend(listed.into_iter().filter(|input| shard.is_none_or(|shard| shard.holds(&key(input)))));
    }
    inputs
}

/// The folders between the one of `roots` that a file was found in and the file. Among several roots, that one counts too.
pub fn folder_of(path: &Path, roots: &[PathBuf]) -> PathBuf {
    let within = |root: &PathBuf| {
        let below = path.strip_prefix(root).ok()?.parent()?;
        Some(
            root.file_name()
                .filter(|_| roots.len() > 1)
                .map_or_else(|| below.to_owned(), |name| Path::new(name).join(below)),
        )
    };
    let steps = roots.iter().find_map(within).unwrap_or_default();
    steps.components().filter(|step| matches!(step, std::path::Component::Normal(_))).collect()
}

/// Links to files are read. A link to a folder outside is named and not followed, since it may lead anywhere. Pipes and
/// devices are passed over.
fn below(folder: &Path) -> Vec<Input> {
    let root = folder.canonicalize().unwrap_or_default();
    let input = |entry: walkdir::Result<walkdir::DirEntry>| match entry {
        Ok(entry) if entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir() => {
            let problem = anyhow!("a link to a folder is not followed; name it to have it searched");
            let is_inside = entry.path().canonicalize().is_ok_and(|target| target.starts_with(&root));
            (!is_inside).then(|| Input::in_folder(entry.into_path(), Some(problem)))
        }
        Ok(entry) => {
            (entry.path().is_file() || !entry.path().exists()).then(|| Input::in_folder(entry.into_path(), None))
        }
        Err(error) => {
            let path = error.path().unwrap_or(folder).to_owned();
            Some(Input::in_folder(path, error.into_io_error().map(Into::into)))
        }
    };
    let mut inputs: Vec<_> = WalkDir::new(folder).sort_by_file_name().into_iter().filter_map(input).collect();
    if inputs.is_empty() {
        inputs.push(Input::in_folder(folder.to_owned(), Some(anyhow!("the folder holds no files"))));
    }
    inputs
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_damaged_shard_is_refused_or_is_one_of_its_count() {
        warpsmith_tests::mutation::for_each_mutant(&["3/8", "0/1", "16/16"], 1 << 16, |text| {
            assert!(String::from_utf8_lossy(text).parse().map_or(true, |super::Shard { index, count }| index < count));
        });
    }
}
