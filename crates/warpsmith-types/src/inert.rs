//! Text from a file, made safe to show.

use core::fmt::{self, Display, Write};

/// Displays a text with each character spelt out that a terminal obeys, or that hides or reorders what stands beside it.
/// The function gives the spelling of one such character.
pub struct Inert<'a, F>(pub &'a str, pub F);

impl<F: Fn(char) -> S, S: Display> Display for Inert<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_active = |character: char| {
            character.is_control()
                || matches!(character, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        };
        self.0.chars().try_for_each(|own| if is_active(own) { self.1(own).fmt(f) } else { f.write_char(own) })
    }
}
