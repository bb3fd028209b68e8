//! A violated constraint, written out for a person or a script.

use std::collections::HashSet;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use warpsmith_r1cs::{Circuit, Combination, Decimal, Element, Names, Prime};

use super::counted;
use crate::terminal::inert;

/// Values line up after names of up to this length.
const MAX_NAME_COLUMN: usize = 100;

/// A, B and C get a line each if together they are longer.
const MAX_SUMS_LINE: usize = 80;

/// A component's path of this length is written once before a constraint, not in each term.
const LONG_SCOPE: usize = 24;

/// What it takes to explain a witness's violations.
pub struct Explainer<'a> {
    pub circuit: &'a Circuit,
    pub witness: &'a [Element],
    pub names: &'a Names,
    /// The most terms shown of each of A, B and C.
    pub max_terms: usize,
}

#[derive(Serialize)]
pub struct Violation<'a> {
    index: usize,
    constraint: String,
    #[serde(serialize_with = "decimal")]
    a: Element,
    #[serde(serialize_with = "decimal")]
    b: Element,
    #[serde(serialize_with = "decimal")]
    c: Element,
    /// Those of the terms shown, each once.
    signals: Vec<Signal<'a>>,
    terms_omitted: usize,
}

#[derive(Serialize)]
struct Signal<'a> {
    wire: u32,
    name: Option<&'a str>,
    #[serde(serialize_with = "decimal")]
    value: Element,
}

fn decimal<S: Serializer>(element: &Element, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Decimal::from(*element))
}

fn label(wire: u32, name: Option<&str>) -> String {
    name.map_or_else(|| format!("w[{wire}]"), str::to_owned)
}

impl<'a> Explainer<'a> {
    pub fn explain(&self, index: usize) -> Violation<'a> {
        let sides = self.circuit.constraint(index);
        let mut seen = HashSet::from([0]);
        let wires = sides.iter().flat_map(|side| side.terms().take(self.max_terms)).map(|(wire, _)| wire);
        let signal = |wire| Signal { wire, name: self.names.get(wire), value: self.witness[wire as usize] };
        let [a, b, c] = sides.map(|side| side.value(self.witness));
        Violation {
            index,
            constraint: self.equation(index, ""),
            a,
            b,
            c,
            signals: wires.filter(|&wire| seen.insert(wire)).map(signal).collect(),
            terms_omitted: sides.iter().map(|side| side.terms().len().saturating_sub(self.max_terms)).sum(),
        }
    }

    /// The constraint, with `scope` taken off the front of each name.
    fn equation(&self, index: usize, scope: &str) -> String {
        let [a, b, c] = self.circuit.constraint(index).map(|side| self.write(side, scope));
        format!("({a}) * ({b}) = {c}")
    }

    /// Such as `-main.a + 3*main.b - 1`.
    fn write(&self, side: Combination, scope: &str) -> String {
        let mut text = String::new();
        for (wire, coefficient) in side.terms().take(self.max_terms) {
            let Decimal { negative, magnitude } = self.circuit.header().prime.signed(coefficient);
            text += match (text.is_empty(), negative) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let name = self.names.get(wire).map(|name| name.strip_prefix(scope).unwrap_or(name));
            let (factor, signal) = (Decimal::from(magnitude), label(wire, name));
            text += &match (wire, magnitude) {
                (0, _) => factor.to_string(),
                (_, Element::ONE) => signal,
                _ => format!("{factor}*{signal}"),
            };
        }
        match side.terms().len() {
            0 => "0".into(),
            len if len > self.max_terms => format!("{text} + [{}]", counted(len - self.max_terms, "more term")),
            _ => text,
        }
    }

    /// Writes the violation of a constraint for a person.
    pub fn text(&self, index: usize, out: &mut impl Write) -> io::Result<()> {
        let (violation, prime) = (self.explain(index), &self.circuit.header().prime);
        let heading = match violation.scope().filter(|scope| scope.len() >= LONG_SCOPE) {
            Some(scope) => format!("{index} in {scope}: {}", self.equation(index, &format!("{scope}."))),
            None => format!("{index}: {}", violation.constraint),
        };
        writeln!(out, "  constraint {}", inert(&heading))?;
        violation.values(prime, out)
    }
}

impl Violation<'_> {
    /// The innermost component that all its signals lie in.
    fn scope(&self) -> Option<&str> {
        let first = self.signals.first()?.name?;
        let shared = |name: &str| first.bytes().zip(name.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
        let shared = self.signals.iter().map(|signal| signal.name.map_or(0, shared)).min()?;
        first.as_bytes()[..shared].iter().rposition(|&byte| byte == b'.').map(|dot| &first[..dot])
    }

    fn values(&self, prime: &Prime, out: &mut impl Write) -> io::Result<()> {
        let labels: Vec<_> = self.signals.iter().map(|signal| inert(&label(signal.wire, signal.name))).collect();
        let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0).min(MAX_NAME_COLUMN);
        for (label, signal) in labels.iter().zip(&self.signals) {
            writeln!(out, "    {label:width$} = {}", prime.signed(signal.value))?;
        }
        if self.terms_omitted > 0 {
            writeln!(out, "    [{}; --full shows all]", counted(self.terms_omitted, "more term"))?;
        }
        let [a, b, c] = [self.a, self.b, self.c].map(|value| prime.signed(value));
        let sums = format!("    A = {a}, B = {b}, C = {c}");
        writeln!(out, "{}", if sums.len() > MAX_SUMS_LINE { sums.replace(", ", "\n    ") } else { sums })
    }
}
