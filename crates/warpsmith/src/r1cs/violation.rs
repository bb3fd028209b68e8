//! A violated constraint, written out for a person or a script.

use std::collections::HashSet;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use warpsmith_modular::{HostModulus, Modulus};
use warpsmith_r1cs::{Circuit, Decimal, Element, Names};

use super::counted;
use super::number::Readable;
use super::repair::Repairer;
use crate::terminal::inert;

/// Values line up after names of up to this length.
const MAX_NAME_COLUMN: usize = 100;

/// The sums get a line each if together they are longer.
const MAX_SUMS_LINE: usize = 80;

/// A component's path of this length is written once before a constraint, not in each term.
const LONG_SCOPE: usize = 24;

/// What it takes to explain a witness's violations.
pub struct Explainer<'a> {
    pub circuit: &'a Circuit,
    pub witness: &'a [Element],
    pub names: &'a Names,
    /// The most terms shown of each sum.
    pub max_terms: usize,
}

#[derive(Serialize)]
pub struct Violation<'a> {
    index: usize,
    constraint: String,
    a: Digits,
    b: Digits,
    c: Digits,
    /// Those of the terms shown, each once.
    signals: Vec<Signal<'a>>,
    terms_omitted: usize,
}

#[derive(Serialize)]
struct Signal<'a> {
    wire: u32,
    name: Option<&'a str>,
    value: Digits,
    /// The values with which it alone would repair the constraint.
    mending_values: Vec<Digits>,
}

/// An element that JSON has as a decimal string.
struct Digits(Element);

impl Serialize for Digits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Decimal::from(self.0))
    }
}

/// Wires with their coefficients.
type Sum = Vec<(u32, Element)>;

fn label(wire: u32, name: Option<&str>) -> String {
    name.map_or_else(|| format!("w[{wire}]"), str::to_owned)
}

impl<'a> Explainer<'a> {
    pub fn explain(&self, index: usize) -> Violation<'a> {
        self.explain_sums(index, &self.sums(index))
    }

    fn explain_sums(&self, index: usize, sums: &[Sum]) -> Violation<'a> {
        let (sides, mut seen) = (self.circuit.constraint(index), HashSet::from([0]));
        let wires = sums.iter().flat_map(|sum| sum.iter().take(self.max_terms)).map(|&(wire, _)| wire);
        let wires: Vec<_> = wires.filter(|&wire| seen.insert(wire)).collect();
        let values = sides.map(|side| side.value(self.witness));
        let repairer = Repairer::new(self.modulus(), sides, values, &wires);
        let signal = |&wire: &u32| {
            let value = self.witness[wire as usize];
            let mending_values = repairer.values(wire, value).into_iter().map(Digits).collect();
            Signal { wire, name: self.names.get(wire), value: Digits(value), mending_values }
        };
        let [a, b, c] = values.map(Digits);
        let terms_omitted = sums.iter().map(|sum| sum.len().saturating_sub(self.max_terms)).sum();
        Violation {
            index,
            constraint: self.equation(sums, ""),
            a,
            b,
            c,
            signals: wires.iter().map(signal).collect(),
            terms_omitted,
        }
    }

    fn modulus(&self) -> HostModulus {
        Modulus::new(self.circuit.header().prime.value()).expect("a circuit's prime is odd").for_host()
    }

    fn readable(&self, element: Element) -> Readable {
        Readable::new(&self.circuit.header().prime, element)
    }

    /// A, B and C, or for a linear constraint the two sides of an equation with no minus sign, the shorter first.
    fn sums(&self, index: usize) -> Vec<Sum> {
        let [a, b, c]: [Sum; 3] = self.circuit.constraint(index).map(|side| side.terms().collect());
        if !a.is_empty() && !b.is_empty() {
            return vec![a, b, c];
        }
        let (mut negative, positive): (Sum, Sum) =
            c.into_iter().partition(|&(_, factor)| self.readable(factor).is_negative);
        let modulus = self.modulus();
        negative.iter_mut().for_each(|(_, factor)| *factor = modulus.negate(*factor));
        let mut sides = vec![positive, negative];
        sides.sort_by_key(|sum| (sum.is_empty(), sum.iter().all(|&(wire, _)| wire == 0), sum.len()));
        sides
    }

    /// The constraint, with `scope` taken off the front of each name.
    fn equation(&self, sums: &[Sum], scope: &str) -> String {
        match &sums.iter().map(|sum| self.write(sum, scope)).collect::<Vec<_>>()[..] {
            [a, b, c] => format!("({a}) * ({b}) = {c}"),
            sides => sides.join(" = "),
        }
    }

    /// Such as `-main.a + 3*main.b - 1`.
    fn write(&self, sum: &Sum, scope: &str) -> String {
        let mut text = String::new();
        for &(wire, coefficient) in sum.iter().take(self.max_terms) {
            let Readable { is_negative, magnitude } = self.readable(coefficient);
            text += match (text.is_empty(), is_negative) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let signal = label(wire, self.names.get(wire).map(|name| name.strip_prefix(scope).unwrap_or(name)));
            text += &match (wire, &*magnitude) {
                (0, _) => magnitude,
                (_, "1") => signal,
                _ => format!("{magnitude}*{signal}"),
            };
        }
        match sum.len() {
            0 => "0".into(),
            len if len > self.max_terms => format!("{text} + [{}]", counted(len - self.max_terms, "more term")),
            _ => text,
        }
    }

    /// Writes the violation of a constraint for a person.
    pub fn text(&self, index: usize, out: &mut impl Write) -> io::Result<()> {
        let sums = self.sums(index);
        let violation = self.explain_sums(index, &sums);
        let heading = match violation.scope().filter(|scope| scope.len() >= LONG_SCOPE) {
            Some(scope) => format!("{index} in {scope}: {}", self.equation(&sums, &format!("{scope}."))),
            None => format!("{index}: {}", violation.constraint),
        };
        writeln!(out, "  constraint {}", inert(&heading))?;
        self.write_signals(&violation.signals, out)?;
        if violation.terms_omitted > 0 {
            writeln!(out, "    [{}; --full shows all]", counted(violation.terms_omitted, "more term"))?;
        }
        self.write_totals(&sums, out)
    }

    fn write_signals(&self, signals: &[Signal], out: &mut impl Write) -> io::Result<()> {
        let labels: Vec<_> = signals.iter().map(|signal| inert(&label(signal.wire, signal.name))).collect();
        let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0).min(MAX_NAME_COLUMN);
        for (label, signal) in labels.iter().zip(signals) {
            write!(out, "    {label:width$} = {}", self.readable(signal.value.0))?;
            let repairs: Vec<_> =
                signal.mending_values.iter().map(|value| self.readable(value.0).to_string()).collect();
            if repairs.is_empty() {
                writeln!(out)
            } else {
                writeln!(out, "  (would hold with {})", repairs.join(" or "))
            }?;
        }
        Ok(())
    }

    fn write_totals(&self, sums: &[Sum], out: &mut impl Write) -> io::Result<()> {
        let modulus = self.modulus();
        let add = |total, &(wire, factor): &(u32, Element)| {
            modulus.add(total, modulus.multiply(modulus.to_montgomery(factor), self.witness[wire as usize]))
        };
        let names: &[_] = if sums.len() == 2 { &["left", "right"] } else { &["A", "B", "C"] };
        let total = |(name, sum): (_, &Sum)| format!("{name} = {}", self.readable(sum.iter().fold(Element::ZERO, add)));
        let line = format!("    {}", names.iter().zip(sums).map(total).collect::<Vec<_>>().join(", "));
        writeln!(out, "{}", if line.len() > MAX_SUMS_LINE { line.replace(", ", "\n    ") } else { line })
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
}
