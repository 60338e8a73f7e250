//! The versions of Debian's packages, in the order that section 5.6.12 of its policy gives them.

use std::cmp::Ordering;
use std::fmt::{self, Display};

/// `[EPOCH:]UPSTREAM[-REVISION]`.
#[derive(Clone)]
pub struct Version(String);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let version = Self(text.to_owned());
        let [epoch, upstream, _] = version.parts();
        let is_valid = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".+~-:".contains(&byte))
            && epoch.bytes().all(|byte| byte.is_ascii_digit())
            && !upstream.is_empty();
        is_valid.then_some(version)
    }

    pub fn upstream(&self) -> &str {
        self.parts()[1]
    }

    /// Versions that are spelt differently may be equal, as `1.0` and `0:1.00` are.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.parts().into_iter().zip(other.parts()).map(compare_parts).fold(Ordering::Equal, Ordering::then)
    }

    fn parts(&self) -> [&str; 3] {
        let (epoch, rest) = self.0.split_once(':').unwrap_or(("", &self.0));
        let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
        [epoch, upstream, revision]
    }
}

impl Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

fn compare_parts((mut a, mut b): (&str, &str)) -> Ordering {
    let mut order = Ordering::Equal;
    while order.is_eq() && !(a.is_empty() && b.is_empty()) {
        order = take_run(&mut a).cmp(&take_run(&mut b));
    }
    order
}

/// Takes the characters up to the first digit and the number after them, as a key to sort by.
fn take_run<'a>(text: &mut &'a str) -> (Vec<i16>, usize, &'a str) {
    let (word, rest) = text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(text.len()));
    let (number, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    *text = rest;
    // A tilde sorts before the end of the word, which is zero here, and letters sort before all other characters.
    let rank = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i16::from(byte),
        _ => i16::from(byte) + 256,
    };
    let number = number.trim_start_matches('0');
    (word.bytes().map(rank).chain([0]).collect(), number.len(), number)
}
