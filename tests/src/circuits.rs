//! Seeded circuits, and their files in circom's formats.

use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_reference::r1cs::{Combination, System};

/// circom's primes.
pub const PRIMES: [(&str, &str); 8] = [
    ("bn128", "21888242871839275222246405745257275088548364400416034343698204186575808495617"),
    ("bls12381", "52435875175126190479447740508185965837690552500527637822603658699938581184513"),
    ("bls12377", "8444461749428370424248824938781546531375899335154063827935233455917409239041"),
    ("goldilocks", "18446744069414584321"),
    ("pallas", "28948022309329048855892746252171976963363056481941560715954676764349967630337"),
    ("vesta", "28948022309329048855892746252171976963363056481941647379679742748393362948097"),
    ("grumpkin", "21888242871839275222246405745257275088696311157297823662689037894645226208583"),
    ("secq256r1", "115792089210356248762697446949407573530086143415290314195533631308867097853951"),
];

/// The prime of that name.
pub fn prime(name: &str) -> BigUint {
    PRIMES.iter().find(|(known, _)| *known == name).expect("one of circom's primes").1.parse().unwrap()
}

/// Any element, each as likely as another.
pub fn uniform(rng: &mut Rng, prime: &BigUint) -> BigUint {
    BigUint::from_bytes_le(&[(); 40].map(|()| rng.u8(..))) % prime
}

/// An element that is likely to meet a shortcut or an edge.
pub fn edgy(rng: &mut Rng, prime: &BigUint) -> BigUint {
    let power = (BigUint::from(1u8) << rng.u64(..prime.bits())) % prime;
    match rng.u8(..10) {
        0 | 1 => BigUint::from(rng.u8(..3)),
        2 | 3 => BigUint::from(1u8),
        4 | 5 => prime - 1u8,
        6 => (power + rng.u8(..2)) % prime,
        7 => prime - power,
        _ => uniform(rng, prime),
    }
}

/// A circuit with a witness that satisfies it.
#[derive(Clone, Debug)]
pub struct Case {
    /// The circuit.
    pub system: System,
    /// A value for each wire.
    pub witness: Vec<BigUint>,
}

impl Case {
    /// A constraint for each of `shapes`, which count the terms of A, B and C. If C has none, nor may both others.
    pub fn new(
        rng: &mut Rng,
        prime: BigUint,
        wires: u32,
        shapes: &[[usize; 3]],
        draw: fn(&mut Rng, &BigUint) -> BigUint,
    ) -> Self {
        let witness: Vec<_> = (0..wires).map(|wire| if wire == 0 { 1u8.into() } else { draw(rng, &prime) }).collect();
        let mut system = System { prime: prime.clone(), wires, constraints: Vec::new() };
        for shape in shapes {
            let mut combination = |len| (0..len).map(|_| (rng.u32(..wires), draw(rng, &prime))).collect();
            let [a, b, mut c]: [Combination; 3] = shape.map(&mut combination);
            // One term of C becomes the constant that makes the constraint hold.
            if c.pop().is_some() {
                let product = system.value(&a, &witness) * system.value(&b, &witness);
                let constant = (product + &prime - system.value(&c, &witness)) % &prime;
                c.insert(rng.usize(..=c.len()), (0, constant));
            }
            system.constraints.push([a, b, c]);
        }
        Self { system, witness }
    }
}

/// A binary file, open to being corrupted before it is written.
#[derive(Clone, Debug)]
pub struct Container {
    magic: [u8; 4],
    /// The format's version.
    pub version: u32,
    /// Each section's type and content.
    pub sections: Vec<(u32, Vec<u8>)>,
}

impl Container {
    /// An `.r1cs` file with one output and one public input if it has wires for them, and its sections in circom's
    /// order.
    pub fn r1cs(System { prime, wires, constraints }: &System) -> Self {
        let mut body = Vec::new();
        for combination in constraints.iter().flatten() {
            body.extend((combination.len() as u32).to_le_bytes());
            for (wire, coefficient) in combination {
                body.extend(wire.to_le_bytes());
                body.extend(element(coefficient, prime));
            }
        }
        let mut header = field(prime);
        header.extend([*wires, (*wires > 1).into(), (*wires > 2).into(), 0].map(u32::to_le_bytes).as_flattened());
        header.extend(u64::from(*wires).to_le_bytes());
        header.extend((constraints.len() as u32).to_le_bytes());
        let labels = (0..u64::from(*wires)).flat_map(u64::to_le_bytes).collect();
        Self { magic: *b"r1cs", version: 1, sections: vec![(2, body), (1, header), (3, labels)] }
    }

    /// A `.wtns` file.
    pub fn wtns(prime: &BigUint, values: &[BigUint]) -> Self {
        let header = [field(prime), (values.len() as u32).to_le_bytes().into()].concat();
        let body = values.iter().flat_map(|value| element(value, prime)).collect();
        Self { magic: *b"wtns", version: 2, sections: vec![(1, header), (2, body)] }
    }

    /// A `.zkey` file.
    pub fn zkey(sections: Vec<(u32, Vec<u8>)>) -> Self {
        Self { magic: *b"zkey", version: 1, sections }
    }

    /// Takes a sound file apart.
    pub fn parse(file: &[u8]) -> Self {
        let word = |bytes: &[u8]| u32::from_le_bytes(*bytes.first_chunk().expect("the file is whole"));
        let (mut sections, mut rest) = (Vec::new(), &file[12..]);
        while !rest.is_empty() {
            let (content, after) = rest[12..].split_at(word(&rest[4..]) as usize);
            sections.push((word(rest), content.into()));
            rest = after;
        }
        Self { magic: word(file).to_le_bytes(), version: word(&file[4..]), sections }
    }

    /// The content of the section of this type.
    pub fn section(&mut self, section: u32) -> &mut Vec<u8> {
        &mut self.sections.iter_mut().find(|(id, _)| *id == section).expect("the section is there").1
    }

    /// The file with the `u32` at `offset` in a section replaced.
    #[must_use]
    pub fn with_word(mut self, section: u32, offset: usize, word: u32) -> Self {
        self.section(section)[offset..][..4].copy_from_slice(&word.to_le_bytes());
        self
    }

    /// The file with one more section.
    #[must_use]
    pub fn with_section(mut self, section: u32, content: &[u8]) -> Self {
        self.sections.push((section, content.into()));
        self
    }

    /// The file with no section of this type.
    #[must_use]
    pub fn without(mut self, section: u32) -> Self {
        self.sections.retain(|(id, _)| *id != section);
        self
    }

    /// The file's bytes.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = [self.magic, self.version.to_le_bytes(), (self.sections.len() as u32).to_le_bytes()].concat();
        for (id, content) in &self.sections {
            bytes.extend([&id.to_le_bytes()[..], &(content.len() as u64).to_le_bytes(), content].concat());
        }
        bytes
    }
}

fn element(value: &BigUint, prime: &BigUint) -> Vec<u8> {
    let mut bytes = value.to_bytes_le();
    bytes.resize(prime.bits().div_ceil(64) as usize * 8, 0);
    bytes
}

/// The size of an element, and the prime.
fn field(prime: &BigUint) -> Vec<u8> {
    let prime = element(prime, prime);
    [&(prime.len() as u32).to_le_bytes()[..], &prime].concat()
}

/// A witness as snarkjs exports it.
pub fn json(values: &[BigUint]) -> String {
    format!("[\n{}\n]", values.iter().map(|value| format!(" \"{value}\"")).collect::<Vec<_>>().join(",\n"))
}

/// A `.sym` file that names the wires from 1 on, with a signal between them that was optimised away.
pub fn sym(names: &[&str]) -> String {
    let lines = |(name, wire)| format!("{},{wire},0,{name}\n{},-1,0,main.gone[{wire}]\n", 2 * wire - 1, 2 * wire);
    names.iter().zip(1..).map(lines).collect()
}
