//! One file of a scored folder, and what came of it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An answer among more saved files than this is as good as lost.
const MOST_SAVED: usize = 25;

pub struct Case {
    pub file: String,
    /// How its answer is hidden. An ordinary file has its extension here.
    pub kind: String,
    pub rule: Rule,
    answer: String,
    flags: Vec<String>,
}

/// What counts as right.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    /// There is a finding, and the answer is shown or saved.
    Says,
    /// The answer, or what stands in its braces, is shown or saved.
    Gives,
    /// There is a finding, and the answer's letters and digits are shown, in any case and spacing.
    Spells,
    Shows,
    /// A picture is a finding.
    Picture,
    /// Something is found, or the file is said not to be searched in full.
    Admits,
    /// Nothing is found, and the file is searched in full.
    Nothing,
    /// Nothing is found. This is the rule in a folder with no manifest.
    Ordinary,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub is_right: bool,
    /// The flags that are not the answer and are not marked as guesses.
    pub wrong_flags: Vec<String>,
    /// The steps and the start of each finding.
    pub findings: Vec<String>,
    /// Why it was not searched in full.
    pub gap: Option<String>,
    /// Of processor time.
    pub seconds: f64,
}

impl Case {
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let Ok(manifest) = fs::read_to_string(folder.join("manifest.tsv")) else { return Self::ordinary(folder) };
        let mut rows = manifest.trim_start_matches('\u{FEFF}').lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let names = rows.next().unwrap_or_default();
        let case = |row: Vec<&str>| {
            let cell = |name| names.iter().position(|own| *own == name).and_then(|column| row.get(column).copied());
            let needed = |name| cell(name).with_context(|| format!("the manifest has a row with no {name}"));
            Ok(Self {
                file: needed("file")?.into(),
                kind: cell("how it is hidden").unwrap_or_default().into(),
                rule: serde_json::from_value(needed("rule")?.into())?,
                answer: needed("answer")?.into(),
                flags: cell("flags").unwrap_or_default().split_whitespace().map(String::from).collect(),
            })
        };
        rows.filter(|row| row != &[""]).map(case).collect()
    }

    fn ordinary(folder: &Path) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            cases.extend(path.is_file().then(|| Self {
                file: path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into(),
                kind: path.extension().unwrap_or_default().to_string_lossy().to_lowercase(),
                rule: Rule::Ordinary,
                answer: String::new(),
                flags: Vec::new(),
            }));
        }
        Ok(cases)
    }

    /// Searches on one thread of the CPU, so that the time taken is processor time.
    pub fn run(&self, binary: &Path, folder: &Path, flags: &[String], limit: u64) -> Result<Outcome> {
        let (out, printed) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
        let mut command = Command::new(binary);
        command.current_dir(folder).env("RAYON_NUM_THREADS", "1").stdout(printed.reopen()?).stderr(Stdio::null());
        command.args(["extract", "--json", "--backend", "cpu", "--out"]).arg(out.path());
        let (mut child, started) =
            (command.args(&self.flags).args(flags).arg("--").arg(&self.file).spawn()?, Instant::now());
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status.code(),
                None if started.elapsed().as_secs() >= limit => child.kill()?,
                None => std::thread::sleep(Duration::from_millis(1).max(started.elapsed() / 100)),
            }
        };
        let seconds = started.elapsed().as_secs_f64();
        let Ok(report) = serde_json::from_slice::<Value>(&fs::read(printed)?) else {
            if status == Some(2) && seconds < 1.0 {
                bail!("the program refuses the command");
            }
            return Ok(Outcome { seconds, gap: Some("no report within the limit".into()), ..Outcome::default() });
        };
        let given = fs::read(folder.join(&self.file))?;
        let mut saved: Vec<_> =
            fs::read_dir(out.path())?.map(|entry| fs::read(entry?.path())).collect::<Result<_, _>>()?;
        let is_crowded = saved.len() > MOST_SAVED;
        saved.retain(|bytes| *bytes != given);
        let is_right = self.is_met(status, &shown(&report), &saved) && !is_crowded;
        Ok(Outcome { is_right, seconds, ..self.read(&report) })
    }

    fn is_met(&self, status: Option<i32>, shown: &str, saved: &[Vec<u8>]) -> bool {
        let is_given =
            |text: &str| shown.contains(text) || saved.iter().any(|own| String::from_utf8_lossy(own).contains(text));
        let letters = |text: &str| text.to_uppercase().replace(|own: char| !own.is_ascii_alphanumeric(), "");
        let is_picture = |bytes: &Vec<u8>| {
            [&b"\x89PNG"[..], b"\xFF\xD8\xFF", b"GIF8", b"BM"].iter().any(|own| bytes.starts_with(own))
        };
        match self.rule {
            Rule::Says => status == Some(0) && is_given(&self.answer),
            Rule::Gives => is_given(self.core()),
            Rule::Spells => status == Some(0) && letters(shown).contains(&letters(&self.answer)),
            Rule::Shows => shown.contains(&self.answer),
            Rule::Picture => saved.iter().any(is_picture),
            Rule::Admits => status != Some(1),
            Rule::Nothing => status == Some(1),
            Rule::Ordinary => status != Some(0),
        }
    }

    /// Many puzzles leave it to the player to wrap the answer in braces.
    fn core(&self) -> &str {
        let inner = self.answer.split_once('{').and_then(|(_, rest)| rest.strip_suffix('}'));
        inner.filter(|inner| inner.len() >= 8).unwrap_or(&self.answer)
    }

    fn read(&self, report: &Value) -> Outcome {
        let sure = items(&report["findings"]).filter(|finding| finding["guess"].is_null());
        let is_wrong =
            |flag: &&str| flag.contains('{') && self.answer.contains('{') && !flag.eq_ignore_ascii_case(&self.answer);
        let describe = |finding: &Value| {
            let steps = texts(&finding["steps"]).collect::<Vec<_>>().join(" | ");
            format!("{:.100} -> {:.70}", steps, finding["preview"].as_str().unwrap_or_default())
        };
        let gap = report["error"].as_str().or_else(|| texts(&report["warnings"]).last()).unwrap_or_default();
        Outcome {
            wrong_flags: sure.flat_map(|finding| texts(&finding["flags"])).filter(is_wrong).map(String::from).collect(),
            findings: items(&report["findings"]).map(describe).collect(),
            gap: (report["complete"] != true).then(|| gap.to_owned()),
            ..Outcome::default()
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

/// What a terminal would show of the report.
fn shown(report: &Value) -> String {
    let findings = items(&report["findings"])
        .flat_map(|own| ["preview", "password", "place"].map(|key| &own[key]).into_iter().chain(items(&own["flags"])));
    let written = items(&report["metadata"]).filter(|field| field["written"] == true).map(|field| &field["preview"]);
    let all = findings.chain(items(&report["hints"]).map(|hint| &hint["text"])).chain(written);
    all.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Case, Rule, shown};

    #[test]
    fn an_answer_counts_only_where_a_user_would_see_it_and_a_guess_is_not_wrong() {
        let case = |rule| Case {
            file: "a".into(),
            kind: "b".into(),
            rule,
            answer: "ctf{north_gate}".into(),
            flags: Vec::new(),
        };
        let report = json!({
            "findings": [{"preview": "NORTH GATE", "flags": ["xctf{north}"]}, {"flags": ["ctf{gate}"], "guess": "joined"}],
            "metadata": [{"preview": "north_gate", "written": false}],
        });
        assert!(!case(Rule::Gives).is_met(Some(0), &shown(&report), &[]));
        assert!(case(Rule::Gives).is_met(Some(0), "", &[b"the north_gate".into()]));
        assert!(!case(Rule::Says).is_met(Some(0), "", &[b"the north_gate".into()]));
        assert!(!case(Rule::Nothing).is_met(Some(2), "", &[]) && case(Rule::Ordinary).is_met(Some(2), "", &[]));
        assert_eq!(case(Rule::Gives).read(&report).wrong_flags, ["xctf{north}"]);
    }
}
