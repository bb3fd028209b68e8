//! Ceremonies from their start to a proof, and files with one thing changed.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tempfile::TempDir;
use warpsmith_groth16::{
    Audit, Beacon, Ceremony, Contributor, Error, KeyFile, Powers, Prover, ProvingKey, Result, TestKeys, Verdict,
};
use warpsmith_r1cs::{Circuit, Witness};
use warpsmith_runtime::Device;
use warpsmith_tests::circuits::{Case, Container, edgy, prime};
use warpsmith_tests::{devices, gpu};

const CURVES: [(&str, usize); 2] = [("bn128", 64), ("bls12381", 96)];

/// A circuit, and the files of its ceremony.
struct Files {
    folder: TempDir,
    count: AtomicUsize,
    case: Case,
    circuit: Circuit,
    unprepared: Vec<u8>,
    powers: Vec<u8>,
    first_key: Vec<u8>,
    key: Vec<u8>,
}

fn written<T>(step: impl FnOnce(&mut Vec<u8>) -> Result<T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    step(&mut bytes).unwrap();
    bytes
}

fn beacon() -> Contributor {
    Contributor::beacon("last", Beacon::new("c0ffee", 10).unwrap()).unwrap()
}

fn case(curve: &str, seed: u64, power: u32) -> (Case, Circuit) {
    let case = Case::new(&mut Rng::with_seed(seed), prime(curve), 7, &vec![[2, 2, 2]; (1 << power) - 4], edgy);
    let circuit = Circuit::read(&Container::r1cs(&case.system).bytes()[..]).unwrap();
    (case, circuit)
}

impl Files {
    fn new(curve: &str, power: u32) -> Self {
        let ((case, circuit), cpu) = (case(curve, 0, power), Ceremony::on_cpu());
        let (unprepared, powers, first_key, key) = Default::default();
        let mut files = Self {
            folder: tempfile::tempdir().unwrap(),
            count: 0.into(),
            case,
            circuit,
            unprepared,
            powers,
            first_key,
            key,
        };
        let contributors = [Contributor::secret("Zoë", b"more").unwrap(), beacon()];
        files.unprepared = written(|out| cpu.new_powers(curve.parse()?, power, out));
        for contributor in &contributors {
            files.unprepared =
                written(|out| cpu.contribute_to_powers(&files.as_powers(&files.unprepared), contributor, out));
        }
        files.powers = written(|out| cpu.prepare_powers(&files.as_powers(&files.unprepared), out));
        files.first_key = written(|out| cpu.setup(&files.circuit, &files.as_powers(&files.powers), out));
        files.key = contributors.iter().fold(files.first_key.clone(), |key, contributor| {
            written(|out| cpu.contribute_to_key(&files.as_key(&key), contributor, out))
        });
        files
    }

    fn save(&self, bytes: &[u8]) -> PathBuf {
        let path = self.folder.path().join(self.count.fetch_add(1, Relaxed).to_string());
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn as_powers(&self, bytes: &[u8]) -> Powers {
        Powers::open(self.save(bytes)).unwrap()
    }

    fn as_key(&self, bytes: &[u8]) -> KeyFile {
        KeyFile::open(self.save(bytes)).unwrap()
    }

    fn audit_powers(&self, bytes: &[u8]) -> Result<Audit> {
        Ceremony::on_cpu().verify_powers(&Powers::open(self.save(bytes))?, TestKeys::Refuse)
    }

    fn audit_key(&self, bytes: &[u8]) -> Result<Audit> {
        let key = KeyFile::open(self.save(bytes))?;
        Ceremony::on_cpu().verify_key(&self.circuit, &self.as_powers(&self.powers), &key, TestKeys::Refuse)
    }

    /// Every step that has one result gives the CPU's.
    fn check_same_on(&self, other: &Ceremony) {
        let (unprepared, powers, key) =
            (self.as_powers(&self.unprepared), self.as_powers(&self.powers), self.as_key(&self.key));
        let both = |step: &dyn Fn(&Ceremony) -> Vec<u8>| step(other) == step(&Ceremony::on_cpu());
        assert!(both(&|own| written(|out| own.contribute_to_powers(&unprepared, &beacon(), out))));
        assert!(written(|out| other.prepare_powers(&unprepared, out)) == self.powers);
        assert!(written(|out| other.setup(&self.circuit, &powers, out)) == self.first_key);
        assert!(both(&|own| written(|out| own.contribute_to_key(&key, &beacon(), out))));
        assert_eq!(other.verify_key(&self.circuit, &powers, &key, TestKeys::Refuse).unwrap().verdict, Verdict::Valid);
    }
}

#[track_caller]
fn assert_invalid(audit: Result<Audit>, cause: &str) {
    let verdict = audit.unwrap().verdict;
    assert!(matches!(&verdict, Verdict::Invalid(reason) if reason.contains(cause)), "`{cause}` is not in {verdict:?}");
}

/// The file with a point of a section replaced by another point of it.
fn with_moved_point(file: &[u8], section: u32, size: usize, from: usize, to: usize) -> Vec<u8> {
    let mut changed = Container::parse(file);
    changed.section(section).copy_within(from..from + size, to);
    assert!(changed.bytes() != file, "section {section} has equal points at {from} and {to}");
    changed.bytes()
}

#[test]
fn a_ceremony_gives_a_key_that_proves_and_lists_its_contributions() {
    for (curve, _) in CURVES {
        let files = Files::new(curve, 4);
        for audit in
            [files.audit_powers(&files.unprepared), files.audit_powers(&files.powers), files.audit_key(&files.key)]
        {
            let Audit { verdict, contributions, .. } = audit.unwrap();
            let listed: Vec<_> =
                contributions.iter().map(|own| (&*own.name, own.beacon.as_ref().map(Beacon::hex))).collect();
            assert_eq!((verdict, listed), (Verdict::Valid, vec![("Zoë", None), ("last", Some("c0ffee".into()))]));
        }
        let witness = Witness::read(&Container::wtns(&prime(curve), &files.case.witness).bytes()[..]).unwrap();
        let (proof, public) =
            Prover::on_cpu(&ProvingKey::open(files.save(&files.key)).unwrap()).prove(&witness).unwrap();
        let exported = files.as_key(&files.key).verifying_key(TestKeys::Refuse).unwrap().to_json();
        assert!(
            warpsmith_groth16::VerifyingKey::read(exported.as_bytes())
                .unwrap()
                .verify(&public, &proof)
                .unwrap()
                .is_valid()
        );
    }
}

#[test]
fn a_device_writes_the_files_that_the_cpu_does() {
    let files = Files::new("bn128", 2);
    devices(0).iter().for_each(|device| files.check_same_on(&Ceremony::on_device(device)));
    for (gpu, (curve, _)) in gpu().iter().flat_map(|gpu| CURVES.map(|curve| (gpu, curve))) {
        let (files, ceremony) = (Files::new(curve, 9), Ceremony::on_device(gpu));
        files.check_same_on(&ceremony);
        assert!(ceremony.verify_powers(&files.as_powers(&files.powers), TestKeys::Refuse).unwrap().verdict.is_valid());
    }
}

#[test]
fn the_cpu_takes_over_only_if_it_may_and_progress_is_told() {
    let (files, device, told) = (Files::new("bn128", 3), Device::emulated(0), Arc::new(Mutex::new(Vec::new())));
    device.set_memory_budget(Some(0));
    let refused = Ceremony::on_device(&device).setup(&files.circuit, &files.as_powers(&files.powers), &mut Vec::new());
    assert!(matches!(refused, Err(Error::Device(_))));
    let (warnings, shares) = (told.clone(), told.clone());
    let ceremony = Ceremony::on_device(&device).with_fallback(move |_| warnings.lock().unwrap().push(None));
    files.check_same_on(&ceremony.with_progress(move |_, share| shares.lock().unwrap().push(Some(share))));
    let told = told.lock().unwrap();
    assert_eq!(told.iter().filter(|own| own.is_none()).count(), 1);
    assert!(told.contains(&Some(1.0)) && told.iter().flatten().all(|share| (0.0..=1.0).contains(share)));
}

#[test]
fn two_contributions_never_have_one_secret() {
    let (files, contributor) = (Files::new("bn128", 2), Contributor::secret("", b"the same").unwrap());
    let [first, second] = [(); 2]
        .map(|()| Ceremony::on_cpu().contribute_to_key(&files.as_key(&files.key), &contributor, &mut Vec::new()));
    assert_ne!(first.unwrap(), second.unwrap());
}

#[test]
fn powers_with_one_changed_point_are_invalid() {
    for (curve, g1) in CURVES {
        let files = Files::new(curve, 3);
        for (section, size) in [(2, g1), (3, 2 * g1), (4, g1), (5, g1), (12, g1), (13, 2 * g1), (14, g1), (15, g1)] {
            let last = Container::parse(&files.powers).section(section).len() - size;
            for place in [0, 2 * size, last] {
                assert_invalid(
                    files.audit_powers(&with_moved_point(&files.powers, section, size, size, place)),
                    "section of",
                );
            }
        }
        // The first contribution's alpha, and a point of its proof for beta.
        for place in [4 + 3 * g1, 4 + 12 * g1] {
            assert_invalid(
                files.audit_powers(&with_moved_point(&files.powers, 7, g1, 4, place)),
                "contribution 1 is wrong",
            );
        }
        let mut changed = Container::parse(&files.powers);
        *changed.section(7).last_mut().unwrap() ^= 1;
        assert_invalid(files.audit_powers(&changed.bytes()), "the beacon that it names");
        let tau = changed.section(3)[2 * g1..4 * g1].to_vec();
        assert_invalid(files.audit_powers(&changed.without(6).with_section(6, &tau).bytes()), "beta in G2");
    }
}

#[test]
fn a_key_with_one_changed_point_or_from_other_sources_is_invalid() {
    for (curve, g1) in CURVES {
        let files = Files::new(curve, 4);
        for (section, size) in [(3, g1), (5, g1), (6, g1), (7, 2 * g1), (8, g1), (9, g1)] {
            let last = Container::parse(&files.key).section(section).len() - size;
            for place in [0, last] {
                assert_invalid(
                    files.audit_key(&with_moved_point(&files.key, section, size, size, place)),
                    "does not come from",
                );
            }
        }
        let alpha = 52 + g1 / 2;
        assert_invalid(files.audit_key(&with_moved_point(&files.key, 2, g1, alpha + g1, alpha)), "header was changed");
        assert_invalid(
            files.audit_key(&with_moved_point(&files.key, 2, g1, alpha, alpha + 6 * g1)),
            "its delta is not",
        );
        assert_invalid(files.audit_key(&with_moved_point(&files.key, 10, g1, 68 + g1, 68)), "contribution 1 is wrong");
        let mut changed = Container::parse(&files.key);
        *changed.section(10).last_mut().unwrap() ^= 1;
        assert_invalid(files.audit_key(&changed.bytes()), "the beacon that it names");

        // The beacon's exponent stands before its tag, length and three bytes.
        *changed.section(10).iter_mut().nth_back(5).unwrap() = 63;
        assert!(matches!(files.audit_key(&changed.bytes()), Err(Error::OverLimit(_))));

        let (powers, key) = (files.as_powers(&files.powers), files.as_key(&files.key));
        for (seed, power) in [(1, 4), (0, 3)] {
            let audit = Ceremony::on_cpu().verify_key(&case(curve, seed, power).1, &powers, &key, TestKeys::Refuse);
            assert_invalid(audit, "another circuit");
        }
        assert_invalid(Files::new(curve, 4).audit_key(&files.key), "other powers");
    }
}

#[test]
fn a_key_with_no_secret_is_taken_only_for_a_test() {
    let files = Files::new("bn128", 3);
    let public = written(|out| Ceremony::on_cpu().contribute_to_key(&files.as_key(&files.first_key), &beacon(), out));
    for (key, cause) in [(&files.first_key, "zkey contribute"), (&public, "is a beacon")] {
        assert!(files.audit_key(key).unwrap().is_for_tests);
        assert_invalid(files.audit_key(key), cause);
        assert!(matches!(files.as_key(key).verifying_key(TestKeys::Refuse), Err(Error::TestKey(_))));
        let audit = Ceremony::on_cpu().verify_key(
            &files.circuit,
            &files.as_powers(&files.powers),
            &files.as_key(key),
            TestKeys::Allow,
        );
        assert!(audit.unwrap().verdict.is_valid() && files.as_key(key).verifying_key(TestKeys::Allow).is_ok());
    }
}

#[test]
fn powers_that_were_cut_down_verify_and_serve_but_take_no_contribution() {
    let (files, cpu) = (Files::new("bn128", 4), Ceremony::on_cpu());
    let mut cut = Container::parse(&files.powers).with_word(1, 36, 3);
    for (section, points) in [(2, 15), (3, 16), (4, 8), (5, 8), (12, 31), (13, 30), (14, 15), (15, 15)] {
        cut.section(section).truncate(64 * points);
    }
    assert_eq!(files.audit_powers(&cut.bytes()).unwrap().verdict, Verdict::Valid);
    let (cut, small) = (files.as_powers(&cut.bytes()), case("bn128", 0, 3).1);
    assert!(
        written(|out| cpu.setup(&small, &cut, out))
            == written(|out| cpu.setup(&small, &files.as_powers(&files.powers), out))
    );
    assert!(cpu.contribute_to_powers(&cut, &beacon(), &mut Vec::new()).unwrap_err().to_string().contains("cut down"));
}

#[test]
fn no_damaged_byte_makes_a_step_panic_or_a_file_pass() {
    let (files, mut rng, cpu) = (Files::new("bn128", 2), Rng::with_seed(0), Ceremony::on_cpu());
    type Check = fn(&Files, &[u8]) -> Result<Audit>;
    for (file, audit) in [(&files.powers, Files::audit_powers as Check), (&files.key, Files::audit_key)] {
        let sound = audit(&files, file).unwrap();
        for place in (0..120).chain((0..100).map(|_| rng.usize(..file.len()))) {
            let mut damaged = file.clone();
            damaged[place] ^= 1 << (place % 8);
            // A name, and the end of a hash's state that is not in use, are covered by nothing.
            if let Ok(Audit { verdict: Verdict::Valid, contributions, .. }) = audit(&files, &damaged) {
                let [mut before, mut after] = [file, &damaged].map(|bytes| Container::parse(bytes));
                let list = if file == &files.key { 10 } else { 7 };
                assert!(before.section(list) != after.section(list), "byte {place}");
                assert_eq!(contributions[1].hash, sound.contributions[1].hash, "byte {place}");
            }
            let path = files.save(&damaged);
            _ = Powers::open(&path).and_then(|powers| cpu.setup(&files.circuit, &powers, &mut Vec::new()));
            _ = KeyFile::open(&path).and_then(|key| cpu.contribute_to_key(&key, &beacon(), &mut Vec::new()));
        }
    }
}
